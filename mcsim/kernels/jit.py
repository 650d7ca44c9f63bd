"""The `kernel` decorator: numba with mcsim's settings and a cache that cannot go stale."""

import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

_Function = TypeVar("_Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (mcsim[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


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
        numba.config.CACHE_DIR = str(folder / _source_key(function.__module__))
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
    for parent in (os.environ.get("NUMBA_CACHE_DIR"), user_cache_path(), _ROOT / "mcsim"):
        if parent:
            folder = Path(parent, "mcsim-kernels")
            try:
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            except OSError:
                continue
            return folder
    return None


@cache
def _source_key(module: str) -> str:
    """A digest of the module, the mcsim modules that it imports, and the bounds-check setting."""
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name] = _source(name)
            for parent, names in _IMPORT.findall(sources[name]):
                pending += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    text = repr((sorted(sources.items()), numba.config.BOUNDSCHECK))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


class _CompileNotice(event.Listener):
    """Explains the pause when a process first has to compile one of mcsim's functions."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("mcsim."):
            self.given = True
            logging.getLogger("mcsim").warning(
                "Compiling mcsim's kernels for this machine. Each method needs this only once..."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
