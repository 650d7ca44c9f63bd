"""The responses, predictors and row labels that a user chooses from a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from os import PathLike
from pathlib import Path

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.datafile.numbers import read_numbers
from mcsim.datafile.table import Table, read_table
from mcsim.errors import InputError

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_CELLS_NAMED = 10


@dataclass(frozen=True)
class Columns:
    """Numbers from a file, all finite.

    Attributes
    ----------
    X, Y : (n, p) and (n, q) arrays
    predictors, responses : their names, as the file spells them
    rows : each row's number among the file's data rows, from 1
    dropped : the numbers of the rows that were left out for their missing cells
    label, labels : the name and the text of the column that names the rows, if there is one
    """

    X: Floats
    Y: Floats
    predictors: tuple[str, ...]
    responses: tuple[str, ...]
    rows: Integers
    dropped: Integers
    label: str | None
    labels: list[str] | None


def read_columns(
    path: str | PathLike[str],
    responses: Sequence[str],
    predictors: Sequence[str] = (),
    *,
    exclude: Sequence[str] = (),
    label: str | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "UTF-8",
    to_predict: bool = False,
) -> Columns:
    """Read a regression's data from a CSV, TSV or xlsx file.

    Parameters
    ----------
    responses, predictors, exclude : column names; one string may list several, with commas.
        By default every other column is a predictor
    label : the column that names the rows. By default, a first column without a name does
    drop_missing : whether to leave out the rows with missing cells, and not refuse them
    sheet : a workbook's sheet. By default, the one that has the columns
    decimal : "." or ","; needed only where the numbers leave it in doubt
    encoding : that of a text file
    to_predict : whether the file may lack the responses and labels. `Y` is NaN where it does

    Raises
    ------
    InputError
        Naming the file, and the cell or column at fault.
    """
    names = [*responses, *predictors]
    expected = {*names, *(part for name in names for part in name.split(","))}
    try:
        table = read_table(Path(path), expected, sheet, encoding)
        ys = _positions(table, responses, optional=to_predict)
        labelled = _label_position(table, label, optional=to_predict)
        xs = _predictors(table, predictors, ys, labelled, _positions(table, exclude))
        values = read_numbers(table, [*xs, *ys], decimal)
        _refuse_summary_row(table, values)
        missing = np.isnan(values[:, : len(xs)] if to_predict else values)
        complete = ~missing.any(axis=1)
        if not complete.any() or not (drop_missing or complete.all()):
            raise InputError(_missing_cells(table, [*xs, *ys], missing))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    Y = values[complete, len(xs) :]
    if to_predict and (lacking := [name for name in responses if not table.has(name)]):
        Y = np.full((len(Y), len(ys) + len(lacking)), np.nan)
    return Columns(
        values[complete, : len(xs)],
        Y,
        tuple(table.names[j] for j in xs),
        tuple(table.names[j] for j in ys),
        np.flatnonzero(complete) + 1,
        np.flatnonzero(~complete) + 1,
        None if labelled is None else table.names[labelled] or "label",
        # Indexing a string array by a mask returns other cells' text in NumPy 2.2.
        None if labelled is None else list(compress(table.cells[labelled], np.asarray(complete))),
    )


def _positions(table: Table, names: Sequence[str], optional: bool = False) -> list[int]:
    parts = (part for name in names for part in ([name] if table.has(name) else name.split(",")))
    return list(dict.fromkeys(table.find(p) for p in parts if table.has(p) or not optional))


def _label_position(table: Table, label: str | None, optional: bool) -> int | None:
    if label is not None and (table.has(label) or not optional):
        return table.find(label)
    # R and pandas write their row names so.
    return 0 if not table.names[0] and table.cells[0].any() else None


def _predictors(
    table: Table, names: Sequence[str], ys: list[int], label: int | None, excluded: list[int]
) -> list[int]:
    if names:
        xs = [j for j in _positions(table, names) if j not in excluded]
        for both in set(xs) & set(ys):
            raise InputError(f"{table.names[both]!r} cannot be both a response and a predictor")
    else:
        taken, xs = {*ys, label, *excluded}, []
        for j, name in enumerate(table.names):
            if j not in taken and (name or table.cells[j].any()):
                if not name:
                    raise InputError(f"column {j + 1} has values, but no name in the header")
                xs.append(table.find(name))
    if not xs:
        raise InputError("no column is left to be a predictor")
    return xs


def _refuse_summary_row(table: Table, values: Floats) -> None:
    """A row of totals lies near the fitted plane and far out, so it would go unseen and count."""
    sums = np.nansum(values[:-1], axis=0)
    adds_up = len(values) > 4 and sums.all() and np.allclose(values[-1], sums, 1e-4, 0)
    if (adds_up and len(sums) > 1) or any(map(_SUMMARY.fullmatch, table.cells[:, -1].tolist())):
        raise InputError(
            f"line {table.lines[-1]} holds totals or means of the rows above it; delete it"
        )


def _missing_cells(table: Table, columns: list[int], missing: np.ndarray) -> str:
    for position in np.flatnonzero(missing.all(axis=0)):
        name = table.names[columns[position]]
        return f"the column {name!r} is empty; a predictor can be left out (--exclude)"
    cells = np.argwhere(missing)
    named = ", ".join(table.place(columns[j], row) for row, j in cells[:_CELLS_NAMED])
    more = f" and {len(cells) - _CELLS_NAMED:,} more" if len(cells) > _CELLS_NAMED else ""
    if missing.any(axis=1).all():
        return f"every row has a missing cell: {named}{more}"
    return f"missing cells: {named}{more}. Fill them in, or leave those rows out (--drop-missing)"
