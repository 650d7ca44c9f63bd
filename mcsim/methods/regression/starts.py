"""Random starts for the S and LTS searches, drawn and refitted `WIDTH` at a time.

A batch's coefficients are a (p, WIDTH) block, one start in each lane.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.draws import Stream, draw_next
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, any_lane, load, splat, sqrt, store, where
from mcsim.kernels.moments import NEGLIGIBLE_VARIANCE
from mcsim.kernels.sorting import empty_block
from mcsim.methods.regression.least_squares import Four, add_products, four_zeros

# A row depends on those before it if no more than this share of its squared length is new.
_DEPENDENT = 1e-16

# Rows summed at a time, so that their weights stay in the fastest cache.
_CHUNK = 256


@kernel
def draw_starts(table: Floats, n: int, batches: int, stream: Stream) -> Floats:
    """Exact fits through p random rows each, as an array of shape (batches, p, WIDTH).

    A row that depends linearly on those already drawn is passed over, or dummy columns would
    make most draws singular.
    """
    p = len(table) - 2
    starts = np.zeros((batches, p, WIDTH))
    order, drawn = np.empty((WIDTH, n), np.int64), np.empty(WIDTH, np.int64)
    for lane in range(WIDTH):
        for i in range(n):
            order[lane, i] = i
    row, parts, wanted = empty_block(p + 1), empty_block(p), np.empty(WIDTH)
    # Orthonormal directions in which the coefficients can move without leaving the rows drawn.
    free = empty_block(p * p).reshape(p, p, WIDTH)
    for batch in range(batches):
        coef = starts[batch]
        for lane in range(WIDTH):
            drawn[lane] = 0
        for j in range(p):
            for k in range(p):
                store(free, (j, k), 1.0 if j == k else 0.0)
        for last in range(p - 1, -1, -1):
            store(wanted, 0, 1.0)
            while True:
                for lane in range(WIDTH):
                    if wanted[lane]:
                        i = draw_next(stream, order[lane], drawn[lane])
                        drawn[lane] += 1
                        for k in range(p):
                            row[k, lane] = table[k, i]
                        row[p, lane] = table[p + 1, i]
                new = whole = splat(0.0)
                for k in range(p):
                    whole += load(row, k) * load(row, k)
                for j in range(last + 1):
                    part = splat(0.0)
                    for k in range(p):
                        part += load(free, (j, k)) * load(row, k)
                    store(parts, j, part)
                    new += part * part
                dependent = new <= _DEPENDENT * whole
                store(wanted, 0, where(dependent, 1.0, 0.0))
                for lane in range(WIDTH):
                    if drawn[lane] == n:
                        wanted[lane] = 0.0
                if not any_lane(load(wanted, 0) > 0):
                    break
            _pass_through(row, parts, last, where(dependent, np.inf, new), free, coef)
            for lane in range(WIDTH):
                drawn[lane] = min(drawn[lane], n - 1)
    return starts


@kernel
def _pass_through(
    row: Floats, parts: Floats, last: int, new: Floats, free: Floats, coef: Floats
) -> None:
    """Move `coef` onto `row`, and reflect the direction used into place `last` of `free`."""
    p = len(coef)
    residual = load(row, p)
    for k in range(p):
        residual -= load(row, k) * load(coef, k)
    step, own = residual / new, load(parts, last)
    length = where(own < 0, -1.0, 1.0) * sqrt(new)
    reflection = where(new < np.inf, 1.0 / (new + length * own), 0.0)
    length = where(new < np.inf, length, 0.0)
    for k in range(p):
        along = splat(0.0)
        for j in range(last + 1):
            along += load(parts, j) * load(free, (j, k))
        store(coef, k, load(coef, k) + step * along)
        along = (along + length * load(free, (last, k))) * reflection
        for j in range(last):
            store(free, (j, k), load(free, (j, k)) - along * load(parts, j))


@kernel
def _four_values(table: Floats, at: tuple[int, int, int, int], i: int) -> Four:
    row = np.uint64(i)
    a, b, c, d = np.uint64(at[0]), np.uint64(at[1]), np.uint64(at[2]), np.uint64(at[3])
    return splat(table[a, row]), splat(table[b, row]), splat(table[c, row]), splat(table[d, row])


@kernel
def _four_rows(table: Floats, j: int, i: int) -> Four:
    at, first = np.uint64(j), np.uint64(i)
    a, b = table[at, first], table[at, first + np.uint64(1)]
    c, d = table[at, first + np.uint64(2)], table[at, first + np.uint64(3)]
    return splat(a), splat(b), splat(c), splat(d)


@kernel
def batch_distances(table: Floats, coef: Floats, out: Floats) -> None:
    """Write each start's absolute residuals, padding included, to the block `out`."""
    p = len(coef)
    for i in range(0, table.shape[1], 8):
        early, late = _four_rows(table, p + 1, i), _four_rows(table, p + 1, i + 4)
        for j in range(p):
            factor = 0.0 - load(coef, j)
            early = add_products(early, factor, _four_rows(table, j, i))
            late = add_products(late, factor, _four_rows(table, j, i + 4))
        for k in range(4):
            store(out, i + k, abs(early[k]))
            store(out, i + 4 + k, abs(late[k]))


@kernel
def batch_refit(table: Floats, n: int, weights: Floats, products: Floats, coef: Floats) -> None:
    """Replace each start by the least squares fit with its lane of `weights`.

    `products` is room for (p + 4, p + 4) lanes.
    """
    p = len(coef)
    for start in range(0, n, _CHUNK):
        for j in range(0, p + 1, 4):
            down = _four_columns(j, p)
            for k in range(0, min(j + 1, p), 4):
                across = _four_columns(k, p)
                a = b = c = d = four_zeros()
                for i in range(start, min(start + _CHUNK, n)):
                    w = load(weights, i)
                    left, right = _four_values(table, down, i), _four_values(table, across, i)
                    a, b = add_products(a, w * left[0], right), add_products(b, w * left[1], right)
                    c, d = add_products(c, w * left[2], right), add_products(d, w * left[3], right)
                for m in range(4):
                    for row, sums in ((j, a), (j + 1, b), (j + 2, c), (j + 3, d)):
                        before = load(products, (row, k + m)) if start else splat(0.0)
                        store(products, (row, k + m), before + sums[m])
    _solve(products, coef)


@kernel
def _four_columns(j: int, p: int) -> tuple[int, int, int, int]:
    """Four rows of a table from `j` on, where the response follows the last predictor."""
    y = p + 1
    return (
        j if j < p else y,
        j + 1 if j + 1 < p else y,
        j + 2 if j + 2 < p else y,
        j + 3 if j + 3 < p else y,
    )


@kernel
def _solve(products: Floats, coef: Floats) -> None:
    """Solve bordered normal equations by LDLᵀ; a dependent column's coefficient is 0."""
    p = len(coef)
    for j in range(p):
        pivot = diagonal = load(products, (j, j))
        for k in range(j):
            scaled = load(products, (j, k)) * load(products, (k, k))
            store(coef, k, scaled)
            pivot -= scaled * load(products, (j, k))
        store(products, (j, j), where(pivot > NEGLIGIBLE_VARIANCE * diagonal, 1.0 / pivot, 0.0))
        for i in range(j + 1, p + 1):
            value = load(products, (i, j))
            for k in range(j):
                value -= load(products, (i, k)) * load(coef, k)
            store(products, (i, j), value)
    for j in range(p - 1, -1, -1):
        value = load(products, (p, j))
        for i in range(j + 1, p):
            value -= load(products, (i, j)) * load(coef, i)
        store(coef, j, value * load(products, (j, j)))
