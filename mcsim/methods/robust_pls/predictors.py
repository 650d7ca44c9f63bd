"""A mixture for the predictors, which finds a group of rows that stands clearly apart."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, squared_lengths, weighted_mean
from mcsim.kernels.vectors import dot
from mcsim.methods.robust_pls.parts import (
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
from mcsim.methods.robust_pls.search import MOST_STEPS, best_fit, subsample
from mcsim.methods.robust_pls.splits import best_splits, largest, tightest

# Added to the inliers' variances, so that ties and rounding cannot make a likelihood infinite.
_RIDGE = 1e-3
# Cutting skewed data in two gains about 1 in log likelihood for each row cut off.
_GAIN_PER_ROW = 2.0
# Below this chance of being an inlier, a row is remote from them.
_REMOTE = 1e-4


class Division(NamedTuple):
    """The rows of the group, if there is one, and those that are not remote from the inliers."""

    group: Flags
    central: Flags


def divide(white: Floats, rng: np.random.Generator) -> Division:
    """Fit the mixture to whitened rows, with a group only if that is much likelier."""
    d, n = white.shape
    rows = subsample(n, d, rng)
    few = white.take(rows, axis=1)
    few -= few.mean(axis=1, keepdims=True)
    members = start(np.zeros(len(rows)))
    likelihood = _fit(few, members, MOST_STEPS)
    if likelihood == -np.inf:
        # The inliers have collapsed onto a point mass, so one normal law is the rival.
        members = start(np.zeros(len(rows)))
        likelihood = _fit(few, members, 1)

    stream = stream_from(rng)
    guesses = [
        *best_splits(few, stream),
        tightest(few, max(len(rows) // 8, 3), stream),
        largest(squared_lengths(few), 0.4),
    ]
    # Chance alone gains about 1 for each of the group's parameters.
    likelihood += d * (d + 3) / 2 + 1
    best, grouped = best_fit(lambda members, steps: _fit(few, members, steps), guesses, likelihood)
    if best > likelihood + _GAIN_PER_ROW * grouped[GROUP].sum():
        members = grouped
    if len(rows) < n:
        members = widen(members, rows, n)
        _fit(white, members, 2)
    return Division(members[GROUP] > 0.5, members[INLIER] > _REMOTE)


@kernel
def _fit(white: Floats, members: Floats, steps: int) -> float:
    """Improve the memberships by up to `steps` of EM, and return the log likelihood.

    It is -inf if the group has half of the rows, or if 60% of them are remote from the inliers.
    """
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
            # d imaginary rows lend the group the inliers' shape, and one lends it their size.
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
    central = 0
    for i in range(n):
        central += members[INLIER, i] > _REMOTE
    return likelihood if central >= 0.4 * n and 2 * total(members[GROUP]) < n else -np.inf
