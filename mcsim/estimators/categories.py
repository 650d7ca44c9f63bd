"""A data frame's columns of text and categories, coded as a file's are."""

import math
from typing import Any

import numpy as np

from mcsim.contracts import Floats
from mcsim.datafile.categories import level_name, quantity_in, sorted_levels, spelled_alike
from mcsim.datafile.numbers import any_number
from mcsim.errors import InputError
from mcsim.fitting.design.formula import Factor, Formula
from mcsim.fitting.design.matrix import Design, learn_design
from mcsim.fitting.design.variables import Variables


def has_categories(frame: Any) -> bool:
    """Whether some column holds text, or has pandas' type "category"."""
    kinds = [dtype.kind for dtype in frame.dtypes.tolist()]
    return any(_is_category(frame.iloc[:, j]) for j, kind in enumerate(kinds) if kind == "O")


def learn_categories(frame: Any) -> Design:
    """Dummies for each category, whose first level is the reference."""
    columns = {str(name): column for name, column in frame.items()}
    if len(columns) < frame.shape[1]:
        raise InputError("a data frame with categories needs a different name for each column")
    table = _variables(columns, {name for name in columns if _is_category(columns[name])})
    for name, levels in table.levels.items():
        if columns[name].dtype != "category":
            _check_text(name, levels, table)
    terms = [
        (Factor(name, name, "category" if name in table.levels else "plain"),) for name in columns
    ]
    return learn_design(Formula({}, list(terms)), table)


def coded_rows(design: Design, frame: Any) -> Floats:
    """The matrix of a data frame that has the training columns, in their order."""
    if not hasattr(frame, "iloc"):
        raise InputError("the model was fitted to categories, so it needs a data frame with them")
    columns = {name: frame.iloc[:, j] for j, name in enumerate(design.predictor_columns)}
    return design.matrix(_variables(columns, set(design.levels)))


def _is_category(column: Any) -> bool:
    if column.dtype.kind != "O":
        return False
    return column.dtype == "category" or any(isinstance(cell, str) for cell in column)


def _variables(columns: dict[str, Any], categories: set[str]) -> Variables:
    values, levels = [], {}
    for name, column in columns.items():
        if name in categories:
            coded = column.astype("category").cat
            named = [_level(each) for each in coded.categories]
            declared = column.dtype == "category"
            levels[name] = tuple(dict.fromkeys(named)) if declared else sorted_levels(set(named))
            positions = {level: position for position, level in enumerate(levels[name])}
            # pandas gives a missing cell the code -1.
            values.append(np.array([*map(positions.get, named), np.nan])[coded.codes.to_numpy()])
        elif column.dtype.kind in "Mm":
            raise InputError(f"the column {name!r} holds times; make them numbers, such as days")
        elif column.dtype != "category" and _is_category(column):
            raise InputError(f"the column {name!r} holds text, but the model was fitted to numbers")
        else:
            values.append(column.to_numpy(float, na_value=np.nan))
    matrix = np.column_stack(values)
    return Variables(list(columns), matrix, levels, np.arange(1, len(matrix) + 1))


def _level(value: object) -> str:
    number = isinstance(value, int | float) and not isinstance(value, bool)
    return level_name(str(value), float(str(value)) if number else math.inf)


def _check_text(name: str, levels: tuple[str, ...], table: Variables) -> None:
    """Text is a category only if it cannot be a column of numbers, or the rows' names."""
    words = [level for level in levels if not math.isfinite(any_number(level))]
    if words and len(words) < len(levels):
        row = table.first_row(name, words[0])
        problem = f"numbers, but {words[0]!r:.60} in row {row} (counting from 1)"
    elif not words or quantity_in(levels):
        problem = f"text that stands for numbers, such as {levels[0]!r:.60}"
    elif len(levels) > max(len(table.rows) / 2, 2):
        problem = f"text with {len(levels):,} different values, such as {levels[0]!r:.60}"
    elif alike := spelled_alike(levels):
        problem = f"both {alike[0]!r:.40} and {alike[1]!r:.40}"
    else:
        return
    raise InputError(
        f'the column {name!r} holds {problem}. Mend it, give it the type "category", or drop it'
    )
