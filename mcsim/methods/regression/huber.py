"""Huber's M-estimator, with the scale re-estimated at each step."""

import numpy as np

from mcsim.contracts import Fit, Sample, checked_by
from mcsim.methods.regression.design import Design, check_majority
from mcsim.methods.regression.outcomes import exact_fit, flag
from mcsim.methods.regression.reweighting import (
    HUBER,
    HUBER_TUNING,
    Stopping,
    reweight,
    stops_early,
)
from mcsim.methods.traits import Traits


@Traits(resists="responses", standard_errors=True)
@checked_by(check_majority)
def huber(sample: Sample, rng: np.random.Generator, *, stopping: Stopping = "converged") -> Fit:
    """Huber's M-estimator. It resists outlying responses, but not leverage points.

    Parameters
    ----------
    stopping : "published" stops as the KRR paper's fit did, by the defaults of MASS::rlm
    """
    early = stops_early(stopping)
    check_majority(sample)
    design = Design(sample, resists="responses")
    n, p, coef = design.n, design.p, design.coef
    weights, scale, converged = reweight(
        design.table, n, coef, HUBER, 0.0, early, design.resolution
    )
    if scale == 0:
        return exact_fit(design, coef)
    clipped = np.minimum(np.abs(design.residuals), HUBER_TUNING * scale)
    inside = max(int(np.count_nonzero(clipped < HUBER_TUNING * scale)), 1) / n
    correction = (1 + p * (1 - inside) / ((n - 1) * inside)) / inside
    errors = design.standard_errors(design.inverse, correction**2 * clipped.dot(clipped) / (n - p))
    # Unlike the other methods' scales, this one makes no allowance for the fitted coefficients.
    outliers = flag(design, scale * (n / (n - p)) ** 0.5)
    return design.fit(coef, scale, weights, errors, outliers, converged)
