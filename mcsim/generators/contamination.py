"""What every generator of contaminated data shares: its parameters, and which rows to spoil."""

from typing import Annotated, TypeAlias

import numpy as np
from annotated_types import Ge, Le

from mcsim.contracts import Flags
from mcsim.errors import ParameterError

Count: TypeAlias = Annotated[int, Ge(1)]
Fraction: TypeAlias = Annotated[float, Ge(0), Le(1)]
Variance: TypeAlias = Annotated[float, Ge(0)]

MOST_VALUES = 10**9


def check_size(rows: int, columns: int) -> None:
    """Refuse a sample that would not fit in memory."""
    if rows * columns > MOST_VALUES:
        raise ParameterError(
            "n", f"{rows:,} rows of {columns:,} values pass the limit of {MOST_VALUES:,} values"
        )


def choose_outliers(rng: np.random.Generator, n: int, fraction: float) -> Flags:
    """Mark the nearest whole number to `fraction` * `n` of the rows, at random.

    From the same stream, a larger fraction keeps the rows of a smaller one.
    """
    return rng.permutation(n) < int(fraction * n + 0.5)
