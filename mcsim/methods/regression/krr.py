"""Kernel robust regression: least squares reweighted by a Gaussian kernel of the residuals."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, get_args

import numpy as np
from annotated_types import Gt

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.errors import InputError, ParameterError
from mcsim.methods.inputs import check_choice
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS, plain_sandwich
from mcsim.methods.regression.outcomes import exact_fit, grid_scale, on_plane, robust_fit
from mcsim.methods.regression.result import Uncertainty
from mcsim.methods.regression.reweighting import Stopping, reweight_gaussian, stops_early
from mcsim.methods.regression.s_estimate import s_estimate
from mcsim.methods.regression.sandwich import (
    Covariance,
    Derivatives,
    is_published,
    redescending_uncertainty,
)
from mcsim.methods.regression.scales import median_scale
from mcsim.methods.regression.search import Starts
from mcsim.methods.regression.shape import check_shape
from mcsim.methods.regression.widths import width_by
from mcsim.methods.traits import Traits

Rule = Literal["robust", "pair_quantile", "residual_quantile", "s2", "s3"]

# The width, in squared scales, for 95% efficiency at the normal.
_EFFICIENT_WIDTH = 8.9042


@Traits(
    resists="leverage",
    standard_errors=True,
    resists_with=lambda given: "leverage" if given["width"] == "robust" else "responses",
)
@checked_by(check_shape)
def krr(
    sample: Sample,
    rng: np.random.Generator,
    *,
    width: Rule | Annotated[float, Gt(0)] = "robust",
    starts: Starts = 500,
    stopping: Stopping = "converged",
    covariance: Covariance = "adjusted",
) -> Fit:
    """Kernel robust regression, with weights exp(-r² / g).

    Parameters
    ----------
    width : g (the paper's 2γ²) in squared units of y, or a rule for it. "robust" takes the start
        and the width from the S-estimate. The rest start from least squares, as the paper does,
        and so break down under leverage points.
    starts : the number of random starts in the search for the S-estimate
    stopping : "published" stops by the rule of the method's authors
    covariance : "published" gives their standard errors, which need many rows
    """
    early, published = stops_early(stopping), is_published(covariance)
    if isinstance(width, str):
        check_choice("width", width, get_args(Rule))
    elif not 0 < width < math.inf:
        raise ParameterError("width", f"must be a rule or a positive number, not {width}")

    design = Design(sample, resists="rows" if width == "robust" else "responses")
    table, n, floor = design.table, design.n, design.resolution
    if width == "robust":
        coef, scale, found, _ = s_estimate(design, rng, starts)
        if scale <= floor:
            return exact_fit(design, coef)
        radius = math.sqrt(_EFFICIENT_WIDTH) * scale
    else:
        found, coef = True, design.coef
        if median_scale(table[RESIDUALS], n) <= floor and on_plane(design)[:n].all():
            return exact_fit(design, coef)
        if isinstance(width, str):
            radius = math.sqrt(width_by(width, design))
        else:
            radius = math.sqrt(width) / design.unit
    radius = max(radius, floor)

    weights, converged = reweight_gaussian(table, n, coef, radius, early)
    if width != "robust":
        scale = grid_scale(design, median_scale(table[RESIDUALS], n))
        if np.count_nonzero(weights > 1e-6) <= design.p:
            raise InputError(
                f"a width of {(radius * design.unit) ** 2:.3g} gives weight to too few rows for "
                f"{design.p} coefficients; use a larger width"
            )
        if scale <= floor and np.count_nonzero(on_plane(design)) > design.p:
            return exact_fit(design, coef)
    advice = "" if width == "robust" else "; try a larger width"
    design.check_determined(weights, advice)
    kernel_scale = radius / math.sqrt(_EFFICIENT_WIDTH)
    uncertainty: Callable[[], Uncertainty] = (
        _published_uncertainty(design, kernel_scale, advice)
        if published
        else partial(redescending_uncertainty, design, coef, kernel_scale, _gaussian)
    )
    return robust_fit(design, coef, scale, weights, uncertainty, found and converged)


def _gaussian(scaled: Floats) -> Derivatives:
    """The weights and curvature of the efficient kernel, for residuals in scales."""
    exponent = scaled * scaled / _EFFICIENT_WIDTH
    weights = np.exp(-exponent)
    return Derivatives(weights, weights * (1 - 2 * exponent))


def _published_uncertainty(design: Design, scale: float, advice: str) -> Callable[[], Uncertainty]:
    """The plain sandwich, with normal quantiles."""
    residuals = design.table[RESIDUALS]
    weights, curvature = _gaussian(residuals / scale)
    inverse = design.inverse_of(curvature, advice)
    covariance = plain_sandwich(design.table, inverse, weights * residuals)
    return partial(design.frame.uncertainty, covariance, math.inf)
