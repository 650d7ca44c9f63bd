"""Peña and Prieto's outlier search, with the constants of their 2004 program."""

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.kernels.draws import Stream, draw_subsets, stream_from
from mcsim.kernels.moments import inverse_root, moments, squared_distances
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.kurtosis import kurtosis_directions
from mcsim.methods.scatter.outlyingness import hyperplane_directions, outlyingness


def pena_prieto(standard: Floats, p: int, rng: np.random.Generator) -> Flags:
    """The rows to keep of `standard` (d, n), which is `p` predictors and then responses."""
    d, n = standard.shape
    cutoff = 3.05 + 0.081 * d
    final_floor = max((n + d + 1) // 2, 2 * d)
    working_floor = min(2 * d, max(d + 2, n // 4))
    stream = stream_from(rng)
    rows = np.arange(n)
    while len(rows) > final_floor:
        scores = _pass_outlyingness(standard.take(rows, axis=1), p, stream)
        within = rows[scores <= cutoff]
        if len(within) == len(rows):
            break
        rows = within if len(within) > working_floor else rows[scores.argsort()[:working_floor]]
    kept = np.zeros(n, dtype=bool)
    kept[rows] = True
    return _readmit(standard, kept, final_floor)


def _pass_outlyingness(standard: Floats, p: int, stream: Stream) -> Floats:
    """Steps I and II: outlyingness over two kurtosis directions and 10 d stratified ones."""
    d, n = standard.shape
    center, scatter = moments(standard, np.ones(n, dtype=bool))
    root, independent = np.empty((d, d)), np.empty(d)
    inverse_root(scatter, 1.0, root, independent)
    if not independent.all():
        # These rows lie in a subspace, so the search goes on inside it.
        varying = independent > 0
        if not varying.any():
            return np.zeros(n)
        return _pass_outlyingness(standard[varying], int(varying[:p].sum()), stream)
    white = root @ (standard - center[:, None])
    extremes = kurtosis_directions(white) @ root
    # Hyperplanes are affine equivariant, so they need no whitening.
    normals = hyperplane_directions(
        standard, 10 * d, lambda count: stratified_subsets(white, count, stream)
    )
    return outlyingness(standard, p, np.concatenate([extremes, normals]), (n - 1) // 2, n // 2)


def stratified_subsets(white: Floats, count: int, stream: Stream) -> Integers:
    """Subsets of d rows, each from 2 d that are neighbours along the line through two rows."""
    d, n = white.shape
    strata = n // (2 * d)
    pairs = draw_subsets(stream, np.arange(n)[None], -(-count // strata), 2)
    ends = white.take(pairs.T, axis=1)
    orders = ((ends[:, 0] - ends[:, 1]).T @ white).argsort(axis=1)
    return draw_subsets(stream, orders[:, : strata * 2 * d].reshape(-1, 2 * d), count, d)


def _readmit(standard: Floats, kept: Flags, floor: int) -> Flags:
    """Step III: bring back the dropped rows that lie near those kept."""
    cutoff = chi_square(len(standard), 0.99)
    while True:
        distances = squared_distances(standard, *moments(standard, kept), 1.0)
        distances[kept] = np.inf
        missing = floor - np.count_nonzero(kept)
        if missing > 0:
            returning = distances.argsort()[:missing]
        else:
            returning = (distances <= cutoff).nonzero()[0]
        if not len(returning):
            return kept
        kept[returning] = True
