"""Compute one fit again, in this process, and let any exception through."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from mcsim.errors import InputError, suggestion
from mcsim.simulation.engine.fits import global_generators
from mcsim.simulation.engine.fits.caller import Caller
from mcsim.simulation.study import memories
from mcsim.simulation.study.design import Design
from mcsim.simulation.study.labels import level_text
from mcsim.simulation.study.resolve import resolve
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
    at : the level of each varied parameter that is needed to tell the condition
    """
    study = study if isinstance(study, Study) else Study.load(study)
    if replicate < 0:
        raise InputError(f"replicate: numbers start at 0, so there is no {replicate}")
    found = resolve(study)
    plan = found.plan
    labels = [part.label for part in plan.methods]
    if method not in labels:
        raise InputError(f"the study has no method {method!r}. {suggestion(method, labels)}")
    condition = _condition(plan.design, at or {})
    if not plan.design.select(plan.where.get(method, {}))[condition]:
        raise InputError(f"the `where` of {method} leaves out {plan.conditions[condition].label}")
    with found.code, threadpool_limits(1), global_generators.borrowed():
        memories.refresh(found.wrappers)
        caller = Caller(plan, {})
        caller.globals.use_all()
        try:
            sample = caller.sample(condition, replicate)
            estimate, _seconds = caller.fit(sample, labels.index(method), replicate)
            values = {
                part.label: caller.score(sample, estimate, metric, replicate)
                for metric, part in enumerate(plan.metrics)
            }
        except (InputError, SystemExit) as error:
            # These would pass for a mistake in the command, or for its end.
            raise RuntimeError(f"the fit failed: {error}") from error
    return Replay(sample, estimate, values)


def _condition(design: Design, at: Mapping[str, Any]) -> int:
    chosen = design.select({name: [design.level(name, level)] for name, level in at.items()})
    matches = [levels for levels, wanted in zip(design.conditions(), chosen, strict=True) if wanted]
    if not matches:
        raise InputError("no listed condition has all those levels")
    for name, level in matches[0].items():
        if any(other[name] != level for other in matches):
            raise InputError(f"give the level of {name}, as in --at {name}={level_text(level)}")
    return int(chosen.argmax())
