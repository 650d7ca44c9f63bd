"""xarray objects on which ``sel(method=LABEL)`` selects a method.

`method` is also a keyword of xarray's own `sel`, for inexact lookups. A plain dataset therefore
rejects ``sel(method="PLS", n=100)``, and silently ignores ``sel(method="PLS")``.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import xarray as xr

_INEXACT_LOOKUPS = ("nearest", "pad", "ffill", "backfill", "bfill")
# Other operations, such as arithmetic and reductions, keep a subclass by themselves.
_RETURN_PLAIN_OBJECTS = (
    "__getitem__ __array_ufunc__ astype clip combine_first dot fillna idxmax idxmin isin isnull "
    "notnull rank to_array to_dataarray to_dataset where"
)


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


def selecting_methods(thing: Any) -> Any:
    """A plain xarray object as one of this module's, with its data not copied."""
    if type(thing) is xr.Dataset:
        return Dataset(thing.data_vars, thing.coords, thing.attrs)
    return DataArray(thing) if type(thing) is xr.DataArray else thing


def _keeping_the_class(operation: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(operation)
    def operate(*arguments: Any, **keywords: Any) -> Any:
        return selecting_methods(operation(*arguments, **keywords))

    return operate


for _class, _plain in (DataArray, xr.DataArray), (Dataset, xr.Dataset):
    for _name in _RETURN_PLAIN_OBJECTS.split():
        if hasattr(_plain, _name):
            setattr(_class, _name, _keeping_the_class(getattr(_plain, _name)))
