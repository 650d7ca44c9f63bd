"""Take back the rows that only a curved relation had made outlying."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.harm import error_ratio
from mcsim.methods.robust_pls.ridge import predict_left_out
from mcsim.methods.robust_pls.splits import principal_components
from mcsim.methods.robust_pls.table import Table
from mcsim.methods.robust_pls.weights import NEARLY_RIGHT, Weighing, reweigh

# Each round widens the range of the kept rows, and with it the line's errors.
_ROUNDS = 2


def allow_for_curvature(table: Table, weighing: Weighing) -> Floats:
    """The weights, raised for rows that lie on a curve which the kept rows themselves show.

    Those rows need lie no closer to the curve than the kept ones do to the plane.
    """
    weights, (errors, _, penalty, _) = weighing.weights, weighing.prediction
    if not (table.usable & (weights < constants.FLAGGED_BELOW)).any():
        return weights
    regressors = np.concatenate([table.regressors, _quadratic_terms(table, weighing)])
    curve = predict_left_out(regressors, table.responses, weights, penalty, table.folds)
    if error_ratio(errors, curve.errors, weights) <= constants.CURVED:
        return weights
    for _ in range(_ROUNDS):
        plane = predict_left_out(table.regressors, table.responses, weights, penalty, table.folds)
        scales = np.sqrt((plane.errors / plane.spreads) ** 2 @ weights / weights.sum())
        curved = table._replace(
            regressors=regressors, least_scales=np.maximum(table.least_scales, scales)
        )
        # A curve's own spread is so wide far out that it would take back any leverage point.
        again = reweigh(curved, weights, None, NEARLY_RIGHT, penalty, plane.spreads)
        weights = np.maximum(weights, again.weights)
    return weights


def _quadratic_terms(table: Table, weighing: Weighing) -> Floats:
    """Products of the leading axes and, if these do not span them, the fitted values' squares."""
    weights = weighing.weights
    most = min(constants.MOST_AXES, math.isqrt(int(2 * weights.sum() / constants.ROWS_PER_TERM)))
    components = principal_components(table.predictors, weights)
    axes = components.whitened(most)
    terms = [axes[j] * axes[: j + 1] for j in range(len(axes))]
    # With many predictors the fitted values follow the responses, and their squares would too.
    if len(axes) < len(table.predictors) <= weights.sum() / constants.ROWS_PER_TERM:
        white = components.whitened(len(table.predictors))
        fitted = (table.responses * weights) @ white.T @ white
        terms.append(principal_components(fitted, weights).whitened(1) ** 2)
    unit = math.sqrt(sum(components.variances.tolist()) / len(components.variances))
    return np.concatenate([np.zeros((0, len(weights))), *terms]) * unit
