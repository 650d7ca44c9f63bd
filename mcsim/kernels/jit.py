"""The `kernel` decorator: numba with mcsim's settings and a cache that cannot go stale."""

import logging
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

from mcsim.code_digest import is_built_in, source_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, and keep the machine code for later processes.

    Division by zero follows NumPy. Sums may be reordered and fused, which lets loops use the
    vector units, but NaN and infinity keep their meaning.
    """
    folder = _cache_folder()
    # numba notices edits only to a function's own file, so the folder's name covers its imports
    # too. The setting is read while decorating, and then restored for the user's own functions.
    users_folder = numba.config.CACHE_DIR
    if folder:
        name = source_digest(function.__module__) + "-checked" * bool(numba.config.BOUNDSCHECK)
        numba.config.CACHE_DIR = str(folder / name)
    try:
        compiled = numba.njit(
            function,
            cache=folder is not None,
            error_model="numpy",
            fastmath={"contract", "reassoc", "nsz"},
            nogil=True,
            no_cfunc_wrapper=True,
        )
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(_Function, compiled)


@cache
def _cache_folder() -> Path | None:
    """The first writable place for machine code; with none, every process compiles afresh."""
    for parent in (os.environ.get("NUMBA_CACHE_DIR"), user_cache_path(), Path(__file__).parents[1]):
        if parent:
            folder = Path(parent, "mcsim-kernels")
            try:
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            except OSError:
                continue
            return folder
    return None


class _WouldCompile(BaseException):
    """No `Exception`, so that it passes through code that records failures."""


class _CompileWatch(event.Listener):
    """Explains the pause when a process first has to compile one of mcsim's functions."""

    explained = False
    forbidden = False

    def on_start(self, started: Any) -> None:
        if not is_built_in(started.data["dispatcher"].py_func.__module__):
            return
        if self.forbidden:
            raise _WouldCompile
        if not self.explained:
            self.explained = True
            logging.getLogger("mcsim").warning(
                "Compiling mcsim's kernels for this machine. Each method needs this only once..."
            )

    def on_end(self, ended: Any) -> None:
        pass


_watch = _CompileWatch()
event.register("numba:compile", _watch)


def runs_without_compiling(call: Callable[[], object]) -> bool:
    """Try `call`, but give it up at the first kernel that has no machine code yet."""
    _watch.forbidden = True
    try:
        call()
    except _WouldCompile:
        return False
    finally:
        _watch.forbidden = False
    return True
