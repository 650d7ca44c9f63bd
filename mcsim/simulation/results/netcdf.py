"""Reading and writing netCDF files in the ways that the netCDF library survives.

That library is not thread-safe, so every call is made under the lock that xarray uses for it. It
can crash on opening a file with variable-length strings that is open already, as in a notebook,
so files are read through memory, and text is written as characters. On Windows it cannot open a
path that is not ASCII, so Python opens those.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mcsim.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

# A file that is made in memory lists its variables alphabetically.
_ORDER = "variable_order"


def _lock() -> Any:
    from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

    return NETCDF4_PYTHON_LOCK


class Reader:
    """A netCDF file, open until the block ends. Every fault is a refusal that names the file.

    Attributes
    ----------
    attributes : the file's own
    shapes : of its variables, by name; that of a variable in a group is "group/name"
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        import netCDF4

        self._path = path
        with self._reading():
            with Path(path).expanduser().open("rb") as file:
                self._memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._file = netCDF4.Dataset("in memory", memory=self._memory)  # type: ignore[call-overload]
            self._file.set_auto_maskandscale(False)
            self._file.set_auto_chartostring(False)
            self.attributes = dict(vars(self._file))
            self.shapes = {name: stored.shape for name, stored in self._file.variables.items()}
            order = str(self.attributes.pop(_ORDER, "")).split("/")
            self._names = [name for name in dict.fromkeys([*order, *self.shapes]) if name in self]
            for group, members in self._file.groups.items():
                self.shapes |= {f"{group}/{k}": v.shape for k, v in members.variables.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._reading():
            self._file.close()
            self._memory.close()  # Windows replaces no file that is mapped

    def __contains__(self, name: object) -> bool:
        return name in self.shapes

    def dimensions(self, name: str) -> list[str]:
        with self._reading():
            return list(self._file[name].dimensions)

    def read(self, name: str, where: Any = ...) -> np.ndarray:
        """A variable's values as they are stored, or a part of them."""
        with self._reading():
            values = np.asarray(self._file[name][where])
        if hasattr(mmap, "MADV_DONTNEED"):  # or the file would count as memory in use
            self._memory.madvise(mmap.MADV_DONTNEED)
        return values

    def labels(self, name: str) -> np.ndarray:
        """The values of a coordinate, with its characters joined into text."""
        values = self.read(name)
        if values.dtype.kind != "S" or values.ndim != 2:
            return values
        return np.array([row.tobytes().rstrip(b"\0").decode() for row in values], object)

    def dataset(self) -> xr.Dataset:
        """The variables outside any group, decoded as xarray would."""
        import xarray as xr

        with self._reading():
            stored = {name: self._file[name] for name in self._names}
            found = {name: (each.dimensions, dict(vars(each))) for name, each in stored.items()}
        variables = {
            name: xr.Variable(axes, self.read(name), attributes)
            for name, (axes, attributes) in found.items()
        }
        raw = xr.Dataset(variables, attrs=self.attributes)
        return xr.decode_cf(raw, decode_timedelta=False).load()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with _lock():
                yield
        except FileNotFoundError:
            raise InputError(f"{self._path}: no such file") from None
        except (OSError, RuntimeError, ValueError, IndexError, AttributeError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"{self._path}: not a whole netCDF file ({cause})") from None


def write(dataset: xr.Dataset, path: Path, extras: Mapping[str, np.ndarray]) -> None:
    """Write `dataset`, and beside it the vectors `extras`, whose names are "group/name".

    xarray's own writer copies arrays, and imports Dask where that is installed.
    """
    import netCDF4

    in_memory = not str(path.absolute()).isascii()
    attributes = dict(dataset.attrs)
    if in_memory:
        attributes[_ORDER] = "/".join(map(str, dataset.variables))
    if others := [str(name) for name in dataset.coords if name not in dataset.dims]:
        attributes["coordinates"] = " ".join(others)
    with _lock():
        file = netCDF4.Dataset("in memory" if in_memory else path, "w", memory=in_memory or None)
        try:
            file.setncatts(attributes)
            for name, variable in dataset.variables.items():
                axes = list(map(str, variable.dims))
                _put(file, str(name), axes, variable.values, variable.attrs)
            for name, values in extras.items():
                group, _, member = name.partition("/")
                _put(file.createGroup(group), member, [f"{member}_length"], values, {})
        finally:
            content = file.close()
    if in_memory:
        path.write_bytes(content)


def _put(file: Any, name: str, axes: list[str], values: np.ndarray, attributes: dict) -> None:
    if values.dtype.kind in "OUT":
        encoded = np.array([str(text).encode() for text in values.flat]).reshape(*values.shape, 1)
        values = encoded.view("S1")
        axes, attributes = [*axes, f"string{values.shape[-1]}"], attributes | {"_Encoding": "utf-8"}
    for axis, size in zip(axes, values.shape, strict=True):
        if axis not in file.dimensions:
            file.createDimension(axis, size)
    stored = file.createVariable(name, values.dtype, axes, fill_value=False)
    stored.set_auto_chartostring(False)
    stored.setncatts(attributes)
    stored[...] = values
