"""Random rows for compiled searches, whose number of draws is not known beforehand.

Passing a NumPy `Generator` into compiled code costs as much as a small fit, so a search takes
one word from it and expands that with SplitMix64.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcsim.contracts import Integers
from mcsim.kernels.jit import kernel

Stream: TypeAlias = NDArray[np.uint64]


def stream_from(rng: np.random.Generator) -> Stream:
    """The state of a new stream, seeded by `rng`."""
    return rng.bit_generator.random_raw(1)


@kernel
def draw_below(stream: Stream, bound: int) -> int:
    """A uniform integer from 0 to `bound` - 1."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    word = stream[0]
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    word ^= word >> np.uint64(31)
    return int(np.int64(word >> np.uint64(11)) * 2.0**-53 * bound)


@kernel
def draw_next(stream: Stream, rows: Integers, taken: int) -> int:
    """Draw without replacement: swap a random one of `rows[taken:]` into place, and return it."""
    other = taken + draw_below(stream, len(rows) - taken)
    rows[taken], rows[other] = rows[other], rows[taken]
    return rows[taken]


@kernel
def one_pool(n: int) -> Integers:
    """The `pools` from which `draw_subsets` draws among all of `n` rows."""
    pools = np.empty((1, n), np.int64)
    for i in range(n):
        pools[0, i] = i
    return pools


@kernel
def draw_subsets(stream: Stream, pools: Integers, count: int, size: int) -> Integers:
    """`count` subsets of `size` distinct entries, from each row of `pools` in turn (shuffled)."""
    subsets = np.empty((count, size), np.int64)
    for subset in range(count):
        pool = pools[subset % len(pools)]
        for taken in range(size):
            subsets[subset, taken] = draw_next(stream, pool, taken)
    return subsets
