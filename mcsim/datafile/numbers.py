"""Cells as numbers: a decimal point or comma, separators between thousands, and a % or $."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError

if TYPE_CHECKING:
    from mcsim.datafile.table import Table

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".", "?"}
# The text that stands for a workbook's formula that was never computed.
UNSAVED_FORMULA = "#FORMULA!"

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'’"
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}{_SPACES}])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?")
    for mark, other in _OTHER_MARK.items()
}
_SYMBOL = re.compile(r"\s*([%$€£¥₹₩₽₺₪])\s*")
_ACCOUNTING = re.compile(r"\(([\d.,\s]+)\)")


class Numbers(NamedTuple):
    """Some columns of a table.

    Attributes
    ----------
    values : (rows, columns) array, NaN where a cell is missing and infinite where it is no number
    mark : the decimal mark
    symbols : the table's columns in which a cell has a % or a currency sign
    """

    values: Floats
    mark: str
    symbols: set[int]


def parse_numbers(table: "Table", columns: Sequence[int], decimal: str | None) -> Numbers:
    """These columns as numbers, as far as they are, and their decimal mark."""
    if decimal not in (None, *_OTHER_MARK):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    # A workbook's numbers arrive with a point. Which mark its text cells use is unknown.
    grouping = table.separator is not None
    mark = (decimal or _decimal_mark(table, columns)) if grouping else "."
    values, symbols = np.empty((len(table.lines), len(columns))), set()
    for position, column in enumerate(columns):
        found = _plain_numbers(table.cells[column], mark)
        if found is None:
            cells = table.cells[column].tolist()
            known = {cell: number(cell, mark, grouping) for cell in set(cells)}
            found = np.array([known[cell] for cell in cells])
            if _SYMBOL.search("".join(known)):
                symbols.add(column)
        values[:, position] = found
    return Numbers(values, mark, symbols)


def check_numbers(table: "Table", column: int, numbers: Numbers, position: int, rows: Flags) -> str:
    """Refuse a column that holds more than numbers in these rows. Returns their % or $, if any."""
    values, mark = numbers.values[:, position], numbers.mark
    wrong = np.isinf(values) & rows
    if wrong.any():
        some = bool(np.isfinite(values[rows]).any())
        raise InputError(_not_a_number(table, column, int(wrong.argmax()), mark, some))
    if column not in numbers.symbols:
        return ""
    cells = table.cells[column].tolist()
    first_with: dict[str, int] = {}
    for row in np.flatnonzero(rows & np.isfinite(values) & (values != 0)).tolist():
        first_with.setdefault("".join(_SYMBOL.findall(cells[row])), row)
    for (symbol, one), (other_symbol, other) in combinations(first_with.items(), 2):
        if _differ(symbol, other_symbol):
            raise InputError(
                f"{table.place(column, other)} is {cells[other]}, but row {table.rows[one]} has "
                f"{cells[one]}; write the whole column in one unit"
            )
    return "".join(first_with)


def check_symbol(table: "Table", column: int, values: Floats, symbol: str, fitted: str) -> None:
    """Refuse new `values` with this % or $, if a model's column had a `fitted` one that differs."""
    (telling,) = np.nonzero(np.isfinite(values) & (values != 0))
    if not telling.size or not _differ(symbol, fitted):
        return
    if fitted == "%" and not symbol:
        cause = (
            "percentages that were read as they stand, such as 45 for 45%, and a plain number may "
            "mean either 45 or 0.45. Write the column with % in a CSV file; a workbook's cell "
            "that shows 45% holds 0.45, and is written as 45% if you save the sheet as CSV"
        )
    elif symbol == "%" and not fitted:
        cause = (
            "plain numbers, in which 45% may be either 45 or 0.45. Write the column without %, as "
            "it was in the fitted table; a workbook's cell that shows 45% holds 0.45"
        )
    else:
        cause = f"numbers in {fitted}. Write the column in that unit"
    place, cell = table.place(column, telling[0]), table.cells[column, telling[0]]
    raise InputError(f"{place} is {cell}, but the model was fitted to {cause}")


