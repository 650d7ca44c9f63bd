"""Caches of the user's functions, which must not outlive the code and files that filled them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from weakref import WeakKeyDictionary

from mcsim.simulation.study.fingerprint import Fingerprinter
from mcsim.simulation.study.usercode import is_users_file

# For each numba function that has run in this process, the digest of what it was compiled from.
_compiled_from: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def before_running(module_text: bytes) -> None:
    """Prepare for one of the user's modules, which may compile functions as it is imported."""
    if b"numba" in module_text:
        _mend_numba_cache()


def refresh(wrappers: Iterable[Any]) -> None:
    """Bring up to date what cached and compiled functions remember; callees come first."""
    for wrapper in wrappers:
        if hasattr(wrapper, "cache_clear"):
            wrapper.cache_clear()
        else:
            _mend_numba_cache()
            digest = _digest(wrapper.py_func)
            if wrapper.signatures and _compiled_from.get(wrapper) != digest:
                wrapper.recompile()
            _compiled_from[wrapper] = digest


@cache
def _mend_numba_cache() -> None:
    """Make ``cache=True`` safe for the user's functions.

    numba's key covers a function's own file, and not the functions or values that it uses. And
    numba raises any fault of its files, which would count as the method's failure.
    """
    from numba.core.caching import Cache

    own_key, own_load, own_save = Cache._index_key, Cache.load_overload, Cache.save_overload

    def index_key(self: Any, signature: Any, codegen: Any) -> tuple:
        key, function = own_key(self, signature, codegen), self._py_func
        return (*key, _digest(function)) if is_users_file(function.__code__.co_filename) else key

    def load(self: Any, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            return own_load(self, signature, context)
        with suppress(OSError):
            self.flush()

    def save(self: Any, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            own_save(self, signature, compiled)

    Cache._index_key, Cache.load_overload, Cache.save_overload = index_key, load, save


def _digest(function: Any) -> str:
    return Fingerprinter(Path(function.__code__.co_filename).parent)(function).digest
