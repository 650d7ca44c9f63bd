"""What a fit's user should check in the table."""

import numpy as np

from mcsim.datafile.columns import Columns
from mcsim.fitting.model import Model

# This many cutoffs out, a row's predictors are more likely mistyped than merely unusual.
_WILD_LEVERAGE = 3


def advice(data: Columns, model: Model, method: str) -> list[str]:
    """Warnings, each a clause."""
    notes = [] if model.converged else ["the fit did not converge"]
    return notes + _counters(data) + _wild_rows(data, model, method)


def _counters(data: Columns) -> list[str]:
    n, p = data.X.shape
    if p == 1 or n < 5:
        return []
    counters = np.flatnonzero((np.diff(data.rows) == np.diff(data.X, axis=0).T).all(axis=1))
    return [
        f"{data.predictors[j]!r} counts the rows, and was used as a predictor. If it only names "
        "them, use --label or --exclude"
        for j in counters
    ]


def _wild_rows(data: Columns, model: Model, method: str) -> list[str]:
    """A method that resists only outlying responses passes through a wild row, and keeps it."""
    if model.traits.resists != "responses":
        return []
    found = model.diagnostics
    kept = np.where(found.outliers, 0.0, found.score_distance)
    if kept.max() <= _WILD_LEVERAGE * found.cutoffs.score:
        return []
    return [
        f"the predictors of row {data.rows[kept.argmax()]} lie far out, and {method} does not "
        "resist such rows. Check it, and compare with --method mm"
    ]
