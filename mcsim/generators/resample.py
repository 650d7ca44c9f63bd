"""Random splits of a user's own table, with planted outliers in the training rows."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Gt, Lt

from mcsim.contracts import Floats, Sample
from mcsim.datafile.columns import read_columns
from mcsim.datafile.options import FILE_SETTINGS, Options
from mcsim.errors import ParameterError
from mcsim.generators.contamination import Count, Fraction, choose_outliers
from mcsim.methods.columns import median_and_unit
from mcsim.methods.inputs import warn
from mcsim.methods.quantiles import normal

Contamination = Literal[
    "none", "vertical", "bad_leverage", "scattered", "cells", "swapped", "doubled"
]

# Values are cut off at this many deviations before the main direction is found.
_CLIPPED = 5.0


class _Table(NamedTuple):
    """The predictors and then the responses in `rows`, a shift of 1, and the reader's notes."""

    rows: Floats
    names: tuple[str, ...]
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
    response, predictors, exclude : column names; by default every other column is a predictor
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
    table = _read(file, version, *chosen, drop_missing, sheet, decimal, encoding)
    for note in table.notes:
        warn(f"{file.name}: {note}")
    total, p = len(table.rows), len(table.names)
    tested = max(int(test_fraction * total + 0.5), 1)
    if tested == total:
        raise ParameterError("test_fraction", f"leaves none of the {total} rows for training")
    if n is not None and n > total - tested:
        raise ParameterError("n", f"is {n}, but only {total - tested} rows are not test rows")

    order = rng.permutation(total)
    test, train = table.rows[order[:tested]], table.rows[order[tested:][:n]]
    outliers = choose_outliers(rng, len(train), 0.0 if contamination == "none" else fraction)
    (rows,) = outliers.nonzero()
    if contamination == "vertical":
        train[rows, p:] += shift * table.deviations[p:]
    elif contamination == "bad_leverage":
        train[rows, :p] += shift * table.main_step
    elif contamination == "scattered":
        train[rows] += shift * table.deviations * rng.standard_normal(train[rows].shape)
    elif contamination == "cells":
        cells = rng.integers(p, size=len(rows))
        train[rows, cells] += shift * table.deviations[cells]
    elif contamination == "swapped":
        if len(rows) == 1:
            raise ParameterError("fraction", "spoils one row, which has no other to swap with")
        # The rows are in a random order, so each takes the responses of a random other.
        train[rows, p:] = train[np.roll(rows, 1), p:]
    elif contamination == "doubled":
        train[rows, p:] *= 2
    y = p if train.shape[1] == p + 1 else slice(p, None)
    return Sample(
        train[:, :p], train[:, y], test[:, :p], test[:, y], outliers=outliers, names=table.names
    )


def _names(names: str | list[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


@lru_cache(maxsize=8)
def _read(
    file: Path,
    _version: object,
    responses: tuple[str, ...],
    predictors: tuple[str, ...],
    exclude: tuple[str, ...],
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
        drop_missing=drop_missing,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
        options=Options.keys(*FILE_SETTINGS, "drop_missing", "exclude"),
    )
    rows, p = np.hstack([read.X, read.Y]), read.X.shape[1]
    median, unit = median_and_unit(rows.T.copy())
    deviations = unit / normal(0.75) * (np.ptp(rows, axis=0) > 0)
    x = (rows - median).clip(-_CLIPPED * deviations, _CLIPPED * deviations)[:, :p]
    _, lengths, axes = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    # The sign of a singular vector is arbitrary, and may differ between machines.
    axis = axes[0] * np.sign(axes[0, abs(axes[0]).argmax()])
    main_step = axis * lengths[0] / np.sqrt(len(rows) - 1)
    return _Table(rows, read.predictors, deviations, main_step, read.notes)
