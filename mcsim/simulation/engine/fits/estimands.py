"""From an estimate and its sample to the numbers that are stored for each estimand."""

import math
import operator
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcsim.contracts import Estimates, Fit, Sample
from mcsim.errors import NotApplicableError
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES
from mcsim.simulation.study.regressors import FittedRegressor

_RANGES = {
    "se": (0, math.inf, "standard errors are stored: one is negative"),
    "df": (math.ulp(0), math.inf, "standard errors are stored: df is not positive"),
    # Twice a tail's probability can pass 1, as in a discrete test.
    "p": (0, 2, "p-values are stored: one is no probability"),
}


class EstimandWarning(UserWarning):
    """Something that should be stored for the estimands cannot be read, and is left out."""


class EstimandReader:
    """Reads `ESTIMAND_VARIABLES`, each for all of `names` in turn. NaN is "not given"."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._missing = [math.nan] * len(names)
        self._positions = list(map(_position, names))

    def estimates(self, estimate: Any) -> list[float]:
        """All but the truth. Like a metric's failure, a fault here leaves the fit a success."""
        try:
            if isinstance(estimate, Fit | FittedRegressor):
                return self._of_fit(estimate)
            return self._of(estimate if isinstance(estimate, Estimates) else Estimates(estimate))
        except NotApplicableError:
            pass
        except (TypeError, ValueError) as error:
            _warn(f"no estimates are stored: {error}")
        return self._missing * (len(ESTIMAND_VARIABLES) - 1)

    def truth(self, sample: Any) -> list[float]:
        """The true values."""
        truth = (
            sample.get("truth") if isinstance(sample, Mapping) else getattr(sample, "truth", None)
        )
        try:
            if truth is None and isinstance(sample, Sample) and sample.coef is not None:
                return self._by_position(_coefficients(sample))
            return self._by_name(truth, "the sample's truth")
        except (TypeError, ValueError) as error:
            _warn(f"no truth is stored: {error}")
            return self._missing

    def _of(self, found: Estimates) -> list[float]:
        given: Any = found.estimate
        if not hasattr(given, "keys"):
            if len(self._names) > 1 or not isinstance(given, float | int | np.number):
                kind = type(given).__name__
                raise TypeError(f"a method should return mcsim.Estimates or a Fit, not a {kind}")
        elif not any(map(given.__contains__, self._names)):
            raise ValueError(f"the method gives {list(given.keys())}, and none of {self._names}")
        estimates = self._by_name(given, "the estimate")
        errors, freedom = self._part(found, "se"), self._part(found, "df")
        low, high = self._part(found, "low"), self._part(found, "high")
        if any(map(operator.gt, low, high)):
            _warn("no limits are stored: low is above high")
            low = high = self._missing
        if freedom is self._missing and found.df is not None:  # or the interval would be normal
            errors = self._missing
        return [*estimates, *errors, *freedom, *low, *high, *self._part(found, "p")]

    def _part(self, found: Estimates, name: str) -> list[float]:
        """One of the optional arguments. A fault in it leaves the estimates in use."""
        if (given := getattr(found, name)) is None:
            return self._missing
        try:
            values = self._by_name(given, name)
        except TypeError as error:
            _warn(f"no {name} is stored: {error}")
            return self._missing
        if hasattr(given, "keys") and hasattr(found.estimate, "keys"):
            known = [*self._names, *found.estimate.keys()]
            if strays := [key for key in given.keys() if key not in known]:  # noqa: SIM118 (a Series)
                _warn(f"{name} is given for {strays[0]!r}, which has no estimate")
        return self._if_possible(values, name)

    def _of_fit(self, fit: Any) -> list[float]:
        coefficients = _coefficients(fit)
        if min(self._positions) >= (count := len(coefficients)):
            raise ValueError(f"a Fit has the estimands intercept and x1 to x{count - 1}")
        errors = freedom = self._missing
        if fit.standard_errors is not None:
            try:
                errors = self._by_position(_each(fit.standard_errors, count, "standard_errors"))
                given = fit.degrees_of_freedom
                given = [given] * count if np.ndim(given) == 0 else given
                freedom = self._by_position(_each(given, count, "degrees_of_freedom"))
            except ValueError as error:
                errors = self._missing
                _warn(f"no standard errors are stored: {error}")
        freedom = [math.nan if each == math.inf else each for each in freedom]
        errors = self._if_possible(errors, "se")
        return self._by_position(coefficients) + errors + freedom + self._missing * 3

    def _if_possible(self, values: list[float], name: str) -> list[float]:
        least, most, fault = _RANGES.get(name, (-math.inf, math.inf, ""))
        for value in values:
            if value < least or value > most:
                _warn(f"no {fault}")
                return self._missing
        return values

    def _by_name(self, given: Any, what: str) -> list[float]:
        if given is None:
            return self._missing
        try:
            if not hasattr(given, "keys"):
                return [float(given)] * len(self._names)
            return [math.nan if (x := given.get(n)) is None else float(x) for n in self._names]
        except (TypeError, ValueError):
            raise TypeError(f"{what} should be a number, or numbers by estimand") from None

    def _by_position(self, values: list[float]) -> list[float]:
        return [values[int(i)] if i < len(values) else math.nan for i in self._positions]


def _position(name: str) -> float:
    """An estimand's place among the coefficients; infinite if it is none of them."""
    if name == "intercept":
        return 0
    return int(name[1:]) if re.fullmatch(r"x[1-9][0-9]*", name) else math.inf


def _coefficients(model: Any) -> list[float]:
    slopes, intercept = np.asarray(model.coef, float), np.asarray(model.intercept, float)
    if intercept.size != 1 or slopes.size != len(slopes):
        raise ValueError("the estimands of a regression need a single response")
    return [intercept.item(), *slopes.ravel().tolist()]


def _each(values: Any, count: int, what: str) -> list[float]:
    values = np.asarray(values, float).ravel().tolist()
    if len(values) != count:
        raise ValueError(f"{what} needs {count} values, the intercept's first, not {len(values)}")
    return values


def _warn(text: str) -> None:
    warnings.warn(text, EstimandWarning, stacklevel=1)
