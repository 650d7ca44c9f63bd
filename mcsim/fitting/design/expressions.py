"""How a column of the design is computed from a table's columns.

An expression is data, and can only name the `FUNCTIONS` here: a saved model runs no code.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from mcsim.contracts import Floats


class Function(NamedTuple):
    """An elementwise function, and its number of arguments."""

    apply: Callable[..., Floats]
    arguments: int


def _comparison(holds: np.ufunc) -> Function:
    return Function(lambda a, b: np.where(np.isnan(a - b), np.nan, holds(a, b)), 2)


# Saved models name these, so none may be removed or change its meaning.
FUNCTIONS = {
    "+": Function(np.add, 2),
    "-": Function(np.subtract, 2),
    "*": Function(np.multiply, 2),
    "/": Function(np.divide, 2),
    "^": Function(np.power, 2),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
    "pmin": Function(np.minimum, 2),
    "pmax": Function(np.maximum, 2),
    **{
        name: Function(getattr(np, name), 1)
        for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
    },
}


@dataclass(frozen=True)
class Dummy:
    """1 where the category in `column` has this `level`, and 0 elsewhere."""

    column: str
    level: str


@dataclass(frozen=True)
class Call:
    """One of the `FUNCTIONS`, with its arguments."""

    function: str
    arguments: "tuple[Expression, ...]"

    def __post_init__(self) -> None:
        known = FUNCTIONS.get(self.function)
        if known is None or known.arguments != len(self.arguments):
            raise ValueError(f"no function {self.function!r} of {len(self.arguments)} arguments")


# A string is the name of a column of numbers.
Expression: TypeAlias = str | float | Dummy | Call


class Source(Protocol):
    """A table's columns, NaN where a cell is missing."""

    def numbers(self, name: str) -> Floats: ...

    def dummy(self, name: str, level: str) -> Floats: ...


def evaluate(expression: Expression, source: Source) -> Floats | float:
    """The expression's value in each row."""
    match expression:
        case str():
            return source.numbers(expression)
        case Dummy(column, level):
            return source.dummy(column, level)
        case Call(function, arguments):
            with np.errstate(all="ignore"):
                return FUNCTIONS[function].apply(*(evaluate(each, source) for each in arguments))
    return expression


def columns_in(expression: Expression) -> Iterator[str]:
    """The names of the columns that the expression reads."""
    match expression:
        case str():
            yield expression
        case Dummy(column):
            yield column
        case Call(_, arguments):
            for argument in arguments:
                yield from columns_in(argument)
