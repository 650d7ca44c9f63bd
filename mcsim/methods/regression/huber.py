"""Huber's M-estimator, with the scale re-estimated at each step."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS
from mcsim.methods.regression.outcomes import exact_fit, grid_scale, robust_fit
from mcsim.methods.regression.result import RegressionFit, Uncertainty
from mcsim.methods.regression.reweighting import (
    HUBER_TUNING,
    Stopping,
    reweight_huber,
    stops_early,
)
from mcsim.methods.regression.sandwich import Covariance, is_published, monotone_uncertainty
from mcsim.methods.regression.shape import check_majority
from mcsim.methods.regression.weighted import fit_weighted
from mcsim.methods.traits import Traits


@Traits(resists="responses", standard_errors=True, prior_weights=True)
@checked_by(check_majority)
def huber(
    sample: Sample,
    rng: np.random.Generator,
    *,
    stopping: Stopping = "converged",
    covariance: Covariance = "adjusted",
) -> Fit:
    """Huber's M-estimator. It resists outlying responses, but not leverage points.

    Parameters
    ----------
    stopping : "published" stops as the KRR paper's fit did, by the defaults of MASS::rlm
    covariance : "published" gives the standard errors of MASS::rlm, which assume equal variances
    """
    return fit_weighted(partial(_huber, stops_early(stopping), is_published(covariance)), sample)


def _huber(early: bool, published: bool, sample: Sample, prior: Floats | None) -> RegressionFit:
    check_majority(sample, prior)
    design = Design(sample, resists="responses", prior=prior)
    n, coef = design.n, design.coef
    descend = partial(reweight_huber, design.table, n, coef, prior, early, design.resolution)
    weights, scale, converged = descend(0.0)
    if (least := grid_scale(design, scale, prior)) > scale:
        weights, scale, converged = descend(least)
    if scale == 0:
        return exact_fit(design, coef)
    uncertainty: Callable[[], Uncertainty] = (
        design.uncertainty(_published_covariance(design, scale))
        if published
        else partial(_adjusted_uncertainty, design, weights.copy(), scale)
    )
    return robust_fit(design, coef, scale, weights, uncertainty, converged, design.allowance)


def _adjusted_uncertainty(design: Design, weights: Floats, scale: float) -> Uncertainty:
    unclipped = np.abs(design.table[RESIDUALS]) < HUBER_TUNING * scale
    return monotone_uncertainty(design, weights, design.prior * unclipped, scale * design.allowance)


def _published_covariance(design: Design, scale: float) -> Floats:
    n, p, prior = design.n, design.p, design.prior[: design.n]
    clipped = np.minimum(np.abs(design.residuals), HUBER_TUNING * scale)
    inside = max(float(np.average(clipped < HUBER_TUNING * scale, weights=prior)), 1 / n)
    correction = (1 + p * (1 - inside) / ((n - 1) * inside)) / inside
    return correction**2 * prior.dot(clipped**2) / design.freedom * design.inverse
