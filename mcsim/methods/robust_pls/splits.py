"""Ways to cut whitened rows in two, from which the mixtures start."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.draws import Stream, draw_below
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, load, maximum, splat, store, where
from mcsim.kernels.products import accumulate, project
from mcsim.kernels.sorting import empty_block, sort_lanes

_TURNS = 4
_PROBE_BLOCKS = 4


@kernel
def best_splits(white: Floats, stream: Stream) -> Floats:
    """Four cuts by a hyperplane, each as a row of 0s with 1s for the smaller side.

    Each is the best of `WIDTH` searches, which start along the first axes or through random rows,
    and in turn cut where the sides differ most and aim at the sides' means. Two judge a cut by
    the variance left within the sides (2-means), which finds large groups. The other two use the
    likelihood of two normal laws of any shares, which finds small ones.
    """
    d, n = white.shape
    minorities, costs = np.empty((4, n)), np.empty((2, n))
    for size in range(1, n):
        share = size / n
        entropy = -share * math.log(share) - (1 - share) * math.log(1 - share)
        costs[0, size], costs[1, size] = 1.0, math.exp(2 * entropy)
    directions, sides, ordered = empty_block(d), empty_block(n), empty_block(n + 1)
    for search in range(4):
        for lane in range(WIDTH):
            row = draw_below(stream, n)
            for j in range(d):
                directions[j, lane] = (
                    1.0 * (j == lane) if search < 2 and lane < d else white[j, row]
                )
        for _ in range(_TURNS):
            project(white, d, directions, sides)
            sort_lanes(sides, n, ordered)
            squares, below, least, cut = splat(1e-300), splat(0.0), splat(np.inf), splat(0.0)
            for i in range(n):
                squares += load(sides, i) * load(sides, i)
            inverse = 1 / squares
            for size in range(1, n - 1):
                below += load(ordered, size - 1)
                within = maximum(1 - below * below * inverse * (n / (size * (n - size))), 1e-9)
                cost = within * costs[search % 2, size]
                middle = (load(ordered, size - 1) + load(ordered, size)) * 0.5
                # Of equal cuts the first stays, whatever the rounding.
                better = (cost < least * (1 - 1e-9)) & (splat(size) > 1)
                cut, least = where(better, middle, cut), where(better, cost, least)
            for i in range(n):
                store(sides, i, where(load(sides, i) > cut, 1.0, 0.0))
            accumulate(white, d, sides, directions)
        store(ordered, 0, least)
        best, count = 0, 0.0
        for lane in range(WIDTH):
            best = lane if ordered[0, lane] < ordered[0, best] * (1 - 1e-9) else best
        for i in range(n):
            count += sides[i, best]
        flip = 2 * count > n or (2 * count == n and sides[0, best] > 0)
        for i in range(n):
            minorities[search, i] = 1 - sides[i, best] if flip else sides[i, best]
    return minorities


@kernel
def tightest(white: Floats, size: int, stream: Stream) -> Floats:
    """1s for the rows around the random probe whose `size` nearest rows lie closest.

    They reach twice as far in squared distance, to take in all of a point mass.
    """
    d, n = white.shape
    probes, distances, ordered = empty_block(d), empty_block(n), empty_block(n + 1)
    group, least = np.empty(n), np.inf
    for _ in range(_PROBE_BLOCKS):
        for lane in range(WIDTH):
            row = draw_below(stream, n)
            for j in range(d):
                probes[j, lane] = white[j, row]
        for i in range(n):
            squares = splat(1e-9)
            for j in range(d):
                squares += (load(probes, j) - white[j, i]) * (load(probes, j) - white[j, i])
            store(distances, i, squares)
        sort_lanes(distances, n, ordered)
        for lane in range(WIDTH):
            if ordered[size - 1, lane] < least * (1 - 1e-9):
                least = ordered[size - 1, lane]
                for i in range(n):
                    group[i] = distances[i, lane] <= 2 * least
    return group


def largest(values: Floats, share: float) -> Floats:
    """1s for about that share of the values, from the top."""
    rank = int((1 - share) * len(values))
    return (values > np.partition(values, rank)[rank] + 1e-9).astype(np.float64)
