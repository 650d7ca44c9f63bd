"""xarray objects that refuse ``sel(method=LABEL)``, which xarray would silently ignore.

`method` is the keyword of `sel` for inexact lookups, and xarray reads it only when it looks a
label up. An index is not consulted otherwise, so only `sel` itself can notice the mistake.
"""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from mcsim.errors import InputError
from mcsim.simulation.results.levels import stored_level

_INEXACT_LOOKUPS = ("nearest", "pad", "ffill", "backfill", "bfill")


class _RefusesMethod:
    __slots__ = ()

    def sel(
        self,
        indexers: Mapping[Any, Any] | None = None,
        method: Any = None,
        tolerance: Any = None,
        drop: bool = False,
        **labels: Any,
    ) -> Any:
        """As xarray's `sel`. A method is selected with ``estimator=LABEL``."""
        is_lookup = (indexers or labels) and isinstance(method, str) and method in _INEXACT_LOOKUPS
        if "method" in (indexers or {}) or (method is not None and not is_lookup):
            wanted = (indexers or {}).get("method", method)
            raise InputError(
                f"the methods lie along the dimension `estimator`: write sel(estimator={wanted!r})"
            )
        indexers = indexers and _as_stored(self, indexers)
        labels = _as_stored(self, labels)
        return super().sel(indexers, method, tolerance, drop, **labels)  # type: ignore[misc]


def _as_stored(thing: Any, labels: Mapping[Any, Any]) -> dict[Any, Any]:
    """Let 0.3 select the level 0.30000000000000004."""
    stored = dict(labels)
    for name, wanted in labels.items():
        if name in thing.xindexes and thing.coords[name].dtype.kind == "f":
            levels = thing.coords[name].values.tolist()
            if isinstance(wanted, int | float):
                stored[name] = stored_level(wanted, levels)
            elif isinstance(wanted, list) and all(type(x) in (int, float) for x in wanted):
                stored[name] = [stored_level(number, levels) for number in wanted]
    return stored


class DataArray(_RefusesMethod, xr.DataArray):
    """A variable of a `Dataset`."""

    __slots__ = ()


class Dataset(_RefusesMethod, xr.Dataset):
    """Results, or statistics of them. Their variables and their arithmetic keep the refusal."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        return guarded(super().__getitem__(key))

    def _binary_op(self, *arguments: Any, **keywords: Any) -> Any:
        return guarded(super()._binary_op(*arguments, **keywords))


def guarded(thing: Any) -> Any:
    """A plain xarray object as one of this module's, with its data not copied."""
    if type(thing) is xr.Dataset:
        return Dataset(thing.data_vars, thing.coords, thing.attrs)
    return DataArray(thing) if type(thing) is xr.DataArray else thing
