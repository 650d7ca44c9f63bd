"""Long data are searched for outliers on some of their rows, and the fit is finished on all."""

import math

import numpy as np

from mcsim.contracts import Integers

_MOST_ROWS_SEARCHED_WHOLE = 10_000
_ROWS_FOR_EACH_VARIABLE = 100


def rows_to_search(n: int, d: int, fewest: int, rng: np.random.Generator) -> Integers | None:
    """At least `fewest` of the `n` rows of `d` variables, at random; None means all of them."""
    if n <= _MOST_ROWS_SEARCHED_WHOLE or n <= 2 * _ROWS_FOR_EACH_VARIABLE * d:
        return None
    return np.sort(rng.choice(n, max(fewest, _ROWS_FOR_EACH_VARIABLE * d), replace=False))


def surely_clean(h: int, n: int, size: int) -> int:
    """How many of `size` random rows are clean, short of a fluke, if `h` of all `n` are.

    This is three standard errors below their share, but over half, as any robust estimate needs.
    """
    if size == n:
        return h
    return max(int(h * size / n - 3 * math.sqrt(size * h / n * (1 - h / n))), size // 2 + 1)
