"""A file as rows of text cells, and which of them is the header."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

from mcsim.errors import InputError, suggestion

# A row's line in the file, and its cells.
Row: TypeAlias = tuple[int, list[str]]

HEADER_WITHIN = 100
_SEPARATORS = ",;\t|"
_DIGITS = re.compile(r"[-+.,\d\s]*([eE][-+]?\d+)?\s*")


def tidy(name: str) -> str:
    """A column's name without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def is_word(cell: str) -> bool:
    """Whether `cell` is neither blank nor like a number."""
    return not _DIGITS.fullmatch(cell)


def header_likeness(cells: Sequence[str], expected: Collection[str]) -> tuple[int, int, int]:
    """A key that is largest for the header: its expected names, words, and filled cells."""
    names = [tidy(cell).casefold() for cell in cells if cell.strip()]
    found = {tidy(name).casefold() for name in expected}.intersection(names)
    return len(found), sum(map(is_word, names)), len(names)


def text_rows(lines: Iterator[str], expected: Collection[str]) -> tuple[Iterator[Row], str]:
    """The rows of delimited text, and its separator: the one that gives the best header."""
    head = list(islice(lines, HEADER_WITHIN))

    def best_header(separator: str) -> tuple[int, ...]:
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        try:
            return max((header_likeness(cells, expected) for cells in rows), default=())
        except csv.Error:  # a long line that this separator does not split
            return ()

    separator = max(_SEPARATORS, key=best_header)
    return _split(chain(head, lines), separator), separator


def _split(lines: Iterator[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a stray or unclosed quotation mark ({error})") from None


def sheet_rows(path: Path, sheet: str | None, expected: Collection[str]) -> Iterator[Row]:
    """The rows of a workbook's sheet, with formulas as their last computed values."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise InputError("reading a workbook needs openpyxl: pip install openpyxl") from None
    # openpyxl warns of the styles and extensions that it skips; only values matter here.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = {each.title: each for each in book.worksheets}
            sheet = _sheet_with(expected, sheets) if sheet is None else sheet
            if sheet not in sheets:
                raise InputError(f"there is no sheet {sheet!r}. {suggestion(sheet, sheets)}")
            yield from enumerate(_cells(sheets[sheet]), 1)
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"it is not a readable xlsx workbook ({error})") from None


def _cells(sheet: Any) -> Iterator[list[str]]:
    # Some programs record a wrong extent, which would cut the table short.
    sheet.reset_dimensions()
    return (["" if value is None else str(value) for value in row] for row in sheet.values)


def _sheet_with(expected: Collection[str], sheets: dict[str, Any]) -> str:
    """The one sheet that has the expected columns, or else the first."""
    holders = [
        title
        for title, sheet in sheets.items()
        if any(header_likeness(row, expected)[0] for row in islice(_cells(sheet), HEADER_WITHIN))
    ]
    if len(holders) > 1:
        raise InputError(
            f"several sheets have the columns: {', '.join(holders)}. "
            "Name one with --sheet, or with --predict-sheet for the rows to predict"
        )
    return next(iter(holders or sheets))
