"""Huber's M-estimator, with the scale re-estimated at each step."""

import numpy as np

from mcsim.contracts import Fit, Sample, checked_by
from mcsim.errors import InputError
from mcsim.methods.regression.design import Design, check_shape
from mcsim.methods.regression.outcomes import exact_fit, flag
from mcsim.methods.regression.reweighting import (
    HUBER,
    HUBER_TUNING,
    Stopping,
    reweight,
    stops_early,
)


def _check(sample: Sample, **parameters: object) -> None:
    check_shape(sample)
    _check_rows(len(sample.X), np.shape(sample.X)[1] + 1)


def _check_rows(n: int, p: int) -> None:
    # With fewer, any p rows are a majority that can be fitted exactly, and the scale collapses.
    if n < 2 * p:
        raise InputError(
            f"huber needs at least {2 * p} rows for {p} coefficients, but there are {n}"
        )


@checked_by(_check)
def huber(sample: Sample, rng: np.random.Generator, *, stopping: Stopping = "converged") -> Fit:
    """Huber's M-estimator. It resists outlying responses, but not leverage points.

    Parameters
    ----------
    stopping : "published" stops as the KRR paper's fit did, by the defaults of MASS::rlm
    """
    early = stops_early(stopping)
    design = Design(sample, resists="responses")
    n, p, coef = design.n, design.p, design.coef
    _check_rows(n, p)
    weights, scale, converged = reweight(
        design.table, n, coef, HUBER, 0.0, early, design.resolution
    )
    if scale == 0:
        return exact_fit(design, coef)
    clipped = np.minimum(np.abs(design.residuals), HUBER_TUNING * scale)
    inside = np.count_nonzero(clipped < HUBER_TUNING * scale) / n
    correction = (1 + p * (1 - inside) / ((n - 1) * inside)) / inside
    errors = design.standard_errors(design.inverse, correction**2 * clipped.dot(clipped) / (n - p))
    return design.fit(coef, scale, weights, errors, flag(design, scale), converged)
