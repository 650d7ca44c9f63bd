"""The core: the rows that stay when groups and strays in the predictors are set aside."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, squared_lengths, weighted_mean
from mcsim.kernels.selection import median
from mcsim.methods.mixture.parts import (
    BACKGROUND,
    GROUP,
    INLIER,
    TOLERANCE,
    assign,
    measure,
    start,
    total,
    widen,
)
from mcsim.methods.mixture.search import T, best_fit, subsample
from mcsim.methods.mixture.splits import best_splits, largest, tightest
from mcsim.methods.scatter.outlyingness import outlyingness
from mcsim.methods.scatter.robpca import principal_axes

_MOST_ROUNDS = 6
_MOST_AXES = 20
_ROWS_PER_AXIS = 8
_RIDGE = 1e-3
WILD = 30.0


class Core(NamedTuple):
    """The core's rows, the wild ones, and all rows' `scores` on the core's principal axes, in
    units of the `deviations` along them."""

    rows: Flags
    wild: Flags
    scores: Floats
    deviations: Floats


def searched_axes(n: int) -> int:
    return min(max(n // _ROWS_PER_AXIS, 1), _MOST_AXES)


def find_core(x: Floats, usable: Flags, axes: int, rng: np.random.Generator) -> Core:
    n = x.shape[1]
    rows, changed = usable.copy(), True
    for rounds in range(_MOST_ROUNDS + 1):
        center, deviations, basis = principal_axes(x, rows, axes)
        rank = int(np.count_nonzero(deviations > 1e-11 * deviations[0]))
        deviations, basis = deviations[:rank], basis[:rank]
        centred = x - center[:, None]
        scores = basis @ centred
        m = min(searched_axes(n), rank)
        off = squared_lengths(centred - basis[:m].T @ scores[:m]) if m < rank else np.zeros(n)
        scores /= deviations[:, None]
        if rounds == _MOST_ROUNDS or not rank or np.count_nonzero(rows) < 8:
            break
        white = scores[:m].compress(rows, axis=1)
        kept, grouped = _inliers(white, rng)
        size = white.shape[1]
        extra = (
            outlyingness(white, m, np.eye(m), (size + m - 1) // 2, (size + m) // 2)
            < T["sd"] * 1.4826
        )
        if m < rank:
            extra &= _near(off[rows])
        if 2 * np.count_nonzero(kept & extra) > n:
            kept &= extra
        if 2 * np.count_nonzero(kept) <= n:
            break
        rows[rows] = kept
        if not grouped and (kept.all() or white[:, kept].var(axis=1).min() > 0.5):
            break
    far = np.zeros(n)
    if rank:
        floor = np.minimum(deviations[:m] / (1e-4 * deviations[0]), 1)
        far = squared_lengths(scores[:m] * floor[:, None]) / m
        if m < rank:
            far = np.maximum(far, off / (off[rows].mean() + (1e-4 * deviations[0]) ** 2))
    T["far"] = far
    return Core(rows, ~usable | (~rows & (far > WILD**2)), scores, deviations)


def _near(squared_distances: Floats) -> Flags:
    roots = np.cbrt(squared_distances)
    roots -= median(roots.copy())
    return roots <= T["od"] * 1.4826 * median(abs(roots)) + 1e-9 * roots.max()


def _inliers(white: Floats, rng: np.random.Generator) -> tuple[Flags, bool]:
    d, n = white.shape
    rows = subsample(n, d, rng)
    few = white.take(rows, axis=1)
    few -= few.mean(axis=1, keepdims=True)
    size = len(rows)
    minorities = [
        *best_splits(few, stream_from(rng)),
        tightest(few, max(size // 8, 3)),
        largest(squared_lengths(few), 0.4),
    ]
    members = start(np.zeros(size))
    plain = _fit(few, members, 20)
    likelihood, grouped = best_fit(lambda members, steps: _fit(few, members, steps), minorities)
    gain = likelihood - plain
    if grouped is not None:
        share = grouped[GROUP].clip(1e-12, 1 - 1e-12)
        gain += T["icl"] * (share @ np.log(share) + (1 - share) @ np.log(1 - share))
    T["g1"] = gain
    found = gain > T["p1"] * (d * (d + 3) / 2 + 1) + T["c1"] + T["n1"] * size
    if found:
        members = grouped
    if size < n:
        members = widen(members, rows, n)
        _fit(white, members, 3)
    return members[INLIER] > 0.5, found


@kernel
def _fit(white: Floats, members: Floats, steps: int) -> float:
    """Improve the memberships by up to `steps` of EM, and return the log likelihood."""
    d, n = white.shape
    distances, log_odds = np.zeros((2, n)), np.empty((2, n))
    likelihood = -np.inf
    for _ in range(steps):
        inliers, group = total(members[INLIER]), total(members[GROUP])
        strays = total(members[BACKGROUND]) + 1
        center = weighted_mean(white, members[INLIER])
        scatter = cross_products(white, center, members[INLIER])
        for j in range(d):
            for k in range(d):
                scatter[j, k] = scatter[j, k] / inliers + _RIDGE * (j == k)
        determinant = measure(white, center, scatter, distances[INLIER])
        inlier_odds, group_odds = math.log(inliers / strays), -np.inf
        if group > 1:
            center = weighted_mean(white, members[GROUP])
            own = cross_products(white, center, members[GROUP])
            for j in range(d):
                for k in range(d):
                    own[j, k] = (own[j, k] + d * scatter[j, k]) / (group + d)
            excess = measure(white, center, own, distances[GROUP]) - determinant
            group_odds = math.log(group / strays) - 0.5 * excess
        for i in range(n):
            log_odds[INLIER, i], log_odds[GROUP, i] = inlier_odds, group_odds
        previous, likelihood = likelihood, assign(d, distances, log_odds, members)
        likelihood += n * (math.log(strays / (inliers + group + strays)) - 0.5 * determinant)
        if not abs(likelihood - previous) > TOLERANCE * n:
            break
    return likelihood
