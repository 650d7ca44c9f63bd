"""The `kernel` decorator: numba with mcsim's settings and a cache that cannot go stale."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from mcsim.code_digest import is_built_in
from mcsim.kernels.cache import KernelCache
from mcsim.kernels.linking import Kernel, SameSymbols

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, and keep the machine code for later processes.

    Division by zero follows NumPy. Sums may be reordered and fused, which lets loops use the
    vector units, but NaN and infinity keep their meaning.
    """
    options = {
        "nopython": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"},
        "nogil": True,
        "forceinline": False,  # or it would be the first caller's
        "no_cfunc_wrapper": True,
    }
    # Only for these do the module's source and the name say what the code is.
    if is_built_in(function.__module__) and function.__qualname__.isidentifier():
        compiled = Kernel(function, targetoptions=options, pipeline_class=SameSymbols)
        compiled._cache = KernelCache(function)
    else:
        compiled = numba.jit(function, **options)
    return cast(_Function, compiled)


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
