"""Random starts for the S and LTS searches, drawn and refitted `WIDTH` at a time.

A batch's coefficients are a (p, WIDTH) block, one start in each lane.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.draws import Stream, draw_below
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, any_lane, load, splat, sqrt, store, where
from mcsim.kernels.moments import NEGLIGIBLE_VARIANCE
from mcsim.kernels.products import accumulate
from mcsim.kernels.sorting import empty_block

# A row depends on those before it if no more than this share of its squared length is new.
_DEPENDENT = 1e-16

# Products of columns formed at a time, so that they stay in the cache.
_PAIRS = 16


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
                        taken = drawn[lane]
                        other = taken + draw_below(stream, n - taken)
                        i = order[lane, other]
                        order[lane, other], order[lane, taken] = order[lane, taken], i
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
def refit_starts(table: Floats, weights: Floats, sums: Floats, starts: Floats) -> None:
    """Replace each start by the least squares fit with its lane of its batch's `weights`.

    The table's residuals must be the response. `sums` has room for each batch's lower triangle of
    normal equations, row after row. The batches share each product of two columns.
    """
    pairs, length = sums.shape[1], table.shape[1]
    products = np.empty((_PAIRS, length))
    j = k = 0
    for first in range(0, pairs, _PAIRS):
        count = min(_PAIRS, pairs - first)
        for pair in range(count):
            for i in range(0, length, WIDTH):
                store(products, (pair, i), load(table, (j, i)) * load(table, (k, i)))
            j, k = (j, k + 1) if k < j else (j + 1, 0)
        for batch in range(len(starts)):
            accumulate(products, count, weights[batch], sums[batch][first:])
    for batch in range(len(starts)):
        _solve(sums[batch], starts[batch])


@kernel
def _solve(sums: Floats, coef: Floats) -> None:
    """Solve packed normal equations by LDLᵀ; a dependent column's coefficient is 0."""
    p = len(coef)
    for j in range(p):
        own = j * (j + 1) // 2
        pivot = diagonal = load(sums, own + j)
        for k in range(j):
            scaled = load(sums, own + k) * load(sums, k * (k + 3) // 2)
            store(coef, k, scaled)
            pivot -= scaled * load(sums, own + k)
        store(sums, own + j, where(pivot > NEGLIGIBLE_VARIANCE * diagonal, 1.0 / pivot, 0.0))
        for i in range(j + 1, p + 1):
            row = i * (i + 1) // 2
            value = load(sums, row + j)
            for k in range(j):
                value -= load(sums, row + k) * load(coef, k)
            store(sums, row + j, value)
    for j in range(p - 1, -1, -1):
        value = load(sums, p * (p + 1) // 2 + j)
        for i in range(j + 1, p):
            value -= load(sums, i * (i + 1) // 2 + j) * load(coef, i)
        store(coef, j, value * load(sums, j * (j + 3) // 2))
