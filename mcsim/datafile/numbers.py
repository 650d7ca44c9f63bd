"""Cells as numbers, with a decimal point or comma and perhaps separators between thousands."""

import math
import re
from collections.abc import Sequence

import numpy as np

from mcsim.contracts import Floats
from mcsim.datafile.table import Table
from mcsim.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".", "?"}
_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'’"
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}{_SPACES}])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?")
    for mark, other in _OTHER_MARK.items()
}


def read_numbers(table: Table, columns: Sequence[int], decimal: str | None) -> Floats:
    """These columns as a (rows, columns) array, with NaN for a missing cell.

    Raises `InputError` for any other cell that is no finite number.
    """
    if decimal not in (None, *_OTHER_MARK):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    # A workbook's numbers arrive with a point. Which mark its text cells use is unknown.
    grouping = table.separator is not None
    mark = (decimal or _decimal_mark(table, columns)) if grouping else "."
    values = np.empty((len(table.lines), len(columns)))
    for position, column in enumerate(columns):
        values[:, position] = _column(table.cells[column], mark, grouping)
        if np.isinf(values[:, position]).any():
            raise InputError(_not_numbers(table, column, values[:, position], mark))
    return values


def _column(cells: np.ndarray, mark: str, grouping: bool) -> Sequence[float] | Floats:
    if not _containing(cells, "_").size and (mark == "." or not _containing(cells, ".").size):
        try:
            return (cells if mark == "." else np.strings.replace(cells, ",", ".")).astype(float)
        except ValueError:
            pass
    return [_number(cell, mark, grouping) for cell in cells.tolist()]


def _containing(cells: np.ndarray, character: str) -> np.ndarray:
    return np.flatnonzero(np.strings.find(cells, character) >= 0)


def _number(cell: str, mark: str, grouping: bool = True) -> float:
    """The cell's value: NaN if it is missing, and infinite if it is no number."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if cell.casefold() in _MISSING:
        return math.nan
    if grouping and (grouped := _GROUPED[mark].fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    try:
        # Python would read the code 2024_01 as a number.
        return (
            math.inf if _OTHER_MARK[mark] in cell or "_" in cell else float(cell.replace(",", "."))
        )
    except ValueError:
        return math.inf


def _decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """The mark that the first cell to leave no doubt has."""
    doubtful = None
    for column in columns:
        cells = table.cells[column]
        for row in np.union1d(_containing(cells, "."), _containing(cells, ",")):
            marks = [mark for mark in _OTHER_MARK if math.isfinite(_number(cells[row], mark))]
            if len(marks) == 1:
                return marks[0]
            # Where decimal commas are the custom, files have semicolons.
            if marks and (table.separator == ";" or "," in cells[row]):
                doubtful = doubtful or f"{table.place(column, row)} is {cells[row]}"
    if doubtful:
        raise InputError(
            f"{doubtful}, which may have decimals or thousands. "
            "Give the decimal mark: --decimal . or --decimal ,"
        )
    return "."


def _not_numbers(table: Table, column: int, values: Floats, mark: str) -> str:
    row = int(np.isinf(values).argmax())
    cell = table.cells[column, row]
    problem = f"{table.place(column, row)} is {cell!r:.60}"
    if math.isfinite(_number(cell, _OTHER_MARK[mark])):
        if table.separator is None:
            return f"{problem}, which is stored as text; convert it to a number"
        return f"{problem}, but the decimal mark of the file is {mark!r}"
    if np.isfinite(values).any():
        return f"{problem}, which is not a finite number"
    return (
        f"the column {table.names[column]!r} holds text, such as {cell!r:.60}. Code it as numbers; "
        "or, if it is no response, make it the row labels (--label) or leave it out (--exclude)"
    )
