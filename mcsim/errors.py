"""What mcsim raises when the fault lies in its input or its surroundings."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that mcsim refuses. The message names the cause; commands exit with status 2."""


class ParameterError(InputError):
    """A parameter of a generator, method or metric that is unknown or has an impossible value."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)
        self.name = name
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.name}: {self.problem}"


class RunError(RuntimeError):
    """A run cannot go on, through no fault of its study; commands exit with status 1."""


class NotApplicableError(ValueError):
    """An estimate has no such part as a metric asks for, so that metric does not apply to it."""


class DataWarning(UserWarning):
    """The fit is right, but the data have a feature that its user should know of."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """The sentence that follows "unknown ...": the near match to `name`, or else the choices."""
    choices = {str(choice).lower(): str(choice) for choice in known}
    if near := get_close_matches(str(name).lower(), choices, n=1):
        return f"Did you mean {choices[near[0]]!r}?"
    shown = list(choices.values())
    if not shown:
        return "There are none to choose from."
    return f"Choose from: {', '.join(shown[:20])}{', ...' if len(shown) > 20 else ''}."
