"""Import the user's own modules, and keep their text so that every worker runs the same code.

Each run reads the files afresh and bypasses Python's bytecode cache, which misses an edit made
within a second. Workers import from the kept text, so they need no shared disk and do not see
an edit made during the run.
"""

import sys
import sysconfig
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Self

from mcsim.code_digest import is_built_in

# Looked up before any finder is installed, because the lookup itself imports a module.
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
# A process has one table of modules, so studies in different threads take turns with it.
TURN = threading.RLock()


@cache
def is_users_file(file: str | None) -> bool:
    """Whether a module's file lies outside Python's own library and the installed packages."""
    if not isinstance(file, str):
        return False
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not installed and not path.is_relative_to(_STANDARD_LIBRARY)


@dataclass(frozen=True)
class ModuleText:
    """A module's file, which is None for a bare folder, its text, and a package's folders."""

    file: str | None
    text: bytes
    folders: list[str] | None


class UserCode(MetaPathFinder, Loader):
    """While entered, finds and loads the user's modules, and records them in `modules`.

    It can be entered again, and the modules are then as they were left. `before_running` is
    called with the text of each module.
    """

    def __init__(self, before_running: Callable[[bytes], None]) -> None:
        self.modules: dict[str, ModuleText] = {}
        self.folders: list[str] = []
        invalidate_caches()
        self._before_running = before_running
        self._loaded: dict[str, ModuleType] = {}
        self._set_aside: dict[str, ModuleType] = {}

    def __enter__(self) -> Self:
        TURN.acquire()
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        self._set_aside = _take_modules([*self._set_aside, *self._loaded])
        sys.modules.update(self._loaded)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.meta_path.remove(self)
        self._loaded = _take_modules(list(self.modules))
        sys.modules.update(self._set_aside)
        TURN.release()

    def import_file(self, path: Path) -> ModuleType:
        """Import a file; it may import the modules beside it."""
        file = str(path.resolve())
        self.search(Path(file).parent)
        name = path.stem.replace(".", "_")
        # A file may have the name of another module, such as statistics.py.
        while (owner := self._file_of(name)) not in (None, file):
            name += "_"
        if owner is None:
            self.modules[name] = ModuleText(file, path.read_bytes(), None)
        return import_module(name)

    def search(self, folder: Path) -> None:
        """Look for modules in `folder` too, and do not trust those imported from it before."""
        folder = folder.resolve()
        if str(folder) in self.folders:
            return
        self.folders.append(str(folder))
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if name in self.modules or name.startswith("__") or is_built_in(name):
                continue
            if _lies_in(folder, name, file) and is_users_file(file):
                self._set_aside[name] = sys.modules.pop(name)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.modules:
            if not self.folders or is_built_in(name):
                return None
            found = PathFinder.find_spec(name, path or [*sys.path, *self.folders])
            if found is None or not (module := _users_module(found)):
                return None
            self.modules[name] = module
        module = self.modules[name]
        spec = ModuleSpec(name, self, origin=module.file)
        spec.submodule_search_locations = module.folders
        spec.has_location = module.file is not None
        return spec

    def exec_module(self, module: ModuleType) -> None:
        kept = self.modules[module.__name__]
        self._before_running(kept.text)
        exec(compile(kept.text, kept.file or "", "exec", dont_inherit=True), vars(module))

    def get_source(self, name: str) -> str:
        """The text that tracebacks show."""
        return decode_source(self.modules[name].text)

    def _file_of(self, name: str) -> str | None:
        if name in sys.modules:
            return getattr(sys.modules[name], "__file__", None) or name
        spec = find_spec(name)
        return None if spec is None else spec.origin or name


def _take_modules(names: list[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}


def _lies_in(folder: Path, name: str, file: object) -> bool:
    """Whether importing `name` from `folder` would lead to `file`."""
    top = name.partition(".")[0]
    if not isinstance(file, str) or top not in file:
        return False
    path = Path(file).absolute()
    return path == folder / f"{top}.py" or path.is_relative_to(folder / top)


def _users_module(spec: ModuleSpec) -> ModuleText | None:
    locations = spec.submodule_search_locations
    folders = None if locations is None else list(locations)
    if spec.origin is None:
        return ModuleText(None, b"", folders) if all(map(is_users_file, folders or [])) else None
    if spec.origin.endswith(".py") and is_users_file(spec.origin):
        return ModuleText(spec.origin, Path(spec.origin).read_bytes(), folders)
    return None
