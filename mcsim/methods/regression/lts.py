"""Least trimmed squares, followed by least squares on the rows that it does not reject."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mcsim.contracts import Fit, Sample, checked_by
from mcsim.methods.quantiles import normal
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS, refit
from mcsim.methods.regression.mm import bisquare
from mcsim.methods.regression.outcomes import exact_fit, robust_fit
from mcsim.methods.regression.result import Uncertainty
from mcsim.methods.regression.sandwich import Covariance, is_published, redescending_uncertainty
from mcsim.methods.regression.scales import coverage, trimmed_scale
from mcsim.methods.regression.search import FAST_LTS, Starts
from mcsim.methods.regression.shape import check_majority
from mcsim.methods.regression.ties import hiding_tie, least_scale
from mcsim.methods.traits import Traits

_CUTOFF = normal(0.9875)
_STEPS_AMONG_TIES = 10

# The constants of `small_sample_factor` for the raw and the final scale, from scripts/lts_factors.
RAW_CONSTANTS = (3.03, 0.79, 0.78)
FINAL_CONSTANTS = (2.02, 1.72, -0.81)


@Traits(resists="leverage", standard_errors=True)
@checked_by(check_majority)
def lts(
    sample: Sample,
    rng: np.random.Generator,
    *,
    starts: Starts = 500,
    correction: bool = True,
    covariance: Covariance = "adjusted",
) -> Fit:
    """Reweighted least trimmed squares, with 50% breakdown.

    Parameters
    ----------
    starts : the number of random starts in the search
    correction : whether the scales get their small-sample factors, as in R's ltsReg
    covariance : "published" gives the standard errors of R's ltsReg, which are too small
    """
    published = is_published(covariance)
    check_majority(sample)
    design = Design(sample, resists="rows")
    table, n, p = design.table, design.n, design.p
    _, converged, coef = FAST_LTS.minimise(design, rng, starts)
    raw_scale, edge = _raw_scale(design, p, correction)
    if tie := hiding_tie(design, raw_scale):
        _, converged, coef = FAST_LTS.minimise(design, rng, starts, tie.value)
        raw_scale, edge = _raw_scale(design, tie.rows, correction)
    least = least_scale(design, raw_scale, tie)
    if least == 0:
        return exact_fit(design, coef)

    # Among ties the raw fit is whichever plane most rows meet by chance. One step stays near it.
    for _ in range(_STEPS_AMONG_TIES if tie or least > raw_scale else 1):
        # The raw fit's h rows stay, or heavy ties could leave only rows with no residual.
        weights = design.padded(np.abs(design.residuals) <= max(_CUTOFF * least, edge))
        design.check_determined(weights)
        for _ in range(2):
            refit(table, weights, coef)
    kept, inside = int(np.count_nonzero(weights)), weights * table[RESIDUALS]
    scale = math.sqrt(inside.dot(inside) / (kept - 1)) * consistency(kept / n)
    if correction:
        scale *= small_sample_factor(n, p, *FINAL_CONSTANTS)
    scale = least_scale(design, scale, tie)
    uncertainty: Callable[[], Uncertainty] = (
        _published_uncertainty(design, scale)
        if published
        else partial(redescending_uncertainty, design, coef, scale, bisquare)
    )
    return robust_fit(design, coef, scale, weights, uncertainty, converged, design.allowance)


def _raw_scale(design: Design, free: int, correction: bool) -> tuple[float, float]:
    """That of the current residuals, and the largest residual that it covers."""
    n, residuals = design.n, design.table[RESIDUALS]
    trimmed, edge = trimmed_scale(residuals, n, free, design.resolution, np.empty(len(residuals)))
    scale = trimmed * consistency(coverage(n, free) / n) if trimmed > design.resolution else 0.0
    return scale * (small_sample_factor(n, design.p, *RAW_CONSTANTS) if correction else 1), edge


def consistency(share: float) -> float:
    """One over the standard deviation of the central `share` of the standard normal."""
    if share >= 1:
        return 1.0
    edge = normal((1 + share) / 2)
    return (1 - edge * math.exp(-edge * edge / 2) * math.sqrt(2 / math.pi) / share) ** -0.5


def small_sample_factor(n: int, p: int, size: float, power: float, relief: float) -> float:
    """What makes a scale unbiased for n normal rows and p coefficients (Pison and others, 2002).

    With few rows per coefficient, the half that LTS chooses fits far too well.
    """
    return math.exp(size * (1 - relief / p) * (p / n) ** power)


def _published_uncertainty(design: Design, scale: float) -> Callable[[], Uncertainty]:
    """That of least squares, as if the rows near the final fit had been chosen beforehand."""
    near = design.padded(np.abs(design.residuals) <= _CUTOFF * scale)
    freedom = max(int(near.sum()) - design.p, 1)
    variance = near.dot(design.table[RESIDUALS] ** 2) / freedom
    return partial(design.frame.uncertainty, variance * design.inverse_of(near), freedom)
