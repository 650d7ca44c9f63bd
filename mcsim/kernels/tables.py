"""Passes through a table (n, p) as users hold it, which cost less than a centred copy would.

The first two take four rows at a time, so that their sums go to memory and back a quarter as often.
They need p ≥ WIDTH: the last lanes of a row overlap those before, and `_fresh` blanks the repeats.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, Lanes, lane_sum, load, splat, store
from mcsim.kernels.vectors import dot, normalise

# Rows that are reduced together, which stay in the cache.
_PIECE = 256


@kernel
def sums_about_first_row(X: Floats, Y: Floats) -> tuple[Floats, Floats, Floats]:
    """The column sums of D and of D², and Y @ D, where D is `X` minus its first row."""
    n, p = X.shape
    sums, squares, cross = np.zeros(p), np.zeros(p), np.zeros((len(Y), p))
    fresh = _fresh(p)
    for i in range(0, n, 4):
        # The first row, which adds nothing, stands in for any past the end.
        i1, i2, i3 = (i + 1) * (i + 1 < n), (i + 2) * (i + 2 < n), (i + 3) * (i + 3 < n)
        for k in range(len(Y)):
            e, f, g, h = Y[k, i], Y[k, i1], Y[k, i2], Y[k, i3]
            for start in range(0, p, WIDTH):
                j = min(start, p - WIDTH)
                first = load(X, (0, j))
                a, b = load(X, (i, j)) - first, load(X, (i1, j)) - first
                c, d = load(X, (i2, j)) - first, load(X, (i3, j)) - first
                if j < start:
                    a, b, c, d = a * fresh, b * fresh, c * fresh, d * fresh
                store(cross, (k, j), load(cross, (k, j)) + a * e + b * f + c * g + d * h)
                if k == 0:
                    store(sums, j, load(sums, j) + a + b + c + d)
                    store(squares, j, load(squares, j) + a * a + b * b + c * c + d * d)
    return sums, squares, cross


@kernel
def scores_and_products(
    X: Floats, means: Floats, vector: Floats, scores: Floats, out: Floats
) -> None:
    """Set `scores` to (X - means) @ vector, and `out` to scores @ (X - means), in one pass."""
    n, p = X.shape
    fresh = _fresh(p)
    for j in range(p):
        out[j] = 0.0
    for i in range(0, n, 4):
        i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        a = b = c = d = splat(0.0)
        for start in range(0, p, WIDTH):
            j = min(start, p - WIDTH)
            mean, part = load(means, j), load(vector, j)
            if j < start:
                part *= fresh
            a, b = a + (load(X, (i, j)) - mean) * part, b + (load(X, (i1, j)) - mean) * part
            c, d = c + (load(X, (i2, j)) - mean) * part, d + (load(X, (i3, j)) - mean) * part
        e, f, g, h = lane_sum(a), lane_sum(b), lane_sum(c), lane_sum(d)
        scores[i], scores[i1], scores[i2], scores[i3] = e, f, g, h
        f, g, h = f * (i1 > i), g * (i2 > i1), h * (i3 > i2)
        for start in range(0, p, WIDTH):
            j = min(start, p - WIDTH)
            mean = load(means, j)
            part = (load(X, (i, j)) - mean) * e + (load(X, (i1, j)) - mean) * f
            part += (load(X, (i2, j)) - mean) * g + (load(X, (i3, j)) - mean) * h
            store(out, j, load(out, j) + (part * fresh if j < start else part))


@kernel
def _fresh(p: int) -> Lanes:
    """1 in the last p % WIDTH lanes, and 0 in the others."""
    flags = np.empty(WIDTH)
    for lane in range(WIDTH):
        flags[lane] = lane >= WIDTH - p % WIDTH
    return load(flags, 0)


@kernel
def triangular_factor(X: Floats, Y: Floats) -> Floats:
    """The lower triangular F whose F Fᵀ sums z zᵀ over the rows, where z is (1, x - x₁, y - y₁).

    `Y` is (n, q). Gram-Schmidt reduces each piece of rows together with the factor so far, which
    keeps the digits that summing the products themselves would lose.
    """
    (n, p), q = X.shape, Y.shape[1]
    d = 1 + p + q
    factor, work = np.zeros((d, d)), np.empty((d, _PIECE + d))
    for first in range(0, n, _PIECE):
        count = min(_PIECE, n - first)
        for j in range(d):
            for i in range(count, _PIECE):
                work[j, i] = 0.0
            for k in range(d):
                work[j, _PIECE + k] = factor[j, k]
        for i in range(count):
            work[0, i] = 1.0
        _differences(X, first, count, work[1:])
        _differences(Y, first, count, work[1 + p :])
        for j in range(d):
            axis = work[j]
            factor[j, j] = normalise(axis)
            for k in range(j + 1, d):
                other = work[k]
                part = factor[k, j] = dot(axis, other)
                for i in range(len(axis)):
                    other[i] -= part * axis[i]
    return factor


@kernel
def _differences(table: Floats, first: int, count: int, out: Floats) -> None:
    """Write `count` rows from `first` on, less the table's first row, to the columns of `out`."""
    for j in range(table.shape[1]):
        origin = table[0, j]
        for i in range(count):
            out[j, i] = table[np.uint64(first + i), j] - origin
