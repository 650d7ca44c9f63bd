"""The reweighted minimum covariance determinant (MCD) estimator in one dimension."""

import math
from functools import lru_cache

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import (
    WIDTH,
    Lanes,
    entry,
    like,
    load,
    maximum,
    set_entry,
    sqrt,
    store,
    where,
)
from mcsim.kernels.products import fill_lanes, project
from mcsim.kernels.ranks import deviation_of_rank
from mcsim.kernels.sorting import empty_block, sort_lanes
from mcsim.methods.quantiles import chi_square, normal
from mcsim.methods.scatter.outlyingness import largest_lane


def univariate_mcd(values: Floats, h: int) -> tuple[float, float]:
    """The location and standard deviation from the `h` closest values, which must be over half."""
    n, ordered = len(values), values.astype(np.float64)
    ordered.sort()
    return _of_sorted(ordered, n, h, _reach(h, n), np.empty(2 * (n - h + 1)))


def orthogonal_cutoff(distances: Floats, h: int) -> float:
    """The 97.5% point of distances to a subspace, whose 2/3 powers are taken to be normal."""
    location, deviation = univariate_mcd(np.cbrt(distances) ** 2, h)
    # With tied distances the deviation is zero, and rounding must not put the ties outside.
    return (location + normal(0.975) * deviation) ** 1.5 * (1 + 1e-12)


def mcd_outlyingness(columns: Floats, directions: Floats, h: int) -> Floats:
    """Each row's largest |projection - location| / deviation over `directions` (count, d)."""
    return _outlyingness(columns, directions, h, _reach(h, columns.shape[1]))


@lru_cache(maxsize=256)
def _reach(h: int, n: int) -> float:
    """Reweighting keeps the values within this multiple of the h-th smallest deviation."""
    return math.sqrt(chi_square(1, 0.975) / chi_square(1, h / n)) if h < n else 2.0


@kernel
def _outlyingness(columns: Floats, directions: Floats, h: int, reach: float) -> Floats:
    d, n = columns.shape
    block, projections, ordered = empty_block(d), empty_block(n), empty_block(n + 1)
    largest, work = empty_block(n), empty_block(2 * (n - h + 1))
    for i in range(n):
        store(largest, i, 0.0)
    for first in range(0, len(directions), WIDTH):
        fill_lanes(directions, first, block)
        project(columns, d, block, projections)
        sort_lanes(projections, n, ordered)
        location, deviation = _of_sorted(ordered, n, h, reach, work)
        factor = where(deviation > 0, 1 / deviation, 0.0)
        for i in range(n):
            score = abs(load(projections, i) - location) * factor
            store(largest, i, maximum(score, load(largest, i)))
    return largest_lane(largest)


@kernel
def _of_sorted(ordered: Floats, n: int, h: int, reach: float, work: Floats) -> tuple[Lanes, Lanes]:
    """The location and deviation of one sorted vector, or of each lane of a sorted block."""
    # Every run of h values holds the pivot. Its sums grow outwards from there and nothing is
    # subtracted, so a huge value spoils only the runs that contain it.
    runs = n - h + 1
    pivot = entry(ordered, runs - 1)
    total = squares = like(pivot, 0.0)
    for first in range(runs - 1, -1, -1):
        value = entry(ordered, first) - pivot
        total, squares = total + value, squares + value * value
        set_entry(work, 2 * first, total)
        set_entry(work, 2 * first + 1, squares)
    total = squares = raw = like(pivot, 0.0)
    least = like(pivot, np.inf)
    for last in range(runs - 1, n):
        value = entry(ordered, last) - pivot
        total, squares = total + value, squares + value * value
        if last >= h - 1:
            first = last - h + 1
            mean = (total + entry(work, 2 * first)) * (1 / h)
            spread = squares + entry(work, 2 * first + 1) - h * mean * mean
            raw, least = where(spread < least, mean, raw), where(spread < least, spread, least)
    raw += pivot

    radius = deviation_of_rank(ordered, n, raw, h - 1) * reach
    count = total = squares = like(pivot, 0.0)
    for i in range(n):
        value = entry(ordered, i) - raw
        near = abs(value) <= radius
        value = where(near, value, 0.0)
        count, total, squares = count + where(near, 1, 0), total + value, squares + value * value
    variance = (squares - total * total / count) / maximum(count - 1, 1.0)
    return raw + total / maximum(count, 1.0), sqrt(maximum(variance, 0.0))
