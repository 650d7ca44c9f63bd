"""Try one sample of each condition, to refuse impossible settings before any work."""

import warnings

from mcsim.engine.fitter import Fitter
from mcsim.errors import InputError
from mcsim.study.resolve import blaming
from mcsim.study.schema import Study


def refuse_impossible(study: Study, fitter: Fitter) -> None:
    """Raise what a built-in generator, or the `check` of a method, objects to."""
    plan = fitter.plan
    checked = [method for method in plan.methods if callable(getattr(method.function, "check", 0))]
    # The user's generator runs outside a worker only if it must: there, a crash ends the run.
    if not checked and not plan.conditions[0].built_in:
        return
    with blaming(study), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for index, condition in enumerate(plan.conditions):
            with blaming(study, "data", condition.label):
                try:
                    sample = fitter.sample(index, 0)
                except (Exception, SystemExit) as error:
                    if isinstance(error, InputError):
                        raise
                    continue  # the run will record it
            for method in checked:
                with blaming(study, f"methods.{method.label}", condition.label):
                    try:
                        method.function.check(sample, **method.parameters)  # type: ignore[attr-defined]
                    except (AttributeError, TypeError) as error:
                        kind = type(sample).__name__
                        raise InputError(f"cannot use the generator's {kind}: {error}") from None
