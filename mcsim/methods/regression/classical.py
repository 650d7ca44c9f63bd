"""Least squares: ordinary, and weighted by the inverse of each row's leverage."""

import math
from typing import Literal

import numpy as np

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.errors import InputError
from mcsim.methods.inputs import check_choice
from mcsim.methods.regression.design import Design, check_shape
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    add_solution,
    factorise,
    invert,
    leverages,
    normal_equations,
    sandwich,
)
from mcsim.methods.traits import Traits


@Traits(resists="nothing", standard_errors=True)
@checked_by(check_shape)
def ols(
    sample: Sample,
    rng: np.random.Generator,
    *,
    covariance: Literal["classical", "hc3"] = "classical",
) -> Fit:
    """Ordinary least squares.

    Parameters
    ----------
    covariance : the standard errors; "hc3" allows the errors unequal variances
    """
    check_choice("covariance", covariance, ("classical", "hc3"))
    design = Design(sample, resists="nothing")
    residuals = design.table[RESIDUALS]
    variance = residuals.dot(residuals) / (design.n - design.p)
    if covariance == "hc3":
        errors = design.standard_errors(_hc3(design))
    else:
        errors = design.standard_errors(design.inverse, variance)
    return design.fit(design.coef, math.sqrt(variance), design.table[0].copy(), errors)


@Traits(resists="nothing", standard_errors=True)
@checked_by(check_shape)
def wls(sample: Sample, rng: np.random.Generator) -> Fit:
    """Least squares with weights 1 / leverage, as in the KRR paper. It ignores outlying y."""
    design = Design(sample, resists="nothing")
    table, coef = design.table, design.coef
    weights = leverages(table, design.inverse)
    np.reciprocal(weights[: design.n], out=weights[: design.n])
    products = normal_equations(table, weights)
    squares = products[design.p, design.p]
    factorise(products, design.p)
    variance = max(squares - add_solution(products, coef), 0.0) / (design.n - design.p)
    errors = design.standard_errors(invert(products, design.p), variance)
    return design.fit(coef, math.sqrt(variance), weights, errors)


def _hc3(design: Design) -> Floats:
    slack = 1 - leverages(design.table, design.inverse)
    if slack.min() < 1e-8:
        raise InputError(
            f"HC3 standard errors do not exist, because row {slack.argmin() + 1} alone "
            "determines a coefficient"
        )
    return sandwich(design.table, design.inverse, design.table[RESIDUALS] / slack)
