"""The first stage of the S and LTS searches: improve many starts a little, and keep the best."""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, Lanes, load, maximum, minimum, splat, sqrt, store
from mcsim.kernels.products import project
from mcsim.kernels.ranks import mark_smallest
from mcsim.kernels.sorting import empty_block, sort_lanes
from mcsim.methods.regression.scales import (
    QUARTILE,
    S_TUNING,
    bisquare_root,
    m_scale,
    trimmed_scale,
)
from mcsim.methods.regression.starts import refit_starts

# The scale step on all rows starts from the median of this many, which is quicker to find.
# Each batch takes different ones, so no unlucky choice can spoil them all.
_MEDIAN_ROWS = 128

# Batches refitted together.
_BATCHES = 8


@kernel
def screen(
    table: Floats,
    n: int,
    free: int,
    starts: Floats,
    h: int | None,
    floor: float,
    best: Floats,
    scales: Floats,
) -> None:
    """Give each start one step for S, or two for LTS; put the best in `best`, with their `scales`.

    `h` is LTS's coverage. For S it is None, so that only one kind of step is compiled. `scales`
    must be infinite at first, and stay so in the places that no distinct start fills.
    """
    p, length = starts.shape[1], table.shape[1]
    pairs = (p + 1) * (p + 2) // 2
    blocks = empty_block(_BATCHES * length).reshape(_BATCHES, length, WIDTH)
    sums = empty_block(_BATCHES * pairs).reshape(_BATCHES, pairs, WIDTH)
    spare, distances = empty_block(n + 1), blocks[0]
    residuals, unused, margins = np.empty(length), np.empty(length), np.empty(WIDTH)
    worst, edge = 0, 0.0
    for i in range(length):
        table[p, i] = table[p + 1, i]

    for first in range(0, len(starts), _BATCHES):
        batches = starts[first : first + _BATCHES]
        for _ in range(1 if h is None else 2):
            for batch in range(len(batches)):
                _set_distances(table, batches[batch], spare, blocks[batch])
                if h is None:
                    _bisquare_weights(blocks[batch], n, free, first + batch, floor, spare)
                else:
                    mark_smallest(blocks[batch], n, h, spare)
            refit_starts(table, blocks, sums, batches)

        for batch in range(len(batches)):
            _set_distances(table, batches[batch], spare, distances)
            # One pass shows that most starts cannot beat the worst one kept.
            rival = max(scales[worst], floor)
            if h is None:
                store(margins, 0, (n - free) / 2 - _bisquare_loss(distances, n, splat(rival)))
            else:
                store(margins, 0, h * rival * rival - _trimmed_bound(distances, n, h, edge))
            for lane in range(WIDTH):
                if margins[lane] >= 0:
                    for i in range(length):
                        residuals[i] = distances[i, lane]
                    if h is None:
                        scale = m_scale(residuals, n, free, min(rival, 1.0), floor)
                    else:
                        scale, own_edge = trimmed_scale(residuals, n, free, floor, unused)
                        edge = own_edge if scale < scales[worst] else edge
                    if _is_new(scales, scale) and scale < scales[worst]:
                        for j in range(p):
                            best[worst, j] = batches[batch, j, lane]
                        scales[worst] = scale
                        for place in range(len(scales)):
                            worst = place if scales[place] > scales[worst] else worst


@kernel
def _set_distances(table: Floats, coef: Floats, spare: Floats, out: Floats) -> None:
    """Write each start's absolute residuals to `out`."""
    p = len(coef)
    for j in range(p):
        store(spare, j, load(coef, j))
    store(spare, p, -1.0)
    project(table, p + 1, spare, out)
    for i in range(len(out)):
        store(out, i, abs(load(out, i)))


@kernel
def _trimmed_bound(distances: Floats, n: int, h: int, edge: float) -> Lanes:
    """A lower bound on the sum of the h smallest squares, exact where `edge` is the h-th."""
    total = splat(-(n - h) * edge * edge)
    for i in range(n):
        clipped = minimum(load(distances, i), edge)
        total += clipped * clipped
    return total


@kernel
def _bisquare_weights(
    distances: Floats, n: int, free: int, turn: int, floor: float, spare: Floats
) -> None:
    size = min(n, max(_MEDIAN_ROWS, 4 * free))
    stride, turn = n / size, turn % n
    for i in range(size):
        row = int(i * stride) + turn
        store(spare, i, load(distances, row if row < n else row - n))
    sort_lanes(spare, size, spare)
    # The free rows may have no residual, and do not count towards the median.
    scale = maximum(load(spare, (size + free * size // n) // 2) / QUARTILE, floor)
    scale = maximum(scale * sqrt(_bisquare_loss(distances, n, scale) * (2 / (n - free))), floor)
    sharpness = 1.0 / (S_TUNING**2 * scale * scale)
    for i in range(n):
        root = bisquare_root(load(distances, i), sharpness)
        store(distances, i, root * root)


@kernel
def _bisquare_loss(distances: Floats, n: int, scale: Lanes) -> Lanes:
    sharpness, cubes = 1.0 / (S_TUNING**2 * scale * scale), splat(0.0)
    for i in range(n):
        root = bisquare_root(load(distances, i), sharpness)
        cubes += root * root * root
    return n - cubes


@kernel
def _is_new(scales: Floats, scale: float) -> bool:
    """Many starts reach the same fit, which needs only one place."""
    same = 0
    for place in range(len(scales)):
        same += abs(scales[place] - scale) <= 1e-10 * scale
    return same == 0
