"""Random splits of a user's own table, with planted outliers in the training rows."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Gt, Lt

from mcsim.contracts import Floats, Integers, Sample
from mcsim.datafile.columns import Columns, read_columns
from mcsim.datafile.options import COLUMN_SETTINGS, FILE_SETTINGS, Options
from mcsim.datafile.roles import counters
from mcsim.errors import ParameterError
from mcsim.generators.contamination import Count, Fraction, check_size, choose_outliers
from mcsim.methods.columns import median_and_unit
from mcsim.methods.inputs import warn
from mcsim.methods.quantiles import normal

Contamination = Literal[
    "none", "vertical", "bad_leverage", "scattered", "cells", "swapped", "doubled"
]

# Values are cut off at this many deviations before the main direction is found.
_CLIPPED = 5.0
_OPTIONS = Options.keys(*FILE_SETTINGS, *COLUMN_SETTINGS, "drop_missing")


class _Table(NamedTuple):
    """A file, ready to be split.

    Attributes
    ----------
    rows : the predictors, which have these `names`, and then the responses
    numeric : the positions of the predictors that are no dummies
    groups : as in `Sample`
    deviations, main_step : a shift of 1 in each column, and along the main direction
    notes : what the reader skipped or assumed
    """

    rows: Floats
    names: tuple[str, ...]
    numeric: Integers
    groups: Integers | None
    deviations: Floats
    main_step: Floats
    notes: tuple[str, ...]


def resample(
    rng: np.random.Generator,
    *,
    file: Path,
    response: str | list[str],
    predictors: str | list[str] | None = None,
    exclude: str | list[str] | None = None,
    label: str | None = None,
    group: str | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "UTF-8",
    test_fraction: Annotated[float, Gt(0), Lt(1)] = 0.25,
    n: Count | None = None,
    contamination: Contamination = "none",
    fraction: Fraction = 0.1,
    shift: float = 10.0,
) -> Sample:
    """A table's rows, split at random into test rows and training rows with planted outliers.

    No row is drawn twice. The true slopes are unknown, so score the fits by `test_rmse`.

    Parameters
    ----------
    file : a CSV, TSV or xlsx file
    response, predictors, exclude : column names. By default the predictors are those of `mcsim fit`
    label, group : as for `mcsim fit`; rows that belong together are not parted by the split
    drop_missing, sheet, decimal, encoding : as for `mcsim fit`
    test_fraction : the share of the rows kept for testing
    n : the number of training rows; by default all the others
    contamination : what happens to the spoiled rows

        - "vertical": each response is raised
        - "bad_leverage": the predictors move along their first principal component
        - "scattered": every predictor and response gets normal noise
        - "cells": one random predictor in each row is raised
        - "swapped": the rows exchange their responses, as when labels are mixed up
        - "doubled": the responses are doubled, as when a dilution is forgotten
    fraction : the share of training rows spoiled
    shift : how far they are moved, in robust standard deviations of that column or component
    """
    # A missing file is left for the reader to name.
    version = (file.stat().st_mtime_ns, file.stat().st_size) if file.is_file() else None
    chosen = (_names(names) for names in (response, predictors, exclude))
    table = _read(file, version, *chosen, label, group, drop_missing, sheet, decimal, encoding)
    for note in table.notes:
        warn(f"{file.name}: {note}")
    p = len(table.names)
    if contamination in ("bad_leverage", "cells") and not table.numeric.size:
        raise ParameterError("contamination", f"{contamination!r} needs a numeric predictor")
    training, testing = _split(rng, table, test_fraction)
    if n is not None and n > len(training):
        raise ParameterError("n", f"is {n}, but only {len(training)} rows are not test rows")

    training = training[:n]
    train, test = table.rows[training], table.rows[testing]
    outliers = choose_outliers(rng, len(train), 0.0 if contamination == "none" else fraction)
    (rows,) = outliers.nonzero()
    if contamination == "vertical":
        train[rows, p:] += shift * table.deviations[p:]
    elif contamination == "bad_leverage":
        train[rows, :p] += shift * table.main_step
    elif contamination == "scattered":
        train[rows] += shift * table.deviations * rng.standard_normal(train[rows].shape)
    elif contamination == "cells":
        cells = table.numeric[rng.integers(len(table.numeric), size=len(rows))]
        train[rows, cells] += shift * table.deviations[cells]
    elif contamination == "swapped":
        if len(rows) == 1:
            raise ParameterError("fraction", "spoils one row, which has no other to swap with")
        # The rows are in a random order, so each takes the responses of a random other.
        train[rows, p:] = train[np.roll(rows, 1), p:]
    elif contamination == "doubled":
        train[rows, p:] *= 2
    y = p if train.shape[1] == p + 1 else slice(p, None)
    groups = None
    if table.groups is not None:
        groups = np.unique(table.groups[training], return_inverse=True)[1]
    parts = train[:, :p], train[:, y], test[:, :p], test[:, y]
    return Sample(*parts, outliers=outliers, names=table.names, groups=groups)


def _split(
    rng: np.random.Generator, table: _Table, test_fraction: float
) -> tuple[Integers, Integers]:
    """The training rows and the test rows, each in a random order. A group goes whole to one."""
    order = rng.permutation(len(table.rows))
    rank = np.arange(len(order))
    if table.groups is not None:
        rank = rng.permutation(table.groups.max() + 1)[table.groups[order]]
    is_test = rank < max(int(test_fraction * (rank.max() + 1) + 0.5), 1)
    if is_test.all():
        raise ParameterError("test_fraction", f"leaves none of the {len(order)} rows for training")
    return order[~is_test], order[is_test]


def _names(names: str | list[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


@lru_cache(maxsize=8)
def _read(
    file: Path,
    _version: object,
    responses: tuple[str, ...],
    predictors: tuple[str, ...],
    exclude: tuple[str, ...],
    label: str | None,
    group: str | None,
    drop_missing: bool,
    sheet: str | None,
    decimal: str | None,
    encoding: str,
) -> _Table:
    """Read the file once for each `_version` of it."""
    read = read_columns(
        file,
        responses,
        predictors,
        exclude=exclude,
        label=label,
        group=group,
        drop_missing=drop_missing,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
        infer=True,
        options=_OPTIONS,
    )
    coded = _with_dummies(read)
    rows, p = np.column_stack([*coded.values(), read.Y]), len(coded)
    is_dummy = np.array([name not in read.predictors for name in coded])
    median, unit = median_and_unit(rows.T.copy())
    deviations = unit / normal(0.75) * (np.ptp(rows, axis=0) > 0)
    deviations[:p][is_dummy] = 0
    x = (rows - median).clip(-_CLIPPED * deviations, _CLIPPED * deviations)[:, :p]
    _, lengths, axes = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    # The sign of a singular vector is arbitrary, and may differ between machines.
    axis = axes[0] * np.sign(axes[0, abs(axes[0]).argmax()])
    main_step = axis * lengths[0] / np.sqrt(len(rows) - 1)
    main_step[is_dummy] = 0
    names, numeric = tuple(coded), np.flatnonzero(~is_dummy)
    notes = *read.notes, *counters(names, rows[:, :p], read.rows, _OPTIONS)
    return _Table(rows, names, numeric, read.groups, deviations, main_step, notes)


def _with_dummies(read: Columns) -> dict[str, Floats]:
    """The predictors by name, with a dummy for each level of a category but its first."""
    check_size(len(read.X), sum(map(len, read.levels.values())))
    columns = {}
    for name, values in zip(read.predictors, read.X.T, strict=True):
        if name not in read.levels:
            columns[name] = values
            continue
        codes = np.unique(values).astype(int)
        for code in codes[1:] if len(codes) > 1 else codes:
            columns[f"{name}[{read.levels[name][code]}]"] = (values == code).astype(float)
    return columns
