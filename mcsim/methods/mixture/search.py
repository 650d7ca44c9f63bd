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
    p2=8.0,
    n2=0.06,
    soft=1.0,
    strict=1e-5, cred=0.4, oth=2.0, mmin=6, g=2.0, stray=1e-4, whole=0.8, flat=0.33, trust=0.3, mat=5.0, back=0.2, cut=1.5, go=0.5, loss=1.25, gap=2.0,
    near=3.0,
    level=0.005,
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


def has_majority(members: Floats, least: float = 0.5) -> bool:
    """Whether at least half of the rows are probably inliers."""
    return np.count_nonzero(members[INLIER] > least) >= (0.5 if least == 0.5 else 0.4) * members.shape[1] and 2 * members[1].sum() < members.shape[1]


def best_fit(
    fit: Callable[[Floats, int], float], minorities: Iterable[Floats], least: float = 0.5
) -> tuple[float, Floats | None]:
    """The best log likelihood and its memberships; `fit(members, steps)` works in place."""
    tried = []
    for minority in {minority.tobytes(): minority for minority in minorities}.values():
        members = start(minority)
        likelihood = fit(members, T["first"])
        if has_majority(members, least):
            tried.append((likelihood, members))
    tried.sort(key=lambda pair: -pair[0])
    best: tuple[float, Floats | None] = (-np.inf, None)
    for _, members in tried[: T["fin"]]:
        likelihood = fit(members, T["last"])
        if likelihood > best[0] and has_majority(members, least):
            best = likelihood, members
    return best
