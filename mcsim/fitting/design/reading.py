"""A user's file as the X and Y of a design."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcsim.datafile.columns import Columns, other_columns, read_columns
from mcsim.errors import InputError
from mcsim.fitting.design.formula import Formula, parse_formula
from mcsim.fitting.design.matrix import Design, learn_design, predictors_of


def read_training(
    path: Path,
    text: str | None,
    responses: Sequence[str],
    predictors: Sequence[str],
    **options: Any,
) -> tuple[Columns, Design]:
    """Learn the design of a formula's `text`, or else of these columns, and apply it.

    The `options` are those of `read_columns`.
    """
    if text is None:
        if not responses:
            raise InputError("name what to predict with --response, or give a --formula")
        data = read_columns(path, responses, predictors, infer=True, **options)
        formula = Formula.of_columns(data.responses, data.predictors)
    else:
        if responses or predictors:
            raise InputError("--formula takes the place of --response and --predictors")
        taken = [*options.pop("exclude", ()), *filter(None, map(options.get, ("label", "group")))]
        layout = {key: options[key] for key in options.keys() & {"drop_rows", "sheet", "encoding"}}
        formula = parse_formula(text, lambda left: other_columns(path, left, taken, **layout))
        columns = formula.response_columns, formula.predictor_columns
        data = read_columns(path, *columns, infer=True, categories=formula.categories, **options)
    try:
        design = replace(learn_design(formula, predictors_of(data)), symbols=dict(data.symbols))
        return design.apply(data), design
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_new_rows(
    path: Path, design: Design, *, with_responses: bool = False, **options: Any
) -> Columns:
    """Apply `design` to another file, which may lack the labels and, by default, the responses."""
    options |= {"categories": design.levels, "fitted_symbols": design.symbols}
    options |= {"to_predict": not with_responses}
    data = read_columns(path, design.response_columns, design.predictor_columns, **options)
    try:
        return replace(design.apply(data), notes=tuple(f"{path}: {note}" for note in data.notes))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
