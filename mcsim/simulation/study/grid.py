"""The labels of a study's axes: factors and their levels, swept methods, and metrics."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import product
from math import prod
from numbers import Real
from pathlib import PurePath
from typing import Any

import numpy as np

from mcsim.errors import InputError, suggestion
from mcsim.simulation.results.layout import BOOKKEEPING
from mcsim.simulation.results.levels import tidy
from mcsim.simulation.study.schema import Study
from mcsim.simulation.study.text import display_name

MAX_CONDITIONS = 100_000
MAX_METHODS = 1_000
_RESERVED = ("method", "estimator", "replicate", "metric", *BOOKKEEPING)
_PLAIN = (Real, str, list, tuple, dict, np.ndarray, np.generic, PurePath)


def crossed(levels: Mapping[str, list[Any]], limit: int, key: str) -> Iterator[dict[str, Any]]:
    """Every combination of levels, the last factor changing fastest."""
    if (count := prod(map(len, levels.values()))) > limit:
        raise InputError(f"{key}: makes {count:,} combinations, and the limit is {limit:,}")
    return (dict(zip(levels, values, strict=True)) for values in product(*levels.values()))


def coordinates(study: Study) -> dict[str, list[Any]]:
    """Each factor's levels as stored: numbers if all are numbers, and otherwise text."""
    factors = {}
    for name, levels in study.vary.items():
        _check_name(name, f"vary.{name}", _RESERVED)
        if name in study.data:
            raise InputError(f"vary.{name}: is also fixed in [data]; keep only one of the two")
        numbers = all(isinstance(x, Real) and not isinstance(x, bool) and x == x for x in levels)
        numbers = numbers and np.array(levels).dtype.kind in "iuf"
        factors[name] = np.array(levels).tolist() if numbers else level_texts(levels)
        _refuse_repeats(factors[name], f"vary.{name}", "level")
    return factors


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


def method_entries(study: Study) -> list[tuple[str, str, Any, dict[str, Any]]]:
    """For each method, with sweeps expanded: its study key, label, `use` and parameters."""
    entries = []
    for label, entry in study.methods.items():
        key = f"methods.{label}"
        if not label.strip() or not label.isprintable():
            raise InputError(f"methods: the label {label!r} is blank or holds a control character")
        parameters = dict(entry) if isinstance(entry, Mapping) else {"use": entry}
        if "use" not in parameters:
            raise InputError(f"{key}.use: is required{_hint_for_use(label, parameters)}")
        use, sweep = parameters.pop("use"), parameters.pop("vary", {})
        if not isinstance(sweep, Mapping):
            raise InputError(f"{key}.vary: should be a table such as {{ alpha = [0.5, 0.75] }}")
        for name, levels in sweep.items():
            if not isinstance(levels, list | tuple | range | np.ndarray) or not len(levels):
                raise InputError(f"{key}.vary.{name}: should be a list of values")
            if name in parameters:
                raise InputError(f"{key}.vary.{name}: is also fixed; keep only one of the two")
        texts = {name: level_texts(levels) for name, levels in sweep.items()}
        settings = (crossed(each, MAX_METHODS, f"{key}.vary") for each in (sweep, texts))
        for swept, shown in zip(*settings, strict=True):
            full_label = f"{label}({describe(shown)})" if swept else label
            entries.append((key, full_label, use, parameters | swept))
        if len(entries) > MAX_METHODS:
            raise InputError(f"methods: more than the limit of {MAX_METHODS:,}")
    _refuse_repeats((entry[1] for entry in entries), "methods", "label")
    return entries


def _hint_for_use(label: str, parameters: dict[str, Any]) -> str:
    for name, value in parameters.items():
        if isinstance(value, Mapping) and "use" in value:
            return f'. A label with a dot needs quotes: "{label}.{name}"'
        if suggestion(name, ["use"]).startswith("Did"):
            return f". Did you mean 'use' for {name!r}?"
    return ', as in { use = "pls" }'


def metric_entries(study: Study) -> dict[str, Any]:
    """The metrics, by the names under which they are stored."""
    if isinstance(study.metrics, dict):
        entries = list(study.metrics.items())
    else:
        entries = [(_metric_name(metric), metric) for metric in study.metrics]
    for name, _ in entries:
        if name == "<lambda>":
            raise InputError('metrics: a lambda has no name; use metrics={"name": lambda ...}')
        _check_name(name, "metrics", (*_RESERVED, *study.vary))
    _refuse_repeats((name for name, _ in entries), "metrics", "name")
    return dict(entries)


def _metric_name(metric: Any) -> str:
    if isinstance(metric, str):
        return metric.rpartition(":")[2].strip()
    if not callable(metric):
        raise InputError(f"metrics: should hold names or functions, not {metric!r:.80}")
    return display_name(metric)


def _check_name(name: str, key: str, taken: tuple[str, ...]) -> None:
    if name in taken:
        raise InputError(f"{key}: the results already use the name {name!r}; choose another")
    if not re.fullmatch(r"\w([\w .+-]{0,98}\w)?", name):
        raise InputError(f"{key}: {name!r} cannot name a variable; use letters, digits and _")


def _refuse_repeats(labels: Iterable[Any], key: str, noun: str) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{key}: the {noun} {label!r} appears {count} times")
