"""The files that a study's parameters name."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Compiled libraries open these without Python's knowledge, so they count wherever they are named.
OPENED_UNSEEN = (
    *(".nc", ".nc4", ".h5", ".hdf5", ".parquet", ".feather", ".arrow", ".rds", ".rdata", ".fits"),
    *(".tif", ".tiff", ".gpkg", ".shp", ".duckdb", ".onnx", ".so", ".dll", ".dylib"),
)


def file_digest(path: str | Path) -> str:
    """A digest of a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def with_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    """`value` with `change` made to each path in it, through lists, tuples, sets and dicts."""
    if isinstance(value, Path):
        return change(value)
    if not holds_paths(value):
        return value
    if type(value) is dict:
        return {key: with_paths(item, change) for key, item in value.items()}
    return type(value)(with_paths(item, change) for item in value)


def holds_paths(value: Any) -> bool:
    """Whether `with_paths` finds any."""
    if type(value) in (list, tuple, set, frozenset, dict):
        return any(map(holds_paths, value.values() if type(value) is dict else value))
    return isinstance(value, Path)
