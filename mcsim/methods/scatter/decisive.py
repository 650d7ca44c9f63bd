"""Which of many directions can give some row its largest outlyingness.

With more directions than rows, most decide nothing. Projections rounded to 16-bit integers sort
four times as fast, and bound each row's outlyingness from both sides. A direction is dropped only
if for every row another is certainly worse, so the result in double precision stays the same.
"""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, lane_max, load, maximum, splat, sqrt, store, where
from mcsim.kernels.moments import squared_lengths
from mcsim.kernels.products import fill_lanes, project
from mcsim.kernels.ranks import deviation_of_rank
from mcsim.kernels.sorting import sort_lanes

_LANES = 2 * WIDTH
# The longest row is scaled to this length, so that every projection fits in 16 bits.
_EXTENT = 32_000.0

# Up to about one direction for each row is kept, so with fewer than this many nothing is gained.
_FEWEST_FOR_EACH_ROW = 2
# Past this length of a standardised row, the bounds are too wide to drop much.
_LONGEST_ROW = 2000.0


def decisive_directions(standard: Floats, directions: Floats, low: int, high: int) -> Floats:
    """Some of the `directions` (count, d), along which `outlyingness` is what it is along all."""
    (d, n), count = standard.shape, len(directions)
    if count < _FEWEST_FOR_EACH_ROW * n:
        return directions
    scaled = _scaled(standard)
    if not len(scaled):
        return directions
    # Rounding moves a projection by 1/2, and so a deviation or spread by 1. The second term
    # allows twice over for single precision, in the d products and in all later steps.
    slack = 1 + 4 * (d + 4) * 2.0**-24 * _EXTENT
    return directions.compress(_may_decide(scaled, directions, low, high, slack), axis=0)


@kernel
def _scaled(standard: Floats) -> np.ndarray:
    """The data in single precision, within `_EXTENT` of the origin; none if a row is too long."""
    d, n = standard.shape
    lengths, longest = squared_lengths(standard), 1.0
    for i in range(n):
        longest = max(longest, np.sqrt(lengths[i]))
    scaled = np.empty((d if longest <= _LONGEST_ROW else 0, n), np.float32)
    for j in range(len(scaled)):
        for i in range(n):
            scaled[j, i] = standard[j, i] * (_EXTENT / longest)
    return scaled


@kernel
def _may_decide(scaled: np.ndarray, directions: Floats, low: int, high: int, slack: float) -> Flags:
    """The directions along which some row's upper bound reaches its best lower bound."""
    d, n = scaled.shape
    batches = (len(directions) + _LANES - 1) // _LANES
    blocks = np.empty((batches, d, _LANES), np.float32)
    medians = np.empty((batches, _LANES), np.float32)
    spreads = np.empty((batches, _LANES), np.float32)
    projections: np.ndarray = np.empty((n, _LANES), np.float32)
    floor = np.empty((n, _LANES), np.float32)
    ordered: np.ndarray = np.empty((n + 1, _LANES), np.int16)
    for i in range(n):
        store(floor, i, 0.0)
    for batch in range(batches):
        _fill_with_unit_vectors(directions, batch * _LANES, blocks[batch])
        project(scaled, d, blocks[batch], projections)
        sort_lanes(projections, n, ordered)
        median = (load(ordered, (n - 1) // 2) + load(ordered, n // 2)) * 0.5
        spread = deviation_of_rank(ordered, n, median, low)
        spread = (spread + deviation_of_rank(ordered, n, median, high)) * 0.5
        store(medians, batch, median)
        store(spreads, batch, spread)
        # A spread that may be zero has rules of its own, so it sets no bound and is always kept.
        factor = where(spread > 2 * slack, 1 / (spread + slack), 0.0)
        for i in range(n):
            least = (abs(load(projections, i) - median) - slack) * factor
            store(floor, i, maximum(least, load(floor, i)))
    for i in range(n):
        store(floor, i, lane_max(load(floor, i)))

    deciding = np.empty(len(directions), np.bool_)
    for batch in range(batches):
        project(scaled, d, blocks[batch], projections)
        median, spread = load(medians, batch), load(spreads, batch)
        factor = where(spread > 2 * slack, 1 / (spread - slack), np.inf)
        excess = splat(np.float32(-1))
        for i in range(n):
            most = (abs(load(projections, i) - median) + slack) * factor
            excess = maximum(most - load(floor, i), excess)
        store(projections, 0, excess)
        for lane in range(min(_LANES, len(directions) - batch * _LANES)):
            deciding[batch * _LANES + lane] = projections[0, lane] >= 0
    return deciding


@kernel
def _fill_with_unit_vectors(directions: Floats, first: int, block: np.ndarray) -> None:
    """Put `directions[first]` and those after it in the lanes of `block`, scaled to length 1."""
    fill_lanes(directions, first, block)
    squares = splat(np.float32(1e-30))
    for j in range(len(block)):
        squares += load(block, j) * load(block, j)
    factor = 1 / sqrt(squares)
    for j in range(len(block)):
        store(block, j, load(block, j) * factor)
