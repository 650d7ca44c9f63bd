"""Order statistics of one long vector, in linear time.

Each round counts the values on either side of a pivot with the vector units, then keeps one side
without branching. Ties cost nothing extra, and a NaN spoils the answer but cannot cause a hang.
"""

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.kernels.jit import kernel


@kernel
def _pivot(values: Floats, count: int, share: float) -> float:
    """Of three values, the one likeliest to lie just past the quantile `share`, seen from its end.

    The three positions change with `count`, so that no order of the values is always slow.
    """
    shift = (count * 2654435761 >> 7 & 1023) * count // 3072
    a, b, c = values[shift], values[shift + count // 3], values[shift + 2 * count // 3]
    if share < 0.2:
        return min(a, min(b, c))
    if share > 0.8:
        return max(a, max(b, c))
    return max(min(a, b), min(max(a, b), c))


@kernel
def select_pair(values: Floats, rank: int) -> tuple[float, float]:
    """The values at `rank` and `rank` + 1 (from 0) in ascending order. Overwrites `values`.

    The second is infinite where `rank` is the last.
    """
    count, following = len(values), np.inf
    while count > 0:
        pivot = _pivot(values, count, (rank + 0.5) / count)
        below = above = kept = 0
        for i in range(count):
            below += values[i] < pivot
            above += values[i] > pivot
        if rank < below:
            following = pivot
            for i in range(count):
                value = values[i]
                values[np.uint64(kept)] = value
                kept += value < pivot
        elif rank >= count - above:
            rank -= count - above
            for i in range(count):
                value = values[i]
                values[np.uint64(kept)] = value
                kept += value > pivot
        elif rank + 1 < count - above:
            return pivot, pivot
        else:
            for i in range(count):
                following = min(following, values[i] if values[i] > pivot else np.inf)
            return pivot, following
        count = kept
    return np.nan, np.nan


@kernel
def median(values: Floats) -> float:
    """The median. Overwrites `values`."""
    lower, upper = select_pair(values, (len(values) - 1) // 2)
    return lower if len(values) % 2 else (lower + upper) / 2


@kernel
def select_by_weight(values: Floats, weights: Floats, labels: Integers, needed: float) -> int:
    """The label of the value at which the weights, added in ascending order, reach `needed`.

    Where they never do, it is the largest value's; with no values it is -1. Overwrites the arrays.
    """
    count, label, total = len(values), -1, 0.0
    for i in range(count):
        total += weights[i]
    while count > 0:
        pivot = _pivot(values, count, needed / total)
        below = level = 0.0
        for i in range(count):
            below += weights[i] * (values[i] < pivot)
            level += weights[i] * (values[i] == pivot)
        if below > 0 and needed <= below:
            side, total = -1.0, below
        else:
            for i in range(count):
                if values[i] == pivot:
                    label = labels[i]
            if needed <= below + level:
                break
            side, total, needed = 1.0, total - below - level, needed - below - level
        kept = 0
        for i in range(count):
            value, place = values[i], np.uint64(kept)
            values[place], weights[place], labels[place] = value, weights[i], labels[i]
            kept += side * value > side * pivot
        count = kept
    return label
