"""How near the three hottest kernels come to what one core can do."""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit

from mcsim.contracts import Floats
from mcsim.kernels.lanes import WIDTH, load, maximum, minimum, store
from mcsim.kernels.moments import cross_products
from mcsim.kernels.products import project
from mcsim.kernels.sorting import empty_block, sort_lanes
from scripts.benchmarks.timing import cpu_seconds, figure

_ROUNDS = 200


@njit
def _multiply_adds(block: Floats) -> None:
    """Eight independent chains in registers: 16 operations a lane in each round."""
    a, b, c, d = load(block, 0), load(block, 1), load(block, 2), load(block, 3)
    e, f, g, h = load(block, 4), load(block, 5), load(block, 6), load(block, 7)
    x = load(block, 8)
    for _ in range(_ROUNDS**2):
        a, b, c, d = a * x + x, b * x + x, c * x + x, d * x + x
        e, f, g, h = e * x + x, f * x + x, g * x + x, h * x + x
    store(block, 0, a + b + c + d + e + f + g + h)


@njit
def _extremes(block: Floats) -> None:
    """Eight minima and maxima a lane in each round, in registers."""
    a, b, c, d = load(block, 0), load(block, 1), load(block, 2), load(block, 3)
    e, f, g, h = load(block, 4), load(block, 5), load(block, 6), load(block, 7)
    for _ in range(_ROUNDS**2):
        a, b, c, d, e, f, g, h = (
            minimum(b, c), maximum(c, d), minimum(d, e), maximum(e, f),
            minimum(f, g), maximum(g, h), minimum(h, a), maximum(a, b),
        )  # fmt: skip
    store(block, 0, a + b + c + d + e + f + g + h)


@njit
def _repeat(kernel: int, columns: Floats, block: Floats, work: Floats) -> None:
    d, n = columns.shape
    center, weights = np.zeros(d), np.ones(n)
    for _ in range(_ROUNDS):
        if kernel == 0:
            sort_lanes(block, n, work)
        elif kernel == 1:
            project(columns, d, block, work)
        else:
            cross_products(columns, center, weights)


def measure() -> Iterator[dict[str, str]]:
    """Useful operations a second, against the same instructions with no memory traffic."""
    rng = np.random.default_rng(0)
    block = empty_block(1499)
    block[:] = rng.random(block.shape)
    peaks = []
    for loop, operations in (_extremes, 8), (_multiply_adds, 16):
        loop(block)
        peaks.append(operations * WIDTH * _ROUNDS**2 / cpu_seconds(loop, [block]))
    for n, d in (100, 6), (1499, 18):
        arrays = rng.normal(size=(d, n)), block, empty_block(n + 1)
        # A bitonic network has log n (log n + 1) / 2 layers of n minima and maxima.
        layers = math.log2(n) * (math.log2(n) + 1) / 2
        counts = {
            "sort_lanes": WIDTH * n * layers,
            "project": 2 * WIDTH * n * d,
            "cross_products": n * d * (d + 1),
        }
        for kernel, (name, operations) in enumerate(counts.items()):
            _repeat(kernel, *arrays)
            seconds = cpu_seconds(lambda call: _repeat(*call), [(kernel, *arrays)]) / _ROUNDS
            peak = peaks[min(kernel, 1)]
            yield {
                "Kernel": f"`{name}`",
                "Data": f"{n:,} × {d}",
                "Operations": figure(operations),
                "µs": figure(seconds * 1e6),
                "10⁹ a second": figure(operations / seconds / 1e9),
                "Peak": figure(peak / 1e9),
                "Share": f"{operations / seconds / peak:.0%}",
            }