def _differ(one: str, other: str) -> bool:
    """Whether two symbols part their numbers: 45 is surely $45, but 0.45 too may be 45%."""
    return one != other and ("%" in (one, other) or "" not in (one, other))


def number(cell: str, mark: str, grouping: bool = True) -> float:
    """The cell's value: NaN if it is missing, and infinite if it is no number."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if cell.casefold() in MISSING:
        return math.nan
    if symbol := _SYMBOL.search(cell):
        before, after = cell[: symbol.start()], cell[symbol.end() :]
        if before.strip("+-(") and after.strip(")"):
            return math.inf
        cell = before + after
    if negative := _ACCOUNTING.fullmatch(cell):
        cell = f"-{negative[1].strip()}"
    if grouping and (grouped := _GROUPED[mark].fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    try:
        # Python would read the code 2024_01 as a number.
        return (
            math.inf if _OTHER_MARK[mark] in cell or "_" in cell else float(cell.replace(",", "."))
        )
    except ValueError:
        return math.inf


def any_number(cell: str) -> float:
    """The cell's `number` with whichever decimal mark suits it, for judging a table's layout."""
    value = number(cell.strip(), ".")
    return number(cell.strip(), ",") if math.isinf(value) else value


def _plain_numbers(cells: np.ndarray, mark: str) -> Floats | None:
    """The whole column at once, if its cells are missing or hold only digits and the mark."""
    if _any_has(cells, "_") or (mark == "," and _any_has(cells, ".")):
        return None
    cells = cells if mark == "." else np.strings.replace(cells, ",", ".")
    with suppress(ValueError):
        return cells.astype(float)
    with suppress(ValueError):
        return np.array([math.nan if c.lower() in MISSING else float(c) for c in cells.tolist()])
    return None


def _any_has(cells: np.ndarray, character: str) -> bool:
    return bool((np.strings.find(cells, character) >= 0).any())


def _decimal_mark(table: "Table", columns: Sequence[int]) -> str:
    """The mark that the first cell to leave no doubt has."""
    doubtful = None
    for column in columns:
        cells, either = table.cells[column], []
        for row in (row for row, cell in enumerate(cells) if "." in cell or "," in cell):
            marks = [mark for mark in _OTHER_MARK if math.isfinite(number(cells[row], mark))]
            if len(marks) == 1:
                return marks[0]
            if marks:
                either.append(row)
        if either and not doubtful and _may_be_thousands(cells.tolist(), table.separator):
            doubtful = f"{table.place(column, either[0])} is {cells[either[0]]}"
    if doubtful:
        point, comma = (table.options.spell("decimal", mark) for mark in ".,")
        raise InputError(
            f"{doubtful}, which may have decimals or thousands. "
            f"Give the decimal mark: {point} or {comma}"
        )
    return "."


def _may_be_thousands(cells: list[str], separator: str | None) -> bool:
    """Whether a column with numbers like 1.266 could be other than one with three decimals."""
    # Where decimal commas are the custom, files have semicolons.
    return separator == ";" or any(
        "," in cell or ("." not in cell and 0 < abs(number(cell, ".")) < math.inf) for cell in cells
    )


def _not_a_number(table: "Table", column: int, row: int, mark: str, among_numbers: bool) -> str:
    cell, place = table.cells[column, row], table.place(column, row)
    if cell == UNSAVED_FORMULA:
        return (
            f"{place} is a formula with no saved value. Open the workbook in a spreadsheet "
            "program and save it, so that it is computed"
        )
    if math.isfinite(number(cell, _OTHER_MARK[mark])):
        if table.separator is None:
            return f"{place} is {cell!r:.60}, which is stored as text; convert it to a number"
        return f"{place} is {cell!r:.60}, but the decimal mark of the file is {mark!r}"
    if among_numbers:
        return f"{place} is {cell!r:.60}, which is not a finite number"
    return (
        f"the column {table.names[column]!r} holds text, such as {cell!r:.60}. Code it as numbers"
        + table.options.offer("; or, if it is no response, leave it out ({})", "exclude")
        + table.options.offer(" or make it the row labels ({})", "label")
    )
