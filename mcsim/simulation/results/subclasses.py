"""xarray objects whose `sel` suits a study: it refuses ``method=LABEL``, and finds any level.

`method` is the keyword of `sel` for inexact lookups, which xarray ignores unless it looks a
label up. No index is consulted then, so only `sel` itself can notice the mistake.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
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
        labels = _as_stored(self, {**(indexers or {}), **labels})
        if among := _listed_among(self, labels):
            labels = {name: wanted for name, wanted in labels.items() if name not in among}
            kept = self.isel(condition=np.all(list(among.values()), axis=0))  # type: ignore[attr-defined]
            return kept.sel(labels, method, tolerance, drop) if labels else kept
        return super().sel(labels, method, tolerance, drop)  # type: ignore[misc]


def _listed_among(thing: Any, labels: Mapping[Any, Any]) -> dict[Any, Any]:
    """The listed conditions that a list or slice of levels keeps; a MultiIndex takes neither."""
    among = {}
    for name, wanted in labels.items():
        if name == "condition" or name not in thing.coords or thing[name].dims != ("condition",):
            continue
        levels = thing[name].to_index().get_level_values(name)
        if isinstance(wanted, slice):
            ordered = levels.unique().sort_values()
            wanted = ordered[ordered.slice_indexer(wanted.start, wanted.stop)].tolist()
        if isinstance(wanted, list | np.ndarray):
            if absent := [level for level in wanted if level not in levels]:
                raise KeyError(f"no condition has {name} = {absent[0]}")
            among[name] = levels.isin(wanted)
    return among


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
