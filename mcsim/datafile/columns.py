"""The responses, predictors and row labels that a user chooses from a file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from os import PathLike
from pathlib import Path

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.datafile.numbers import check_symbol, parse_numbers
from mcsim.datafile.options import ALL_FLAGS, Options
from mcsim.datafile.roles import check_levels, code_categories, without_names
from mcsim.datafile.selection import RowChoice, summary_rows
from mcsim.datafile.table import Table, read_table
from mcsim.errors import InputError

_CELLS_NAMED = 10


@dataclass(frozen=True)
class Columns:
    """Numbers from a file.

    Attributes
    ----------
    X, Y : (n, p) and (n, q) arrays, finite unless missing cells were allowed
    predictors, responses : their names, as the file spells them
    rows : each row's number among the file's data rows, from 1
    dropped : the numbers of the rows that were left out for their missing cells
    label, labels : the name and the text of the column that names the rows, if there is one
    levels : by name, the levels of the predictors that are categories; `X` has their positions
    groups : each row's group from 0, if some rows belong together
    kept : the rows that the user vouches for, if any
    notes : what the reader skipped or assumed
    symbols : by name, the % or currency sign of the columns that were written with one
    """

    X: Floats
    Y: Floats
    predictors: tuple[str, ...]
    responses: tuple[str, ...]
    rows: Integers
    dropped: Integers
    label: str | None
    labels: list[str] | None
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    groups: Integers | None = None
    kept: Flags | None = None
    notes: tuple[str, ...] = ()
    symbols: Mapping[str, str] = field(default_factory=dict)


def read_columns(
    path: str | PathLike[str],
    responses: Sequence[str],
    predictors: Sequence[str] = (),
    *,
    exclude: Sequence[str] = (),
    label: str | None = None,
    group: str | None = None,
    drop_missing: bool = False,
    fill_missing: bool = False,
    drop_rows: Sequence[str] = (),
    keep_rows: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "UTF-8",
    categories: Collection[str] = (),
    infer: bool = False,
    fitted_symbols: Mapping[str, str] | None = None,
    to_predict: bool = False,
    options: Options = ALL_FLAGS,
) -> Columns:
    """Read a regression's data from a text file or a workbook.

    Parameters
    ----------
    responses, predictors, exclude : column names; one string may list several, with commas.
        By default every other column is a predictor
    label : the column that names the rows. By default, a first column without a name does
    group : the column that says which rows belong together. By default, the labels do
    drop_missing : whether to leave out the rows with missing cells, and not refuse them
    fill_missing : whether a numeric predictor may have missing cells, which are then NaN
    drop_rows, keep_rows : numbers, ranges or labels of rows to leave out, and to take as data
    sheet : a workbook's sheet. By default, the one that has the columns
    decimal : "." or ","; needed only where the numbers leave it in doubt
    encoding : that of a text file
    categories : the predictors that are categories, whatever they hold
    infer : whether to take other predictors of text as categories; and, unless `predictors`
        are named, to leave out those that only name or count the rows
    fitted_symbols : for a model that exists, the `symbols` of the table that it was fitted to.
        The rows must agree with them, and may lack the labels
    to_predict : whether the file may lack the responses too. `Y` is NaN where it does
    options : the settings that the user can give for this file, for messages to offer

    Raises
    ------
    InputError
        Naming the file, and the cell or column at fault.
    """
    drop, new = RowChoice.parse("--drop-rows", drop_rows), fitted_symbols is not None
    with _naming(path):
        expected = _expected(*responses, *predictors, *filter(None, [label]))
        unread = drop if drop.ranges else ()
        table = read_table(Path(path), expected, sheet, encoding, options, unread)
        ys = _positions(table, responses, optional=to_predict)
        labelled = _label_position(table, label, optional=new or to_predict)
        grouped = None if group is None else table.find(group)
        xs = _predictors(table, predictors, ys, [labelled, grouped], _positions(table, exclude))
        numbers = parse_numbers(table, [*xs, *ys], decimal)

        names = table.cells[labelled or 0].tolist()
        kept = RowChoice.parse("--keep-rows", keep_rows).among(table, names)
        rows = ~drop.among(table, names)
        planned = to_predict and bool(np.isnan(numbers.values[:, len(xs) :]).all())
        summary, notes = summary_rows(table, numbers.values, names, rows, kept, planned)
        rows &= ~summary
        if infer and not predictors:
            xs, numbers, labelled = without_names(table, xs, numbers, rows, labelled, notes)
        forced = {table.find(name) for name in categories}
        levels, symbols = code_categories(table, xs, ys, numbers, rows, forced, infer, notes)
        if fitted_symbols is not None:
            fitted = {table.find(k): each for k, each in fitted_symbols.items() if table.has(k)}
            for column, own in zip([*xs, *ys], numbers.values.T, strict=True):
                if (name := table.names[column]) not in levels:
                    found, known = symbols.get(name, ""), fitted.get(column, "")
                    check_symbol(table, column, np.where(rows, own, np.nan), found, known)

        values, p = numbers.values, len(xs)
        missing = np.isnan(values) & rows[:, None]
        missing[:, p:] &= not to_predict
        if fill_missing:
            fillable = np.flatnonzero([table.names[j] not in levels for j in xs])
            empty = missing[:, fillable]
            # Nothing is left to estimate a whole row from, or a whole column while learning.
            hopeless = empty.all(axis=1, keepdims=True) | (empty[rows].all(axis=0) & (not new))
            missing[:, fillable] &= hopeless
        complete = rows & ~missing.any(axis=1)
        if not complete.any() or (missing.any() and not drop_missing):
            fill = options.offer(". {} estimates numeric predictors", "fill_missing", True)
            fill = fill if not fill_missing and missing[:, :p].any() else ""
            raise InputError(_missing_cells(table, [*xs, *ys], missing, rows, fill))
        places = np.array(table.rows)[complete]
        for j, column in enumerate(xs):
            if infer and (name := table.names[column]) in levels:
                codes, asked = values[complete, j], column in forced
                notes += check_levels(name, levels[name], codes, places, asked, options)
    Y = values[complete, p:]
    if to_predict and (lacking := [name for name in responses if not table.has(name)]):
        Y = np.full((len(Y), len(ys) + len(lacking)), np.nan)

    def text(column: int | None) -> list[str] | None:
        # Indexing a string array by a mask returns other cells' text in NumPy 2.2.
        return None if column is None else list(compress(table.cells[column], complete.tolist()))

    groups = group_numbers(text(labelled if grouped is None else grouped))
    if groups is not None and not groups.any():
        if group is not None:
            raise InputError(f"{path}: all rows have one {group!r}, so none could be left out")
        groups = None
    return Columns(
        values[complete, :p],
        Y,
        tuple(table.names[j] for j in xs),
        tuple(table.names[j] for j in ys),
        places,
        np.array(table.rows)[rows & ~complete],
        None if labelled is None else table.names[labelled] or "label",
        text(labelled),
        levels,
        groups,
        kept[complete] if kept.any() else None,
        (*table.notes, *notes),
        symbols,
    )


def other_columns(
    path: str | PathLike[str],
    responses: Sequence[str],
    exclude: Sequence[str],
    *,
    drop_rows: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str = "UTF-8",
) -> list[str]:
    """The names in a file's header, but for these."""
    drop = RowChoice.parse("--drop-rows", drop_rows)
    with _naming(path):
        table = read_table(Path(path), _expected(*responses), sheet, encoding, ALL_FLAGS, drop)
        taken = _positions(table, [*responses, *exclude])
    return [name for j, name in enumerate(table.names) if name and j not in taken]


