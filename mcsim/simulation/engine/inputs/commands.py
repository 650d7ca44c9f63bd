"""The files that another program may read, as far as its command line and scripts tell."""

import os
import re
import shutil
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

from mcsim.simulation.engine.inputs import file_state

_SCRIPTS = {".py", ".r", ".sh", ".jl", ".m", ".do", ".sas", ".stan", ".pl", ".js", ".bat", ".ps1"}
_LOGS = ".log", ".err", ".rout"
_SCRIPT_BYTES = 10**6
_WORD = re.compile(r"""[^\s"'`=,;()<>|&]+""")
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")
_COMMENT = re.compile(r"^\s*(#|%|//).*", re.MULTILINE)


def is_script(path: str) -> bool:
    return Path(path).suffix.lower() in _SCRIPTS


def files_of(program: Any, command: Any, folder: Path, inputs: Collection[Path]) -> list[str]:
    """The existing files that a command run in `folder` names, and those that its scripts name.

    A folder stands for its files only if it is one of the study's `inputs`.
    """
    is_one = isinstance(command, str | bytes | os.PathLike)
    words = list(map(os.fsdecode, [command] if is_one else command))
    names = {*words, *(name for word in words for name in _names_in(word[:_SCRIPT_BYTES]))}
    names.add(shutil.which(os.fsdecode(program or words[0])) or "")
    if "-m" in words[:-1]:
        names.add(words[words.index("-m") + 1].replace(".", os.sep) + ".py")
    files = [str(folder / name) for name in sorted(names) if file_state.is_file(folder / name)]
    for given in set(map(Path, names)).intersection(inputs):
        files += [str(given) + os.sep, *map(str, given.rglob("*"))]
    for file in files:  # it grows as scripts name further files
        if is_script(file) and file_state.may_be_input(file_state.absolute(file)):
            named = _files_of_script(file, folder, file_state.stamp(file))
            files += [found for found in named if found not in files]
    return [file for file in files if not file.lower().endswith(_LOGS)]


@lru_cache(maxsize=256)
def _files_of_script(script: str, folder: Path, _version: file_state.Stamp) -> list[str]:
    path = Path(script)
    with path.open(errors="replace") as file:
        names = _names_in(_COMMENT.sub("", file.read(_SCRIPT_BYTES)))
    names |= {name + path.suffix for name in names}  # as in `import helper`
    places = {base / name for base in (folder, path.parent) for name in names}
    return sorted(set(map(os.path.normpath, filter(file_state.is_file, places))))


def _names_in(text: str) -> set[str]:
    return {*_WORD.findall(text), *_QUOTED.findall(text)}
