"""Compute one fit again, in this process, and let any exception through."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from mcsim.errors import InputError, suggestion
from mcsim.simulation.engine.fitter import Fitter
from mcsim.simulation.study.grid import level_text
from mcsim.simulation.study.resolve import resolved
from mcsim.simulation.study.schema import Study


class Replay(NamedTuple):
    """One fit: its sample and estimate, and the metrics' values by name."""

    sample: Any
    estimate: Any
    metrics: dict[str, float]


def replay(
    study: Study | str | PathLike[str],
    method: str,
    replicate: int,
    at: Mapping[str, Any] | None = None,
) -> Replay:
    """Repeat one fit of a study exactly, here, where a debugger can reach it.

    Parameters
    ----------
    study : Study, or the path of a study file
    method : the method's label
    replicate : the replicate's number, from 0
    at : the level of each varied parameter that has more than one
    """
    study = study if isinstance(study, Study) else Study.load(study)
    if replicate < 0:
        raise InputError(f"replicate: numbers start at 0, so there is no {replicate}")
    with resolved(study) as (plan, _), threadpool_limits(1):
        labels = [part.label for part in plan.methods]
        if method not in labels:
            raise InputError(f"the study has no method {method!r}. {suggestion(method, labels)}")
        condition = _condition(plan.factors, at or {})
        fitter = Fitter(plan)
        fitter.seed_global_generators()
        try:
            sample = fitter.sample(condition, replicate)
            estimate, _seconds = fitter.fit(sample, labels.index(method), replicate)
            values = fitter.score(sample, estimate)
        except (InputError, SystemExit) as error:
            # These would pass for a mistake in the command, or for its end.
            raise RuntimeError(f"the fit failed: {error}") from error
    names = (metric.label for metric in plan.metrics)
    return Replay(sample, estimate, dict(zip(names, values, strict=True)))


def _condition(factors: dict[str, list[Any]], at: Mapping[str, Any]) -> int:
    for name in at.keys() - factors.keys():
        raise InputError(f"the study does not vary {name!r}. {suggestion(name, factors)}")
    condition = 0
    for name, levels in factors.items():
        if name not in at and len(levels) > 1:
            raise InputError(f"give the level of {name}, as in --at {name}={levels[0]}")
        condition = condition * len(levels) + _position(name, at.get(name, levels[0]), levels)
    return condition


def _position(name: str, level: Any, levels: list[Any]) -> int:
    text = level_text(level)
    try:
        if not isinstance(levels[0], str):
            return levels.index(float(text))
        if text in levels:
            return levels.index(text)
        return [known.replace(" ", "") for known in levels].index(text.replace(" ", ""))
    except ValueError:
        raise InputError(f"{name} has no level {text}. {suggestion(text, levels)}") from None