def group_numbers(names: Sequence[object] | None) -> Integers | None:
    """The same number for the rows that share a name that is not blank; None if no rows do."""
    numbers: dict[object, int] = {}
    keys = ((row,) if name == "" else name for row, name in enumerate(names or ()))
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
    return groups if len(numbers) < len(groups) else None


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _expected(*names: str) -> set[str]:
    return {*names, *(part for name in names for part in name.split(","))}


def _positions(table: Table, names: Sequence[str], optional: bool = False) -> list[int]:
    parts = (part for name in names for part in ([name] if table.has(name) else name.split(",")))
    return list(dict.fromkeys(table.find(p) for p in parts if table.has(p) or not optional))


def _label_position(table: Table, label: str | None, optional: bool) -> int | None:
    if label is not None and (table.has(label) or not optional):
        return table.find(label)
    # R and pandas write their row names so.
    return 0 if not table.names[0] and table.cells[0].any() else None


def _predictors(
    table: Table, names: Sequence[str], ys: list[int], naming: list[int | None], excluded: list[int]
) -> list[int]:
    if names:
        xs = [j for j in _positions(table, names) if j not in excluded]
        for both in set(xs) & set(ys):
            raise InputError(f"{table.names[both]!r} cannot be both a response and a predictor")
    else:
        taken, xs = {*ys, *naming, *excluded}, []
        for j, name in enumerate(table.names):
            if j not in taken and (name or table.cells[j].any()):
                if not name:
                    raise InputError(f"column {j + 1} has values, but no name in the header")
                xs.append(table.find(name))
    if not xs:
        raise InputError("no column is left to be a predictor")
    return xs


def _missing_cells(table: Table, columns: list[int], missing: Flags, rows: Flags, fill: str) -> str:
    if not rows.any():
        return "no rows are left"
    for position in np.flatnonzero(missing[rows].all(axis=0)):
        name = table.names[columns[position]]
        way_on = table.options.offer("; a predictor can be left out ({})", "exclude")
        return f"the column {name!r} is empty{way_on}"
    cells = np.argwhere(missing)
    named = ", ".join(table.place(columns[j], row) for row, j in cells[:_CELLS_NAMED])
    more = f" and {len(cells) - _CELLS_NAMED:,} more" if len(cells) > _CELLS_NAMED else ""
    if missing[rows].any(axis=1).all():
        return f"every row has a missing cell: {named}{more}{fill}"
    drop = table.options.offer(", or leave those rows out ({})", "drop_missing", True)
    return f"missing cells: {named}{more}. Fill them in{drop}{fill}"
