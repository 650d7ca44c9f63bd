"""A method's fit to a user's table, beside the classical fit, with both cross-validated."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mcsim.catalogue import METHODS
from mcsim.contracts import Flags, Floats, Integers
from mcsim.datafile.columns import Columns
from mcsim.errors import DataWarning, InputError, suggestion
from mcsim.fitting.diagnostics.account import account
from mcsim.fitting.model import Model
from mcsim.methods.traits import traits_of
from mcsim.methods.validation import MOST_ROWS_IF_ROBUST, fold_numbers, left_out, spread_rows
from mcsim.parameters import bind_parameters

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
    folds : how many folds they were dealt into
    errors : by method name, the (q,) error of each of those when it was left out of the fit
    notes : what the user should know of the data or the fit
    """

    data: Columns
    method: str
    parameters: Mapping[str, Any]
    seed: int
    models: dict[str, Model]
    validated: Integers
    folds: int
    errors: dict[str, Floats]
    notes: list[str]

    @property
    def model(self) -> Model:
        """The chosen method's model."""
        return self.models[self.method]

    def rmse(self, method: str) -> tuple[Floats, Floats]:
        """Each response's cross-validated error on all rows, and on those that are not flagged."""
        squares = self.errors[method] ** 2
        regular = squares[~self.model.diagnostics.outliers[self.validated]]
        return np.sqrt(squares.mean(axis=0)), np.sqrt(regular.mean(axis=0))


def method_parameters(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """All of a built-in method's parameters, checked. Components are cross-validated by default."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}. {suggestion(method, METHODS)}")
    function = resolve_name(METHODS[method])
    if traits_of(function).needs_truth:
        raise InputError(f"{method} needs the truth behind a simulated sample, so is for studies")
    if traits_of(function).components:
        given = {"n_components": "cv", **given}
    elif {"n_components", "scale"} & set(given):
        raise InputError(f"--components and --scale are for the PLS methods, not for {method}")
    return bind_parameters(function, given)


def assess(
    data: Columns,
    method: str,
    parameters: Mapping[str, Any],
    seed: int,
    groups: Integers | None = None,
) -> Assessment:
    """Fit and cross-validate `method`, with the `method_parameters`, and its counterpart.

    Each fold repeats the whole fit, with its choice of components.
    """

    def fit(name: str, settings: Mapping[str, Any], rows: Integers | slice = slice(None)) -> Model:
        function, rng = resolve_name(METHODS[name]), np.random.default_rng(seed)
        names, own = (data.predictors, data.responses), None if groups is None else groups[rows]
        return Model(function, settings, data.X[rows], data.Y[rows], rng, *names, own)

    def errors_of(name: str, settings: Mapping[str, Any], held_out: Flags) -> Floats:
        new = validated[held_out]
        return (data.Y[new] - fit(name, settings, validated[~held_out]).predict(data.X[new])).T

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        model = fit(method, parameters)
    notes = list(dict.fromkeys(str(warning.message) for warning in caught))
    notes += _advice(data, model) + _leverage_advice(data, model, method)

    columns = np.hstack([data.X, data.Y]).T
    validated = spread_rows(columns, MOST_ROWS_IF_ROBUST if model.robust else len(data.X))
    folds = fold_numbers(
        columns[:, validated],
        None if groups is None else groups[validated],
        costly=parameters.get("n_components") == "cv",
    )
    classical, shared = model.counterpart
    models, errors = {method: model}, {}
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        for name, settings in ({method: parameters} | {classical: shared}).items():
            try:
                if name not in models:
                    models[name] = fit(name, settings)
                errors[name] = left_out(folds, partial(errors_of, name, settings)).T
            except InputError as error:
                notes.append(f"{name} could not be cross-validated: with rows left out, {error}")
    if model.robust and classical in models:
        notes += filter(None, [account(model, data.X, data.Y, lambda: models[classical])])
    count = int(folds.max()) + 1
    return Assessment(data, method, parameters, seed, models, validated, count, errors, notes)


def _advice(data: Columns, model: Model) -> list[str]:
    notes = [] if model.converged else ["the fit did not converge"]
    n, p = data.X.shape
    if p > 1 and n > 4:
        counters = np.flatnonzero((np.diff(data.rows) == np.diff(data.X, axis=0).T).all(axis=1))
        notes += [
            f"{data.predictors[j]!r} counts the rows, and was used as a predictor. If it only "
            "names them, use --label or --exclude"
            for j in counters
        ]
    return notes


def _leverage_advice(data: Columns, model: Model, method: str) -> list[str]:
    """A method that resists only outlying responses passes through a wild row, and keeps it."""
    if model.traits.resists != "responses":
        return []
    found = model.diagnostics
    kept = np.where(found.outliers, 0.0, found.score_distance)
    if kept.max() <= _WILD_LEVERAGE * found.cutoffs.score:
        return []
    return [
        f"the predictors of row {data.rows[kept.argmax()]} lie far out, and {method} does not "
        "resist such rows. Check it, and compare with --method mm"
    ]
