"""Compile on the other cores the kernels that this process is about to need.

numba compiles one kernel at a time, when it is called. `signatures.txt` lists the kernels that each
task needs, so helper processes can put them in the cache meanwhile. Nobody waits for a helper, and
whatever they have not finished is compiled here as usual. So a helper that fails, or a list that
is out of date, costs only time. `scripts/list_signatures` writes the list.
"""

import os
import pkgutil
import subprocess
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core import event, sigutils

from mcsim.code_digest import is_built_in
from mcsim.kernels import cache

LIST = Path(__file__).with_name("signatures.txt")

# A helper takes a second to start and 200 MB, so it needs some work to be worth it.
_FEWEST_KERNELS = 4
_MOST_HELPERS = 7
_PROGRAM = "import sys; sys.path.insert(0, sys.argv[1]); import mcsim.kernels.ahead as a; a.serve()"


@contextmanager
def compiling_ahead(tasks: Collection[str]) -> Iterator[None]:
    """If a kernel has to be compiled inside this block, start helpers on the rest of `tasks`."""
    starter = _Starter(tasks)
    try:
        with event.install_listener("numba:compile", starter):
            yield
    finally:
        for helper in starter.helpers or ():
            helper.kill()
            helper.communicate()


class _Starter(event.Listener):
    def __init__(self, tasks: Collection[str]) -> None:
        self._tasks = set(tasks)
        self.helpers: list[subprocess.Popen[bytes]] | None = None

    def on_start(self, started: Any) -> None:
        if self.helpers is not None or not is_built_in(started.data["dispatcher"].__module__):
            return
        from joblib import cpu_count

        self.helpers = []
        if cpu_count() == 1 or not cache.is_writable():
            return
        with suppress(OSError):
            missing = _missing(self._tasks)
            count = min(cpu_count() - 1, _MOST_HELPERS, len(missing) // _FEWEST_KERNELS)
            for number in range(count):
                # From the end, since this process is at the beginning. Backwards, callees come
                # before their callers, so the two meet in a small kernel and repeat little.
                self.helpers.append(_start(missing[::-1][number::count]))

    def on_end(self, ended: Any) -> None:
        self.on_start(ended)  # `runs_without_compiling` stops the first event before it gets here


def _missing(tasks: set[str]) -> list[str]:
    """The kernels of these tasks that are not in the cache, each as "module:name(types)"."""
    missing = []
    for line in LIST.read_text(encoding="utf-8").splitlines():
        call, _, users = line.partition("\t")
        if tasks.intersection(users.split()):
            with suppress(ImportError, AttributeError):
                kernel, signature = resolve(call)
                if not kernel._cache.holds(signature, kernel.targetctx):
                    missing.append(call)
    return missing


def resolve(call: str) -> tuple[Any, tuple[Any, ...]]:
    """The kernel and the types of its arguments, from "module:name(types)"."""
    name, bracket, types = call.partition("(")
    return pkgutil.resolve_name(name), tuple(sigutils.normalize_signature(bracket + types)[0])


def _start(calls: list[str]) -> "subprocess.Popen[bytes]":
    # -P keeps the user's files in the working folder from hiding a library.
    command = [sys.executable, "-P", "-c", _PROGRAM, str(Path(__file__).parents[2]), *calls]
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)


def serve() -> None:
    """The program of a helper: compile the kernels named in its arguments."""

    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    for call in sys.argv[2:]:
        with suppress(Exception):
            kernel, signature = resolve(call)
            kernel.compile(signature)
    os._exit(0)
