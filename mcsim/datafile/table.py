"""A file's table: the names in its header, and the text of the cells below."""

import codecs
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from mcsim.datafile.rows import (
    HEADER_WITHIN,
    Row,
    header_likeness,
    is_word,
    sheet_rows,
    text_rows,
    tidy,
)
from mcsim.errors import InputError, suggestion

MOST_BYTES = 1_000_000_000
MOST_CELLS = 50_000_000

_TEXT = np.dtypes.StringDType()
_CELLS_AT_ONCE = 50_000
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".json", ".gz", ".zip")


@dataclass(frozen=True)
class Table:
    """A table of text.

    Attributes
    ----------
    names : the header, with "" for a column without a name
    cells : (columns, rows) array of strings, without the blank rows
    lines : each row's line in the file
    separator : what parts the cells of a line; None in a workbook
    """

    names: list[str]
    cells: np.ndarray
    lines: list[int]
    separator: str | None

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
        return f"{self.names[column]!r} in row {row + 1} (line {self.lines[row]})"

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[name.casefold()].append(position)
        return positions


def read_table(path: Path, expected: Collection[str], sheet: str | None, encoding: str) -> Table:
    """Read a CSV, TSV or xlsx file. The `expected` column names tell its header from a title."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{suffix} files cannot be read; save the table as CSV or xlsx")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is larger than the limit of {MOST_BYTES:,} bytes")
        if suffix in (".xlsx", ".xlsm"):
            return _table(sheet_rows(path, sheet, expected), None, expected)
        with path.open(encoding=_codec(encoding), newline="") as lines:
            return _table(*text_rows(lines, expected), expected)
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


def _table(rows: Iterator[Row], separator: str | None, expected: Collection[str]) -> Table:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows, HEADER_WITHIN))
    at = _header_position(head, expected)
    names = [tidy(cell) for cell in head[at][1]]
    while not names[-1]:
        names.pop()

    body, blocks = chain(head[at + 1 :], rows), []
    lines: list[int] = []
    while block := list(islice(body, _CELLS_AT_ONCE // len(names) + 1)):
        lines += [line for line, _ in block]
        if len(lines) * len(names) > MOST_CELLS:
            raise InputError(f"it has more than the limit of {MOST_CELLS:,} cells")
        regular = [_of_width(row, len(names), separator) for row in block]
        blocks.append(np.strings.strip(np.array(regular, dtype=_TEXT)))
    if not blocks:
        raise InputError(f"there are no rows below the header on line {head[at][0]}")
    return Table(names, np.concatenate(blocks).T, lines, separator)


def _header_position(head: list[Row], expected: Collection[str]) -> int:
    if not head:
        raise InputError("it is empty")
    likeness = [header_likeness(cells, expected) for _, cells in head]
    at = likeness.index(max(likeness))
    found, words, filled = likeness[at]
    if not found and not words:
        raise InputError("it has no header: the first row must name the columns")
    for line, cells in head[:at]:
        numbers = sum(bool(cell.strip()) and not is_word(cell) for cell in cells)
        if found and numbers > max(filled / 2, 1):
            raise InputError(f"line {line} has data, but the header is on line {head[at][0]}")
    return at


def _of_width(row: Row, width: int, separator: str | None) -> list[str]:
    line, cells = row
    if len(cells) == width:
        return cells
    # A workbook leaves out a row's last cells if they are empty; in text, any may be the one lost.
    if any(map(str.strip, cells[width:])) or (separator and len(cells) < width):
        hint = "; a comma in a number or a name needs quotes around the cell"
        raise InputError(
            f"the header names {width} columns, but line {line} has {len(cells)}"
            f"{hint if separator == ',' and len(cells) > width else ''}: "
            f"{(separator or ', ').join(cells)!r:.80}"
        )
    return cells[:width] + [""] * (width - len(cells))
