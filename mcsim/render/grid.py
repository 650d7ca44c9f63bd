"""A table as a grid of strings, and how it is folded or split to fit a page."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from rich.cells import cell_len

from mcsim.render.escape import plain


class Marked(str):
    """A cell that stands out: starred in text, bold elsewhere."""


@dataclass(frozen=True)
class Grid:
    """A table whose strings are all plain text, to be escaped by whatever renders them.

    Attributes
    ----------
    title : what the table shows
    header : one name per column
    rows : one string per column; a row of a single string in a wider table is a subheading
    labels : how many leading columns name the row; the others hold numbers
    note : how to read the table
    spanners : header rows above `header`, in which equal neighbours share one cell
    label : the name by which LaTeX refers to the table
    remarks : how many columns after the `labels` bear on the whole row, and so on its continuation
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""
    spanners: Sequence[Sequence[str]] = ()
    label: str = ""
    remarks: int = 0

    def spans(self) -> Iterator[list[tuple[str, int]]]:
        """For each row of `spanners`, its cells' text and the number of columns under each."""
        for depth in range(1, len(self.spanners) + 1):
            columns = groupby(zip(*self.spanners[:depth], strict=True))
            yield [(texts[-1], len(list(run))) for texts, run in columns]

    def is_subheading(self, row: Sequence[str]) -> bool:
        """Whether `row` spans all the columns."""
        return len(row) < len(self.header)


def aligned(grid: Grid, write: Callable[[str], str], digit: str) -> list[list[str]]:
    """The header and rows as `write` gives each cell, with the units of a column's numbers aligned.

    `digit` is a blank as wide as one digit.
    """
    columns = _written(grid, write, digit)
    body = (
        [write(row[0])]
        if grid.is_subheading(row)
        else [column[text, type(text)] for column, text in zip(columns, row, strict=True)]
        for row in grid.rows
    )
    return [[write(name) for name in grid.header], *body]


def _written(grid: Grid, write: Callable[[str], str], digit: str) -> list[dict[Any, str]]:
    """For each column, its distinct cells as `aligned` gives them, by text and type."""
    full_rows = [row for row in grid.rows if not grid.is_subheading(row)]
    columns = []
    for index in range(len(grid.header)):
        texts = {(row[index], type(row[index])) for row in full_rows}
        digits = {key: _whole_digits(key[0]) * (index >= grid.labels) for key in texts}
        most = max(digits.values(), default=0)
        columns.append({key: digit * (n and most - n) + write(key[0]) for key, n in digits.items()})
    return columns


def as_text(cell: str) -> str:
    """A cell as a terminal shows it."""
    return plain(cell) + "*" * isinstance(cell, Marked)


def column_widths(grid: Grid, length: Callable[[str], Any] = cell_len) -> list[Any]:
    """The `length` that each column takes; by default, its characters as text."""
    columns = zip(grid.header, _written(grid, as_text, "0"), strict=True)
    widths = [max(map(length, [as_text(name), *cells.values()])) for name, cells in columns]
    for row in grid.spans():
        end = 0
        for text, count in row:
            end += count
            widths[end - 1] += max(length(text) - sum(widths[end - count : end]) - count + 1, 0)
    return widths


def fitted(grid: Grid, width: int, gap: float, length: Callable[[str], float]) -> list[Grid]:
    """`grid` within a `length` of `width` where that can be done, with `gap` between columns.

    Leading label columns become subheadings if that is enough. Otherwise the number columns are
    shared among several grids.
    """
    widths = [own + gap for own in column_widths(grid, length)]
    room = width + gap
    for count in range(max(grid.labels, 1)):
        if sum(widths[count:]) <= room:
            return [_folded(grid, count) if count else grid]
    start = grid.labels + grid.remarks
    room -= sum(widths[:start])
    runs = list(_runs(widths, start, room))
    if len(runs) < 2:
        return [grid]
    # Narrowing the runs for as long as that adds none evens them out.
    while room > 0 and len(narrower := list(_runs(widths, start, room - 1))) == len(runs):
        runs, room = narrower, room - 1
    return [_part(grid, run, continued=run is not runs[0]) for run in runs]


def _whole_digits(text: str) -> int:
    return len(text) - len(text.lstrip("+-<0123456789"))


def _folded(grid: Grid, count: int) -> Grid:
    rows: list[Sequence[str]] = []
    previous = None
    for row in grid.rows:
        if row[:count] != previous:
            previous = row[:count]
            rows.append([", ".join(map("{} = {}".format, grid.header, previous))])
        rows.append(row[count:])
    header, *spanners = (row[count:] for row in (grid.header, *grid.spanners))
    return replace(grid, header=header, rows=rows, labels=grid.labels - count, spanners=spanners)


def _runs(widths: Sequence[float], start: int, room: float) -> Iterator[slice]:
    for end in range(start + 1, len(widths) + 1):
        if end == len(widths) or sum(widths[start : end + 1]) > room:
            yield slice(start, end)
            start = end


def _part(grid: Grid, run: slice, continued: bool) -> Grid:
    def kept(row: Sequence[str]) -> list[str]:
        return [*row[: grid.labels + grid.remarks], *row[run]]

    return replace(
        grid,
        title=grid.title + ", continued" * continued,
        header=kept(grid.header),
        rows=list(map(kept, grid.rows)),
        spanners=list(map(kept, grid.spanners)),
        label="" if continued else grid.label,
    )
