"""A method's fit to a user's table, beside the classical fit, with both cross-validated."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from mcsim.catalogue import METHODS
from mcsim.contracts import Floats
from mcsim.datafile.columns import Columns
from mcsim.errors import DataWarning, InputError, suggestion
from mcsim.fitting.design.cells import Repair
from mcsim.fitting.design.expressions import Call
from mcsim.fitting.design.matrix import Design
from mcsim.fitting.design.preparation import Preparation, Recipe, spectrum_among
from mcsim.fitting.design.preprocessing import Step
from mcsim.fitting.diagnostics.account import account
from mcsim.fitting.diagnostics.advice import advice
from mcsim.fitting.inference import allow_for_groups
from mcsim.fitting.model import Model
from mcsim.fitting.saved import Predictions, SavedModel
from mcsim.fitting.training import Training
from mcsim.fitting.validation import Plan, Validation, repair_helps
from mcsim.methods.traits import traits_of
from mcsim.parameters import bind_parameters


class Request(NamedTuple):
    """What the user asked for. With `repair` None, cross-validation decides."""

    method: str
    parameters: Mapping[str, Any]
    seed: int = 0
    steps: tuple[Step, ...] = ()
    fill: bool = False
    repair: bool | None = None


@dataclass(frozen=True)
class Assessment:
    """What `mcsim fit` reports.

    Attributes
    ----------
    data : the rows as the `design` gives them
    preparation : what was then done to them
    cells : the rows once their cells were repaired, and which cells those are
    models : by method name; the chosen method's, then that of its classical counterpart
    validation : the rows that were cross-validated, and their folds
    errors : by method name, the (q,) error of each of those when it was left out of the fit
    unrepaired : the chosen method's errors without the repair of cells, if that was their choice
    account : what the fit set aside, if that is much
    notes : what else the user should know of the data or the fit
    """

    data: Columns
    design: Design
    request: Request
    preparation: Preparation
    cells: Repair
    models: dict[str, Model]
    validation: Validation
    errors: dict[str, Floats]
    unrepaired: Floats | None
    account: str | None
    notes: list[str]

    @property
    def model(self) -> Model:
        """The chosen method's model."""
        return self.models[self.request.method]

    @property
    def warnings(self) -> list[str]:
        """The `account` and the `notes`."""
        return [*filter(None, [self.account]), *self.notes]

    def rmse(self, errors: Floats) -> tuple[Floats, Floats]:
        """For each response, the size of these `errors` on all rows and on the unflagged."""
        regular = errors[~self.model.outliers[self.validation.rows]]
        return np.sqrt(np.mean(errors**2, axis=0)), np.sqrt(np.mean(regular**2, axis=0))

    def saved(self) -> SavedModel:
        """The chosen model, for new rows."""
        method, parameters, seed, *_ = self.request
        about = {"method": method, "parameters": dict(parameters), "seed": seed}
        about |= {"n_components": self.model.fits[0].n_components, "n_rows": len(self.data.rows)}
        parts = self.design, self.preparation, self.model.predictor
        return SavedModel(about, self.data.label, self.request.fill, *parts)

    def predictions(self) -> Predictions:
        """The training rows, with the intervals that new rows like them would have."""
        own, repair = self.model.diagnostics, self.cells if self.preparation.cells else None
        return Predictions(self.data, own, self.model.predictor.interval(own), repair)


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


def assess(data: Columns, design: Design, request: Request) -> Assessment:
    """Fit and cross-validate the method, and its classical counterpart."""
    method, plain = request.method, design.plain
    table = Training(data.X, data.Y, data.predictors, data.responses, data.groups, None, data.kept)
    spectrum = spectrum_among(data.predictors, plain)
    recipe = Recipe(plain, spectrum, request.steps, request.fill, bool(request.repair))
    plan = Plan(method, request.parameters, request.seed)
    validation = Validation.of(table, data.rows, plan, costly=recipe.fill or recipe.replace)
    errors: dict[str, Floats] = {}
    unrepaired, failures = None, []

    def validate(plan: Plan, recipe: Recipe) -> Floats | None:
        try:
            return validation.errors(plan, recipe)
        except InputError as error:
            failures.append(f"{plan.method} could not be cross-validated: {error}")
            return None

    if request.repair is None and _may_need_repair(data, design, method):
        trial, repairing = validation.for_costly_fits(), recipe._replace(replace=True)
        with suppress(InputError):  # it is reported below
            before = trial.errors(plan, recipe)
            if repair_helps(before, trial.errors(plan, repairing)):
                validation, recipe, unrepaired = trial, repairing, before
    own = validate(plan, recipe)
    preparation = recipe.learn(data.X, data.rows, data.kept, data.groups)
    cells = preparation.repair(data.X, data.kept)
    table = table._replace(X=preparation.preprocess(cells.X, data.rows))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        model = plan.fit(table)
    allow_for_groups(model)
    models, said = {method: model}, None
    if own is not None:
        errors[method] = own
        if model.choice_matters and len(own) == len(table.Y):
            model.errors_when_new = own

    classical = Plan(*model.counterpart, request.seed)
    if classical.method != method:
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                models[classical.method] = classical.fit(table)
        except InputError as error:
            failures.append(f"{classical.method} could not be fitted for comparison: {error}")
        else:
            if (theirs := validate(classical, recipe)) is not None:
                errors[classical.method] = theirs
            if model.robust:
                said = account(model, lambda: models[classical.method])
    notes = [*data.notes, *(str(each.message) for each in caught), *advice(data, model, method)]
    notes = list(dict.fromkeys([*notes, *failures]))
    fitted = preparation, cells, models, validation, errors, unrepaired
    return Assessment(data, design, request, *fitted, said, notes)


def _may_need_repair(data: Columns, design: Design, method: str) -> bool:
    """Whether repair is worth trying unasked.

    It is not where a method's standard errors would overlook it, or where a formula's other terms
    would keep the bad value.
    """
    computed = any(isinstance(each, Call) for each in design.predictors.values())
    if computed or not traits_of(resolve_name(METHODS[method])).components:
        return False
    from mcsim.fitting.design.cells_learning import worth_repairing

    return worth_repairing(data.X, exempt=~design.plain)
