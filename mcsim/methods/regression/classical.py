"""Least squares: ordinary, and weighted by the inverse of each row's leverage."""

import math
from functools import partial
from typing import Literal

import numpy as np

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.errors import InputError
from mcsim.methods.inputs import check_choice
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    add_solution,
    factorise,
    inverse_root,
    leverages,
    normal_equations,
    plain_sandwich,
)
from mcsim.methods.regression.result import RegressionFit
from mcsim.methods.regression.shape import check_shape
from mcsim.methods.regression.weighted import fit_weighted
from mcsim.methods.traits import Traits


@Traits(resists="nothing", standard_errors=True, prior_weights=True)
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
    return fit_weighted(partial(_ols, covariance == "hc3"), sample)


@Traits(resists="nothing", standard_errors=True, prior_weights=True)
@checked_by(check_shape)
def wls(sample: Sample, rng: np.random.Generator) -> Fit:
    """Least squares with weights 1 / leverage, as in the KRR paper. It ignores outlying y."""
    return fit_weighted(_wls, sample)


def _ols(hc3: bool, sample: Sample, prior: Floats | None) -> RegressionFit:
    design = Design(sample, resists="nothing", prior=prior)
    weights, residuals = design.prior.copy(), design.table[RESIDUALS]
    scores = residuals if prior is None else weights * residuals
    variance = scores.dot(residuals) / design.freedom
    uncertainty = (
        design.uncertainty(_hc3(design, scores))
        if hc3
        else partial(design.frame.least_squares_uncertainty, design.root, variance, design.freedom)
    )
    return design.fit(design.coef, math.sqrt(variance), weights, uncertainty)


def _wls(sample: Sample, prior: Floats | None) -> RegressionFit:
    design = Design(sample, resists="nothing", prior=prior)
    table, n, p, coef = design.table, design.n, design.p, design.coef
    weights = leverages(table, design.inverse)
    np.divide(design.prior[:n], weights[:n], out=weights[:n])
    products = normal_equations(table, weights)
    squares = products[p, p]
    factorise(products, p)
    variance = max(squares - add_solution(products, coef), 0.0) / design.freedom
    root = inverse_root(products, p)
    uncertainty = partial(design.frame.least_squares_uncertainty, root, variance, design.freedom)
    return design.fit(coef, math.sqrt(variance), weights, uncertainty)


def _hc3(design: Design, scores: Floats) -> Floats:
    inverse = design.inverse
    slack = 1 - design.prior * leverages(design.table, inverse)
    if slack.min() < 1e-8:
        raise InputError(
            f"HC3 standard errors do not exist, because row {slack.argmin() + 1} alone "
            "determines a coefficient"
        )
    return plain_sandwich(design.table, inverse, scores / slack)
