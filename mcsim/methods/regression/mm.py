"""The MM-estimator: an S-estimate for the scale, then an efficient bisquare fit."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS, plain_sandwich
from mcsim.methods.regression.outcomes import exact_fit, robust_fit
from mcsim.methods.regression.result import Uncertainty
from mcsim.methods.regression.reweighting import MM_TUNING, reweight_bisquare
from mcsim.methods.regression.s_estimate import s_estimate
from mcsim.methods.regression.sandwich import (
    Covariance,
    Derivatives,
    is_published,
    redescending_uncertainty,
)
from mcsim.methods.regression.scales import s_tuning
from mcsim.methods.regression.search import Starts
from mcsim.methods.regression.shape import check_shape
from mcsim.methods.traits import Traits

# The terms for the estimated scale divide by the mean loss's slope in the log scale, which is 0.4
# at the normal. Among ratings nearly all residuals can be 0 or past the cutoff, and leave it flat.
_FLAT = 0.01


@Traits(resists="leverage", standard_errors=True)
@checked_by(check_shape)
def mm(
    sample: Sample,
    rng: np.random.Generator,
    *,
    starts: Starts = 500,
    covariance: Covariance = "adjusted",
) -> Fit:
    """The MM-estimator, with 50% breakdown and 95% efficiency at the normal.

    Parameters
    ----------
    starts : the number of random starts in the search for the S-estimate
    covariance : "published" gives the standard errors of R's lmrob, which need many rows
    """
    published = is_published(covariance)
    design = Design(sample, resists="rows")
    coef, scale, found, breakdown = s_estimate(design, rng, starts)
    if scale <= design.resolution:
        return exact_fit(design, coef)
    initial = design.table[RESIDUALS] / scale
    weights, converged = reweight_bisquare(design.table, design.n, coef, scale)
    design.check_determined(weights)
    uncertainty: Callable[[], Uncertainty] = (
        design.uncertainty(_published_covariance(design, scale, initial, breakdown))
        if published
        else partial(redescending_uncertainty, design, coef, scale, bisquare)
    )
    return robust_fit(design, coef, scale, weights, uncertainty, found and converged)


def bisquare(scaled: Floats) -> Derivatives:
    """The weights and curvature of the efficient bisquare, for residuals in scales."""
    root = np.maximum(1 - (scaled / MM_TUNING) ** 2, 0)
    return Derivatives(root * root, root * (5 * root - 4))


def _published_covariance(
    design: Design, scale: float, initial: Floats, breakdown: float
) -> Floats:
    """That of Croux, Dhaene and Hoorelbeke (2003), from the S-estimate's scaled residuals."""
    X, final = design.table[: design.p], design.table[RESIDUALS] / scale
    weights, curvature = bisquare(final)
    scores = final * weights
    root = np.maximum(1 - (initial / s_tuning(breakdown)) ** 2, 0)
    loss, loss_slope = 1 - root * root * root, 6 * (root * root).dot(1 - root)

    inverse = design.inverse_of(curvature)
    fixed_scale = plain_sandwich(design.table, inverse, scores)
    if not loss_slope > _FLAT * design.n:
        return fixed_scale * scale**2
    drift = inverse @ (X @ (curvature * final)) / loss_slope
    shared = np.outer(drift, inverse @ (X @ (scores * loss)))
    spread = np.outer(drift, drift) * (loss.dot(loss) - design.n * breakdown**2)
    whole = fixed_scale - shared - shared.T + spread
    # In small samples the terms for the estimated scale can make a variance negative.
    contrasts = design.frame.contrasts()
    sound = ((contrasts @ whole * contrasts).sum(axis=1) >= 0).all()
    return (whole if sound else fixed_scale) * scale**2
