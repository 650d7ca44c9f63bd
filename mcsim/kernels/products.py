"""Products of a data matrix with a block of lanes.

Data are held as `columns`, of shape (d, n): one variable in each row of the array. Both kernels
keep several sums in registers; at an edge they repeat the last index instead of branching.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import load, splat, store


@kernel
def fill_lanes(vectors: Floats, first: int, block: Floats) -> None:
    """Put `vectors[first]` and those after it in the lanes of `block`, repeating the last one."""
    for lane in range(block.shape[1]):
        vector = np.uint64(min(first + lane, len(vectors) - 1))
        for j in range(vectors.shape[1]):
            block[j, lane] = vectors[vector, j]


@kernel
def project(columns: Floats, depth: int, directions: Floats, out: Floats) -> None:
    """Set out[i] to the sum of columns[j, i] * directions[j] over the first `depth` variables."""
    n = columns.shape[1]
    for i in range(0, n, 4):
        i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        a = b = c = d = splat(out.dtype.type(0))
        for j in range(depth):
            direction = load(directions, j)
            a += columns[j, i] * direction
            b += columns[j, i1] * direction
            c += columns[j, i2] * direction
            d += columns[j, i3] * direction
        store(out, i, a)
        store(out, i1, b)
        store(out, i2, c)
        store(out, i3, d)


@kernel
def accumulate(columns: Floats, depth: int, weights: Floats, out: Floats) -> None:
    """Set out[j] to the sum of columns[j, i] * weights[i] over the rows, for j below `depth`."""
    for j in range(0, depth, 4):
        j1, j2, j3 = min(j + 1, depth - 1), min(j + 2, depth - 1), min(j + 3, depth - 1)
        a = b = c = d = splat(0.0)
        for i in range(columns.shape[1]):
            weight = load(weights, i)
            a += columns[j, i] * weight
            b += columns[j1, i] * weight
            c += columns[j2, i] * weight
            d += columns[j3, i] * weight
        store(out, j, a)
        store(out, j1, b)
        store(out, j2, c)
        store(out, j3, d)
