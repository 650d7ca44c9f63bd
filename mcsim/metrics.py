"""Scores of a `Fit` against the truth in its `Sample`.

b is the fitted slope and β the true one. With several responses, both are read as one long vector.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np
from annotated_types import Ge, Gt, Lt

from mcsim.contracts import Fit, Flags, Floats, Sample, metric
from mcsim.errors import ParameterError

# 0 is the intercept, and 1 the first predictor's slope.
Coefficient: TypeAlias = Annotated[int, Ge(0)]
Level: TypeAlias = Annotated[float, Gt(0), Lt(1)]


@metric(better="lower")
def angle(sample: Sample, fit: Fit) -> float:
    """The angle between b and β, in radians."""
    fitted, true = _slopes(sample, fit)
    lengths = math.sqrt(_square(fitted)) * math.sqrt(_square(true))
    if lengths == 0:
        raise ValueError("the angle is undefined, because the fitted or true slopes are all zero")
    cosine = float(fitted.ravel().dot(true.ravel())) / lengths
    return math.acos(math.copysign(1.0, cosine) if abs(cosine) > 1 else cosine)


@metric(better="lower")
def squared_error(sample: Sample, fit: Fit) -> float:
    """‖b − β‖²."""
    fitted, true = _slopes(sample, fit)
    return _square(fitted - true)


@metric(better="lower")
def norm_error(sample: Sample, fit: Fit) -> float:
    """‖b − β‖."""
    return math.sqrt(squared_error(sample, fit))


@metric(better="lower")
def scaled_coef_error(sample: Sample, fit: Fit) -> float:
    """‖b − β‖² / ‖β‖, which the slides tabulate as Norm(β)."""
    fitted, true = _slopes(sample, fit)
    return _square(fitted - true) / math.sqrt(_square(true))


@metric(better="lower")
def signal_error_sd(sample: Sample, fit: Fit) -> float:
    """The standard deviation of xᵀ(b − β) over the test rows; the slides' MSE(σₑ)."""
    fitted, true = _slopes(sample, fit)
    errors = _given(sample.X_test, "X_test").dot(fitted - true)
    return math.sqrt(_square(errors - np.add.reduce(errors) / len(errors)) / errors.size)


@metric(better="lower")
def test_rmse(sample: Sample, fit: Fit) -> float:
    """The root mean squared error of prediction on the clean test rows."""
    observed = _given(sample.y_test, "y_test")
    errors = observed - _shaped_like(observed, fit.predict(_given(sample.X_test, "X_test")))
    return math.sqrt(_square(errors) / errors.size)


@metric(better="higher")
def outliers_found(sample: Sample, fit: Fit) -> float | None:
    """The share of planted outliers that the method flags; does not apply where none is planted."""
    return _share_flagged(fit, np.asarray(_given(sample.outliers, "outliers"), dtype=bool))


@metric(better="lower")
def clean_flagged(sample: Sample, fit: Fit) -> float | None:
    """The share of clean rows that the method flags."""
    return _share_flagged(fit, np.logical_not(_given(sample.outliers, "outliers")))


def components(sample: Sample, fit: Fit) -> float | None:
    """The number of PLS components that the fit used."""
    return fit.n_components


@metric(target=0)
def bias(sample: Sample, fit: Fit, *, coefficient: Coefficient = 1) -> float:
    """One coefficient's error, whose mean is its bias; 0 is the intercept, 1 the first slope."""
    fitted, true = _slopes(sample, fit)
    _require_coefficient(true, coefficient)
    if coefficient == 0:
        return np.subtract(fit.intercept, sample.intercept).item()
    return fitted.item(coefficient - 1) - true.item(coefficient - 1)


@metric(target=0.95)
def coverage(
    sample: Sample, fit: Fit, *, coefficient: Coefficient = 1, level: Level = 0.95
) -> float | None:
    """1 if the coefficient's confidence interval holds the truth, else 0. Needs standard errors."""
    length = interval_length(sample, fit, coefficient=coefficient, level=level)
    if length is None:
        return None
    miss = abs(bias(sample, fit, coefficient=coefficient))
    return math.nan if math.isnan(length + miss) else float(miss <= length / 2)


# A study takes its target from this parameter.
coverage.target_parameter = "level"  # type: ignore[attr-defined]


def interval_length(
    sample: Sample, fit: Fit, *, coefficient: Coefficient = 1, level: Level = 0.95
) -> float | None:
    """The length of the coefficient's confidence interval. Needs standard errors."""
    from scipy.special import stdtrit  # slow to import, and most studies do without it

    if fit.standard_errors is None:
        return None
    slopes = np.asarray(fit.coef)
    _require_coefficient(slopes, coefficient)
    errors = _for_each_coefficient(fit.standard_errors, slopes, "standard_errors")
    freedom = fit.degrees_of_freedom
    if np.size(freedom) > 1:
        freedom = _for_each_coefficient(freedom, slopes, "degrees_of_freedom")[coefficient]
    if errors[coefficient] < 0:
        raise ValueError("the standard error is negative")
    return float(2 * stdtrit(freedom, (1 + level) / 2).item() * errors[coefficient])


def _for_each_coefficient(values: float | Floats, slopes: Floats, name: str) -> Floats:
    values, count = np.ravel(values), len(slopes) + 1
    if len(values) != count:
        raise ValueError(f"{name} needs {count} values, the intercept's first, not {len(values)}")
    return values


def _require_coefficient(slopes: Floats, coefficient: int) -> None:
    if slopes.size != len(slopes):
        raise ValueError("this metric needs a single response")
    if not 0 <= coefficient <= len(slopes):
        raise ParameterError("coefficient", f"must be from 0 to {len(slopes)}, not {coefficient}")


def _share_flagged(fit: Fit, rows: Flags) -> float | None:
    if not rows.any():
        return None
    return 0.0 if fit.outliers is None else float(np.asarray(fit.outliers, bool)[rows].mean())


def _given(value: np.ndarray | None, name: str) -> np.ndarray:
    if value is None:
        raise ValueError(f"this metric needs `{name}`, which the generator's sample lacks")
    return np.asarray(value)


def _slopes(sample: Sample, fit: Fit) -> tuple[Floats, Floats]:
    true = _given(sample.coef, "coef")
    return _shaped_like(true, np.asarray(fit.coef)), true


def _shaped_like(true: Floats, fitted: Floats) -> Floats:
    """Broadcasting (p, 1) against (p,) would silently give a wrong score."""
    if fitted.shape == true.shape:
        return fitted
    if fitted.squeeze().shape != true.squeeze().shape:
        raise ValueError(f"the fit gives shape {fitted.shape} where the truth has {true.shape}")
    return fitted.reshape(true.shape)


def _square(values: Floats) -> float:
    flat = values.ravel()
    return float(flat.dot(flat))
