"""Caches of the user's functions, which must not outlive the code and files that filled them."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from mcsim.simulation.study.fingerprint import Fingerprinter
from mcsim.simulation.study.usercode import is_users_file

# For each numba function that has run in this process, the digest of what it was compiled from.
_compiled_from: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def before_running(module_text: bytes) -> None:
    """Prepare for one of the user's modules, which may compile functions as it is imported."""
    if b"numba" in module_text:
        _key_numba_cache_by_fingerprint()


def refresh(wrappers: Iterable[Any]) -> None:
    """Bring up to date what functions imported before the run remember; callees come first."""
    for wrapper in wrappers:
        if hasattr(wrapper, "cache_clear"):
            wrapper.cache_clear()
        else:
            _key_numba_cache_by_fingerprint()
            digest = _digest(wrapper.py_func)
            if wrapper.signatures and _compiled_from.get(wrapper) != digest:
                wrapper.recompile()
            _compiled_from[wrapper] = digest


@cache
def _key_numba_cache_by_fingerprint() -> None:
    """``cache=True`` sees only a function's own file, and not the functions or values it uses."""
    from numba.core.caching import Cache

    own_key = Cache._index_key

    def index_key(self: Any, signature: Any, codegen: Any) -> tuple:
        key, function = own_key(self, signature, codegen), self._py_func
        return (*key, _digest(function)) if is_users_file(function.__code__.co_filename) else key

    Cache._index_key = index_key


def _digest(function: Any) -> str:
    return Fingerprinter(Path(function.__code__.co_filename).parent)(function).digest
