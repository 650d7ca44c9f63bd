"""From one text per combination of labels to grids, with the chosen dimensions across."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from mcsim.render.grid import Grid

ABSENT = "\N{EN DASH}"

Key = tuple[int, ...]


@dataclass
class Sheet:
    """A table in long form.

    Attributes
    ----------
    labels : each dimension's labels, in the order in which the dimensions nest down a table
    factors : the dimensions whose labels mean nothing without their name
    texts : the entries, by the position of their label in each dimension
    """

    labels: dict[str, list[str]]
    factors: Collection[str]
    texts: dict[Key, str] = field(default_factory=dict)

    def heading(self, dimension: str, position: int) -> str:
        """A label where it stands alone."""
        label = self.labels[dimension][position]
        return f"{dimension} = {label}" if dimension in self.factors else label


def pivot(
    sheet: Sheet, across: Sequence[str], split: Sequence[str]
) -> Iterator[tuple[dict[str, int], Grid]]:
    """An untitled grid for each combination of the dimensions `split`, with that combination."""
    names = list(sheet.labels)
    down = [name for name in names if name not in across and name not in split]
    places = [[names.index(name) for name in group] for group in (split, down, across)]
    tables: dict[Key, dict[Key, dict[Key, str]]] = defaultdict(lambda: defaultdict(dict))
    for key, text in sheet.texts.items():
        table, row, column = (tuple([key[place] for place in group]) for group in places)
        tables[table][row][column] = text

    for table, rows_of_table in sorted(tables.items()):
        columns = sorted({column for row in rows_of_table.values() for column in row})
        *upper, header = (
            [sheet.heading(name, column[depth]) for column in columns]
            for depth, name in enumerate(across)
        )
        # Rows keep the order of the study's conditions, which need not be that of their levels.
        rows = [
            (
                *(sheet.labels[name][position] for name, position in zip(down, row, strict=True)),
                *(texts.get(column, ABSENT) for column in columns),
            )
            for row, texts in rows_of_table.items()
        ]
        spanners = [[""] * len(down) + row for row in upper]
        grid = Grid("", [*down, *header], rows, len(down), spanners=spanners)
        yield dict(zip(split, table, strict=True)), grid
