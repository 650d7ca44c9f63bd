"""Result files: opening one of any format, writing one, and what lies beside it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from mcsim.errors import InputError
from mcsim.simulation.results.layout import FORMAT_VERSION, parameters_along

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from mcsim.simulation.results import netcdf

# A checkpoint's `user_version` while it holds nothing that is newer than the result file.
NOTHING_NEWER = 1
# Format 1 left these names free for a study's own use.
_NEW_IN_FORMAT_2 = ("estimator", "metric_message", "failed_metric", "sampling_fault")


def open_results(path: str | PathLike[str]) -> xr.Dataset:
    """Read a result file into memory. Nothing that it names is imported or run."""
    from mcsim.simulation.results import netcdf
    from mcsim.simulation.results.subclasses import guarded

    with netcdf.Reader(path) as file:
        version = format_of(file, path)
        results = file.dataset().drop_encoding()
    return guarded(_from_format_1(results) if version == 1 else indexed(results))


def format_of(file: netcdf.Reader, path: object) -> int:
    """The file's result format. Refuses a file that holds no results of a format known here."""
    version = file.attributes.get("format_version")
    if version is None or "status" not in file or "study" not in file.attributes:
        raise InputError(f"{path}: a netCDF file, but not one of mcsim's results")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path}: has result format {version}, which needs a newer mcsim")
    return int(version)


def _from_format_1(results: xr.Dataset) -> xr.Dataset:
    taken = {
        name: f"{'vary' if name in results.coords else 'metric'}_{name}"
        for name in _NEW_IN_FORMAT_2
        if name in results.variables
    }
    results = results.rename(taken).rename(method="estimator")
    return results.assign_attrs(format_version=FORMAT_VERSION)


def indexed(results: xr.Dataset) -> xr.Dataset:
    """`results` with the parameters of its listed conditions, if any, as a MultiIndex."""
    import pandas as pd
    import xarray as xr

    names = parameters_along(results, "condition")
    if names == ["condition"]:
        return results
    index = pd.MultiIndex.from_arrays([results[name].values for name in names], names=names)
    listed = xr.Coordinates.from_pandas_multiindex(index, "condition")
    return results.drop_vars(names).assign_coords(listed)


def write_results(
    results: xr.Dataset, path: Path, extras: Mapping[str, np.ndarray] | None = None
) -> None:
    """Store `results` at `path`, with any `extras` as `netcdf.write` takes them."""
    from mcsim.simulation.results import netcdf

    if parameters_along(results, "condition") != ["condition"] and "condition" in results.indexes:
        results = results.reset_index("condition")
    replace_file(path, lambda partial: netcdf.write(results, partial, extras or {}))


def replace_file(target: Path, fill: Callable[[Path], object]) -> None:
    """Whatever happens, `target` is afterwards either as it was or wholly as `fill` writes it."""
    partial = beside(target, "partial")
    try:
        partial.unlink(missing_ok=True)
        fill(partial)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def beside(path: Path, suffix: str) -> Path:
    """The companion of a result file, such as its "checkpoint"."""
    return path.with_name(f"{path.name}.{suffix}")


def has_unfinished_run(path: str | PathLike[str]) -> bool:
    """Whether a run that is newer than this result file is under way, or was stopped."""
    checkpoint = beside(Path(path).expanduser().resolve(), "checkpoint")
    if not checkpoint.is_file():
        return False
    try:
        address = f"{checkpoint.as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=0)) as database:
            return database.execute("PRAGMA user_version").fetchone()[0] != NOTHING_NEWER
    except sqlite3.Error:  # locked by its run, or left in mid-write
        return True
