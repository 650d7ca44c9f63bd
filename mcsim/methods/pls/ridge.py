"""Ridge regression on all predictors, which shows what more components could achieve."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.moments import weighted_factor
from mcsim.methods.pls.rows import Rows
from mcsim.methods.validation import one_of_each_group, value_order


class Ridge(NamedTuple):
    """Each response's mean squared leave-one-out error, and the fit's degrees of freedom."""

    squares: Floats
    freedom: Floats


def best_ridge(rows: Rows) -> Ridge:
    """For each response, the best of all penalties on these weighted `rows`."""
    assert rows.weights is not None
    rows = rows.only(rows.weights > 0)
    if rows.groups is not None:
        # The rest of its group would say too much about a row that is left out.
        rows = rows.only(one_of_each_group(rows.columns, rows.groups))
    rows = _thinned(rows, max(1000, 5 * rows.p))
    assert rows.weights is not None
    shares = rows.weights / rows.weights.sum()
    columns = weighted_factor(rows.columns, shares)[1]
    x, Y = columns[: rows.p], columns[rows.p :]
    # Wide data are in one unit. Others may not be, and a penalty would hide their small columns.
    if len(x) < x.shape[1]:
        x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300)
        variances, axes = np.linalg.eigh(x @ x.T)
        scores = axes.T @ x
    else:
        variances, axes = np.linalg.eigh(x.T @ x)
        scores = axes.T * np.sqrt(abs(variances))[:, None]
    inverses = 1 / (abs(variances) + variances[-1] * np.logspace(-11, 0, 23)[:, None] + 1e-300)
    slack = np.maximum(1 - shares - inverses @ scores**2, 1e-12)
    errors = (Y[:, None] - (Y @ scores.T)[:, None] * inverses @ scores) / slack
    squares = np.sum(errors**2, axis=2)
    return Ridge(squares.min(axis=1), inverses[squares.argmin(axis=1)] @ abs(variances))


def _thinned(rows: Rows, most: int) -> Rows:
    """At most so many rows, spread over the response, and weighted to stand for all.

    A row's chance is in proportion to its weight, up to 1, so light rows displace no heavy one.
    """
    assert rows.weights is not None
    if len(rows.weights) <= most:
        return rows
    # With the k heaviest rows certain, each of the other places stands for this much weight.
    rests = np.sort(rows.weights).cumsum()[::-1][:most]
    per_place = (rests / np.arange(most, 0, -1)).min()
    order = value_order(rows.columns)
    chances = np.minimum(rows.weights[order] / per_place, 1.0)
    chosen = order[chances.cumsum().searchsorted(np.arange(most) + 0.5)]
    return rows._replace(weights=np.maximum(rows.weights, per_place)).only(chosen)
