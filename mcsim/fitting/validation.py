"""A fit's error on rows that it has not seen. Each fold repeats all that learns from the data."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from mcsim.catalogue import METHODS
from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import DataWarning, InputError
from mcsim.fitting.design.preparation import Preparation, Recipe
from mcsim.fitting.model import Model
from mcsim.fitting.training import Training
from mcsim.methods.traits import traits_of
from mcsim.methods.validation import MOST_ROWS_IF_ROBUST, fold_numbers, left_out, spread_rows

# Repair must gain this much, as if errors fell by 2%, and so many standard errors.
_LEAST_GAIN, _LEAST_T = 0.01, 1.0
# From so many rows or groups, so many folds: a fit to the rest is then nearly as good as to all.
_FOLDS_IF_COSTLY = {500: 5, 1000: 3}


class Plan(NamedTuple):
    """A method, with all its parameters and a seed."""

    method: str
    parameters: Mapping[str, Any]
    seed: int

    def fit(self, data: Training) -> Model:
        """Its fit to these rows."""
        function, rng = resolve_name(METHODS[self.method]), np.random.default_rng(self.seed)
        return Model(function, self.parameters, data, rng)


@dataclass(frozen=True)
class Validation:
    """The folds on which all methods are compared, each with one plan, and with or without repair.

    Attributes
    ----------
    rows : the positions of the rows that take part
    data, numbers : those rows, and their numbers for messages
    folds : each one's fold
    """

    rows: Integers
    data: Training
    numbers: Integers
    folds: Integers
    # Methods share what a fold has learned of the cells and spectra, which may take long.
    _learned: dict[tuple[bool, int], Preparation] = field(default_factory=dict)
    _errors: dict[tuple[bool, str], Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Training, numbers: Integers, plan: Plan, costly: bool) -> "Validation":
        """The folds for `plan`. They are fewer if it chooses components, or fits are `costly`."""
        robust = traits_of(resolve_name(METHODS[plan.method]), plan.parameters).robust
        columns = _columns(data)
        rows = spread_rows(columns, MOST_ROWS_IF_ROBUST if robust else len(data.X))
        if len(rows) < len(data.X):
            data, columns = data.only(rows), columns[:, rows]
        costly = costly or plan.parameters.get("n_components") == "cv"
        return cls(rows, data, numbers[rows], _folds(columns, data.groups, costly))

    def for_costly_fits(self) -> "Validation":
        """The same rows, in few folds."""
        folds = _folds(_columns(self.data), self.data.groups, costly=True)
        same = (folds == self.folds).all()
        return self if same else Validation(self.rows, self.data, self.numbers, folds)

    @property
    def count(self) -> int:
        """How many folds there are."""
        return int(self.folds.max()) + 1

    def errors(self, plan: Plan, recipe: Recipe) -> Floats:
        """The (q,) error of each row when its fold is left out."""

        def when_new(held_out: Flags) -> Floats:
            key = recipe.replace, int(held_out.argmax())
            if key not in self._learned:
                rest = self.data.only(~held_out)
                numbers = self.numbers[~held_out]
                self._learned[key] = recipe.learn(rest.X, numbers, rest.kept, rest.groups)
            X = self._learned[key].apply(self.data.X, self.numbers, self.data.kept)
            model = plan.fit(self.data._replace(X=X).only(~held_out))
            return (self.data.Y[held_out] - model.predict(X[held_out])).T

        if self.count < 2:
            raise InputError("there is only one row")
        if (known := (recipe.replace, plan.method)) not in self._errors:
            try:
                with warnings.catch_warnings(action="ignore", category=DataWarning):
                    self._errors[known] = left_out(self.folds, when_new).T
            except InputError as error:
                raise InputError(f"with rows left out, {error}") from None
        return self._errors[known]


def _folds(columns: Floats, groups: Integers | None, costly: bool) -> Integers:
    folds = fold_numbers(columns, groups, costly=costly)
    units = len(folds) if groups is None else len(np.unique(groups))
    fewer = [count for least, count in _FOLDS_IF_COSTLY.items() if costly and units >= least]
    return folds % min(fewer) if fewer else folds


def _columns(data: Training) -> Floats:
    return np.nan_to_num(np.hstack([data.X, data.Y]).T, copy=False)


def repair_helps(before: Floats, after: Floats) -> bool:
    """Whether the (n, q) errors are clearly smaller `after`.

    Errors past the usual size count by their logarithm, or outlying rows would decide.
    """
    usual = np.maximum(np.median(abs(before), axis=0), 1e-300)
    gains = np.log((usual + abs(before)) / (usual + abs(after))).mean(axis=1)
    return bool(gains.mean() > max(_LEAST_GAIN, _LEAST_T * gains.std() / np.sqrt(len(gains))))
