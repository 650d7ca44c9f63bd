"""A table's header: where it is, and which rows below it still belong to it."""

import math
from collections import Counter
from collections.abc import Collection
from itertools import accumulate, zip_longest
from typing import NamedTuple

import numpy as np

from mcsim.datafile.numbers import UNSAVED_FORMULA, any_number
from mcsim.datafile.rows import Row, best_header, is_word, tidy
from mcsim.errors import InputError

# This many rows show what the columns hold.
_ROWS_SAMPLED = 10
_MOST_ROWS_OF_UNITS = 3
_SHORTEST_AXIS = 5


class Header(NamedTuple):
    """The columns' names, how many rows lie above the data, and what was made of those."""

    names: list[str]
    height: int
    notes: list[str]


def find_header(head: list[Row], expected: Collection[str]) -> Header:
    """The header among a file's first rows that are not blank."""
    top = _position(head, expected)
    if top and _share_the_names(head[top - 1], head[top], head[top + 1 :]):
        # A line of settings must not lend a name to the column of R's or pandas' row names.
        unnamed = not all(map(str.strip, head[top].cells[1:]))
        top -= unnamed or best_header([head[top - 1].cells], expected)[1].found > 0
    names, height, notes = [tidy(cell) for cell in head[top].cells], top + 1, []
    if top:
        lines = f"line {head[0].line}" if top == 1 else f"{top} lines"
        notes.append(f"skipped {lines} above the header, which is on line {head[top].line}")
    if head[height:] and _share_the_names(head[top], head[height], head[height + 1 :]):
        names = _joined(names, [tidy(cell) for cell in head[height].cells])
        notes.append(f"read lines {head[top].line} and {head[height].line} as one header")
        height += 1
    while not names[-1]:
        names.pop()
    for row in head[height : min(height + _MOST_ROWS_OF_UNITS, len(head) - 1)]:
        values = _values([row, *head[height + 1 :][:_ROWS_SAMPLED]], len(names))
        if _holds_units(row, values):
            notes.append(f"skipped line {row.line}, which holds units or other words, not data")
        elif _holds_axis(values):
            notes.append(f"skipped line {row.line}, which holds a second axis, not data")
        else:
            break
        height += 1
    return Header(names, height, notes)


def _position(head: list[Row], expected: Collection[str]) -> int:
    if not head:
        raise InputError("it is empty")
    at, best = best_header([row.cells for row in head], expected)
    if not best.found and not best.words:
        raise InputError("it has no header: the first row must name the columns")
    for line, cells in head[:at]:
        numbers = sum(bool(cell.strip()) and not is_word(cell) for cell in cells)
        if best.found and numbers > max(best.filled / 2, 1):
            raise InputError(f"line {line} has data, but the header is on line {head[at].line}")
    return at


def _values(rows: list[Row], width: int) -> np.ndarray:
    padded = ([*row.cells, *[""] * width][:width] for row in rows)
    return np.array([[any_number(cell) for cell in cells] for cells in padded]).reshape(-1, width)


def _share_the_names(upper: Row, lower: Row, below: list[Row]) -> bool:
    """Whether each row names columns of numbers that the other leaves blank, as merged cells do."""
    width = max(len(upper.cells), len(lower.cells))
    first, second = (
        np.array([bool(cell.strip()) for cell in row.cells] + [False] * (width - len(row.cells)))
        for row in (upper, lower)
    )
    # A merged cell's text stands in the first of its columns.
    spanned = second & ~first & (np.cumsum(first) > 0)
    if not spanned.any() or first.sum() < 2:
        return False
    numeric = np.isfinite(_values(below[:_ROWS_SAMPLED], width)).any(axis=0)
    alone = first & ~np.append(spanned[1:], False)
    data_in_lower = np.isfinite(_values([lower], width)[0])
    if (data_in_lower & alone).any() or not (spanned & numeric).any():
        return False
    # Where the lower row names every column, the upper adds nothing unless those names repeat.
    repeats = max(Counter(filter(None, map(tidy, lower.cells))).values()) > 1
    return bool((alone & ~second).any() or (repeats and not data_in_lower.any()))


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """The lower names, after the upper ones where they repeat or are missing."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    spans = accumulate([above for above, _ in pairs], _or_last)
    counts = Counter(lower)
    return [
        above if not name else name if counts[name] == 1 else f"{span} {name}".strip()
        for (above, name), span in zip(pairs, spans, strict=True)
    ]


def _or_last(last: str, name: str) -> str:
    return name or last


def _holds_units(row: Row, values: np.ndarray) -> bool:
    """Whether the first row of `values` has words, and no number, above the columns of numbers."""
    if not "".join(row.cells).strip(" -–"):
        return True
    numeric = np.isfinite(values[1:]).any(axis=0)
    words = [row.cells[j].strip() for j in np.flatnonzero(numeric & np.isinf(values[0]))]
    if not words or UNSAVED_FORMULA in words or np.isfinite(values[0, numeric]).any():
        return False
    # Numbers that were mistyped, or typed with their unit, are refused later by cell.
    return 2 * sum(word[0].isdigit() for word in words) < len(words)


def _holds_axis(values: np.ndarray) -> bool:
    """Whether the first row is like wavenumbers under wavelengths: ordered, and unlike the data."""
    axis = np.isfinite(values[0]) & np.isfinite(values[1:]).all(axis=0)
    if axis.sum() < _SHORTEST_AXIS or not np.isnan(values[0]).any():
        return False
    ticks, data = values[0, axis], values[1:, axis]
    ordered = math.fabs(np.sign(np.diff(ticks)).sum()) == len(ticks) - 1
    apart = abs(ticks - data.mean(axis=0)) > np.ptp(data)
    return bool(ordered and apart.mean() > 0.5)
