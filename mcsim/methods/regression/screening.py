"""The first stage of the S and LTS searches: improve many starts a little, and keep the best."""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, Lanes, load, maximum, minimum, splat, sqrt, store
from mcsim.kernels.ranks import mark_smallest
from mcsim.kernels.sorting import empty_block, sort_lanes
from mcsim.methods.regression.scales import (
    QUARTILE,
    S_TUNING,
    bisquare_root,
    coverage,
    m_scale,
    trimmed_scale,
)
from mcsim.methods.regression.starts import batch_distances, batch_refit

# The scale step on all rows starts from the median of this many, which is quicker to find.
_MEDIAN_ROWS = 128


@kernel
def screen(
    table: Floats, n: int, starts: Floats, trimmed: bool, keep: int, floor: float
) -> tuple[Floats, Floats]:
    """Give each start one step for S, or two if `trimmed`; return the `keep` best and their scales.

    They come in ascending order of scale. Places that no distinct start fills are infinite.
    """
    p, length = starts.shape[1], table.shape[1]
    distances, spare = empty_block(length), empty_block(n + 1)
    products = empty_block((p + 4) ** 2).reshape(p + 4, p + 4, WIDTH)
    residuals, unused, hopeful = np.empty(length), np.empty(length), np.empty(WIDTH)
    best, scales, edge = np.zeros((keep, p)), np.empty(keep), 0.0
    for place in range(keep):
        scales[place] = np.inf
    for batch in range(len(starts)):
        coef = starts[batch]
        for _ in range(2 if trimmed else 1):
            batch_distances(table, coef, distances)
            if trimmed:
                mark_smallest(distances, n, coverage(n, p), spare)
            else:
                _bisquare_weights(distances, n, p, floor, spare)
            batch_refit(table, n, distances, products, coef)
        batch_distances(table, coef, distances)

        # One pass shows that most starts cannot beat the worst one kept.
        rival = max(scales[-1], floor)
        if trimmed:
            margin = coverage(n, p) * rival**2 - _trimmed_bound(distances, n, coverage(n, p), edge)
        else:
            margin = (n - p) / 2 - _bisquare_loss(distances, n, splat(rival))
        store(hopeful, 0, margin)
        for lane in range(WIDTH):
            if hopeful[lane] >= 0:
                for i in range(length):
                    residuals[i] = distances[i, lane]
                if trimmed:
                    scale, own_edge = trimmed_scale(residuals, n, p, floor, unused)
                    edge = own_edge if scale < scales[-1] else edge
                else:
                    scale = m_scale(residuals, n, p, min(rival, 1.0), floor)
                _insert(best, scales, coef, lane, scale)
    return best, scales


@kernel
def _trimmed_bound(distances: Floats, n: int, h: int, edge: float) -> Lanes:
    """A lower bound on the sum of the h smallest squares, exact where `edge` is the h-th."""
    total = splat(-(n - h) * edge * edge)
    for i in range(n):
        clipped = minimum(load(distances, i), edge)
        total += clipped * clipped
    return total


@kernel
def _bisquare_weights(distances: Floats, n: int, p: int, floor: float, spare: Floats) -> None:
    size = min(n, max(_MEDIAN_ROWS, 4 * p))
    for i in range(size):
        store(spare, i, load(distances, i * n // size))
    sort_lanes(spare, size, spare)
    # A start's own p rows have no residual, and do not count towards the median.
    scale = maximum(load(spare, (size + p * size // n) // 2) / QUARTILE, floor)
    scale = maximum(scale * sqrt(_bisquare_loss(distances, n, scale) * (2 / (n - p))), floor)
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
def _insert(best: Floats, scales: Floats, coef: Floats, lane: int, scale: float) -> None:
    """Put a start in its place among the best, unless it is there already or no better."""
    place = len(scales)
    while place > 0 and scale < scales[place - 1] * (1 - 1e-10):
        place -= 1
    if place == len(scales) or (place > 0 and not scale > scales[place - 1] * (1 + 1e-10)):
        return
    for later in range(len(scales) - 1, place - 1, -1):
        scales[later] = scales[later - 1] if later > place else scale
        for j in range(len(coef)):
            best[later, j] = best[later - 1, j] if later > place else coef[j, lane]
