"""Weigh each row by its chance of being no outlier, given how well the others predict it."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.jit import kernel
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.errors import squared_errors
from mcsim.methods.robust_pls.ridge import Prediction, predict_left_out
from mcsim.methods.robust_pls.table import Table

# From a larger one, the penalty could settle where it ignores a predictor that varies little.
_FIRST_PENALTY = 1e-5
# A smaller weight is 0, so that no size of a far row can tell.
_LEAST_WEIGHT = 1e-6

FULLY = range(constants.MOST_STEPS)
ON_TRIAL = range(constants.FEW_STEPS)
NEARLY_RIGHT = range(constants.SHAPE_FROM_STEP, constants.FEW_STEPS + 1)


class Weighing(NamedTuple):
    """The outcome of `reweigh`.

    Attributes
    ----------
    weights : each row's chance of being no outlier
    distances : its squared standardised error
    suspects : its chance of being in the group on trial
    prediction : what the weights rest on
    unevenness : the squared t value for unequal variances
    """

    weights: Floats
    distances: Floats
    suspects: Floats
    prediction: Prediction
    unevenness: float


def reweigh(
    table: Table,
    weights: Floats,
    suspects: Floats | None = None,
    steps: range = FULLY,
    penalty: float = _FIRST_PENALTY,
    spreads: Floats | None = None,
) -> Weighing:
    """From these `weights`, predict and weigh in turn until the weights settle.

    The errors are Student's t, with a share of Cauchy outliers. The `suspects` have a share of
    their own, which may be all, and a Cauchy law as wide as their errors are. `spreads`
    replace those of the prediction.
    """
    suspects = np.zeros(len(weights)) if suspects is None else suspects
    shares = np.array([constants.FIRST_SHARE, 1 - constants.FIRST_SHARE])
    for step in steps:
        found = predict_left_out(table.regressors, table.responses, weights, penalty, table.folds)
        penalty = found.penalty
        distances, unevenness = squared_errors(
            found.errors,
            found.spreads if spreads is None else spreads,
            table.responses,
            table.slack,
            table.least_scales,
            weights * table.evidence,
            step,
        )
        weights, change = _chances(
            distances, len(found.errors), weights, table.usable, suspects, shares
        )
        if step >= constants.SHAPE_FROM_STEP and change < constants.SETTLED:
            break
    return Weighing(weights, distances, suspects, found, unevenness)


@kernel
def _chances(
    distances: Floats, q: int, weights: Floats, usable: Flags, suspects: Floats, shares: Floats
) -> tuple[Floats, float]:
    """The new weights and their largest change. Updates the two `shares` of outliers."""
    n, freedom, size, logs = len(distances), 0.0, 1e-9, 0.0
    for i in range(n):
        freedom += constants.FREEDOM_PER_ROW * weights[i]
        if usable[i] and suspects[i] > 0:
            size, logs = size + suspects[i], logs + suspects[i] * math.log(1 + distances[i] / q)
    freedom, usual = max(freedom, 1.0), constants.CAUCHY_SCALE**2
    excess = max(math.exp(logs / size) - usual, 0.0)
    constant = _log_constant(q, freedom) - _log_constant(q, 1.0)
    chances, change = np.empty(n), 0.0
    others = outlying = group = lost = 1e-9
    for i in range(n):
        wide = usual + suspects[i] * excess
        exponent = constant + ((q + 1) * math.log(wide + distances[i]) - math.log(wide)) / 2
        exponent -= (q + freedom) / 2 * math.log(1 + distances[i] / freedom)
        share = shares[0] + suspects[i] * (shares[1] - shares[0])
        regular = (1 - share) * math.exp(exponent)
        chance = regular / (regular + share)
        chances[i] = chance if usable[i] and chance > _LEAST_WEIGHT else 0.0
        change = max(change, abs(chances[i] - weights[i]))
        if usable[i]:
            near = (1 - suspects[i]) * (distances[i] < constants.DISTANT**2)
            others, outlying = others + near, outlying + near * (1 - chance)
            group, lost = group + suspects[i], lost + suspects[i] * (1 - chance)
    shares[0] = min(max(outlying / others, constants.LEAST_SHARE), constants.MOST_SHARE)
    shares[1] = min(max(lost / group, constants.LEAST_SHARE), 1 - constants.LEAST_SHARE / 10)
    return chances, change


@kernel
def _log_constant(q: int, freedom: float) -> float:
    """Of Student's t density in `q` dimensions."""
    gammas = math.lgamma((freedom + q) / 2) - math.lgamma(freedom / 2)
    return gammas - q / 2 * math.log(freedom * math.pi)
