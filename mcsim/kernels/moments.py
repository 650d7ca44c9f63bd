"""Weighted means and covariances of `columns` (d, n), and the distances that they define."""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.vectors import combine_rows, row_products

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
def cross_products(columns: Floats, center: Floats, weights: Floats) -> Floats:
    """The (d, d) sum over the rows z of weight * (z - center)(z - center)ᵀ."""
    d, n = columns.shape
    total = np.zeros((d, d))
    piece = np.empty((d, min(n, _PIECE)))
    weighted, sums = np.empty(piece.shape[1]), np.empty(d)
    for first in range(0, n, _PIECE):
        count = _centred_piece(columns, center, first, piece)
        part = weights[first : first + count]
        for j in range(d):
            for i in range(count):
                weighted[i] = piece[j, i] * part[i]
            row_products(piece, j + 1, weighted, sums)
            for k in range(j + 1):
                total[j, k] += sums[k]
                total[k, j] = total[j, k]
    return total


@kernel
def _centred_piece(columns: Floats, center: Floats, first: int, piece: Floats) -> int:
    """Fill `piece` with the centred rows from `first` on, then zeros; return how many rows."""
    count = min(piece.shape[1], columns.shape[1] - first)
    for j in range(len(columns)):
        source, target, middle = columns[j, first:], piece[j], center[j]
        for i in range(count):
            target[i] = source[i] - middle
        for i in range(count, len(target)):
            target[i] = 0.0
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
def inverse_root(scatter: Floats, unit: float, root: Floats, independent: Floats) -> float:
    """Set `root` to the inverse Cholesky factor of `scatter`, and return its log determinant.

    A variable that the earlier ones determine, or whose variance is negligible beside `unit`,
    gets 0 in `independent`, and a rounding error's variance. Rows that keep to the data's
    subspace then have ordinary distances, and rows that leave it have huge ones.
    """
    d = len(scatter)
    log_determinant, product = 0.0, 1.0
    for j in range(d):
        for k in range(d):
            root[j, k] = 0.0
        root[j, j] = 1.0
        variance = scatter[j, j]
        for i in range(j):
            shared = 0.0
            for k in range(i + 1):
                shared += root[i, k] * scatter[j, k]
            shared *= independent[i]
            variance -= shared * shared
            for k in range(i + 1):
                root[j, k] -= shared * root[i, k]
        floor = NEGLIGIBLE_VARIANCE * max(scatter[j, j], unit)
        independent[j] = 1.0 if variance > floor else 0.0
        variance = max(variance, floor)
        factor = 1 / np.sqrt(variance)
        for k in range(j + 1):
            root[j, k] *= factor
        product *= variance
        if not 1e-30 < product < 1e30:
            log_determinant, product = log_determinant + np.log(product), 1.0
    return log_determinant + np.log(product)


@kernel
def whiten(columns: Floats, center: Floats, scatter: Floats, unit: float) -> tuple[Floats, Floats]:
    """The rows in coordinates where `scatter` is the identity, and which of those are independent.

    `unit` is a typical variance in these data; see `inverse_root`.
    """
    d, n = columns.shape
    root, independent = np.empty((d, d)), np.empty(d)
    inverse_root(scatter, unit, root, independent)
    white = np.empty((d, n))
    piece = np.empty((d, min(n, _PIECE)))
    combined = np.empty(piece.shape[1])
    for first in range(0, n, _PIECE):
        count = _centred_piece(columns, center, first, piece)
        for j in range(d):
            combine_rows(piece, j + 1, root[j], combined)
            target = white[j, first:]
            for i in range(count):
                target[i] = combined[i]
    return white, independent


@kernel
def squared_distances(columns: Floats, center: Floats, scatter: Floats, unit: float) -> Floats:
    """Each row's squared Mahalanobis distance; `unit` is as in `whiten`."""
    return squared_lengths(whiten(columns, center, scatter, unit)[0])


@kernel
def squared_lengths(columns: Floats) -> Floats:
    """Each row's squared Euclidean length."""
    lengths = np.zeros(columns.shape[1])
    for j in range(len(columns)):
        for i in range(len(lengths)):
            lengths[i] += columns[j, i] * columns[j, i]
    return lengths
