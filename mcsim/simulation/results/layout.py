"""The layout of a study's results, and opening a stored file.

Results are an `xarray.Dataset` whose variables all have the dimensions
(*factors, "method", "replicate"):

- one float variable per metric, NaN unless the fit succeeded and the metric applies. Its
  attribute `better`, where present, is "lower" or "higher";
- `seconds`, the time of each fit;
- `status`, a `Status`;
- `message`, the position of the fit's error or warnings in `messages(results)`; 0 is none.

Attributes: `format_version`, `title`, `study` (its text), and, as JSON, `versions`, `messages`,
`fingerprints` (what made each cell) and, if there are any, the names of `earlier` files. `axes` is
a digest of the coordinates.
"""

from __future__ import annotations

import json
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from os import PathLike
from typing import TYPE_CHECKING, Any

from mcsim.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
BOOKKEEPING = ("seconds", "status", "message")


class Status(IntEnum):
    """How one fit ended. Every positive value is a failure."""

    NOT_RUN = -1
    SUCCESS = 0
    EXCEPTION = 1
    NON_FINITE = 2
    CRASHED = 3
    TIMED_OUT = 4


def metric_names(results: xr.Dataset) -> list[str]:
    """The metrics that `results` holds, in the study's order."""
    return [str(name) for name in results.data_vars if name not in BOOKKEEPING]


def factor_names(results: xr.Dataset) -> list[str]:
    """The varied generator parameters, in the study's order."""
    return [str(name) for name in results["status"].dims if name not in ("method", "replicate")]


def messages(results: xr.Dataset) -> list[str]:
    """The texts that the variable `message` points to."""
    return json.loads(results.attrs.get("messages", '[""]'))


def open_results(path: str | PathLike[str]) -> xr.Dataset:
    """Read a result file into memory. Nothing that it names is imported or run."""
    import xarray as xr

    from mcsim.simulation.results.subclasses import selecting_methods

    with reading(path):
        results = xr.load_dataset(path, engine="netcdf4", decode_timedelta=False)
    check_format(path, results.attrs, results.variables)
    return selecting_methods(results.drop_encoding())


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[None]:
    """Turn the netCDF library's errors into refusals that name `path`."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: not a whole netCDF file ({cause})") from None


def check_format(path: object, attributes: Mapping[Any, Any], variables: Container[Any]) -> None:
    """Refuse a netCDF file that does not hold results of a format known here."""
    version = attributes.get("format_version")
    if version is None or "status" not in variables or "study" not in attributes:
        raise InputError(f"{path}: a netCDF file, but not one of mcsim's results")
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: has result format {version}, which needs a newer mcsim")
