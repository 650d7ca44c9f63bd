"""Spare a short command the garbage collector's searches."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_SEARCHES = 200_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Libraries and a table's rows are many objects and no garbage, yet each search visits them."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
        # The interpreter would search once more as it ends, when all memory is returned anyway.
        atexit.register(gc.freeze)
