"""Eigenvectors of small symmetric matrices, by Householder's reduction and implicit QR steps.

LAPACK takes the same steps, but at 6 × 6 it spends five times as long on preparing them.
"""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.vectors import combine_rows, dot, normalise

# Two steps for each eigenvalue are usual. Only values that are not finite reach this many.
_MOST_STEPS = 40


@kernel
def small_eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues in ascending order, and the eigenvectors as rows."""
    d = len(matrix)
    reduced, basis, size = np.empty((d, d)), np.empty((d, d)), 1e-300
    for j in range(d):
        for k in range(j + 1):
            size = max(size, abs(matrix[j, k]))
    for j in range(d):
        for k in range(d):
            reduced[j, k], basis[j, k] = matrix[j, k] / size, 1.0 if j == k else 0.0
    _tridiagonalise(reduced, basis)
    _diagonalise(reduced, basis)

    values, vectors = np.empty(d), np.empty((d, d))
    for j in range(d):
        place = 0
        for k in range(d):
            place += (reduced[k, k], k) < (reduced[j, j], j)
        values[place] = reduced[j, j] * size
        for k in range(d):
            vectors[place, k] = basis[j, k]
    return values, vectors


@kernel
def _tridiagonalise(matrix: Floats, basis: Floats) -> None:
    """Reflect `matrix` until it is tridiagonal, and the rows of `basis` with it."""
    d = len(matrix)
    normal, image, along = np.empty(d), np.empty(d), np.empty(d)
    for row in range(d - 2):
        for j in range(d):
            normal[j] = matrix[row, j] if j > row else 0.0
        if normalise(normal) < 1e-100:
            continue
        normal[row + 1] += math.copysign(1.0, normal[row + 1])
        normalise(normal)
        combine_rows(matrix, d, normal, image)
        combine_rows(basis, d, normal, along)
        middle = dot(normal, image)
        for j in range(row, d):
            twice, other = 2 * normal[j], 2 * image[j] - 4 * middle * normal[j]
            for k in range(d):
                matrix[j, k] -= twice * image[k] + other * normal[k]
                basis[j, k] -= twice * along[k]


@kernel
def _diagonalise(matrix: Floats, basis: Floats) -> None:
    """Rotate a tridiagonal `matrix` until its eigenvalues are on the diagonal, and `basis` with it.

    Only the diagonal and the entries just above it are used.
    """
    d = len(matrix)
    for last in range(d - 1, 0, -1):
        for _ in range(_MOST_STEPS):
            first = last
            while first and abs(matrix[first - 1, first]) > 1e-100 + 1e-16 * (
                abs(matrix[first - 1, first - 1]) + abs(matrix[first, first])
            ):
                first -= 1
            if first == last:
                break
            # Wilkinson's shift is the eigenvalue of the last two rows that is nearer the corner.
            half = (matrix[last - 1, last - 1] - matrix[last, last]) / 2
            link = matrix[last - 1, last]
            root = math.copysign(math.sqrt(half * half + link * link), half)
            shift = matrix[last, last] - link * link / (half + root)
            kept, bulge = matrix[first, first] - shift, matrix[first, first + 1]
            for j in range(first, last):
                length = math.sqrt(kept * kept + bulge * bulge)
                cos, sin = (kept / length, bulge / length) if length > 1e-150 else (1.0, 0.0)
                if j > first:
                    matrix[j - 1, j] = length
                link = matrix[j, j + 1]
                turned = sin * (matrix[j + 1, j + 1] - matrix[j, j]) + 2 * cos * link
                matrix[j, j] += sin * turned
                matrix[j + 1, j + 1] -= sin * turned
                kept = matrix[j, j + 1] = cos * turned - link
                if j + 1 < last:
                    bulge = sin * matrix[j + 1, j + 2]
                    matrix[j + 1, j + 2] *= cos
                for k in range(d):
                    upper, lower = basis[j, k], basis[j + 1, k]
                    basis[j, k] = cos * upper + sin * lower
                    basis[j + 1, k] = cos * lower - sin * upper
