"""The estimates of slow fits as bytes, so that a new metric can score them without fitting again.

Only plain data are kept: numbers, text, arrays, their containers, dataclasses and named tuples.
It is JSON followed by the arrays' bytes, and decoding it imports and calls nothing that it names.
"""

import json
import sys
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mcsim.code_digest import is_built_in

# It pays to keep an estimate that took this long, and is no larger than this for each second.
MIN_SECONDS = 0.005
BYTES_PER_SECOND = 500_000
_ARRAY_KINDS = "biufcSUmM"
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}


class KeptFit(NamedTuple):
    """An estimate, with the digest of its sample, the time that it took, and its warnings."""

    estimate: Any
    sample: str
    seconds: float
    warnings: list[str]


def encode(fit: KeptFit, records: dict[str, type]) -> bytes | None:
    """The fit as bytes, or None if it is not plain data or not worth its size."""
    encoder = _Encoder(records, room=int(fit.seconds * BYTES_PER_SECOND))
    try:
        head = json.dumps([encoder.node(fit.estimate), *fit[1:]], separators=(",", ":"))
    except Exception:  # also from a part that a fit computes only when it is read
        return None
    return b"\0".join([head.encode(), encoder.arrays]) if len(head) <= encoder.room else None


def decode(content: bytes, records: dict[str, type]) -> KeptFit | None:
    """What `encode` was given, or None if it cannot be rebuilt with today's classes."""
    head, _, arrays = content.partition(b"\0")
    try:
        node, *rest = json.loads(head)
        return KeptFit(_rebuild(node, arrays, records), *rest)
    except (_NotPlainError, ValueError, TypeError, LookupError, AttributeError):
        return None


class _NotPlainError(Exception):
    pass


class _Encoder:
    """Makes JSON's scalars of Python's, and of all else a list that begins with its kind."""

    def __init__(self, records: dict[str, type], room: int) -> None:
        self.arrays, self.room = bytearray(), room
        self._records = records

    def node(self, thing: Any) -> Any:
        kind = type(thing)
        self.room -= thing.nbytes if kind is np.ndarray else 1
        if self.room < 0:
            raise _NotPlainError
        if thing is None or kind in (bool, int, float, str):
            return thing
        if kind is np.ndarray or isinstance(thing, np.generic):
            return self._array(np.asarray(thing), "array" if kind is np.ndarray else "scalar")
        if kind in (list, tuple, dict):
            return [kind.__name__, *map(self.node, thing.items() if kind is dict else thing)]
        if kind is SimpleNamespace:
            return ["namespace", self.node(vars(thing))]
        name = f"{kind.__module__}:{kind.__qualname__}"
        if _record_class(name, self._records) is not kind:
            raise _NotPlainError
        state = {}
        if is_dataclass(kind):
            # The fields come first: reading them computes what mcsim's fits leave until asked.
            stored = (f.name for f in fields(kind) if not _is_property(kind, f.name))
            state = {field: getattr(thing, field) for field in stored}
            state |= {k: getattr(thing, k) for k in _own_slots(kind) if hasattr(thing, k)}
        items = tuple(thing) if isinstance(thing, tuple) else None
        state = getattr(thing, "__dict__", {}) | state
        return ["record", name, self.node(items), self.node(state)]

    def _array(self, array: np.ndarray, kind: str) -> list[Any]:
        if array.dtype.kind not in _ARRAY_KINDS:
            raise _NotPlainError
        order: Any = "F" if np.isfortran(array) else "C"  # sums follow it to the last bit
        start = len(self.arrays)
        self.arrays += array.tobytes(order)
        return [kind, array.dtype.str, array.shape, order, start]


def _is_property(kind: type, name: str) -> bool:
    return isinstance(getattr(kind, name, None), property)


def _own_slots(kind: type) -> list[str]:
    """The slots that are no fields, such as the one behind a property."""
    slots = (name for base in kind.__mro__ for name in vars(base).get("__slots__", ()))
    return [name for name in slots if name.startswith("_") and not name.startswith("__")]


def _record_class(name: str, records: dict[str, type]) -> type | None:
    module, _, qualified = name.partition(":")
    if not is_built_in(module):
        return records.get(name)
    found = vars(sys.modules[module]).get(qualified) if module in sys.modules else None
    return found if isinstance(found, type) and is_dataclass(found) else None


def _rebuild(node: Any, arrays: bytes, records: dict[str, type]) -> Any:
    if not isinstance(node, list):
        return node
    kind, *parts = node
    if kind in _CONTAINERS:
        return _CONTAINERS[kind](_rebuild(part, arrays, records) for part in parts)
    if kind == "namespace":
        return SimpleNamespace(**_rebuild(parts[0], arrays, records))
    if kind in ("array", "scalar"):
        dtype, shape, order, start = np.dtype(parts[0]), *parts[1:]
        flat = np.frombuffer(arrays, dtype, int(np.prod(shape)), start)  # refuses objects
        array = flat.reshape(shape, order=order).copy("K")
        return array if kind == "array" else array[()]
    name, items, state = parts
    if (record := _record_class(name, records)) is None:
        raise _NotPlainError
    items = _rebuild(items, arrays, records)
    thing: Any = object.__new__(record) if items is None else tuple.__new__(record, items)
    for key, value in _rebuild(state, arrays, records).items():
        object.__setattr__(thing, key, value)
    return thing
