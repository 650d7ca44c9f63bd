"""Notice the files that the user's code reads as it runs, through Python's audit events.

An input is a file that the code opens for reading, runs or finds missing, a folder that it lists,
or a file named in a command that it starts or in a script of that command. What the code or its
commands write first is scratch. Nothing sees what a compiled library opens by itself.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from mcsim.code_digest import is_built_in
from mcsim.simulation.engine.inputs import commands, file_state
from mcsim.simulation.engine.inputs.file_state import ABSENT, CHANGED, Stamp
from mcsim.simulation.study.inputs import OPENED_UNSEEN
from mcsim.simulation.study.plan import Plan, function_name
from mcsim.simulation.study.usercode import is_users_file

_IMPORTERS = "importlib", "frozen_importlib", "zipimport"
_FOR_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
# A file's times come from a coarser clock than the process's.
_CLOCK_SLACK_NS = 20_000_000
# Where each event that starts a command has the program, its arguments and its working folder.
_COMMANDS = {"subprocess.Popen": (0, 1, 2), "os.system": (0, 0, None), "os.spawn": (1, 2, None)}
_EVENTS = frozenset(
    {"open", "exec", "sqlite3.connect", "os.rename", "os.listdir", "os.scandir", *_COMMANDS}
)
# The modules through which code asks whether a file exists.
_PATH_MODULES = "genericpath", "pathlib"


@dataclass
class Reading:
    """What a block read, as digests by owner and file name, and the names that it wrote."""

    read: dict[str, dict[str, str]] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)


class _Input(NamedTuple):
    name: str
    stamp: Stamp
    owners: set[str]


class ReadWatch:
    """Notes the inputs of the calls in this process, under the `owner` of the call under way.

    Attributes
    ----------
    known : the files that are fingerprinted already
    """

    def __init__(self, plan: Plan | None = None) -> None:
        self.owner = ""
        self.known: set[str] = set()
        self._start = Path.cwd()
        self._folder = plan.folder if plan else self._start
        self._reached_by = plan.reached_by if plan else {}
        self._given_folders = plan.given_folders if plan else set()
        self._inputs: dict[str, _Input] = {}
        self._written: set[str] = set()
        self._scratch: set[str] = set()
        # Files that may be written unseen: databases, mapped files, and those of commands.
        self._writable: set[str] = set()
        self._digests: dict[str, tuple[Stamp, str]] = {}
        # Files that a command has left as they were, and so are none of its products.
        self._survivors: set[str] = set()
        self._stamps_at_command: dict[str, Stamp] = {}
        self._command_began = 0
        # The threads that the user's code has started, and the others of a notebook's process.
        self._own_threads: set[threading.Thread] = set()
        self._other_threads: set[threading.Thread] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        self._other_threads = set(threading.enumerate()) - self._own_threads
        self._other_threads.discard(threading.current_thread())
        _watches.append(self)
        plain_stat, os.stat = os.stat, _stat
        try:
            yield
        finally:
            os.stat = plain_stat
            _watches.pop()
            self._own_threads = set(threading.enumerate()) - self._other_threads

    def report(self) -> Reading:
        """What has been read and written since the last report."""
        reading = Reading()
        for path, (name, stamp, owners) in self._inputs.items():
            now = file_state.stamp(path)
            is_product = now and now != stamp and self._is_product(path, now)
            if now != stamp and path in self._writable:
                self._note_scratch(path)
            if now == stamp:
                digest = self._digest(path, stamp)
            elif now is None or is_product or (stamp is None and path in self._scratch):
                continue
            else:
                digest = CHANGED
            for owner in owners:
                reading.read.setdefault(owner, {})[name] = digest
        gone = {path for path in self._written if file_state.stamp(path) is None}
        self._scratch -= gone
        for path in self._written - gone:
            reading.written |= {self._name(path, relative) for relative in (True, False)}
        self._inputs, self._written, self._writable = {}, set(), set()
        return reading

    def forget_missing(self) -> None:
        """Leave out of the next report the files that were not found."""
        self._inputs = {path: each for path, each in self._inputs.items() if each.stamp}

    def data_files(self) -> dict[str, Stamp]:
        """The files read so far, by path, less code and those that might be written unseen."""
        return {
            path: each.stamp
            for path, each in self._inputs.items()
            if each.stamp
            and not path.lower().endswith((os.sep, ".py", *OPENED_UNSEEN))
            and path not in self._scratch | self._writable
        }

    def notice(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if event == "exec":  # a module that is loaded by its path may come from its bytecode
            file = getattr(arguments[0], "co_filename", "")
            if file.endswith(".py") and arguments[0].co_name == "<module>":
                self._read(file, frame)
            return
        if _is_importing(frame):
            return
        if event in _COMMANDS:
            program, words, folder = (i if i is None else arguments[i] for i in _COMMANDS[event])
            for path in commands.files_of(program, words, Path(folder or ""), self._given_folders):
                if not commands.is_script(path):
                    self._writable.add(file_state.absolute(path))
                self._read(path, frame, by_command=True)
            self._stamps_at_command = {path: each.stamp for path, each in self._inputs.items()}
            self._command_began = time.time_ns()
            return
        target = arguments[1] if event == "os.rename" else arguments[0]
        if isinstance(target, int):
            return
        path = os.fsdecode(target or ".")
        flags = arguments[2] if event == "open" else 0
        if event == "os.rename" or flags & _FOR_WRITING:
            self._note_scratch(file_state.absolute(path))
        elif event in ("os.listdir", "os.scandir"):
            self._read(path + os.sep, frame)
        elif event == "sqlite3.connect" or flags & os.O_RDWR:
            path = path.removeprefix("file:").partition("?")[0] if not flags else path
            self._writable.add(file_state.absolute(path))
            self._read(path, frame)
        else:
            self._read(path, frame)

    def _read(self, given: str, frame: FrameType, by_command: bool = False) -> None:
        path = file_state.absolute(given)
        if path in self._scratch or path in self.known or not file_state.may_be_input(path):
            return
        # Tracebacks and compilers read the source of modules, which count by their functions.
        if not by_command and path.endswith(".py") and _is_imported(path):
            return
        # Whatever can call the reading function may be served from its cache, and read nothing.
        owners = self._callers(frame)
        if threading.current_thread() in self._other_threads and not owners:
            return
        stamp = file_state.stamp(path)
        if stamp is None and os.access(path, os.F_OK):  # a folder or a pipe
            return
        if stamp and self._is_product(path, stamp):
            self._inputs.pop(path, None)
            return
        if path not in self._inputs:
            name = self._name(path, relative=not Path(given).is_absolute())
            self._inputs[path] = _Input(name, stamp, set())
        self._inputs[path].owners.update(owners, [self.owner])

    def _is_product(self, path: str, stamp: tuple) -> bool:
        """Whether the latest command wrote the file, which is then scratch from now on."""
        if not self._command_began or path in self._survivors or path.endswith(os.sep):
            return False
        if stamp == self._stamps_at_command.get(path) or commands.is_script(path):
            self._survivors.add(path)
            return False
        if path in self._stamps_at_command or stamp[0] >= self._command_began - _CLOCK_SLACK_NS:
            self._note_scratch(path)
            return True
        return False

    def _note_scratch(self, path: str) -> None:
        if file_state.may_be_input(path):
            self._scratch.add(path)
            self._written.add(path)

    def _callers(self, frame: FrameType | None) -> set[str]:
        while frame and function_name(frame.f_code) not in self._reached_by:
            frame = frame.f_back
        return self._reached_by[function_name(frame.f_code)] if frame else set()

    def _name(self, path: str, relative: bool) -> str:
        return file_state.name_of(path, self._start if relative else None, self._folder)

    def _digest(self, path: str, stamp: Stamp) -> str:
        if stamp is None:
            return ABSENT
        if path not in self._digests or self._digests[path][0] != stamp:
            digest = file_state.digest(path)
            self._digests[path] = stamp, digest if file_state.stamp(path) == stamp else CHANGED
        return self._digests[path][1]


_watches: list[ReadWatch] = []
_noticing = threading.local()


@cache
def _install_hook() -> None:
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and _watches and not getattr(_noticing, "busy", False):
        _noticing.busy = True
        try:
            # A name that is no path is for the call itself to refuse.
            with suppress(OSError, ValueError, TypeError):
                _watches[-1].notice(event, arguments, sys._getframe(1))
        finally:
            _noticing.busy = False


def _stat(path: Any, *, _plain: Any = os.stat, **options: Any) -> os.stat_result:
    """`os.stat`, which has no audit event. To find a file missing is to fail to open it."""
    try:
        return _plain(path, **options)
    except FileNotFoundError:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_PATH_MODULES):
            frame = frame.f_back
        if _runs_users_code(frame) and not options.get("dir_fd"):
            # As if for writing too, since a compiled library may be about to make the file.
            _hook("open", (path, "r+", os.O_RDWR))
        raise


def _runs_users_code(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    is_ours = is_built_in(frame.f_globals.get("__name__"))
    return not file.startswith("<frozen") and not is_ours and is_users_file(file)


def _is_importing(frame: FrameType | None) -> bool:
    """Whether Python is looking for or loading a library, rather than the user's code reading."""
    while frame and not frame.f_globals.get("__name__", "").lstrip("_").startswith(_IMPORTERS):
        file = frame.f_code.co_filename
        if not file.startswith("<frozen") and is_users_file(file):
            return False
        frame = frame.f_back
    return frame is not None


@lru_cache(maxsize=1024)
def _is_imported(path: str) -> bool:
    modules = list(sys.modules.values())
    return any(getattr(module, "__dict__", {}).get("__file__") == path for module in modules)
