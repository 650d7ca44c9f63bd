"""Starts for the S and LTS searches that do not depend on luck.

With many predictors, no random start is free of leverage points. So, as Peña and Prieto do, we look
along directions in which some rows stand apart, drop the rows that lie furthest out, and look
again. Least squares on the rows left after each round is a start.

The directions are pursued from rows, which finds small or tight clusters however the predictors are
mixed, and from the columns and their principal components. Those are not affine equivariant, but
at ten rows per column little else points to one large cluster as diffuse as the clean rows.
"""

from collections.abc import Iterator

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import (
    WIDTH,
    Lanes,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from mcsim.kernels.moments import NEGLIGIBLE_VARIANCE
from mcsim.kernels.products import accumulate, fill_lanes, project
from mcsim.kernels.sorting import empty_block, sort_lanes
from mcsim.kernels.vectors import add_rows, normalise, row_products
from mcsim.methods.columns import Kind, ties_of
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS, refit, set_residuals, take_rows
from mcsim.methods.regression.scales import coverage

# The share of the rows left after each round.
_SHARES = (0.68, 0.5, 0.35)
# A longer table is peeled on a subsample of this many rows per coefficient.
_ROWS_PER_COEFFICIENT = 25
# The more columns, the further a first direction is from a cluster's, and the more turns it needs.
_COLUMNS_AT_TWO_TURNS, _MOST_TURNS = 9, 24


def peeled_starts(design: Design, rng: np.random.Generator) -> Iterator[Floats]:
    """Least squares fits to ever fewer of the rows."""
    n = min(design.n, _ROWS_PER_COEFFICIENT * design.p)
    rows = np.arange(n) if n == design.n else rng.choice(design.n, n, replace=False)
    columns = np.delete(design.standardised.take(rows, axis=1), RESIDUALS, axis=0)
    # Being in a small group does not make a row outlying.
    columns = columns[ties_of(columns).kinds > Kind.DUMMY]
    fewest = min(2 * design.p, coverage(n, design.p))
    for share in _SHARES:
        white, leverage = _whiten(columns)
        if len(white):
            directions = _row_directions(white, leverage)
            # One large cluster goes in the first round, if at all.
            if share == _SHARES[0]:
                directions += _column_directions(white, columns)
            scores = _pursue(white, leverage, np.ascontiguousarray(np.concatenate(directions)))
            kept = scores.argsort()[: max(int(share * n), fewest)]
            rows, columns = rows[kept], columns.take(kept, axis=1)
        yield _least_squares(design, rows)


def _least_squares(design: Design, rows: Integers) -> Floats:
    table, coef = take_rows(design.table, rows), np.zeros(design.p)
    set_residuals(table, coef)
    refit(table, table[0], coef)
    return coef


@kernel
def _whiten(columns: Floats) -> tuple[Floats, Floats]:
    """A centred orthonormal basis of the columns, by Gram-Schmidt, and each row's leverage."""
    d, n = columns.shape
    basis, overlaps, leverage, rank = np.empty((d + 1, n)), np.empty(d), np.zeros(n), 1
    for i in range(n):
        basis[0, i] = 1 / np.sqrt(n)
    for j in range(d):
        new = basis[rank]
        for i in range(n):
            new[i] = columns[j, i]
        normalise(new)
        for _ in range(2):
            row_products(basis, rank, new, overlaps)
            add_rows(basis, rank, overlaps, -1.0, new)
        if normalise(new) ** 2 > NEGLIGIBLE_VARIANCE:
            rank += 1
            for i in range(n):
                leverage[i] += new[i] * new[i]
    return basis[1:rank], leverage


def _row_directions(white: Floats, leverage: Floats) -> list[Floats]:
    """Towards the side on which the rows have more leverage, and a row for each column.

    The first marks a cluster tighter than the other rows, so it goes in a one-tailed lane.
    A cluster's leverages may be low or high, so the rows are taken from the whole range.
    """
    rows = leverage.argsort()[:: len(leverage) // len(white)]
    return [white.dot(leverage)[None], white.T[rows]]


def _column_directions(white: Floats, columns: Floats) -> list[Floats]:
    """Along each column, and each principal component of their correlations."""
    loadings = columns.dot(white.T)
    loadings /= np.sqrt(np.einsum("jk,jk->j", loadings, loadings))[:, None] + 1e-150
    return [loadings, np.linalg.eigh(loadings.T.dot(loadings)).eigenvectors.T]


@kernel
def _pursue(white: Floats, leverage: Floats, directions: Floats) -> Floats:
    """The sum over the turned `directions` of each row's fourth power of distance from the median.

    `white` has centred orthonormal rows. A turn aims a direction at the rows in its tails.
    """
    d, n = white.shape
    turns = min(1 + int((d / _COLUMNS_AT_TWO_TURNS) ** 2), _MOST_TURNS)
    lanes, along, pulls = empty_block(d), empty_block(n), empty_block(n)
    ordered, sums = empty_block(n + 1), empty_block(n)
    for i in range(n):
        store(sums, i, 0.0)
    # A cluster fills one tail, but rows scattered along a line fill both.
    two_tailed = np.empty(WIDTH)
    for lane in range(WIDTH):
        two_tailed[lane] = lane % 4 == 1
    for first in range(0, len(directions), WIDTH):
        fill_lanes(directions, first, lanes)
        project(white, d, lanes, along)
        for turn in range(turns):
            mean = _set_pulls(along, turn == 0, two_tailed, pulls)
            accumulate(white, d, pulls, lanes)
            project(white, d, lanes, along)
            # Without its own pull, a row that is in the tail by chance does not stay there.
            for i in range(n if turn < turns - 1 else 0):
                store(along, i, load(along, i) - leverage[i] * (load(pulls, i) - mean))
        sort_lanes(along, n, ordered)
        _add_distances(along, ordered, sums)

    scores = np.empty(n)
    for i in range(n):
        scores[i] = lane_sum(load(sums, i))
    return scores


@kernel
def _set_pulls(along: Floats, orient: bool, two_tailed: Floats, pulls: Floats) -> Lanes:
    """Write each row's pull on the next direction, and return the mean pull.

    The rows above the mean pull or, in a two-tailed lane, those over a standard deviation from it.
    If `orient`, "above" is the side of the longer tail. Clipping keeps a few rows from deciding.
    """
    n = len(along)
    squares = cubes = total = splat(0.0)
    for i in range(n):
        square = load(along, i) * load(along, i)
        squares, cubes = squares + square, cubes + square * load(along, i)
    factor = 1.0 / sqrt(squares / n + 1e-300)
    if orient:
        factor *= where(cubes < 0, -1.0, 1.0)
    both = load(two_tailed, 0)
    core, least, most = both, -3.0 * both, 2.0 + both
    for i in range(n):
        z = load(along, i) * factor
        pull = where(abs(z) > core, minimum(maximum(z, least), most), 0.0)
        store(pulls, i, pull)
        total += pull
    return total / n


@kernel
def _add_distances(along: Floats, ordered: Floats, sums: Floats) -> None:
    """Add to `sums`, with the length of the shortest half as the unit."""
    n = len(along)
    median, shortest = load(ordered, n // 2), splat(np.inf)
    for i in range(n - n // 2):
        shortest = minimum(shortest, load(ordered, i + n // 2) - load(ordered, i))
    shortest += 1e-12
    sharpness = 1.0 / (shortest * shortest)
    for i in range(n):
        square = (load(along, i) - median) * (load(along, i) - median) * sharpness
        store(sums, i, load(sums, i) + square * square)
