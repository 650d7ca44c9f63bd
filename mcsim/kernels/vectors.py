"""Matrix products along long rows, for compiled code.

`np.dot` would bring a second BLAS, with threads of its own, into every small fit.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, lane_sum, load, splat, store


@kernel
def row_products(matrix: Floats, depth: int, vector: Floats, out: Floats) -> None:
    """Set out[:depth] to matrix[:depth] @ vector."""
    n = matrix.shape[1]
    whole = n - n % WIDTH
    for j in range(0, depth, 4):
        j1, j2, j3 = min(j + 1, depth - 1), min(j + 2, depth - 1), min(j + 3, depth - 1)
        a = b = c = d = splat(0.0)
        for i in range(0, whole, WIDTH):
            part = load(vector, i)
            a += load(matrix, (j, i)) * part
            b += load(matrix, (j1, i)) * part
            c += load(matrix, (j2, i)) * part
            d += load(matrix, (j3, i)) * part
        e, f, g, h = lane_sum(a), lane_sum(b), lane_sum(c), lane_sum(d)
        for i in range(max(whole, n - WIDTH + 1), n):
            e += matrix[j, i] * vector[i]
            f += matrix[j1, i] * vector[i]
            g += matrix[j2, i] * vector[i]
            h += matrix[j3, i] * vector[i]
        out[j], out[j1], out[j2], out[j3] = e, f, g, h


@kernel
def add_products(
    matrix: Floats, depth: int, weights: Floats, start: int, stop: int, out: Floats
) -> None:
    """Add M W Mᵀ to the lower triangle of `out`, where M is matrix[:depth, start:stop].

    It reads on to the end of the last lanes. Tiles of two by three are the most that AVX2 keeps in
    registers; `out` needs two spare rows and columns for them. Its other triangle is junk.
    """
    for k in range(0, depth, 3):
        k1, k2 = min(k + 1, depth - 1), min(k + 2, depth - 1)
        for j in range(k, depth, 2):
            j1 = min(j + 1, depth - 1)
            a = b = c = d = e = f = splat(0.0)
            for i in range(start, stop, WIDTH):
                upper = load(weights, i) * load(matrix, (j, i))
                lower = load(weights, i) * load(matrix, (j1, i))
                column = load(matrix, (k, i))
                a, d = a + upper * column, d + lower * column
                column = load(matrix, (k1, i))
                b, e = b + upper * column, e + lower * column
                column = load(matrix, (k2, i))
                c, f = c + upper * column, f + lower * column
            out[j, k] += lane_sum(a)
            out[j, k + 1] += lane_sum(b)
            out[j, k + 2] += lane_sum(c)
            out[j + 1, k] += lane_sum(d)
            out[j + 1, k + 1] += lane_sum(e)
            out[j + 1, k + 2] += lane_sum(f)


@kernel
def add_rows(matrix: Floats, depth: int, factors: Floats, sign: float, out: Floats) -> None:
    """Add sign * (factors[:depth] @ matrix[:depth]) to `out`, as far as both are long."""
    n = min(matrix.shape[1], len(out))
    whole = n - n % WIDTH
    for j in range(0, depth, 4):
        j1, j2, j3 = min(j + 1, depth - 1), min(j + 2, depth - 1), min(j + 3, depth - 1)
        a = sign * factors[j]
        b = sign * factors[j1] if j1 > j else 0.0
        c = sign * factors[j2] if j2 > j1 else 0.0
        d = sign * factors[j3] if j3 > j2 else 0.0
        for i in range(0, whole, WIDTH):
            part = load(out, i) + a * load(matrix, (j, i)) + b * load(matrix, (j1, i))
            store(out, i, part + c * load(matrix, (j2, i)) + d * load(matrix, (j3, i)))
        for i in range(max(whole, n - WIDTH + 1), n):
            out[i] += a * matrix[j, i] + b * matrix[j1, i] + c * matrix[j2, i] + d * matrix[j3, i]


@kernel
def combine_rows(matrix: Floats, depth: int, factors: Floats, out: Floats) -> None:
    """Set `out` to factors[:depth] @ matrix[:depth]."""
    for i in range(len(out)):
        out[i] = 0.0
    add_rows(matrix, depth, factors, 1.0, out)


@kernel
def dot(first: Floats, second: Floats) -> float:
    """The inner product of two vectors."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def normalise(vector: Floats) -> float:
    """Scale `vector` to length 1, unless it is zero, and return the length that it had."""
    length = np.sqrt(dot(vector, vector))
    if length > 0:
        inverse = 1 / length
        for i in range(len(vector)):
            vector[i] *= inverse
    return length
