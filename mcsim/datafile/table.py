"""A file's table: the names in its header, and the text of the cells below."""

import codecs
from collections import defaultdict
from collections.abc import Collection, Container
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from mcsim.contracts import Integers
from mcsim.datafile.header import find_header
from mcsim.datafile.options import Options
from mcsim.datafile.rows import HEADER_WITHIN, Row, Rows, is_word, text_rows, tidy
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
    options : what messages about it may offer
    """

    names: list[str]
    cells: np.ndarray
    lines: list[int]
    rows: list[int]
    separator: str | None
    notes: list[str]
    dropped: list[int]
    options: Options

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

    def distinct(self, column: int) -> tuple["Table", Integers]:
        """A table of this column with each text's first row, and every row's position in it."""
        first_rows: dict[str, int] = {}
        cells = self.cells[column].tolist()
        firsts = np.array(list(map(first_rows.setdefault, cells, range(len(cells)))))
        rows = list(first_rows.values())
        table = replace(
            self,
            names=[self.names[column]],
            cells=np.array([list(first_rows)], dtype=_TEXT),
            lines=[self.lines[row] for row in rows],
            rows=[self.rows[row] for row in rows],
        )
        return table, np.searchsorted(rows, firsts)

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
    options: Options,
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

            return _table(sheet_rows(path, sheet, expected, options), None, expected, drop, options)
        with path.open(encoding=_codec(encoding), newline="") as lines:
            return _table(*text_rows(lines, expected), expected, drop, options)
    except UnicodeError:
        raise InputError(
            f'it is not {encoding} text. Save it as "CSV UTF-8" or xlsx, or name its encoding: '
            f"{options.spell('encoding', 'cp1252')} for Excel's plain CSV in western Europe and "
            f'the Americas, or {options.spell("encoding", "utf-16")} for its "Unicode Text"'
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
    rows: Rows,
    separator: str | None,
    expected: Collection[str],
    drop: Container[int],
    options: Options,
) -> Table:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(map(Row._make, islice(rows, HEADER_WITHIN)))
    names, height, notes = find_header(head, expected)
    width, blocks, numbers, dropped = len(names), [], [], []
    lines: list[int] = []
    # One flat list, since the garbage collector would visit a list of rows again and again.
    pending: list[str] = []

    def pack() -> None:
        if len(lines) * width > MOST_CELLS:
            raise InputError(f"it has more than the limit of {MOST_CELLS:,} cells")
        blocks.append(np.array(list(map(str.strip, pending)), dtype=_TEXT).reshape(-1, width))
        pending.clear()

    for number, (line, cells) in enumerate(_body(chain(head[height:], rows), names, notes), 1):
        if number in drop:
            dropped.append(number)
            continue
        if len(cells) != width:
            cells = _of_width(Row(line, cells), number, width, separator, options)
        lines.append(line)
        numbers.append(number)
        pending += cells
        if len(pending) >= _CELLS_AT_ONCE:
            pack()
    pack()
    if not lines:
        raise InputError(f"there are no rows below the header on line {head[height - 1].line}")
    columns = np.concatenate(blocks).T
    return Table(names, columns, lines, numbers, separator, notes, dropped, options)


def _body(rows: Rows, names: list[str], notes: list[str]) -> Rows:
    """The rows without repeats of the header, and without the remarks below the last."""
    remarks = []
    for row in rows:
        line, cells = row
        first = cells[0].strip()
        if first == names[0] and [*map(tidy, cells[: len(names)])] == names:
            notes.append(f"skipped line {line}, which repeats the header")
        elif " " in first and len(names) > 1 and not any(cells[1:]) and is_word(first):
            remarks.append(row)
        else:
            if remarks:
                yield from remarks
                remarks = []
            yield row
    notes += [f"skipped line {line}, a remark below the table" for line, _ in remarks]


def _of_width(
    row: Row, number: int, width: int, separator: str | None, options: Options
) -> list[str]:
    line, cells = row
    # A workbook leaves out a row's last cells if they are empty; in text, any may be the one lost.
    if any(map(str.strip, cells[width:])) or (separator and len(cells) < width):
        hint = "; a comma in a number or a name needs quotes around the cell"
        raise InputError(
            f"the header names {width} columns, but line {line} has {len(cells)}"
            f"{hint if separator == ',' and len(cells) > width else ''}: "
            f"{(separator or ', ').join(cells)!r:.80}. Mend it"
            + options.offer(", or give {}", "drop_rows", number)
        )
    return cells[:width] + [""] * (width - len(cells))
