"""Fit a mixture from several starts, and keep the likeliest."""

from collections.abc import Callable, Iterable

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.methods.robust_pls.parts import start

_SEARCHED_ROWS = 300
_FIRST_STEPS = 3
_FINALISTS = 2
MOST_STEPS = 20


def subsample(n: int, d: int, rng: np.random.Generator) -> Integers:
    """The rows on which to search in `d` dimensions: all, or a few hundred at random."""
    size = max(_SEARCHED_ROWS, 15 * d)
    return np.arange(n) if n <= size else rng.choice(n, size, replace=False)


def best_fit(
    fit: Callable[[Floats, int], float], groups: Iterable[Floats], least: float
) -> tuple[float, Floats]:
    """The best log likelihood and its memberships, starting from each guess at the group.

    `fit(members, steps)` works in place, and gives -inf for memberships that are inadmissible.
    Starts that are still below `least` after a few steps are given up.
    """
    starts = [start(group) for group in {group.tobytes(): group for group in groups}.values()]
    # Rounding keeps the order of starts that reach the same fit free of rounding error.
    tried = sorted(((round(fit(each, _FIRST_STEPS), 6), each) for each in starts), key=_loss)
    for likelihood, members in tried[:_FINALISTS]:
        if likelihood > least:
            # The early fit stays in the running, in case further steps make it inadmissible.
            further = members.copy()
            tried.append((round(fit(further, MOST_STEPS), 6), further))
    return min(tried, key=_loss)


def _loss(result: tuple[float, Floats]) -> float:
    return -result[0]
