"""Least trimmed squares, followed by least squares on the rows that it does not reject."""

import math

import numpy as np

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.methods.quantiles import normal, student
from mcsim.methods.regression.design import Design, check_majority
from mcsim.methods.regression.least_squares import RESIDUALS, leverages, refit, set_residuals
from mcsim.methods.regression.outcomes import exact_fit, flag, warn_of_ties
from mcsim.methods.regression.scales import coverage, trimmed_scale
from mcsim.methods.regression.search import FAST_LTS, Starts
from mcsim.methods.traits import Traits

_CUTOFF = normal(0.9875)
# Doubtful rows must not hide outliers, so they stay out of the scale for flagging. They do count
# towards the standard errors, which are safer too large than too small.
_REGULAR, _POSSIBLE = 0.999, 0.9999


@Traits(resists="leverage", standard_errors=True)
@checked_by(check_majority)
def lts(sample: Sample, rng: np.random.Generator, *, starts: Starts = 500) -> Fit:
    """Reweighted least trimmed squares, with 50% breakdown.

    Parameters
    ----------
    starts : the number of random starts in the search
    """
    check_majority(sample)
    design = Design(sample, resists="rows")
    table, n, p = design.table, design.n, design.p
    _, converged, coef = FAST_LTS.minimise(design, rng, starts)
    weights = np.zeros(table.shape[1])
    raw_scale, edge = trimmed_scale(table[RESIDUALS], n, p, design.resolution, weights)
    if raw_scale <= design.resolution:
        return exact_fit(design, coef)
    warn_of_ties(design)

    raw_share = coverage(n, p) / n
    raw_scale /= math.sqrt(_central_moment(raw_share) / raw_share)
    # The h rows of the raw fit always stay, or heavy ties could leave only rows with no residual.
    weights[:n] = np.abs(design.residuals) <= max(_CUTOFF * raw_scale, edge)
    for _ in range(2):
        refit(table, weights, coef)
    kept = int(np.count_nonzero(weights))
    inside = weights * table[RESIDUALS]
    scale = math.sqrt(inside.dot(inside) / (kept - 1) * kept / n / _central_moment(kept / n))
    errors, spread = _uncertainty(design, coef, weights)
    return design.fit(coef, scale, weights, errors, flag(design, max(scale, spread)), converged)


def _uncertainty(design: Design, coef: Floats, kept: Floats) -> tuple[Floats, float]:
    """The standard errors of `coef`, and the spread of the regular rows' residuals from it.

    With few rows per coefficient, those that LTS keeps fit far too well to measure either. At the
    normal, the error of any equivariant fit is that of least squares plus an independent part,
    its gap from least squares. So the mean square of that gap is added to the variance.
    """
    squares, rows, efficient = design.table[RESIDUALS] ** 2, kept.copy(), coef.copy()
    _readmit(design, efficient, rows, _REGULAR)
    spread = math.sqrt(rows.dot(squares) / (rows.sum() - design.p))
    inverse, variance = _readmit(design, efficient, rows, _POSSIBLE)
    gap = max(rows.dot(squares) - variance * (rows.sum() - design.p), 0.0) / design.p
    set_residuals(design.table, coef)
    return design.standard_errors(inverse, variance + gap), spread


def _readmit(design: Design, coef: Floats, rows: Floats, level: float) -> tuple[Floats, float]:
    """Add to `rows`, which are weights, those within this quantile of their error of prediction.

    Keeps `coef` at least squares on the rows, and returns their (XᵀX)⁻¹ and residual variance.
    """
    table, n = design.table, design.n
    while True:
        inverse, freedom = design.inverse_of(rows), int(rows.sum()) - design.p
        squares = table[RESIDUALS] ** 2
        variance = rows.dot(squares) / freedom
        limit = student(freedom, level) ** 2 * variance * (1 + leverages(table, inverse))
        returning = np.flatnonzero((squares <= limit)[:n] & (rows[:n] == 0))
        # In a long table a few more rows would trickle back for many rounds, and change little.
        if len(returning) <= n // 500:
            return inverse, variance
        rows[returning] = 1.0
        refit(table, rows, coef)


def _central_moment(share: float) -> float:
    """The integral of z² over the central `share` of the standard normal."""
    if share >= 1:
        return 1.0
    edge = normal((1 + share) / 2)
    return share - edge * math.exp(-edge * edge / 2) * math.sqrt(2 / math.pi)
