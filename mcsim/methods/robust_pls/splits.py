"""Ways to divide rows in two, none of which draws at random."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.eigen import small_eigen
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import (
    centred,
    cross_products,
    inverse_root,
    squared_distances,
    squared_lengths,
    transformed,
    weighted_mean,
)
from mcsim.kernels.quickselect import select_pair
from mcsim.kernels.vectors import combine_rows, dot, row_products
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.table import UNRESOLVED

# Up to this many variables, LAPACK spends longer on preparing than on computing.
_SMALL = 30
_TURNS = 3
_BINS = 64
_EM_STEPS = 15
# Added to the variances of whitened rows, so that ties cannot make a likelihood infinite.
_RIDGE = 1e-6


class Components(NamedTuple):
    """The principal components' variances, the largest first, and every row's scores on them."""

    variances: Floats
    scores: Floats

    def whitened(self, most: int) -> Floats:
        """The first scores, with variances of 1."""
        variances = self.variances[:most].tolist()
        factors = [each**-0.5 for each in variances if each > UNRESOLVED * abs(variances[0])]
        return self.scores[: len(factors)] * np.array(factors)[:, None]


def principal_components(x: Floats, weights: Floats) -> Components:
    """Of the weighted rows of `x`."""
    if len(x) <= _SMALL:
        return Components(*_small_components(x, weights))
    center, negated = _negated_covariance(x, weights)
    variances, axes = np.linalg.eigh(negated)
    return Components(-variances, axes.T @ centred(x, center))


@kernel
def _small_components(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    center, negated = _negated_covariance(x, weights)
    variances, axes = small_eigen(negated)
    for j in range(len(variances)):
        variances[j] = -variances[j]
    return variances, transformed(x, center, axes)


@kernel
def _negated_covariance(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean, and the matrix whose ascending eigenvalues put the largest variance first."""
    shares, total = np.empty(len(weights)), 0.0
    for i in range(len(weights)):
        total += weights[i]
    for i in range(len(weights)):
        shares[i] = -weights[i] / total
    center = weighted_mean(x, weights)
    return center, cross_products(x, center, shares)


