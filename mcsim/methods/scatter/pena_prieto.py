"""Peña and Prieto's outlier search, with the constants of their 2004 program."""

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.kernels.draws import Stream, draw_subsets, one_pool, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH
from mcsim.kernels.moments import inverse_root, moments, squared_distances, transformed
from mcsim.kernels.products import project
from mcsim.kernels.sorting import empty_block, order_lanes
from mcsim.kernels.vectors import combine_rows
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.kurtosis import kurtosis_directions
from mcsim.methods.scatter.outlyingness import MOST_ROUNDS, add_normals, outlyingness
from mcsim.methods.scatter.subsample import rows_to_search

_SUBSAMPLE = 1500


def pena_prieto(standard: Floats, p: int, rng: np.random.Generator) -> Flags:
    """The rows to keep of `standard` (d, n), which is `p` predictors and then responses.

    On long data steps I and II see a subsample, and step III all rows.
    """
    d, n = standard.shape
    kept = np.zeros(n, dtype=bool)
    if (searched := rows_to_search(n, d, _SUBSAMPLE, rng)) is None:
        kept[_trim(standard, p, stream_from(rng))] = True
    else:
        kept[searched[_trim(standard.take(searched, axis=1), p, stream_from(rng))]] = True
    if (missing := _final_floor(n, d) - np.count_nonzero(kept)) > 0:
        distances = squared_distances(standard, *moments(standard, kept), 1.0)
        distances[kept] = np.inf
        kept[distances.argpartition(missing - 1)[:missing]] = True
    _readmit(standard, kept, chi_square(d, 0.99))
    return kept


def _final_floor(n: int, d: int) -> int:
    return max((n + d + 1) // 2, 2 * d)


def _trim(standard: Floats, p: int, stream: Stream) -> Integers:
    """The rows that are left after passes that each drop the outlying ones."""
    d, n = standard.shape
    cutoff = 3.05 + 0.081 * d
    final_floor, working_floor = _final_floor(n, d), min(2 * d, max(d + 2, n // 4))
    rows = np.arange(n)
    while len(rows) > final_floor:
        scores = _pass_outlyingness(standard.take(rows, axis=1), p, stream)
        within = rows[scores <= cutoff]
        if len(within) == len(rows):
            break
        rows = within if len(within) > working_floor else rows[scores.argsort()[:working_floor]]
    return rows


def _pass_outlyingness(standard: Floats, p: int, stream: Stream) -> Floats:
    """Steps I and II: outlyingness over two kurtosis directions and 10 d stratified ones."""
    d, n = standard.shape
    white, root, independent = _whitened(standard)
    if (rank := np.count_nonzero(independent)) < d:
        # These rows lie in a subspace, so the search goes on inside it.
        if not rank:
            return np.zeros(n)
        varying = independent > 0
        return _pass_outlyingness(standard[varying], int(varying[:p].sum()), stream)
    directions = _directions(standard, white, root, stream)
    return outlyingness(standard, p, directions, (n - 1) // 2, n // 2)


@kernel
def _whitened(standard: Floats) -> tuple[Floats, Floats, Floats]:
    """The rows whitened by their own moments, with the root and flags of `inverse_root`."""
    d, n = standard.shape
    center, scatter = moments(standard, np.ones(n, np.bool_))
    root, independent = np.empty((d, d)), np.empty(d)
    inverse_root(scatter, 1.0, root, independent)
    return transformed(standard, center, root), root, independent


@kernel
def _directions(standard: Floats, white: Floats, root: Floats, stream: Stream) -> Floats:
    d = len(standard)
    directions, extremes, found = np.empty((2 + 10 * d, d)), kurtosis_directions(white), 2
    for row in range(2):
        combine_rows(root, d, extremes[row], directions[row])
    for _ in range(MOST_ROUNDS):
        # Hyperplanes are affine equivariant, so they need no whitening.
        found = add_normals(standard, stratified_subsets(white, 10 * d, stream), directions, found)
        if found == len(directions):
            break
    return directions[:found]


@kernel
def stratified_subsets(white: Floats, count: int, stream: Stream) -> Integers:
    """Subsets of d rows, each from 2 d that are neighbours along the line through two rows."""
    d, n = white.shape
    size = 2 * d
    strata = n // size
    pairs = draw_subsets(stream, one_pool(n), -(-count // strata), 2)
    pools = np.empty((len(pairs) * strata, size), np.int64)
    lines, projections = empty_block(d), empty_block(n + 1)
    for first in range(0, len(pairs), WIDTH):
        for lane in range(WIDTH):
            pair = min(first + lane, len(pairs) - 1)
            for j in range(d):
                lines[j, lane] = white[j, pairs[pair, 0]] - white[j, pairs[pair, 1]]
        project(white, d, lines, projections)
        order = order_lanes(projections, n)
        for lane in range(min(WIDTH, len(pairs) - first)):
            for stratum in range(strata):
                for i in range(size):
                    pools[(first + lane) * strata + stratum, i] = order[stratum * size + i, lane]
    return draw_subsets(stream, pools, count, d)


@kernel
def _readmit(standard: Floats, kept: Flags, cutoff: float) -> None:
    """Step III: bring back the dropped rows that lie near those kept, until there are no more.

    On long data, a round that brings back at most one row in 10,000 is the last.
    """
    returned = len(kept)
    while returned > (len(kept) - 1) // 10_000:
        center, scatter = moments(standard, kept)
        distances, returned = squared_distances(standard, center, scatter, 1.0), 0
        for i in range(len(kept)):
            returns = (distances[i] <= cutoff) & (not kept[i])
            kept[i] |= returns
            returned += returns
