"""Ridge regression on all predictors, which shows what more components could achieve."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.methods.pls.rows import Rows
from mcsim.methods.validation import one_of_each_group, spread_rows


class Ridge(NamedTuple):
    """Each response's mean squared leave-one-out error, and the fit's degrees of freedom."""

    squares: Floats
    freedom: Floats


def best_ridge(rows: Rows, weights: Floats) -> Ridge:
    """For each response, the best of all penalties on the rows that have much weight."""
    rows = rows.only(weights > weights.max() / 2)
    if rows.groups is not None:
        # The rest of its group would say too much about a row that is left out.
        rows = rows.only(one_of_each_group(rows.columns, rows.groups))
    columns = rows.columns.take(spread_rows(rows.columns, max(1000, 5 * rows.p)), axis=1)
    columns -= columns.mean(axis=1, keepdims=True)
    x, Y = columns[: rows.p], columns[rows.p :]
    # Wide data are in one unit. Others may not be, and a penalty would hide their small columns.
    if len(x) < x.shape[1]:
        x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300)
        variances, axes = np.linalg.eigh(x @ x.T)
        scores = axes.T @ x
    else:
        variances, axes = np.linalg.eigh(x.T @ x)
        scores = axes.T * np.sqrt(abs(variances))[:, None]
    inverses = 1 / (abs(variances) + (variances[-1] + 1e-300) * np.logspace(-11, 0, 23)[:, None])
    slack = np.maximum(1 - 1 / x.shape[1] - inverses @ scores**2, 1e-12)
    errors = (Y[:, None] - (Y @ scores.T)[:, None] * inverses @ scores) / slack
    squares = np.mean(errors**2, axis=2)
    return Ridge(squares.min(axis=1), inverses[squares.argmin(axis=1)] @ abs(variances))
