"""Weighted means and covariances of `columns` (d, n), and the distances that they define."""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    entry,
    like,
    log,
    maximum,
    set_entry,
    sqrt,
    where,
)
from mcsim.kernels.vectors import add_products, combine_rows

# A variance that is this small a share of its variable's is rounding error.
NEGLIGIBLE_VARIANCE = 1e-13

# Long data are worked through in pieces of this many rows, which stay in the cache.
_PIECE = 256


@kernel
def weighted_mean(columns: Floats, weights: Floats) -> Floats:
    """The weighted mean; exact for a variable that is constant where the weights are positive."""
    d, n = columns.shape
    total, typical = 0.0, 0
    for i in range(n):
        total += weights[i]
    while typical < n - 1 and 2 * n * weights[typical] < total:
        typical += 1
    mean = np.empty(d)
    for j in range(d):
        origin, excess = columns[j, typical], 0.0
        for i in range(n):
            excess += weights[i] * (columns[j, i] - origin)
        mean[j] = origin + excess / total
    return mean


@kernel
def centred(columns: Floats, center: Floats) -> Floats:
    """The rows minus `center`. On a small table NumPy takes three times as long to broadcast."""
    differences = np.empty(columns.shape)
    _centred_piece(columns, center, 0, differences)
    return differences


@kernel
def scatter_factor(columns: Floats, center: Floats, weights: Floats) -> Floats:
    """The centred rows times the roots of their weights: F, where F Fᵀ is `cross_products`."""
    d, n = columns.shape
    factor, roots = np.empty((d, n)), np.empty(n)
    for i in range(n):
        roots[i] = np.sqrt(weights[i])
    for j in range(d):
        middle = center[j]
        for i in range(n):
            factor[j, i] = (columns[j, i] - middle) * roots[i]
    return factor


@kernel
def weighted_factor(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean, and the centred rows times the roots of their weights."""
    center = weighted_mean(columns, weights)
    return center, scatter_factor(columns, center, weights)


@kernel
def cross_products(columns: Floats, center: Floats, weights: Floats) -> Floats:
    """The (d, d) sum over the rows z of weight * (z - center)(z - center)ᵀ."""
    d, n = columns.shape
    length = -(-min(n, _PIECE) // WIDTH) * WIDTH
    sums, piece, part = np.zeros((d + 2, d + 2)), np.empty((d, length)), np.empty(length)
    for first in range(0, n, _PIECE):
        count = _centred_piece(columns, center, first, piece)
        for i in range(count):
            part[i] = weights[np.uint64(first + i)]
        for i in range(count, length):
            part[i] = 0.0
        add_products(piece, d, part, 0, count, sums)
    total = np.empty((d, d))
    for j in range(d):
        for k in range(j + 1):
            total[j, k] = total[k, j] = sums[j, k]
    return total


@kernel
def _centred_piece(columns: Floats, center: Floats, first: int, piece: Floats) -> int:
    """Fill `piece` with the centred rows from `first` on, then zeros; return how many rows."""
    count = min(piece.shape[1], columns.shape[1] - first)
    for j in range(len(columns)):
        middle = center[j]
        for i in range(count):
            piece[j, i] = columns[j, np.uint64(first + i)] - middle
    for i in range(count, piece.shape[1]):
        for j in range(len(columns)):
            piece[j, i] = 0.0
    return count


@kernel
def moments(columns: Floats, rows: Flags) -> tuple[Floats, Floats]:
    """The mean and covariance (divisor: count minus one) of the marked rows."""
    count, weights = 0, np.empty(len(rows))
    for i in range(len(rows)):
        count += rows[i]
    for i in range(len(rows)):
        weights[i] = rows[i] * (1 / max(count - 1, 1))
    mean = weighted_mean(columns, weights)
    return mean, cross_products(columns, mean, weights)


@kernel
def inverse_root(scatter: Floats, unit: float, root: Floats, independent: Floats) -> Lanes:
    """Set `root` to the inverse Cholesky factor of `scatter`, and return its log determinant.

    A variable that the earlier ones determine, or whose variance is negligible beside `unit`,
    gets 0 in `independent`, and a rounding error's variance. Rows that keep to the data's
    subspace then have ordinary distances, and rows that leave it have huge ones.

    With one more axis, the arrays hold a matrix in each lane, and the result is lanes.
    """
    d = len(scatter)
    zero = like(entry(scatter, (0, 0)), 0.0)
    log_determinant, product = zero, zero + 1
    for j in range(d):
        for k in range(d):
            set_entry(root, (j, k), 0.0)
        set_entry(root, (j, j), 1.0)
        variance = entry(scatter, (j, j))
        floor = NEGLIGIBLE_VARIANCE * maximum(unit, variance)
        for i in range(j):
            shared = zero
            for k in range(i + 1):
                shared += entry(root, (i, k)) * entry(scatter, (j, k))
            shared *= entry(independent, i)
            variance -= shared * shared
            for k in range(i + 1):
                set_entry(root, (j, k), entry(root, (j, k)) - shared * entry(root, (i, k)))
        set_entry(independent, j, where(variance > floor, 1.0, 0.0))
        variance = maximum(floor, variance)
        factor = 1 / sqrt(variance)
        for k in range(j + 1):
            set_entry(root, (j, k), entry(root, (j, k)) * factor)
        product *= variance
        if j == d - 1 or any_lane((product < 1e-30) | (product > 1e30)):
            log_determinant, product = log_determinant + log(product), zero + 1
    return log_determinant


@kernel
def whiten(columns: Floats, center: Floats, scatter: Floats, unit: float) -> tuple[Floats, Floats]:
    """The rows in coordinates where `scatter` is the identity, and which of those are independent.

    `unit` is a typical variance in these data; see `inverse_root`.
    """
    d = len(columns)
    root, independent = np.empty((d, d)), np.empty(d)
    inverse_root(scatter, unit, root, independent)
    return transformed(columns, center, root), independent


@kernel
def transformed(columns: Floats, center: Floats, matrix: Floats) -> Floats:
    """matrix @ (z - center) for each row z."""
    d, n = columns.shape
    images, piece = np.empty((len(matrix), n)), np.empty((d, min(n, _PIECE)))
    for first in range(0, n, _PIECE):
        count = _centred_piece(columns, center, first, piece)
        for j in range(len(matrix)):
            depth = d
            while depth and matrix[j, depth - 1] == 0:
                depth -= 1
            combine_rows(piece, depth, matrix[j], images[j, first : first + count])
    return images


@kernel
def squared_distances(columns: Floats, center: Floats, scatter: Floats, unit: float) -> Floats:
    """Each row's squared Mahalanobis distance; `unit` is as in `whiten`."""
    d, n = columns.shape
    root, distances = np.empty((d, d)), np.empty(n)
    inverse_root(scatter, unit, root, np.empty(d))
    piece, white = np.empty((d, min(n, _PIECE))), np.empty(min(n, _PIECE))
    for first in range(0, n, _PIECE):
        part = distances[first : first + _centred_piece(columns, center, first, piece)]
        for j in range(d):
            combine_rows(piece, j + 1, root[j], white)
            for i in range(len(part)):
                part[i] = white[i] * white[i] + (part[i] if j else 0.0)
    return distances


@kernel
def squared_lengths(columns: Floats) -> Floats:
    """Each row's squared Euclidean length."""
    lengths = np.zeros(columns.shape[1])
    for j in range(len(columns)):
        for i in range(len(lengths)):
            lengths[i] += columns[j, i] * columns[j, i]
    return lengths
