"""Find what a study names: a built-in, "file.py:name" or "package.module:name"."""

import traceback
from collections.abc import Mapping
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mcsim.code_digest import is_built_in
from mcsim.errors import InputError, suggestion
from mcsim.simulation.study.usercode import UserCode, is_users_file


def look_up(reference: Any, built_ins: Mapping[str, str], folder: Path, code: UserCode) -> Any:
    """The object that `reference` names, or `reference` itself if it is no string."""
    if not isinstance(reference, str):
        return reference
    place, _, name = built_ins.get(reference, reference).rpartition(":")
    if not place:
        module_name, _, last = reference.rpartition(".")
        if module_name and last not in ("", "py"):
            raise InputError(f'put a colon before the last name: "{module_name}:{last}"')
        raise InputError(
            f"unknown name {reference!r}. {suggestion(reference, built_ins)} "
            'Name your own code as "file.py:function".'
        )
    module = _import(place.strip(), folder, code)
    try:
        return reduce(getattr, name.strip().split("."), module)
    except AttributeError:
        public = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise InputError(f"{place} has no {name!r}. {suggestion(name, public)}") from None


def _import(place: str, folder: Path, code: UserCode) -> ModuleType:
    is_file = place.endswith(".py")
    path = folder / Path(place).expanduser() if is_file else folder
    if is_file and not path.is_file():
        beside = sorted(file.name for file in path.parent.glob("*.py"))
        raise InputError(f"no file {path}. {suggestion(path.name, beside)}")
    try:
        if is_file:
            return code.import_file(path)
        if not is_built_in(place):
            code.search(folder)
            code.search(Path.cwd())
        return import_module(place)
    except (Exception, SystemExit) as error:
        ours = str(Path(__file__).parent)
        frames = [
            f" ({Path(frame.filename).name}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
            if is_users_file(frame.filename) and not frame.filename.startswith((ours, "<"))
        ]
        cause = f"{type(error).__name__}: {error}{frames[-1] if frames else ''}"
        raise InputError(f"importing {place} raised {cause}") from error