def leading_axes(x: Floats, pool: Floats) -> Floats:
    """The whitened scores on as many axes as the rows marked 1 in `pool` can be searched in."""
    most = min(constants.MOST_AXES, max(int(np.count_nonzero(pool)) // constants.ROWS_PER_AXIS, 1))
    return principal_components(x, pool).whitened(most) if len(x) else x


def distinct(arrays: Iterable[np.ndarray]) -> Iterable[np.ndarray]:
    """The arrays, each once."""
    return {array.tobytes(): array for array in arrays}.values()


@kernel
def smallest(values: Floats, usable: Flags, share: float) -> Floats:
    """1s for that share of the usable rows, from the least value up."""
    rows, count = np.empty(len(values)), 0
    for i in range(len(values)):
        rows[count] = values[i]
        count += usable[i]
    edge = select_pair(rows[:count], int(share * count))[0] * (1 + 1e-9)
    for i in range(len(values)):
        rows[i] = usable[i] and values[i] <= edge
    return rows


@kernel
def nearest_majority(x: Floats, usable: Flags) -> Floats:
    """1s for the bare majority of rows that lies closest round its own mean."""
    rows = np.empty(len(usable))
    for i in range(len(usable)):
        rows[i] = usable[i]
    for _ in range(_TURNS + 1):
        distances = squared_lengths(centred(x, weighted_mean(x, rows)))
        rows = smallest(distances, usable, constants.MAJORITY)
    return rows


@kernel
def best_cuts(white: Floats, weights: Floats) -> Floats:
    """Two cuts of the weighted, whitened rows by a hyperplane, with 1s for the smaller side.

    Searches start along each axis, and in turn cut where the sides differ most and aim at the
    sides' means. The first cut leaves the least variance within its sides (2-means), and finds a
    large group. The second has the best likelihood for sides of any sizes, and finds a small one.
    """
    d, n = white.shape
    cuts, direction, along, side = np.zeros((2, n)), np.empty(d), np.empty(n), np.empty(n)
    for uneven in range(2):
        least = np.inf
        for axis in range(d):
            for j in range(d):
                direction[j] = j == axis
            cost = np.inf
            for _ in range(_TURNS):
                combine_rows(white, d, direction, along)
                cost = _cut(along, weights, 1.0 * uneven, side)
                row_products(white, d, side, direction)
            # Of equal cuts the first stays, whatever the rounding.
            if cost < least * (1 - 1e-9):
                least = cost
                for i in range(n):
                    cuts[uneven, i] = side[i]
    return cuts


@kernel
def _cut(along: Floats, weights: Floats, uneven: float, side: Floats) -> float:
    """Give `side` the weights of the smaller side of the best cut of `along`; return its cost."""
    n = len(along)
    low, high, squares, total = np.inf, -np.inf, 1e-300, 0.0
    for i in range(n):
        if weights[i] > 0:
            low, high = min(low, along[i]), max(high, along[i])
            squares, total = squares + weights[i] * along[i] ** 2, total + weights[i]
    counts, sums, width = np.zeros(_BINS), np.zeros(_BINS), (high - low) / _BINS + 1e-300
    for i in range(n):
        if weights[i] > 0:
            place = min(int((along[i] - low) / width), _BINS - 1)
            counts[place] += weights[i]
            sums[place] += weights[i] * along[i]
    least, edge, lower, count, below = np.inf, np.inf, False, 0.0, 0.0
    for place in range(_BINS - 1):
        count, below = count + counts[place], below + sums[place]
        if counts[place] > 0 and 1.5 < count < total - 1.5:
            share = count / total
            cost = max(1 - below**2 / (squares * count * (1 - share)), 1e-9)
            if uneven and cost < least:  # the factor is above 1
                cost *= math.exp(-2 * (share * math.log(share) + (1 - share) * math.log(1 - share)))
            if cost < least:
                least, edge, lower = cost, low + (place + 1) * width, share < 0.5
    for i in range(n):
        side[i] = weights[i] * ((along[i] < edge) == lower)
    return least


@kernel
def two_normals(white: Floats, weights: Floats, group: Floats) -> float:
    """Fit two normal laws to the whitened rows of weight 1 by EM, and return the gain in log
    likelihood over one. `group` is each row's chance of the smaller law, improved in place."""
    d, n = white.shape
    rest, own, root, pivots = np.empty(n), np.empty(n), np.empty((d, d)), np.empty(d)
    gain = 0.0
    for _ in range(_EM_STEPS):
        for i in range(n):
            own[i] = weights[i] * group[i] + 1e-12 * weights[i]
            rest[i] = weights[i] * (1 - group[i]) + 1e-12 * weights[i]
        size, others = dot(own, weights), dot(rest, weights)
        center, middle = weighted_mean(white, rest), weighted_mean(white, own)
        scatter, spread = cross_products(white, center, rest), cross_products(white, middle, own)
        for j in range(d):
            for k in range(d):
                scatter[j, k] = scatter[j, k] / others + _RIDGE * (j == k)
                # A few imaginary rows lend a small group the others' shape.
                spread[j, k] = (spread[j, k] + d / 2 * scatter[j, k]) / (size + d / 2)
        outside = math.log(others) - inverse_root(scatter, 1.0, root, pivots) / 2
        inside = math.log(size) - inverse_root(spread, 1.0, root, pivots) / 2
        from_rest = squared_distances(white, center, scatter, 1.0)
        from_group = squared_distances(white, middle, spread, 1.0)
        gain, change, product = (size + others) * (d / 2 - math.log(size + others)), 0.0, 1.0
        for i in range(n):
            first, second = outside - from_rest[i] / 2, inside - from_group[i] / 2
            odds = math.exp(-abs(first - second))
            gain += weights[i] * max(first, second)
            # Logarithms are slow, so one serves many rows.
            product *= 1 + weights[i] * odds
            if i % 512 == 0 or i == n - 1:
                gain, product = gain + math.log(product), 1.0
            chance = (1.0 if second > first else odds) / (1 + odds)
            change, group[i] = max(change, weights[i] * abs(chance - group[i])), chance
        if 2 * dot(group, weights) > size + others:
            for i in range(n):
                group[i] = 1 - group[i]
        if change < constants.SETTLED:
            break
    return gain
