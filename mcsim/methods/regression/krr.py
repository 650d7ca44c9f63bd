"""Kernel robust regression: least squares reweighted by a Gaussian kernel of the residuals."""

import math
from typing import Annotated, Literal, get_args

import numpy as np
from annotated_types import Gt

from mcsim.contracts import Fit, Sample, checked_by
from mcsim.errors import InputError, ParameterError
from mcsim.methods.inputs import check_choice
from mcsim.methods.regression.design import Design, check_shape
from mcsim.methods.regression.least_squares import RESIDUALS, sandwich
from mcsim.methods.regression.outcomes import exact_fit, flag, on_plane, warn_of_ties
from mcsim.methods.regression.reweighting import GAUSSIAN, Stopping, reweight, stops_early
from mcsim.methods.regression.scales import median_scale
from mcsim.methods.regression.search import FAST_S, Starts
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
) -> Fit:
    """Kernel robust regression, with weights exp(-r² / g).

    Parameters
    ----------
    width : g (the paper's 2γ²) in squared units of y, or a rule for it. "robust" takes the start
        and the width from the S-estimate. The rest start from least squares, as the paper does,
        and so break down under leverage points.
    starts : the number of random starts in the search for the S-estimate
    stopping : "published" stops by the rule of the method's authors
    """
    early = stops_early(stopping)
    if isinstance(width, str):
        check_choice("width", width, get_args(Rule))
    elif not 0 < width < math.inf:
        raise ParameterError("width", f"must be a rule or a positive number, not {width}")

    design = Design(sample, resists="rows" if width == "robust" else "responses")
    table, n, floor = design.table, design.n, design.resolution
    if width == "robust":
        scale, found, coef = FAST_S.minimise(design, rng, starts)
        if scale <= floor:
            return exact_fit(design, coef)
        warn_of_ties(design)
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

    weights, _, converged = reweight(table, n, coef, GAUSSIAN, radius, early, floor)
    if width != "robust":
        scale = median_scale(table[RESIDUALS], n)
        if np.count_nonzero(weights > 1e-6) <= design.p:
            raise InputError(
                f"a width of {(radius * design.unit) ** 2:.3g} gives weight to too few rows for "
                f"{design.p} coefficients; use a larger width"
            )
        if scale <= floor and np.count_nonzero(on_plane(design)) > design.p:
            return exact_fit(design, coef)
    curvature = weights * (1 - 2 * (table[RESIDUALS] / radius) ** 2)
    inverse = design.inverse_of(curvature, "" if width == "robust" else "; try a larger width")
    errors = design.standard_errors(sandwich(table, inverse, weights * table[RESIDUALS]))
    fit = design.fit(coef, scale, weights, errors, flag(design, scale), found and converged)
    fit.degrees_of_freedom = math.inf
    return fit
