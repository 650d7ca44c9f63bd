"""Digests of mcsim's own source code, so that nothing made by older code is taken as current."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *from (mcsim[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def is_built_in(module: str | None) -> bool:
    """Whether the module of this name is part of mcsim."""
    return str(module).partition(".")[0] == "mcsim"


@cache
def source_digest(module: str) -> str:
    """A digest of one of mcsim's modules and of those that it imports, directly or not."""
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name] = _source(name)
            for parent, names in _IMPORT.findall(sources[name]):
                pending += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]


@cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""
