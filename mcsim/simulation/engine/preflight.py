"""Try one sample of each condition, to refuse impossible settings before any work."""

import pickle
import warnings
from contextlib import suppress

from mcsim.errors import InputError
from mcsim.simulation.engine.fits.caller import Caller
from mcsim.simulation.study.fingerprint import refuse_generators
from mcsim.simulation.study.resolve import blaming
from mcsim.simulation.study.schema import Study


def refuse_impossible(study: Study, caller: Caller) -> None:
    """Raise what a built-in generator, or the `check` of a method, objects to."""
    plan = caller.plan
    if plan.held_generators:
        with blaming(study), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _refuse_draws_from_held_generators(caller)
    checked = [method for method in plan.methods if callable(getattr(method.function, "check", 0))]
    # The user's generator runs outside a worker only if it must: there, a crash ends the run.
    if not checked and not plan.conditions[0].built_in:
        return
    with blaming(study), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wanted = {label: plan.design.select(where) for label, where in plan.where.items()}
        for index, condition in enumerate(plan.conditions):
            with blaming(study, "data", condition.label):
                try:
                    sample = caller.sample(index, 0)
                except (Exception, SystemExit) as error:
                    if isinstance(error, InputError):
                        raise
                    continue  # the run will record it
            for method in checked:
                if method.label in wanted and not wanted[method.label][index]:
                    continue
                with blaming(study, f"methods.{method.label}", condition.label):
                    try:
                        method.function.check(sample, **method.parameters)  # type: ignore[attr-defined]
                    except (AttributeError, TypeError) as error:
                        kind = type(sample).__name__
                        raise InputError(f"cannot use the generator's {kind}: {error}") from None


def _refuse_draws_from_held_generators(caller: Caller) -> None:
    """An object may keep the generator that built it, so only a trial shows whether it is used."""
    plan = caller.plan
    states = list(map(pickle.dumps, plan.held_generators))

    def refuse_drawn(owner: str) -> None:
        for generator, state in zip(plan.held_generators, states, strict=True):
            if pickle.dumps(generator) != state:
                refuse_generators([generator], owner)

    samples = []
    for condition in reversed(range(len(plan.conditions))):
        with suppress(Exception, SystemExit):  # the run will record it
            samples = [caller.sample(condition, 0)]
    refuse_drawn("the generator")
    for sample in samples:
        for index, method in enumerate(plan.methods):
            with suppress(Exception, SystemExit):
                estimate, _ = caller.fit(sample, index, 0)
                for metric in range(len(plan.metrics)):
                    with suppress(Exception, SystemExit):
                        caller.score(sample, estimate, metric, 0)
            refuse_drawn(f"method {method.label}, or a metric,")
