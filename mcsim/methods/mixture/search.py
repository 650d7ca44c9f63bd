"""Fit a mixture from several starts, and keep the likeliest in which the inliers are a majority."""

from collections.abc import Callable, Iterable

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.methods.mixture.parts import INLIER, start

T = dict(
    od=3.5,
    icl=1.0,
    p1=1.0,
    c1=4.0,
    n1=0.03,
    p2=6.0,
    n2=0.04,
    soft=1.0,
    loss=1.1,
    near=3.0,
    level=0.01,
    sd=5.0,
    mcd=32,
    first=4,
    fin=2,
    last=30,
)

_SEARCHED_ROWS = 300


def subsample(n: int, d: int, rng: np.random.Generator) -> Integers:
    """The rows on which to search in `d` dimensions: all, or a few hundred at random."""
    size = max(_SEARCHED_ROWS, 15 * d)
    return np.arange(n) if n <= size else rng.choice(n, size, replace=False)


def has_majority(members: Floats) -> bool:
    """Whether at least half of the rows are probably inliers."""
    return 2 * np.count_nonzero(members[INLIER] > 0.5) >= members.shape[1]


def best_fit(
    fit: Callable[[Floats, int], float], minorities: Iterable[Floats]
) -> tuple[float, Floats | None]:
    """The best log likelihood and its memberships; `fit(members, steps)` works in place."""
    tried = []
    for minority in {minority.tobytes(): minority for minority in minorities}.values():
        members = start(minority)
        likelihood = fit(members, T["first"])
        if has_majority(members):
            tried.append((likelihood, members))
    tried.sort(key=lambda pair: -pair[0])
    best: tuple[float, Floats | None] = (-np.inf, None)
    for _, members in tried[: T["fin"]]:
        likelihood = fit(members, T["last"])
        if likelihood > best[0] and has_majority(members):
            best = likelihood, members
    return best
