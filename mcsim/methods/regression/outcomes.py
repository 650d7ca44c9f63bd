"""What the robust methods report: flagged rows, and the scale where rows tie or fit exactly."""

from collections.abc import Callable

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.jit import kernel
from mcsim.methods.columns import ties_of
from mcsim.methods.inputs import warn
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS, RESPONSE, refit, set_residuals
from mcsim.methods.regression.result import RegressionFit, Uncertainty

# A row is flagged beyond this many scales, as in Rousseeuw and van Zomeren (1990).
CUTOFF = 2.5

# In steps of a grid, the residuals that round to one step. The lower end allows for rounding error.
_ONE_STEP = (0.499, 1.5)
# The least scale, in steps, at which none of those is flagged.
SCALE_PER_STEP = _ONE_STEP[1] / CUTOFF
# With a larger share of the rows one step off, those that fit exactly do so by chance.
_MOST_MISSES = 0.1


def robust_fit(
    design: Design,
    coef: Floats,
    scale: float,
    weights: Floats,
    uncertainty: Callable[[], Uncertainty],
    converged: bool,
    allowance: float = 1.0,
) -> RegressionFit:
    """The fit, flagging each row whose current residual passes `CUTOFF` scales.

    `allowance` widens the cutoff where `scale` takes no account of the fit's own error.
    """
    fit = design.fit(coef, scale, weights, uncertainty, converged)
    cutoff = CUTOFF * scale * allowance
    fit.outliers, fit.cutoff = np.empty(design.n, np.bool_), cutoff * design.unit
    flagged = _flag(design.table, cutoff, fit.outliers)
    if 4 * flagged > design.n:
        _warn_of_tied_rest(design, ~fit.outliers)
    return fit


@kernel
def _flag(table: Floats, cutoff: float, outliers: Flags) -> int:
    count = 0
    for i in range(len(outliers)):
        outliers[i] = abs(table[RESIDUALS, i]) > cutoff
        count += outliers[i]
    return count


def exact_fit(
    design: Design, coef: Floats, uncertainty: Callable[[], Uncertainty] | None = None
) -> RegressionFit:
    """The fit of scale 0 through the rows that `coef` meets but for rounding.

    By default it has no uncertainty.
    """
    set_residuals(design.table, coef)
    for _ in range(2):
        weights = on_plane(design).astype(np.float64)
        refit(design.table, weights, coef)
    outliers = weights[: design.n] == 0
    _warn_of_exact_majority(design, outliers)
    uncertainty = uncertainty or design.uncertainty(np.zeros((design.p, design.p)))
    fit = design.fit(coef, 0.0, weights, uncertainty)
    rounding = np.abs(design.residuals[~outliers]).max(initial=10 * design.resolution)
    fit.outliers, fit.cutoff = outliers, float(rounding) * design.unit
    return fit


def on_plane(design: Design) -> Flags:
    """The rows of the table whose current residuals are rounding errors."""
    lengths = np.abs(design.table[: design.p]).sum(axis=0)
    return np.abs(design.table[design.p]) < 10 * design.resolution * lengths


def one_step_off(design: Design) -> Flags:
    """The rows whose current residuals round to one step of the responses' grid."""
    sizes, step = np.abs(design.residuals), design.step
    return (sizes > _ONE_STEP[0] * step) & (sizes < _ONE_STEP[1] * step)


def grid_scale(design: Design, scale: float, prior: Floats | None = None) -> float:
    """`scale`, raised if need be so that no row is flagged for being one step of a grid off.

    Among ratings and counts many rows fit exactly by chance, which shrinks a robust scale to 0.
    Such noise leaves many other rows one step off. A true exact fit does not, and keeps its scale.
    """
    least = SCALE_PER_STEP * design.step
    if scale < least and np.average(one_step_off(design), weights=prior) > _MOST_MISSES:
        return least
    return scale


def _warn_of_tied_rest(design: Design, kept: Flags) -> None:
    """Equal responses can draw the fit, and get the others flagged."""
    responses = design.table[RESPONSE, : design.n][kept]
    tied = ties_of(responses[None]).filled.item()
    if 2 * tied > len(responses):
        warn(
            f"{tied} of the {len(responses)} rows that are not flagged have the same response, so "
            "the fit may miss a trend in the rest"
        )


def _warn_of_exact_majority(design: Design, off_plane: Flags) -> None:
    """Warn where a majority of tied or exactly fitted rows decides the fit alone."""
    if design.unit and design.tied_responses:
        warn("over half the responses are equal, so a robust fit may miss a trend in the rest")
    elif off_plane.any():
        warn(
            f"{np.count_nonzero(~off_plane)} of the {design.n} rows are fitted exactly, so the "
            "scale is 0 and every other row is flagged"
        )
