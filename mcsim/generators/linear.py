"""The linear model with correlated normal predictors, and its contaminations."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Lt

from mcsim.contracts import Floats, Sample
from mcsim.errors import ParameterError
from mcsim.generators.contamination import Count, Fraction, Variance, check_size, choose_outliers

Errors = Literal["normal", "t", "skewed"]
Contamination = Literal["none", "vertical", "good_leverage", "bad_leverage", "scattered_leverage"]


def linear(
    rng: np.random.Generator,
    *,
    n: Count = 100,
    p: Count = 3,
    slopes: float | list[float] = 1.0,
    intercept: float = 1.0,
    correlation: Annotated[float, Gt(-1), Lt(1)] = 0.0,
    errors: Errors = "normal",
    degrees_of_freedom: Annotated[float, Gt(0)] = 3.0,
    noise_variance: Variance = 1.0,
    n_test: Count = 50,
    contamination: Contamination = "none",
    fraction: Fraction = 0.1,
    shift: float = 10.0,
    leverage: float = 10.0,
    direction: Literal["first", "random"] = "first",
    first_predictor: Literal["normal", "lognormal", "dummy"] = "normal",
    ones: Count = 3,
    spread_at_zero: Annotated[float, Ge(0)] = 1.0,
    spread_slope: Annotated[float, Ge(0)] = 0.0,
) -> Sample:
    """A response that is linear in standard normal predictors, with planted outliers.

    Parameters
    ----------
    n, p : the numbers of rows and predictors
    slopes : one number for all predictors, or one for each
    intercept : the true intercept
    correlation : predictors i and j have this correlation to the power of their distance
    errors : standard "normal"; Student's "t"; or "skewed", a chi-squared with mean 0 and variance 1
    degrees_of_freedom : of the t or chi-squared errors
    noise_variance : the errors are multiplied by its root
    n_test : the number of clean test rows
    contamination : what happens to the spoiled rows

        - "vertical": `shift` is added to y
        - "good_leverage": `leverage` is added to the first predictor, and y follows the model;
          these rows do not count as outliers
        - "bad_leverage": as "good_leverage", and then `shift` is added to y
        - "scattered_leverage": as "bad_leverage", but each row moves 1 to 3 times as far, to
          either side
    fraction : the share of rows spoiled
    shift : how far from the true plane they lie
    leverage : how far the first predictor is moved
    direction : "random" moves the predictors as far, in a direction drawn for each sample
    first_predictor : "lognormal" is its exponential, and "dummy" marks its largest values
    ones : how many rows the dummy marks
    spread_at_zero, spread_slope : each error is multiplied by `spread_at_zero` plus `spread_slope`
        times the size of the first predictor
    """
    if np.ndim(slopes) and np.size(slopes) != p:
        raise ParameterError("slopes", f"has {np.size(slopes)} entries, but p is {p}")
    check_size(n + n_test, p + 1)
    if first_predictor == "dummy" and ones >= n:
        raise ParameterError("ones", f"must be fewer than the {n} rows, not {ones}")

    # The errors come late, because their laws use different amounts of the stream. So all
    # conditions share the predictors and the spoiled rows.
    coef = np.full(p, slopes, dtype=np.float64)
    X = rng.standard_normal((n + n_test, p))
    if correlation:
        for j in range(1, p):
            X[:, j] = correlation * X[:, j - 1] + (1 - correlation**2) ** 0.5 * X[:, j]
    if first_predictor == "lognormal":
        X[:, 0] = np.exp(X[:, 0])
    elif first_predictor == "dummy":
        X[:, 0] = X[:, 0] >= np.sort(X[:n, 0])[-ones]
    spoiled = choose_outliers(rng, n, 0.0 if contamination == "none" else fraction)
    noise = noise_variance**0.5 * _draw_errors(rng, errors, degrees_of_freedom, n + n_test)
    if (spread_at_zero, spread_slope) != (1, 0):
        noise *= spread_at_zero + spread_slope * np.abs(X[:, 0])

    moves = spoiled.astype(np.float64)
    if contamination == "scattered_leverage":
        moves *= rng.uniform(1, 3, n) * rng.choice([-1, 1], n)
    if contamination.endswith("leverage"):
        if direction == "first":
            X[:n, 0] += leverage * moves
        else:
            towards = rng.standard_normal(p)
            X[:n] += np.outer(moves, leverage * towards / np.linalg.norm(towards))
    outliers = spoiled & (contamination != "good_leverage")
    noise[:n] += shift * moves * outliers
    y = intercept + X @ coef + noise
    return Sample(X[:n], y[:n], X[n:], y[n:], coef, intercept, outliers)


def _draw_errors(rng: np.random.Generator, law: Errors, freedom: float, size: int) -> Floats:
    if law == "t":
        return rng.standard_t(freedom, size)
    if law == "skewed":
        return (rng.chisquare(freedom, size) - freedom) / (2 * freedom) ** 0.5
    return rng.standard_normal(size)
