"""Digests of mcsim's own source code, so that nothing made by older code is taken as current."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *from (mcsim[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
# Python's own parser is ten times slower, and its trees differ between versions. Strings are
# matched, and kept, so that a # inside one starts no comment.
_PROSE = re.compile(
    r"""^ *(?>r?"{3}.*?"{3})$| *#[^\n]*|("{3}.*?"{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""",
    re.MULTILINE | re.DOTALL,
)


def is_built_in(module: str | None) -> bool:
    """Whether the module of this name is part of mcsim."""
    return str(module).partition(".")[0] == "mcsim"


@cache
def source_digest(module: str) -> str:
    """A digest of the code of one of mcsim's modules, and of all that it imports."""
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
    return _code_of(path.read_text(encoding="utf-8")) if path.is_file() else ""


def _code_of(source: str) -> str:
    """`source` without its comments, docstrings and blank lines."""
    return re.sub(r"\n\n+", "\n", _PROSE.sub(r"\1", source)).strip()
