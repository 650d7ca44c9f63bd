"""What the robust methods report: flagged rows, and fits whose scale is zero."""

import numpy as np

from mcsim.contracts import Fit, Flags, Floats
from mcsim.methods.inputs import warn
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import refit, set_residuals

# A row is flagged beyond this many scales, as in Rousseeuw and Leroy (1987).
CUTOFF = 2.5


def flag(design: Design, scale: float) -> Flags:
    """The rows whose current residuals are outlying."""
    return np.abs(design.residuals) > CUTOFF * scale


def on_plane(design: Design) -> Flags:
    """The rows of the table whose current residuals are rounding errors."""
    lengths = np.abs(design.table[: design.p]).sum(axis=0)
    return np.abs(design.table[design.p]) < 10 * design.resolution * lengths


def exact_fit(design: Design, coef: Floats) -> Fit:
    """The fit of scale 0 through the rows that `coef` meets but for rounding."""
    set_residuals(design.table, coef)
    for _ in range(2):
        weights = on_plane(design).astype(np.float64)
        refit(design.table, weights, coef)
    outliers = weights[: design.n] == 0
    warn_of_ties(design, outliers)
    return design.fit(coef, 0.0, weights, design.standard_errors(design.inverse, 0.0), outliers)


def warn_of_ties(design: Design, off_plane: Flags | None = None) -> None:
    """Warn where a majority of tied or exactly fitted rows decides the fit alone."""
    if design.unit and design.tied_responses:
        warn("over half the responses are equal, so a robust fit may miss a trend in the rest")
    elif off_plane is not None and off_plane.any():
        warn(
            f"{np.count_nonzero(~off_plane)} of the {design.n} rows are fitted exactly, so the "
            "scale is 0 and every other row is flagged"
        )
