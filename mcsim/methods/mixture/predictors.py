"""The core: the rows that stay when groups and strays in the predictors are set aside."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import moments, squared_distances, cross_products, squared_lengths, weighted_mean
from mcsim.kernels.selection import median
from mcsim.kernels.vectors import dot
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
from mcsim.methods.mixture.search import T, best_fit, has_majority, subsample
from mcsim.methods.mixture.splits import best_splits, largest, tightest
from mcsim.methods.quantiles import chi_square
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
    grouped: Flags
    scores: Floats
    deviations: Floats


def searched_axes(n: int) -> int:
    return min(max(n // _ROWS_PER_AXIS, 1), _MOST_AXES)


def strong_axes(deviations: Floats) -> int:
    gaps = np.flatnonzero(deviations[:-1] > T["gap"] * deviations[1:])
    return int(gaps[-1]) + 1 if len(gaps) else 0


def find_core(x: Floats, usable: Flags, axes: int, rng: np.random.Generator) -> Core:
    n = x.shape[1]
    rows, groups = usable.copy(), np.zeros(n, dtype=bool)
    pool = usable.copy()
    for rounds in range(_MOST_ROUNDS + 1):
        center, deviations, basis = principal_axes(x, rows, axes)
        rank = int(np.count_nonzero(deviations > 1e-11 * deviations[0]))
        deviations, basis = deviations[:rank], basis[:rank]
        centred = x - center[:, None]
        scores = basis @ centred
        m = min(searched_axes(n), rank, max(T["mmin"], strong_axes(deviations) + 2))
        off = squared_lengths(centred - basis[:m].T @ scores[:m]) if m < rank else np.zeros(n)
        scores /= deviations[:, None]
        if rounds == _MOST_ROUNDS or not rank or np.count_nonzero(rows) < 8:
            break
        white = scores[:m].compress(rows, axis=1)
        kept, evidence = _inliers(white, rng)
        if evidence:
            group = np.flatnonzero(rows)[~kept]
            if 2 * (np.count_nonzero(pool) - len(group)) > n:
                pool[group], groups[group] = False, not _tight(white, ~kept)
            else:
                kept[:], evidence = True, 0.0
        view = scores[:m].compress(pool, axis=1)
        size = view.shape[1]
        distances = squared_distances(view, *moments(white, kept), 1.0)
        near = distances <= T["cut"] * median(distances.copy()) * chi_square(m, 0.999) / chi_square(m, 0.5)
        near &= outlyingness(view, m, np.eye(m), (size + m - 1) // 2, (size + m) // 2) < T["sd"] * 1.4826
        if m < rank:
            near &= _near(off[pool])
        if 2 * np.count_nonzero(near) <= n:
            near[:] = True
        rows = pool.copy()
        rows[pool] = near
        if not evidence and (near.all() or view[:, near].var(axis=1).min() > T["go"]):
            break
    far = np.zeros(n)
    if rank:
        floor = np.minimum(deviations[:m] / (1e-4 * deviations[0]), 1)
        far = squared_lengths(scores[:m] * floor[:, None]) / (100 * m)
        if m < rank:
            far = np.maximum(far, off / (off[rows].mean() + (1e-4 * deviations[0]) ** 2))
    T["far"] = far
    return Core(rows, ~usable | (~rows & (far > WILD**2)), groups, scores, deviations)


def _tight(white: Floats, group: Flags) -> bool:
    own, rest = (np.linalg.slogdet(moments(white, rows)[1])[1] for rows in (group, ~group))
    return bool(own - rest < len(white) * math.log(T["trust"]))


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
    if not has_majority(members, T["stray"]):
        members, plain = start(np.zeros(size)), _fit(few, start(np.zeros(size)), 1)
    likelihood, grouped = best_fit(lambda members, steps: _fit(few, members, steps), minorities, T["stray"])
    gain = likelihood - plain
    T["g1"] = gain
    found = grouped is not None and gain > T["p1"] * (d * (d + 3) / 2 + 1) + T["g"] * grouped[GROUP].sum()
    if found:
        members = grouped
    if size < n:
        members = widen(members, rows, n)
        _fit(white, members, 3)
    if found:
        return members[GROUP] < 0.5, gain / max(grouped[GROUP].sum(), 1)
    return members[INLIER] > T["stray"], 0.0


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
            measure(white, center, scatter, distances[GROUP])
            prior = (dot(distances[GROUP], members[GROUP]) + d) / (group + 1)
            for j in range(d):
                for k in range(d):
                    own[j, k] = (own[j, k] + prior * scatter[j, k]) / (group + d)
            excess = measure(white, center, own, distances[GROUP]) - determinant
            group_odds = math.log(group / strays) - 0.5 * excess
        for i in range(n):
            log_odds[INLIER, i], log_odds[GROUP, i] = inlier_odds, group_odds
        previous, likelihood = likelihood, assign(d, distances, log_odds, members)
        likelihood += n * (math.log(strays / (inliers + group + strays)) - 0.5 * determinant)
        if not abs(likelihood - previous) > TOLERANCE * n:
            break
    return likelihood
