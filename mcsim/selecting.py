"""xarray objects on which ``sel(method=LABEL)`` selects a method.

`method` is also a keyword of xarray's own `sel`, for inexact lookups. A plain dataset therefore
rejects ``sel(method="PLS", n=100)``, and silently ignores ``sel(method="PLS")``.
"""

from collections.abc import Mapping
from typing import Any

import xarray as xr

_INEXACT_LOOKUPS = ("nearest", "pad", "ffill", "backfill", "bfill")


class _SelectsMethods:
    __slots__ = ()

    def sel(
        self: Any,
        indexers: Mapping[Any, Any] | None = None,
        method: Any = None,
        tolerance: Any = None,
        drop: bool = False,
        **labels: Any,
    ) -> Any:
        """As xarray's `sel`, except that `method` may be a label, a list or a slice of labels."""
        is_lookup = isinstance(method, str) and method in _INEXACT_LOOKUPS
        if is_lookup and "method" in self.indexes:
            is_lookup = method not in self.indexes["method"]
        if method is not None and not is_lookup:
            indexers, method, labels = {**(indexers or {}), **labels, "method": method}, None, {}
        return super().sel(indexers, method, tolerance, drop, **labels)  # type: ignore[misc]


class DataArray(_SelectsMethods, xr.DataArray):
    """An `xarray.DataArray` whose `sel` takes a method's label."""

    __slots__ = ()


class Dataset(_SelectsMethods, xr.Dataset):
    """An `xarray.Dataset` whose `sel`, and whose variables' `sel`, takes a method's label."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        return DataArray(item) if isinstance(item, xr.DataArray) else item


def selecting_methods(dataset: xr.Dataset) -> Dataset:
    """The same data, not copied, as this module's `Dataset`."""
    return Dataset(dataset.data_vars, dataset.coords, dataset.attrs)
