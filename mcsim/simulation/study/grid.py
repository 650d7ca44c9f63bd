"""The axes of a study: its conditions, its methods with their sweeps, metrics and estimands."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from math import prod
from typing import Any, NamedTuple

from mcsim.errors import InputError, suggestion
from mcsim.simulation.results.layout import BOOKKEEPING, ESTIMAND_VARIABLES
from mcsim.simulation.study.design import Design
from mcsim.simulation.study.labels import coordinate, describe, level_texts
from mcsim.simulation.study.schema import Study
from mcsim.simulation.study.text import display_name, plain

MAX_CONDITIONS = 100_000
MAX_METHODS = 1_000
_RESERVED = (
    *("method", "estimator", "replicate", "metric", "metric_message", "failed_metric"),
    *("sampling_fault", *BOOKKEEPING),
)


class MethodEntry(NamedTuple):
    """One method, as the study states it under `key`."""

    key: str
    label: str
    use: Any
    parameters: dict[str, Any]
    where: dict[str, list[Any]]


def _crossed(levels: Mapping[str, list[Any]], limit: int, key: str) -> Iterator[dict[str, Any]]:
    """Every combination of levels, the last factor changing fastest."""
    if (count := prod(map(len, levels.values()))) > limit:
        raise InputError(f"{key}: makes {count:,} combinations, and the limit is {limit:,}")
    return (dict(zip(levels, values, strict=True)) for values in product(*levels.values()))


def condition_levels(study: Study) -> Iterator[dict[str, Any]]:
    """The parameters that each condition sets, in the order of the results."""
    rows = study.conditions or [{}]
    for levels in _crossed({"": rows} | study.vary, MAX_CONDITIONS, "vary"):
        yield levels.pop("") | levels


def design(study: Study, generator: Callable[..., Any]) -> Design:
    """The coordinates of the study's conditions."""
    crossed, listed = {}, {}
    for name, levels in study.vary.items():
        _check_name(name, f"vary.{name}", _taken(study))
        if name in study.data:
            raise InputError(f"vary.{name}: is also fixed in [data]; keep only one of the two")
        crossed[name] = coordinate(levels)
        _refuse_repeats(crossed[name], f"vary.{name}", "level")
    for name in _listed_names(study):
        key = f"conditions.{name}"
        _check_name(name, key, _taken(study))
        if name in study.vary:
            raise InputError(f"{key}: is also in [vary]; keep only one of the two")
        if name in study.data and all(name in row for row in study.conditions):
            raise InputError(f"{key}: is also fixed in [data]; keep only one of the two")
        listed[name] = coordinate(
            [
                row[name] if name in row else _usual(name, study, generator)
                for row in study.conditions
            ]
        )
    if study.conditions and not listed:
        raise InputError("conditions: should set parameters, as in [{ n = 40 }, { n = 80 }]")
    rows = map(describe, Design(listed, {}).conditions())
    _refuse_repeats(rows, "conditions", "condition")
    return Design(listed, crossed)


def _listed_names(study: Study) -> list[str]:
    return list(dict.fromkeys(name for row in study.conditions for name in row))


def _usual(name: str, study: Study, generator: Callable[..., Any]) -> Any:
    """The value of a parameter in a listed condition that does not set it."""
    if name in study.data:
        return study.data[name]
    parameters = inspect.signature(generator).parameters
    if name not in parameters or parameters[name].default is inspect.Parameter.empty:
        hint = "" if name in parameters else f". {suggestion(name, parameters)}"
        raise InputError(f"conditions.{name}: is missing from some, and has no default{hint}")
    return parameters[name].default


def method_entries(study: Study, design: Design) -> list[MethodEntry]:
    """The study's methods, with sweeps expanded."""
    entries = []
    for label, entry in study.methods.items():
        key = f"methods.{label}"
        _check_label(label, "methods")
        parameters = dict(entry) if isinstance(entry, Mapping) else {"use": entry}
        if "use" not in parameters:
            raise InputError(f"{key}.use: is required{_hint_for_use(label, parameters)}")
        use, sweep = parameters.pop("use"), parameters.pop("vary", {})
        where = _where(parameters.pop("where", {}), design, f"{key}.where")
        if not isinstance(sweep, Mapping):
            raise InputError(f"{key}.vary: should be a table such as {{ alpha = [0.5, 0.75] }}")
        for name, levels in sweep.items():
            if not isinstance(plain(levels), list) or not len(levels):
                raise InputError(f"{key}.vary.{name}: should be a list of values")
            if name in parameters:
                raise InputError(f"{key}.vary.{name}: is also fixed; keep only one of the two")
        values = _crossed(sweep, MAX_METHODS, f"{key}.vary")
        texts = {name: level_texts(levels) for name, levels in sweep.items()}
        for swept, named in zip(values, _crossed(texts, MAX_METHODS, key), strict=True):
            full_label = f"{label}({describe(named)})" if swept else label
            entries.append(MethodEntry(key, full_label, use, parameters | swept, where))
        if len(entries) > MAX_METHODS:
            raise InputError(f"methods: more than the limit of {MAX_METHODS:,}")
    _refuse_repeats((entry.label for entry in entries), "methods", "label")
    return entries


def _where(given: Any, design: Design, key: str) -> dict[str, list[Any]]:
    if not isinstance(given, Mapping):
        raise InputError(f"{key}: should be a table such as {{ n = [40, 80] }}")
    where = {}
    try:
        for name, levels in given.items():
            levels = plain(levels) if isinstance(plain(levels), list) else [levels]
            where[name] = [design.level(name, level) for level in levels]
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    if not all(where.values()) or not design.select(where).any():
        raise InputError(f"{key}: leaves no condition")
    return where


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
        _check_name(name, "metrics", (*_taken(study), *study.vary, *_listed_names(study)))
    _refuse_repeats((name for name, _ in entries), "metrics", "name")
    return dict(entries)


def _metric_name(metric: Any) -> str:
    if isinstance(metric, str):
        return metric.rpartition(":")[2].strip()
    if not callable(metric):
        raise InputError(f"metrics: should hold names or functions, not {metric!r:.80}")
    return display_name(metric)


def estimands(study: Study) -> list[str]:
    """The names of the study's estimands."""
    for name in study.estimands:
        _check_label(name, "estimands")
    _refuse_repeats(study.estimands, "estimands", "name")
    return list(study.estimands)


def _taken(study: Study) -> tuple[str, ...]:
    """The names that this study's results use themselves."""
    for_estimands = ("estimand", *ESTIMAND_VARIABLES) if study.estimands else ()
    return (*_RESERVED, *for_estimands, *(["condition"] if study.conditions else []))


def _check_label(label: str, key: str) -> None:
    if not label.strip() or not label.isprintable():
        raise InputError(f"{key}: the label {label!r} is blank or holds a control character")


def _check_name(name: str, key: str, taken: tuple[str, ...]) -> None:
    if name in taken:
        raise InputError(f"{key}: the results already use the name {name!r}; choose another")
    if not re.fullmatch(r"\w([\w .+-]{0,98}\w)?", name):
        raise InputError(f"{key}: {name!r} cannot name a variable; use letters, digits and _")


def _refuse_repeats(labels: Iterable[Any], key: str, noun: str) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{key}: the {noun} {label!r} appears {count} times")
