"""What to call the values of a parameter, in coordinates and in the labels of swept methods."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from pathlib import PurePath
from typing import Any

import numpy as np

from mcsim.simulation.results.levels import tidy
from mcsim.simulation.study.text import display_name

_PLAIN = (Real, str, list, tuple, dict, np.ndarray, np.generic, PurePath)


def coordinate(levels: list[Any]) -> list[Any]:
    """Levels as they are stored: numbers if all are numbers, and otherwise text."""
    numbers = all(isinstance(x, Real) and not isinstance(x, bool) and x == x for x in levels)
    if numbers and np.array(levels).dtype.kind in "iuf":
        return np.array(levels).tolist()
    return level_texts(levels)


def level_text(level: Any) -> str:
    """A parameter's value as it appears in a label."""
    if isinstance(level, np.ndarray | np.generic):
        level = level.tolist()
    if isinstance(level, list | tuple):
        return f"[{', '.join(map(level_text, level))}]"
    if isinstance(level, dict):
        return f"{{{describe(level)}}}"
    if isinstance(level, bool):
        return str(level).lower()
    if isinstance(level, float):
        return str(tidy(level))
    if all(hasattr(level, name) for name in ("dist", "args", "kwds")):  # a frozen law of SciPy's
        name = getattr(level.dist, "name", display_name(level.dist))
        return _call_text(name, level.args, level.kwds)
    # An object's default text holds its address, which differs from run to run.
    return display_name(level) if " at 0x" in str(level) else str(level)


def level_texts(levels: Iterable[Any]) -> list[str]:
    """The labels of one parameter's levels.

    Distinct objects that would share a label show their settings or, failing that, a number.
    """
    levels = list(levels)
    texts = list(map(level_text, levels))
    objects = [i for i, level in enumerate(levels) if not isinstance(level, _PLAIN)]
    counts = Counter(texts)
    for i in objects:
        if counts[texts[i]] > 1:
            texts[i] = _with_settings(levels[i])
    sharing: dict[str, dict[int, int]] = defaultdict(dict)
    for i in objects:
        sharing[texts[i]].setdefault(id(levels[i]), len(sharing[texts[i]]) + 1)
    for i in objects:
        if len(numbers := sharing[texts[i]]) > 1:
            texts[i] += f" #{numbers[id(levels[i])]}"
    return texts


def _with_settings(thing: Any) -> str:
    if isinstance(thing, partial):
        return _call_text(display_name(thing), thing.args, thing.keywords)
    settings = {
        name: value
        for name, value in getattr(thing, "__dict__", {}).items()
        if isinstance(value, Real | str) and not name.startswith("_")
    }
    return _call_text(display_name(thing), (), settings) if settings else level_text(thing)


def _call_text(name: str, arguments: Iterable[Any], keywords: Mapping[str, Any]) -> str:
    parts = [*map(level_text, arguments), describe(keywords)]
    return f"{name}({', '.join(filter(None, parts))})"


def describe(values: Mapping[str, Any]) -> str:
    """``"n=100, shift=10"``."""
    return ", ".join(f"{name}={level_text(value)}" for name, value in values.items())
