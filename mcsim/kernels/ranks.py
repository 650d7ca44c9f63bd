"""Order statistics of every lane of a block. Ranks count from 0."""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.bisection import propose_threshold
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    entry,
    like,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from mcsim.kernels.sorting import sort_lanes

# Above this many rows it pays to narrow the values down before sorting them. One sort serves
# both a median and its deviations, so there it pays later.
_MOST_SORTED = 1000
_MOST_SORTED_FOR_SPREAD = 4000


@kernel
def select_lanes(block: Floats, n: int, low: int, high: int, work: Floats) -> tuple[Lanes, Lanes]:
    """The values of two close ranks among the first `n` rows. `work` needs `n` + 1 rows."""
    if n > _MOST_SORTED:
        count, skipped = _gather_near(block, n, low, high, work)
        if count:
            sort_lanes(work, count, work)
            for lane in range(WIDTH):
                pair = work[low - skipped[lane], lane], work[high - skipped[lane], lane]
                work[0, lane], work[1, lane] = pair
            return load(work, 0), load(work, 1)
    sort_lanes(block, n, work)
    return load(work, low), load(work, high)


@kernel
def _gather_near(
    block: Floats, n: int, low: int, high: int, work: Floats
) -> tuple[int, np.ndarray]:
    """Copy to `work` the values between two quantiles of a subsample (Floyd and Rivest, 1975).

    Returns the rows filled, or 0 if some lane missed its ranks, and each lane's count of
    smaller values.
    """
    size = int(1.5 * n ** (2 / 3))
    place = 0.0
    for i in range(size):
        # Golden-ratio steps spread evenly, and fall in with no period that the data may have.
        place += 0.6180339887498949
        place -= np.floor(place)
        store(work, i, load(block, int(place * n)))
    sort_lanes(work, size, work)
    share = low / n
    margin = 3 * np.sqrt(size * share * (1 - share)) + 2
    bottom, top = int(share * size - margin), int(high / n * size + margin)
    lower = load(work, bottom) if bottom > 0 else splat(-np.inf)
    upper = load(work, min(top, size))

    below = splat(0.0)
    for i in range(n):
        below += where(load(block, i) < lower, 1.0, 0.0)
    limits = np.empty((3, WIDTH))
    store(limits, 0, lower)
    store(limits, 1, upper)
    store(limits, 2, below)
    counts, skipped = np.zeros(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    for first in range(0, n, 256):
        for lane in range(WIDTH):
            count, least, most = np.uint64(counts[lane]), limits[0, lane], limits[1, lane]
            for row in range(np.uint64(first), np.uint64(min(first + 256, n))):
                value = work[count, lane] = block[row, lane]
                count += np.uint64((value >= least) & (value <= most))
            counts[lane] = count
    filled = 0
    for lane in range(WIDTH):
        skipped[lane] = int(limits[2, lane])
        if skipped[lane] > low or skipped[lane] + counts[lane] <= high:
            return 0, skipped
        filled = max(filled, counts[lane])
    for lane in range(WIDTH):
        for i in range(counts[lane], filled):
            work[i, lane] = np.inf
    return filled, skipped


@kernel
def deviation_of_rank(ordered: Floats, n: int, center: Lanes, rank: int) -> Lanes:
    """The absolute deviation from `center` of that rank, from sorted lanes or a sorted vector.

    The values that lie nearest to any point are neighbours in sorted order.
    """
    nearest = like(center, np.inf)
    for i in range(n - rank):
        reach = maximum(center - entry(ordered, i), entry(ordered, i + rank) - center)
        nearest = minimum(nearest, reach)
    return nearest


@kernel
def median_and_spread(
    block: Floats, n: int, low: int, high: int, work: Floats
) -> tuple[Lanes, Lanes]:
    """The median, and the mean of the deviations from it that have ranks `low` and `high`.

    `block` is left holding the absolute deviations. `work` needs `n` + 1 rows.
    """
    if n > _MOST_SORTED_FOR_SPREAD:
        first, second = select_lanes(block, n, (n - 1) // 2, n // 2, work)
    else:
        sort_lanes(block, n, work)
        first, second = load(work, (n - 1) // 2), load(work, n // 2)
    median = (first + second) * 0.5
    for i in range(n):
        store(block, i, abs(load(block, i) - median))
    if n > _MOST_SORTED_FOR_SPREAD:
        first, second = select_lanes(block, n, low, high, work)
    else:
        first = deviation_of_rank(work, n, median, low)
        second = deviation_of_rank(work, n, median, high) if high > low else first
    return median, (first + second) * 0.5


@kernel
def mark_smallest(block: Floats, n: int, count: int, work: Floats) -> None:
    """Replace each lane's `count` smallest values by 1 and the rest by 0. Early rows win ties."""
    limit, surplus = propose_threshold(block, n, count, work), splat(-count)
    for i in range(n):
        surplus += where(load(block, i) <= limit, 1.0, 0.0)
    if not any_lane(abs(surplus) > 0):
        for i in range(n):
            store(block, i, where(load(block, i) <= limit, 1.0, 0.0))
        return
    limit, _ = select_lanes(block, n, count - 1, count - 1, work)
    ties = splat(count)
    for i in range(n):
        ties -= where(load(block, i) < limit, 1.0, 0.0)
    for i in range(n):
        value = load(block, i)
        tied = where((value == limit) & (ties > 0), 1.0, 0.0)
        store(block, i, where(value < limit, 1.0, tied))
        ties -= tied
