"""A method's fit to a user's table, beside the classical fit, with both cross-validated."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mcsim.catalogue import METHODS
from mcsim.contracts import Floats, Integers
from mcsim.datafile.columns import Columns
from mcsim.errors import DataWarning, InputError, suggestion
from mcsim.fitting.model import Model
from mcsim.methods.pls.cross_validation import fold_numbers, validated_rows
from mcsim.parameters import bind_parameters

# These need the truth behind a simulated sample.
_STUDIES_ONLY = {"oracle_pls"}
# Unscaled components are made of the predictors that vary most; past this ratio, of those alone.
_UNEVEN_SPREADS = 100
# This many cutoffs out, a row's predictors are more likely mistyped than merely unusual.
_WILD_LEVERAGE = 3


@dataclass(frozen=True)
class Assessment:
    """What `mcsim fit` reports.

    Attributes
    ----------
    method, parameters, seed : what was fitted
    models : by method name; the chosen method's, then that of its classical counterpart
    validated : the rows that were cross-validated
    errors : by method name, the (q,) error of each of those when it was left out of the fit
    notes : what the user should know of the data or the fit
    """

    data: Columns
    method: str
    parameters: Mapping[str, Any]
    seed: int
    models: dict[str, Model]
    validated: Integers
    errors: dict[str, Floats]
    notes: list[str]

    @property
    def model(self) -> Model:
        """The chosen method's model."""
        return self.models[self.method]

    @property
    def folds(self) -> int:
        """How many folds cross-validation had."""
        return int(fold_numbers(len(self.validated)).max()) + 1

    def rmse(self, method: str) -> tuple[Floats, Floats]:
        """Each response's cross-validated error on the rows that are not flagged, and on all."""
        squares = self.errors[method] ** 2
        regular = squares[~self.model.diagnostics.outliers[self.validated]]
        return np.sqrt(regular.mean(axis=0)), np.sqrt(squares.mean(axis=0))


def method_parameters(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """All of a built-in method's parameters, checked. Components are cross-validated by default."""
    known = [name for name in METHODS if name not in _STUDIES_ONLY]
    if method not in known:
        raise InputError(f"unknown method {method!r}. {suggestion(method, known)}")
    function = resolve_name(METHODS[method])
    if "n_components" in bind_parameters(function, {}):
        given = {"n_components": "cv", **given}
    elif {"n_components", "scale"} & set(given):
        raise InputError(f"--components and --scale are for the PLS methods, not for {method}")
    return bind_parameters(function, given)


def assess(data: Columns, method: str, parameters: Mapping[str, Any], seed: int) -> Assessment:
    """Fit and cross-validate `method`, with the `method_parameters`, and its counterpart."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        model = _fit(data, slice(None), method, parameters, seed)
    notes = list(dict.fromkeys(str(warning.message) for warning in caught))
    notes += _advice(data, model, parameters) + _leverage_advice(data, model, method, parameters)

    classical = "pls" if model.components else "ols"
    shared = {name: parameters[name] for name in ("n_components", "scale") if name in parameters}
    models, errors, rows = {method: model}, {}, validated_rows(len(data.X), model.robust)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        for name, settings in ({method: parameters} | {classical: shared}).items():
            try:
                if name not in models:
                    models[name] = _fit(data, slice(None), name, settings, seed)
                if fit := models[name].components:
                    settings = {**settings, "n_components": max(len(fit.rotations), 1)}
                errors[name] = _errors_left_out(data, rows, name, settings, seed)
            except InputError as error:
                notes.append(f"{name} could not be cross-validated: with rows left out, {error}")
    return Assessment(data, method, parameters, seed, models, rows, errors, notes)


def _fit(data: Columns, rows: Any, method: str, parameters: Mapping[str, Any], seed: int) -> Model:
    function, rng = resolve_name(METHODS[method]), np.random.default_rng(seed)
    X, Y = data.X[rows], data.Y[rows]
    return Model(function, parameters, X, Y, rng, data.predictors, data.responses)


def _errors_left_out(
    data: Columns, rows: Integers, method: str, parameters: Mapping[str, Any], seed: int
) -> Floats:
    folds, errors = fold_numbers(len(rows)), data.Y[rows]
    for fold in range(folds.max() + 1):
        out = folds == fold
        errors[out] -= _fit(data, rows[~out], method, parameters, seed).predict(data.X[rows[out]])
    return errors


def _advice(data: Columns, model: Model, parameters: Mapping[str, Any]) -> list[str]:
    notes = [] if model.converged else ["the fit did not converge"]
    n, p = data.X.shape
    if p > 1 and n > 4:
        counters = np.flatnonzero((np.diff(data.rows) == np.diff(data.X, axis=0).T).all(axis=1))
        notes += [
            f"{data.predictors[j]!r} counts the rows, and was used as a predictor. If it only "
            "names them, use --label or --exclude"
            for j in counters
        ]
    # Tables with more columns than rows are spectra or the like, in one unit. And units do not
    # matter to components that span all the predictors.
    if not parameters.get("scale") and p < n and model.diagnostics.orthogonal_distance.any():
        spreads = np.median(abs(data.X - np.median(data.X, axis=0)), axis=0)
        spreads = np.where(spreads > 0, spreads, (data.X - data.X[0]).std(axis=0))
        most, least = spreads.argmax(), np.where(spreads > 0, spreads, np.inf).argmin()
        if spreads[most] > _UNEVEN_SPREADS * spreads[least]:
            notes.append(
                f"{data.predictors[most]!r} varies over {_UNEVEN_SPREADS} times as much as "
                f"{data.predictors[least]!r}, so it dominates the components. If their units "
                "differ, use --scale"
            )
    return notes


def _leverage_advice(
    data: Columns, model: Model, method: str, parameters: Mapping[str, Any]
) -> list[str]:
    """A method that resists only outlying responses passes through a wild row, and keeps it."""
    if method not in ("huber", "l1") and parameters.get("width", "robust") == "robust":
        return []
    found = model.diagnostics
    kept = np.where(found.outliers, 0.0, found.score_distance)
    if kept.max() <= _WILD_LEVERAGE * found.cutoffs.score:
        return []
    return [
        f"the predictors of row {data.rows[kept.argmax()]} lie far out, and {method} does not "
        "resist such rows. Check it, and compare with --method mm"
    ]
