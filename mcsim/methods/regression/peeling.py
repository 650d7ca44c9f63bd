"""Starts for the S and LTS searches that do not depend on luck.

With many predictors, no random start is free of leverage points. So, as Peña and Prieto do, we look
along directions in which the rows split in two or have a tight core, drop the rows that lie
furthest out, and look again. Least squares on the rows left after each round is a start.

The directions are found from the columns and their principal components. Searches that are affine
equivariant have nothing to go by at ten rows per column.
"""

from collections.abc import Iterator

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, Lanes, lane_sum, load, minimum, splat, store, where
from mcsim.kernels.moments import NEGLIGIBLE_VARIANCE
from mcsim.kernels.products import accumulate, fill_lanes, project
from mcsim.kernels.sorting import empty_block, sort_lanes
from mcsim.methods.columns import Kind, ties_of
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS, refit, set_residuals, take_rows
from mcsim.methods.regression.scales import coverage

# The share of the rows left after each round.
_SHARES = (0.68, 0.5, 0.35)
# A longer table is peeled on a subsample of this many rows per coefficient.
_ROWS_PER_COEFFICIENT = 25
_TURNS = 4


def peeled_starts(design: Design, rng: np.random.Generator) -> Iterator[Floats]:
    """Least squares fits to ever fewer of the rows."""
    n = min(design.n, _ROWS_PER_COEFFICIENT * design.p)
    rows = np.arange(n) if n == design.n else rng.choice(design.n, n, replace=False)
    columns = np.delete(design.standardised.take(rows, axis=1), RESIDUALS, axis=0)
    # Being in a small group does not make a row outlying.
    kinds = ties_of(columns).kinds
    columns, continuous = columns[kinds > Kind.DUMMY], kinds[kinds > Kind.DUMMY] == Kind.CONTINUOUS
    fewest = min(2 * design.p, coverage(n, design.p))
    for share in _SHARES:
        kept = _outlyingness(columns, continuous).argsort()[: max(int(share * n), fewest)]
        rows, columns = rows[kept], columns.take(kept, axis=1)
        yield _least_squares(design, rows)


def _least_squares(design: Design, rows: Integers) -> Floats:
    table, coef = take_rows(design.table, rows), np.zeros(design.p)
    set_residuals(table, coef)
    refit(table, table[0], coef)
    return coef


def _outlyingness(columns: Floats, continuous: Flags) -> Floats:
    """Each row's score along the principal components and the `continuous` columns."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    products = centred.dot(centred.T)
    lengths = np.sqrt(products.diagonal()) + 1e-150
    variances, axes = np.linalg.eigh(products / lengths / lengths[:, None])
    varying = variances > NEGLIGIBLE_VARIANCE
    if not varying.any():
        return np.zeros(columns.shape[1])
    axes, deviations = axes[:, varying], np.sqrt(variances[varying])
    white = (axes / deviations / lengths[:, None]).T.dot(centred)
    return _pursue(white, np.concatenate([np.eye(len(white)), (axes * deviations)[continuous]]))


@kernel
def _pursue(white: Floats, directions: Floats) -> Floats:
    """The sum over directions of each row's fourth power of distance from the median.

    `white` has orthonormal rows. To the given `directions` are added the most promising of them,
    refined by 2-means: cut the rows where the sides differ most, and aim at one side's mean.
    """
    d, n = white.shape
    lanes, along, ordered, sums = empty_block(d), empty_block(n), empty_block(n + 1), empty_block(n)
    merits = np.empty((2, len(directions) + WIDTH))
    for i in range(n):
        store(sums, i, 0.0)
    for first in range(0, len(directions), WIDTH):
        fill_lanes(directions, first, lanes)
        project(white, d, lanes, along)
        sort_lanes(along, n, ordered)
        store(merits, (0, first), _best_cut(ordered, n)[0])
        store(merits, (1, first), 1.0 / _add_distances(along, ordered, sums))

    # Half of the lanes take the clearest cuts, and half the tightest cores.
    for lane in range(WIDTH):
        merit, best = merits[lane % 2], 0
        for k in range(len(directions)):
            best = k if merit[k] > merit[best] else best
        merit[best] = -1.0
        for j in range(d):
            lanes[j, lane] = directions[best, j]
    for turn in range(_TURNS + 1):
        project(white, d, lanes, along)
        sort_lanes(along, n, ordered)
        if turn < _TURNS:
            cut = _best_cut(ordered, n)[1]
            for i in range(n):
                store(along, i, where(load(along, i) > cut, 1.0, 0.0))
            accumulate(white, d, along, lanes)
    _add_distances(along, ordered, sums)

    scores = np.empty(n)
    for i in range(n):
        scores[i] = lane_sum(load(sums, i))
    return scores


@kernel
def _best_cut(ordered: Floats, n: int) -> tuple[Lanes, Lanes]:
    """The largest variance between the two sides of a cut of these centred values, and that cut."""
    below = most = cut = splat(0.0)
    for size in range(1, n):
        below += load(ordered, size - 1)
        between = below * below * (1 / (size * (n - size)))
        cut = where(between > most, load(ordered, size - 1), cut)
        most = where(between > most, between, most)
    return most, cut


@kernel
def _add_distances(along: Floats, ordered: Floats, sums: Floats) -> Lanes:
    """Add to `sums`, with the length of the shortest half as the unit; return that length."""
    n = len(along)
    median, shortest = load(ordered, n // 2), splat(np.inf)
    for i in range(n - n // 2):
        shortest = minimum(shortest, load(ordered, i + n // 2) - load(ordered, i))
    shortest += 1e-12
    sharpness = 1.0 / (shortest * shortest)
    for i in range(n):
        square = (load(along, i) - median) * (load(along, i) - median) * sharpness
        store(sums, i, load(sums, i) + square * square)
    return shortest
