"""Which estimates are failures, because a metric could turn them into a plausible score."""

import math
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from mcsim.code_digest import is_built_in
from mcsim.contracts import Estimates, Fit
from mcsim.simulation.study.usercode import is_users_file

_NEVER_NAN = frozenset({type(None), bool, int, str, bytes, np.int64, np.bool_})
_FLOATS = float, np.floating
_INEXACT = float, np.inexact, complex


def is_valid(estimate: Any) -> bool:
    """Whether it holds no NaN anywhere, and no infinity unless that may be an interval's bound."""
    if isinstance(estimate, _FLOATS):
        return math.isfinite(estimate)
    if isinstance(estimate, Fit):
        return _is_finite(estimate.coef) and _is_finite(estimate.intercept)
    if type(estimate) is np.ndarray and estimate.dtype.kind == "f" and 2 not in estimate.shape:
        return _is_finite(estimate)
    return not _holds_nan((estimate,), [])


def _is_finite(values: Any) -> bool:
    if isinstance(values, float):
        return math.isfinite(values)
    values = np.asarray(values)
    return values.dtype.kind != "f" or np.count_nonzero(np.isfinite(values)) == values.size


def _holds_nan(things: Iterable[Any], within: list[Any]) -> bool:
    """Whether any of `things` does, which lie in the containers `within`."""
    for thing in things:
        if isinstance(thing, _INEXACT):
            found = thing != thing
        elif type(thing) in _NEVER_NAN:
            continue
        # Of these two, only the estimates count: a missing standard error leaves them in use.
        elif isinstance(thing, Fit):
            found = not is_valid(thing)
        elif isinstance(thing, Estimates):
            given: Any = thing.estimate
            values = dict(given).values() if hasattr(given, "keys") else [given]
            found = not all(map(_is_finite, values))
        elif isinstance(thing, np.ndarray) and thing.dtype.kind not in "OV":
            is_masked = type(thing) is not np.ndarray and np.ma.is_masked(thing)
            found = is_masked or (thing.dtype.kind in "fc" and np.isnan(thing).any())
        elif type(thing).__name__ == "NAType":  # pandas' missing value
            found = True
        elif within and any(thing is outer for outer in within):
            continue
        else:
            found = _holds_nan(_parts(thing), [*within, thing])
        if found:
            return True
    return False


def _parts(thing: Any) -> Iterable[Any]:
    """What a container or a record holds. A fitted model may have a use for NaN, and is neither."""
    if isinstance(thing, (tuple, list, set, frozenset, deque)):
        return thing
    if isinstance(thing, (dict, Mapping)):
        return thing.values()
    if isinstance(thing, np.ndarray | np.void):
        names = thing.dtype.names
        return [thing[name] for name in names] if names else np.ravel(thing).tolist()
    if hasattr(type(thing), "to_numpy"):
        return [thing.to_numpy()]
    if hasattr(type(thing), "predict"):
        return ()
    if is_dataclass(thing):
        return [getattr(thing, field.name, None) for field in fields(thing)]
    if isinstance(thing, SimpleNamespace) or _is_users(type(thing).__module__):
        slots = [getattr(thing, name, None) for name in getattr(thing, "__slots__", ())]
        return [*getattr(thing, "__dict__", {}).values(), *slots]
    return ()


@cache
def _is_users(module: str) -> bool:
    if module == "__main__" or module not in sys.modules:
        return True
    return not is_built_in(module) and is_users_file(getattr(sys.modules[module], "__file__", None))
