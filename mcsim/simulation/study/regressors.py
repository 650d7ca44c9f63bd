"""A scikit-learn regressor or pipeline as a study's method."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.contracts import Floats
from mcsim.errors import InputError, NotApplicableError, ParameterError, suggestion


def is_regressor(thing: object) -> bool:
    """Whether `thing` is a class or an instance with scikit-learn's interface."""
    return hasattr(thing, "fit") and hasattr(thing, "get_params")


def configure(regressor: Any, parameters: dict[str, Any]) -> "Regressor":
    """The method that fits `regressor`, a class or an instance, with these parameters."""
    from sklearn.base import clone

    try:
        if isinstance(regressor, type):
            known = regressor._get_param_names()  # type: ignore[attr-defined]
            model = regressor(**{name: parameters[name] for name in parameters if name in known})
        else:
            model = clone(regressor)
        for name in parameters.keys() - (known := model.get_params()):
            raise ParameterError(name, f"unknown parameter. {suggestion(name, known)}")
        model.set_params(**parameters)
        for step in (model, *model.get_params().values()):
            if hasattr(step, "_parameter_constraints") and not isinstance(step, type):
                step._validate_params()
    except ParameterError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None
    seeds = [name for name in model.get_params() if name.rpartition("__")[2] == "random_state"]
    return Regressor(model, sorted(set(seeds) - parameters.keys()))


@dataclass(frozen=True)
class Regressor:
    """Fits a fresh copy of `model`, with the parameters in `seeds` drawn from the stream."""

    model: Any
    seeds: list[str]

    def __call__(self, sample: Any, rng: np.random.Generator) -> "FittedRegressor":
        from sklearn.base import clone

        if isinstance(sample, Mapping):
            X, y = sample["X"], sample["y"]
        else:
            X, y = (sample.X, sample.y) if hasattr(sample, "X") else sample
        model = clone(self.model)
        if self.seeds:
            model.set_params(**{name: int(rng.integers(2**31)) for name in self.seeds})
        # A model may centre X in place.
        rows = np.array(X)
        model.fit(X, y)
        return FittedRegressor(model, rows, np.shape(y)[1:])


class FittedRegressor:
    """A fitted `model` that metrics can read as a `Fit`; the model's own attributes show through.

    `coef` and `intercept` are in the sample's units, whatever a pipeline did to the columns.
    A metric that asks for them does not apply unless the predictions are linear in X.
    """

    def __init__(self, model: Any, X: Floats, response_shape: tuple[int, ...]) -> None:
        self.model = model
        self.outliers = getattr(model, "outliers_", None)
        self.n_components = getattr(model, "n_components_", None)
        self._X = X
        self._response_shape = response_shape

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        if name in ("weights", "scale", "standard_errors", "degrees_of_freedom"):
            return getattr(self.model, f"{name}_", np.inf if name == "degrees_of_freedom" else None)
        return getattr(self.model, name)

    def predict(self, X: Floats) -> Floats:
        """The fitted responses for the rows of `X`, shaped as the sample's y."""
        names = getattr(self.model, "feature_names_in_", None)
        if names is not None and isinstance(X, np.ndarray):  # it was fitted to a DataFrame
            from pandas import DataFrame

            X = DataFrame(X, columns=names).infer_objects()
        return np.reshape(self.model.predict(X), (len(X), *self._response_shape))

    @property
    def coef(self) -> Floats:
        return self._linear_form[0].copy()

    @property
    def intercept(self) -> Floats:
        return self._linear_form[1]

    @cached_property
    def _linear_form(self) -> tuple[Floats, Floats]:
        X = self._X.astype(float)
        fitted = self.predict(X)
        for slopes in (self._stated_slopes, self._measured_slopes):
            if (coef := slopes(X)) is not None:
                offsets = fitted - X @ coef
                rounding = 1e-12 * np.abs(fitted).max()
                if np.ptp(offsets, axis=0).max() <= 1e-6 * np.ptp(fitted) + rounding:
                    return coef, offsets.mean(axis=0)
        raise NotApplicableError("the model has no coefficients, as it is not linear in X")

    def _stated_slopes(self, X: Floats) -> Floats | None:
        shape = (X.shape[1], *self._response_shape)
        coef = np.transpose(getattr(self.model, "coef_", ()))
        return coef.reshape(shape) if coef.size == np.prod(shape) else None

    def _measured_slopes(self, X: Floats) -> Floats:
        centre, steps = X.mean(axis=0), X.std(axis=0)
        steps[steps == 0] = 1
        predicted = self.predict(np.vstack([centre, centre + np.diag(steps)]))
        return ((predicted[1:] - predicted[0]).T / steps).T
