"""A file's table: the names in its header, and the text of the cells below."""

import codecs
from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from mcsim.datafile.header import find_header
from mcsim.datafile.rows import HEADER_WITHIN, Row, is_word, text_rows, tidy
from mcsim.errors import InputError, suggestion

MOST_BYTES = 1_000_000_000
MOST_CELLS = 50_000_000

_TEXT = np.dtypes.StringDType()
_CELLS_AT_ONCE = 50_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_FORMATS = (".numbers", ".parquet", ".json", ".gz", ".zip")


@dataclass(frozen=True)
class Table:
    """A table of text.

    Attributes
    ----------
    names : the header, with "" for a column without a name
    cells : (columns, rows) array of strings, without the blank rows
    lines : each row's line in the file
    rows : each row's number among the rows below the header that are not blank, from 1
    separator : what parts the cells of a line; None in a workbook
    notes : what else the file holds, and was skipped
    dropped : the numbers of the rows that the reader was asked to leave out
    """

    names: list[str]
    cells: np.ndarray
    lines: list[int]
    rows: list[int]
    separator: str | None
    notes: list[str]
    dropped: list[int]

    def has(self, name: str) -> bool:
        """Whether some column has this name, in any letter case."""
        return tidy(name).casefold() in self._positions

    def find(self, name: str) -> int:
        """The position of the column of this name; its letter case matters only if it has to."""
        alike = self._positions.get(tidy(name).casefold(), [])
        matches = [j for j in alike if self.names[j] == tidy(name)] or alike
        if not matches:
            hint = suggestion(name, filter(None, self.names))
            raise InputError(f"there is no column {name!r}. {hint:.600}")
        if len(matches) > 1:
            raise InputError(
                f"columns {matches[0] + 1} and {matches[1] + 1} are both named {name!r}"
            )
        return matches[0]

    def place(self, column: int, row: int) -> str:
        """How messages refer to a cell."""
        return f"{self.names[column]!r} in row {self.rows[row]} (line {self.lines[row]})"

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[name.casefold()].append(position)
        return positions


def read_table(
    path: Path,
    expected: Collection[str],
    sheet: str | None,
    encoding: str,
    drop: Container[int] = (),
) -> Table:
    """Read a text file or a workbook, but for the rows whose numbers are in `drop`.

    The `expected` column names tell its header from a title.
    """
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{suffix} files cannot be read; save the table as CSV or xlsx")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is larger than the limit of {MOST_BYTES:,} bytes")
        if suffix in _WORKBOOKS:
            from mcsim.datafile.workbook import sheet_rows

            return _table(sheet_rows(path, sheet, expected), None, expected, drop)
        with path.open(encoding=_codec(encoding), newline="") as lines:
            return _table(*text_rows(lines, expected), expected, drop)
    except UnicodeError:
        raise InputError(
            f'it is not {encoding} text. Save it as "CSV UTF-8" or xlsx, or name its encoding: '
            "--encoding cp1252 for Excel's plain CSV in western Europe and the Americas, "
            'or --encoding utf-16 for its "Unicode Text"'
        ) from None
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error})") from None


def _codec(encoding: str) -> str:
    """Python's name for a text encoding. UTF-8 may start with a byte order mark."""
    try:
        "a".encode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; cp1252 and utf-16 are examples") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _table(
    rows: Iterator[Row], separator: str | None, expected: Collection[str], drop: Container[int]
) -> Table:
    rows = (row for row in rows if any(map(str.strip, row.cells)))
    head = list(islice(rows, HEADER_WITHIN))
    names, height, notes = find_header(head, expected)
    width, blocks = len(names), []
    lines: list[int] = []
    numbers: list[int] = []
    dropped: list[int] = []

    def data() -> Iterator[list[str]]:
        for number, row in enumerate(_body(chain(head[height:], rows), names, notes), 1):
            if number in drop:
                dropped.append(number)
                continue
            lines.append(row.line)
            numbers.append(number)
            yield row.cells if len(row.cells) == width else _of_width(row, number, width, separator)

    body = data()
    while block := list(islice(body, _CELLS_AT_ONCE // width + 1)):
        if len(lines) * width > MOST_CELLS:
            raise InputError(f"it has more than the limit of {MOST_CELLS:,} cells")
        blocks.append(np.strings.strip(np.array(block, dtype=_TEXT)))
    if not blocks:
        raise InputError(f"there are no rows below the header on line {head[height - 1].line}")
    return Table(names, np.concatenate(blocks).T, lines, numbers, separator, notes, dropped)


def _body(rows: Iterator[Row], names: list[str], notes: list[str]) -> Iterator[Row]:
    """The rows without repeats of the header, and without the remarks below the last."""
    remarks: list[Row] = []
    for row in rows:
        first = row.cells[0]
        if first.strip() == names[0] and [*map(tidy, row.cells[: len(names)])] == names:
            notes.append(f"skipped line {row.line}, which repeats the header")
        elif " " in first.strip() and len(names) > 1 and not any(row.cells[1:]) and is_word(first):
            remarks.append(row)
        else:
            if remarks:
                yield from remarks
                remarks = []
            yield row
    notes += [f"skipped line {row.line}, a remark below the table" for row in remarks]


def _of_width(row: Row, number: int, width: int, separator: str | None) -> list[str]:
    line, cells = row
    # A workbook leaves out a row's last cells if they are empty; in text, any may be the one lost.
    if any(map(str.strip, cells[width:])) or (separator and len(cells) < width):
        hint = "; a comma in a number or a name needs quotes around the cell"
        raise InputError(
            f"the header names {width} columns, but line {line} has {len(cells)}"
            f"{hint if separator == ',' and len(cells) > width else ''}: "
            f"{(separator or ', ').join(cells)!r:.80}. Mend it, or give --drop-rows {number}"
        )
    return cells[:width] + [""] * (width - len(cells))
