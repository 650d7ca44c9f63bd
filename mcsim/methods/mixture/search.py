"""Fit a mixture from several starts, and keep the likeliest."""

from collections.abc import Callable, Iterable

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.methods.mixture.parts import start

_SEARCHED_ROWS = 300
_FIRST_STEPS = 4
_FINALISTS = 2
MOST_STEPS = 20


def subsample(n: int, d: int, rng: np.random.Generator) -> Integers:
    """The rows on which to search in `d` dimensions: all, or a few hundred at random."""
    size = max(_SEARCHED_ROWS, 15 * d)
    return np.arange(n) if n <= size else rng.choice(n, size, replace=False)


def best_fit(fit: Callable[[Floats, int], float], groups: Iterable[Floats]) -> tuple[float, Floats]:
    """The best log likelihood and its memberships, starting from each guess at the group.

    `fit(members, steps)` works in place, and gives -inf for memberships that are inadmissible.
    """
    starts = [start(group) for group in {group.tobytes(): group for group in groups}.values()]
    # Rounding keeps the order of starts that reach the same fit free of rounding error.
    starts.sort(key=lambda members: -round(fit(members, _FIRST_STEPS), 6))
    finalists = [(fit(members, MOST_STEPS), members) for members in starts[:_FINALISTS]]
    return max(finalists, key=lambda finalist: round(finalist[0], 6))
