"""Least absolute deviations, or median regression."""

from functools import partial

import numpy as np

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.kernels.draws import Stream, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.quickselect import select_pair
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.hat import hat_of
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    RESPONSE,
    plain_sandwich,
    set_residuals,
)
from mcsim.methods.regression.outcomes import (
    exact_fit,
    grid_scale,
    one_step_off,
    robust_fit,
)
from mcsim.methods.regression.result import Uncertainty
from mcsim.methods.regression.sandwich import satterthwaite
from mcsim.methods.regression.scales import QUARTILE, magnitudes
from mcsim.methods.regression.shape import check_shape
from mcsim.methods.regression.simplex import least_absolute, refits
from mcsim.methods.traits import Traits

_RESAMPLES = 200


@Traits(resists="responses", standard_errors=True)
@checked_by(check_shape)
def l1(sample: Sample, rng: np.random.Generator) -> Fit:
    """The exact least absolute deviations fit. It resists outlying responses, but not leverage.

    Its standard errors come from a pairs bootstrap, which runs only if they are read.
    """
    design = Design(sample, resists="responses")
    jittered = np.zeros(design.p)
    coef, optimal = least_absolute(design.table, design.n, jittered)
    scale = grid_scale(design, _scale(design.table, design.n, coef))
    uncertainty = partial(_bootstrap, design, coef, scale, jittered, stream_from(rng))
    if scale <= design.resolution:
        return exact_fit(design, coef, uncertainty)
    return robust_fit(design, coef, scale, _weights(design.table, scale), uncertainty, optimal)


@kernel
def _weights(table: Floats, scale: float) -> Floats:
    weights = np.empty(table.shape[1])
    for i in range(len(weights)):
        weights[i] = scale / max(abs(table[RESIDUALS, i]), scale)
    return weights


@kernel
def _scale(table: Floats, n: int, coef: Floats) -> float:
    """Set the residuals, and return their median scale without the p that the fit makes 0."""
    set_residuals(table, coef)
    last = n + len(coef) - 1
    lower, upper = select_pair(magnitudes(table[RESIDUALS], n), last // 2)
    return ((lower + upper) / 2 if last % 2 else lower) / QUARTILE


def _bootstrap(
    design: Design, coef: Floats, scale: float, jittered: Floats, seed: Stream
) -> Uncertainty:
    """The spread of the fits to resampled rows, with the degrees of freedom of least squares' HC3.

    On a grid most resamples have the very same fit. So each response is first spread over its
    step, and the gap between the fit and the resamples' mean counts too.
    """
    rng, table, n = np.random.default_rng(seed), design.table, design.n
    on_grid = one_step_off(design).any()
    if on_grid:
        table[RESPONSE, :n] += design.step * rng.uniform(-0.5, 0.5, n)
        least_absolute(table, n, jittered)
    resamples = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(_RESAMPLES))
    changes = np.array(list(refits(table, n, jittered, design.inverse, resamples)))
    changes -= coef if on_grid else changes.mean(axis=0)
    # No resample shows the error of a row that alone determines a coefficient.
    hat = hat_of(table, design.prior)
    unseen = plain_sandwich(table, design.inverse, scale * hat.pooled_share)
    covariance = changes.T @ changes / (_RESAMPLES - 1) + unseen
    contrasts = design.frame.contrasts()
    degrees = satterthwaite(table, contrasts, design.inverse, design.prior, hat, design.freedom)
    return design.frame.uncertainty(covariance, degrees)
