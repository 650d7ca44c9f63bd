"""A table as a grid of strings, and how it is folded or split to fit a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len

from mcsim.report.escape import plain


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
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""

    def is_subheading(self, row: Sequence[str]) -> bool:
        """Whether `row` spans all the columns."""
        return len(row) < len(self.header)


def padded_columns(grid: Grid) -> list[list[str]]:
    """The header and the full rows as columns of one width each, with decimal points aligned."""
    rows = [row for row in grid.rows if not grid.is_subheading(row)]
    columns = []
    for index, name in enumerate(grid.header):
        texts = [plain(row[index]) + "*" * isinstance(row[index], Marked) for row in rows]
        if index >= grid.labels:
            digits = [len(text) - len(text.lstrip("+-<0123456789")) for text in texts]
            most = max(digits, default=0)
            texts = [" " * (most - own) + text for own, text in zip(digits, texts, strict=True)]
        texts.insert(0, plain(name))
        width = max(map(cell_len, texts))
        columns.append([text + " " * (width - cell_len(text)) for text in texts])
    return columns


def fitted(grid: Grid, width: int, gap: int) -> list[Grid]:
    """`grid` within `width` characters where that can be done, with `gap` between columns.

    Leading label columns become subheadings if that is enough. Otherwise the number columns are
    shared among several grids.
    """
    widths = [cell_len(column[0]) + gap for column in padded_columns(grid)]
    room = width + gap
    for count in range(max(grid.labels, 1)):
        if sum(widths[count:]) <= room:
            return [_folded(grid, count) if count else grid]
    room -= sum(widths[: grid.labels])
    runs = list(_runs(widths, grid.labels, room))
    if len(runs) < 2:
        return [grid]
    return [_part(grid, run, continued=run is not runs[0]) for run in runs]


def _folded(grid: Grid, count: int) -> Grid:
    rows: list[Sequence[str]] = []
    previous = None
    for row in grid.rows:
        if row[:count] != previous:
            previous = row[:count]
            rows.append([", ".join(map("{} = {}".format, grid.header, previous))])
        rows.append(row[count:])
    return replace(grid, header=grid.header[count:], rows=rows, labels=grid.labels - count)


def _runs(widths: Sequence[int], start: int, room: int) -> Iterator[slice]:
    for end in range(start + 1, len(widths) + 1):
        if end == len(widths) or sum(widths[start : end + 1]) > room:
            yield slice(start, end)
            start = end


def _part(grid: Grid, run: slice, continued: bool) -> Grid:
    header, *rows = ([*row[: grid.labels], *row[run]] for row in (grid.header, *grid.rows))
    return replace(grid, title=grid.title + ", continued" * continued, header=header, rows=rows)
