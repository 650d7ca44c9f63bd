"""What a reader wants of a fit: errors, tests and intervals, the scale, R², and importance."""

import warnings
from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from mcsim.catalogue import METHODS
from mcsim.contracts import Fit, Floats
from mcsim.errors import DataWarning, InputError
from mcsim.fitting.model import Model
from mcsim.fitting.predictor import check_level
from mcsim.parameters import bind_parameters


class Coefficients(NamedTuple):
    """(p + 1, q) arrays with the intercept first, NaN where the data cannot tell."""

    estimate: Floats
    standard_error: Floats
    degrees_of_freedom: Floats
    t: Floats
    p: Floats
    low: Floats
    high: Floats


class FactorTest(NamedTuple):
    """Wald's test that all the coefficients of a factor are 0, its interactions' included."""

    F: float
    degrees_of_freedom: int
    residual_degrees_of_freedom: float
    p: float


class FactorTests(NamedTuple):
    """By factor, the test for each response; and the `method` behind them, if it is another."""

    tests: dict[str, list[FactorTest]]
    method: str | None


def coefficients(model: Model, level: float = 0.95) -> Coefficients:
    """By the method's own standard errors or, in the PLS family, by the jackknife.

    Fewer components than predictors bias the slopes, so that t and p would mislead, and are NaN.
    """
    check_level(level)
    estimate = np.vstack([model.intercept, model.coef])
    if (errors := model.standard_errors) is not None:
        own = [np.broadcast_to(fit.degrees_of_freedom, len(estimate)) for fit in model.fits]
        degrees = np.column_stack(own).astype(float)
    elif (count := len(model.refits.planes)) > 1:
        errors = model.refits.planes.std(axis=0) * np.sqrt(count - 1)
        degrees = np.full_like(estimate, count - 1)
    else:
        errors = degrees = np.full_like(estimate, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = estimate / errors
    if model.components and len(model.components.rotations) < len(model.coef):
        t[:] = np.nan
    reach = errors * stdtrit(degrees, (1 + level) / 2)
    p = 2 * stdtr(degrees, -abs(t))
    return Coefficients(estimate, errors, degrees, t, p, estimate - reach, estimate + reach)


def allow_for_groups(model: Model) -> None:
    """Give a regression's fits the errors of a jackknife over its groups, if it has any.

    Their own take the rows to be independent, and remain as a floor.
    """
    if model.data.groups is None or model.components or (count := len(model.refits.planes)) < 2:
        return
    for fit, planes in zip(model.fits, model.refits.planes.T, strict=True):
        assert fit.standard_errors is not None
        covariance = np.cov(planes, bias=True) * (count - 1)
        errors = np.sqrt(covariance.diagonal())
        shortfall = np.fmax(fit.standard_errors**2 - errors**2, 0)
        fit.covariance = covariance + np.diag(shortfall)
        fit.standard_errors, fit.degrees_of_freedom = np.sqrt(fit.covariance.diagonal()), count - 1


def factor_tests(model: Model, factors: Mapping[str, Sequence[str]]) -> FactorTests | None:
    """One test for each of the `factors`, which name their predictors, if any can be made.

    Few components lend a factor the effects of its correlates. So for the PLS family, the tests
    are those of a regression on all the predictors, where there are rows enough for one.
    """
    method = None
    if factors and model.components:
        method = "mm" if model.robust else "ols"
        function, rng = resolve_name(METHODS[method]), np.random.default_rng(0)
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                model = Model(function, bind_parameters(function, {}), model.data, rng)
        except InputError:
            return None
        allow_for_groups(model)
    if not factors or any(fit.covariance is None for fit in model.fits):
        return None
    position = {name: j + 1 for j, name in enumerate(model.predictors)}
    tests = {
        factor: [_wald(fit, [position[name] for name in names]) for fit in model.fits]
        for factor, names in factors.items()
    }
    return FactorTests(tests, method)


def _wald(fit: Fit, terms: list[int]) -> FactorTest:
    assert fit.covariance is not None
    estimates, variances = np.append(fit.intercept, fit.coef), fit.covariance.diagonal()
    # A dummy that repeats others has no coefficient of its own.
    own = [j for j in terms if 0 < variances[j] < np.inf]
    errors = np.sqrt(variances[own])
    t, correlation = estimates[own] / errors, fit.covariance[np.ix_(own, own)]
    correlation = correlation / np.outer(errors, errors)
    if not own or np.linalg.matrix_rank(correlation, 1e-10) < len(own):
        return FactorTest(np.nan, len(own), np.nan, np.nan)
    F = float(t @ np.linalg.solve(correlation, t) / len(own))
    degrees = float(np.broadcast_to(fit.degrees_of_freedom, len(estimates))[own].min())
    p = fdtrc(len(own), degrees, F) if degrees < np.inf else chdtrc(len(own), len(own) * F)
    return FactorTest(F, len(own), degrees, float(p))


def scales(model: Model) -> Floats:
    """For each response, the residuals' standard deviation as the method estimates it."""
    if model.components:
        return np.sqrt(model.components.residual_scatter.diagonal())
    return np.array([fit.scale for fit in model.fits], float)


def r_squared(model: Model) -> Floats:
    """For each response, the share of variance that the fit explains.

    For a robust fit that is the variance of the fitted values in the rows that it rests on, over
    the sum of this and the variance of the residuals that its scale implies.
    """
    found, used = model.diagnostics, model.used
    weights = None if model.data.weights is None else model.data.weights[used]

    def variance(values: Floats) -> Floats:
        centred = values[used] - np.average(values[used], axis=0, weights=weights)
        return np.average(centred**2, axis=0, weights=weights)

    with np.errstate(divide="ignore", invalid="ignore"):
        if not model.robust:
            errors = (found.observed - found.fitted)[used]
            return 1 - np.average(errors**2, axis=0, weights=weights) / variance(found.observed)
        spent = 1 if model.components else 1 + np.count_nonzero(model.coef, axis=0)
        unexplained = scales(model) ** 2 * (1 - spent / len(model.data.counted))
        return variance(found.fitted) / (variance(found.fitted) + unexplained)


def importance(model: Model) -> Floats:
    """Each predictor's variable importance in projection (VIP). Their mean square is 1.

    It weighs the squares of a predictor's orthonormal weights, which for one response are those
    of NIPALS, by the share of the responses' explained variance that each component has.
    """
    fit = model.components
    assert fit is not None
    rotations = fit.rotations if fit.x_scale is None else fit.rotations * fit.x_scale
    weights = np.linalg.qr(rotations.T).Q
    explained = (fit.loadings @ model.coef) ** 2 * fit.score_scatter.diagonal()[:, None]
    shares = (explained / np.maximum(explained.sum(axis=0), 1e-300)).sum(axis=1)
    return np.sqrt(len(weights) * weights**2 @ shares / max(shares.sum(), 1e-300))
