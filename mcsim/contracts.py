"""What generators, methods and metrics hand each other.

generator   f(rng, **parameters) -> sample
method      f(sample, rng, **parameters) -> estimate
metric      f(sample, estimate) -> float, or None where it does not apply
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

# One number for all estimands, or one for each by name.
ByEstimand: TypeAlias = float | Mapping[str, float]

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Sample:
    """Regression data and, where they are simulated, the truth behind them.

    Attributes
    ----------
    X : (n, p) array
    y : (n,) array, or (n, q) for several responses
    X_test, y_test : clean rows that no method is fitted to
    coef : (p,) or (p, q) array of true slopes
    intercept : float or (q,) array
    outliers : (n,) boolean array, true for the contaminated rows
    names : the predictors' names, for messages
    groups : (n,) array of whole numbers from 0; rows that share one are not independent evidence
    weights : (n,) array of the rows' prior weights, for the methods that declare them
    """

    X: Floats
    y: Floats
    X_test: Floats | None = None
    y_test: Floats | None = None
    coef: Floats | None = None
    intercept: float | Floats = 0.0
    outliers: Flags | None = None
    names: tuple[str, ...] | None = None
    groups: Integers | None = None
    weights: Floats | None = None


@dataclass(frozen=True, slots=True)
class Estimates:
    """A method's estimates, by estimand, with whatever it knows of their uncertainty.

    Attributes
    ----------
    estimate : the estimates
    se : their standard errors
    df : of the t quantile for intervals and tests; without it they are normal
    low, high : the method's own confidence limits
    p : its own p-values
    """

    estimate: Mapping[str, float]
    se: ByEstimand | None = None
    df: ByEstimand | None = None
    low: ByEstimand | None = None
    high: ByEstimand | None = None
    p: ByEstimand | None = None


@dataclass(slots=True)
class Fit:
    """A fitted linear model, which predicts ``X @ coef + intercept``.

    Attributes
    ----------
    coef : (p,) array, or (p, q) when y has two dimensions
    intercept : float or (q,) array
    outliers : (n,) boolean array of the rows that a robust method flags
    weights : (n,) array, each row's weight in the fit
    scale : the residuals' standard deviation, as the method estimates it
    standard_errors : (p + 1,) array, the intercept's first
    covariance : (p + 1, p + 1) array of the coefficients, in the order of `standard_errors`
    degrees_of_freedom : of the t quantile for intervals, as one number or a (p + 1,) array;
        infinite means normal
    converged : whether the iteration met its tolerance
    n_components : the number of PLS components used
    """

    coef: Floats
    intercept: float | Floats = 0.0
    _: KW_ONLY
    outliers: Flags | None = None
    weights: Floats | None = None
    scale: float | None = None
    standard_errors: Floats | None = None
    covariance: Floats | None = None
    degrees_of_freedom: float | Floats = math.inf
    converged: bool = True
    n_components: int | None = None

    def predict(self, X: Floats) -> Floats:
        """The fitted responses for the rows of `X`."""
        return X @ self.coef + self.intercept


def metric(
    *, better: Literal["lower", "higher"] | None = None, target: float | None = None
) -> Callable[[_Function], _Function]:
    """Decorate a metric to say which way is `better`, or which `target` its mean should meet.

    Tables mark methods by it.
    """
    if (better is None) == (target is None):
        raise ValueError("give a metric either better or target")
    if target is not None:
        return _with_attribute("target", float(target))
    if better not in ("lower", "higher"):
        raise ValueError(f"better must be 'lower' or 'higher', not {better!r}")
    return _with_attribute("better", better)


def checked_by(check: Callable[..., object]) -> Callable[[_Function], _Function]:
    """Decorate a method with a quick `check(sample, **parameters)` that raises `InputError`.

    A study calls it on one sample of each condition before any work, with every parameter
    filled in. It should refuse only what the sample's shape rules out.
    """
    return _with_attribute("check", check)


def _with_attribute(name: str, value: object) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        setattr(function, name, value)
        return function

    return decorate
