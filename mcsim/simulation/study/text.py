"""Between a study's values and text: reading TOML as people type it, and writing it."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mcsim.errors import InputError


def plain(value: Any) -> Any:
    """NumPy's values, tuples and ranges as what a TOML file would hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple | range) else value


def display_name(thing: object) -> str:
    """What to call a function, a class or a callable object."""
    thing = getattr(thing, "func", thing)  # functools.partial
    return getattr(thing, "__name__", type(thing).__name__)


def parse(text: str) -> dict[str, Any]:
    """The keys of a TOML text. A refusal shows the faulty line."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("not valid TOML: brackets are nested too deeply") from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        raise InputError(f"not valid TOML: {error}{_typing_hint(line)}") from None


_TYPING_SLIPS = {
    r"^\s*```": "Remove the Markdown fences.",
    r"[“”‘’„]": 'Use straight quotes: "text".',
    r"[\u00a0\u200b\u202f\ufeff]": "The line holds an invisible or non-breaking space.",
    r"[−–—]": "Use a plain hyphen for minus.",
    r'"[^"]*\\': "Write a path with forward slashes, or in single quotes.",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*-?\d+,\d+\s*$": "Write decimals with a point, and thousands as 1000 or 1_000.",
    r"[=,\[]\s*-?\.\d": "Write a digit before the decimal point: 0.3.",
    r"\d\s*%": "Write a share as a number: 0.3.",
    r"\{[^}]*$": "Keep {...} on one line, or use a [methods.LABEL] table.",
    r"^\s*[\w-]+\s*:": "Write key = value.",
    r"""^\s*[^"'=\[]*[^\sA-Za-z0-9_"'=\[-][^"'=]*=|^\s*[\w-]+ +[\w-][^=]*=""": (
        "Put quotes round a label that holds more than letters, digits, - and _."
    ),
    r"[=\[]\s*(?!true|false|inf|nan)[A-Za-z]": 'Put text in quotes: "text".',
}


def _typing_hint(line: str) -> str:
    """The faulty line and, if it shows a common slip, the remedy."""
    if not line.strip():
        return ""
    code = line.partition("#")[0]
    hints = [hint for pattern, hint in _TYPING_SLIPS.items() if re.search(pattern, code[:200])]
    return "\n  ".join(["", line.strip()[:200], *hints[:1]])


def toml_document(keys: Mapping[str, Any]) -> str:
    """The keys as a TOML file, with a table for each dict."""
    stated = dict(keys)
    tables = {key: stated.pop(key) for key in list(stated) if isinstance(stated[key], dict)}
    lines = _assignments(stated)
    for key, table in tables.items():
        lines += ["", f"[{key}]", *_assignments(table)]
    return "\n".join(lines) + "\n"


def _assignments(table: Mapping[Any, Any]) -> list[str]:
    keys = (
        key if re.fullmatch(r"[\w-]+", key, re.A) else toml_value(key) for key in map(str, table)
    )
    return [f"{key} = {toml_value(value)}" for key, value in zip(keys, table.values(), strict=True)]


def toml_value(value: Any) -> str:
    """`value` in TOML, or its name in angle brackets if TOML cannot hold it."""
    if not isinstance(value, np.ndarray) or value.size <= 100:
        value = plain(value)
    if isinstance(value, bool | str | Path):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_assignments(value))} }}"
    return toml_value(f"<{None if value is None else display_name(value)}>")
