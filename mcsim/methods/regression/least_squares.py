"""The weighted least squares core that every regression method refits with.

It works on a *table*: a C-ordered array whose first p rows are the columns of the design,
intercept included, followed by the current residuals and the response. Each row is padded with
zeros to whole `Lanes`, and a vector of weights has the same padded length.

A refit solves for the *change* of the coefficients from the residuals. So each refit corrects the
rounding of the last, and a coefficient that the weighted rows do not determine keeps its value.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, load, splat, store
from mcsim.kernels.moments import NEGLIGIBLE_VARIANCE
from mcsim.kernels.vectors import add_products, add_rows, combine_rows, row_products

RESIDUALS, RESPONSE = -2, -1

EPSILON = float(np.finfo(np.float64).eps)

# Rows summed at a time, so that each is read from memory once.
_CHUNK = 512


def empty_table(p: int, n: int) -> Floats:
    """A table for `n` rows, uninitialised but for its padding."""
    return _aligned(np.empty((p + 2) * (n + WIDTH) + WIDTH), p + 2, n)


@kernel
def _aligned(memory: Floats, rows: int, n: int) -> Floats:
    length = -(-n // WIDTH) * WIDTH
    skip = -np.int64(memory.ctypes.data) // 8 % WIDTH
    table = memory[skip : skip + rows * length].reshape(rows, length)
    for j in range(rows):
        store(table, (j, length - WIDTH), 0.0)
    return table


def take_rows(table: Floats, rows: np.ndarray, spare: int = 0) -> Floats:
    """A new table of the given rows of data, and `spare` more to be filled."""
    taken = empty_table(len(table) - 2, len(rows) + spare)
    taken[:, : len(rows)] = table.take(rows, axis=1)
    return taken


@kernel
def set_residuals(table: Floats, coef: Floats) -> None:
    """Make the table's residuals those of `coef`."""
    for i in range(0, table.shape[1], WIDTH):
        store(table, (len(coef), i), load(table, (len(coef) + 1, i)))
    add_rows(table, len(coef), coef, -1.0, table[RESIDUALS])


@kernel
def normal_equations(table: Floats, weights: Floats) -> Floats:
    """XᵀWX, bordered below by rᵀWX and rᵀWr. Only the lower triangle is meaningful."""
    p, length = len(table) - 2, table.shape[1]
    products = np.zeros((p + 3, p + 3))
    for start in range(0, length, _CHUNK):
        add_products(table, p + 1, weights, start, min(start + _CHUNK, length), products)
    return products


@kernel
def factorise(products: Floats, p: int) -> bool:
    """Overwrite `normal_equations` with its Cholesky factor, holding reciprocals on the diagonal.

    A column that depends on those before it gets zeros. Returns whether none does.
    """
    regular = True
    for j in range(p):
        pivot = products[j, j]
        for k in range(j):
            pivot -= products[j, k] ** 2
        independent = pivot > NEGLIGIBLE_VARIANCE * abs(products[j, j])
        regular &= independent
        products[j, j] = reciprocal = 1 / np.sqrt(pivot) if independent else 0.0
        for i in range(j + 1, p + 1):
            value = products[i, j]
            for k in range(j):
                value -= products[i, k] * products[j, k]
            products[i, j] = value * reciprocal
    return regular


@kernel
def add_solution(factor: Floats, coef: Floats) -> float:
    """Add the solution δ of the factorised equations to `coef`, and return δᵀXᵀWXδ."""
    p, size = len(coef), 0.0
    for j in range(p):
        size += factor[p, j] ** 2
    for j in range(p - 1, -1, -1):
        change = factor[p, j] * factor[j, j]
        coef[j] += change
        for k in range(j):
            factor[p, k] -= change * factor[j, k]
    return size


@kernel
def rounding_error(products: Floats, coef: Floats) -> float:
    """A bound on the weighted sum of squares of the residuals' rounding errors."""
    p, total = len(coef), 0.0
    for j in range(p):
        total += abs(products[j, j]) * coef[j] ** 2
    return total * p * (4 * EPSILON) ** 2


@kernel
def refit(table: Floats, weights: Floats, coef: Floats) -> float:
    """Move `coef` and the residuals to the weighted least squares fit.

    Returns the weighted root mean square change of the fitted values, less its rounding error.
    """
    products = normal_equations(table, weights)
    total, noise = products[0, 0], rounding_error(products, coef)
    factorise(products, len(coef))
    size = add_solution(products, coef)
    set_residuals(table, coef)
    return np.sqrt(max(size - noise, 0.0) / total)


@kernel
def inverse_root(factor: Floats, p: int) -> Floats:
    """The upper triangle R with R Rᵀ = (XᵀWX)⁻¹, from its factor. A dependent column gets zeros."""
    root = np.empty((p, p))
    for j in range(p):
        for i in range(p):
            value = 1.0 if i == j else 0.0
            for k in range(j, i):
                value -= factor[i, k] * root[j, k]
            root[j, i] = value * factor[i, i]
    return root


def ridged_inverse(table: Floats, weights: Floats) -> Floats:
    """Nearly (XᵀWX)⁻¹, but finite and huge in the directions that the weighted rows leave open."""
    p = len(table) - 2
    products = normal_equations(table, weights)
    products[range(p), range(p)] += 1e-7
    factorise(products, p)
    root = inverse_root(products, p)
    return root @ root.T


@kernel
def sandwich(table: Floats, bread: Floats, weights: Floats) -> Floats:
    """`bread` XᵀWX `bread`ᵀ."""
    p, products = len(bread), normal_equations(table, weights)
    for j in range(p):
        for k in range(j):
            products[k, j] = products[j, k]
    half, whole = np.empty(p), np.empty((p, p))
    for j in range(p):
        combine_rows(products, p, bread[j], half)
        row_products(bread, p, half, whole[j])
    return whole


def plain_sandwich(table: Floats, inverse: Floats, scores: Floats) -> Floats:
    """`inverse` (Σ score² x xᵀ) `inverse`."""
    return sandwich(table, inverse, scores * scores)


@kernel
def leverages(table: Floats, inverse: Floats) -> Floats:
    """xᵀ `inverse` x for each row x."""
    out = np.empty(table.shape[1])
    for i in range(0, len(out), WIDTH):
        total = splat(0.0)
        for j in range(len(inverse)):
            own = load(table, (j, i))
            half = own * (inverse[j, j] / 2)
            for k in range(j):
                half += inverse[j, k] * load(table, (k, i))
            total += own * half
        store(out, i, 2 * total)
    return out
