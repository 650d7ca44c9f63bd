"""The files that a study's parameters name, or its objects hold open."""

import hashlib
import io
import sqlite3
from collections.abc import Callable
from contextlib import suppress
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


def files_held_open(thing: Any) -> list[str]:
    """The files behind a stream that is read, a database, or a handle of h5py's or netCDF4's."""
    names = []
    with suppress(Exception):  # it has been closed, or is none of these
        if isinstance(thing, sqlite3.Connection):
            files = [row[2] for row in thing.execute("PRAGMA database_list")]
            names = [*files, *(f"{file}-wal" for file in files)]
        elif isinstance(thing, io.IOBase):
            names = [thing.name] if thing.readable() and not thing.writable() else []  # type: ignore[attr-defined]
        else:
            names = [thing.filepath() if hasattr(thing, "filepath") else thing.file.filename]
    return [name for name in names if isinstance(name, str)]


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
