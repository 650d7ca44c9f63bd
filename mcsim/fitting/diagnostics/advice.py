"""What a fit's user should check in the table."""

import numpy as np

from mcsim.datafile.columns import Columns
from mcsim.datafile.options import ALL_FLAGS
from mcsim.datafile.roles import counters
from mcsim.fitting.model import Model

# This many cutoffs out, a row's predictors are more likely mistyped than merely unusual.
_WILD_LEVERAGE = 3


def advice(data: Columns, model: Model, method: str) -> list[str]:
    """Warnings, each a clause."""
    notes = [] if model.converged else ["the fit did not converge"]
    notes += counters(data.predictors, data.X, data.rows, ALL_FLAGS)
    return notes + _wild_rows(data, model, method)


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
