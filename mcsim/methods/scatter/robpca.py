"""ROBPCA (Hubert, Rousseeuw and Vanden Branden, 2005): a robust scatter of low rank."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import Stream, draw_below, stream_from
from mcsim.kernels.eigen import small_eigen
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import (
    NEGLIGIBLE_VARIANCE,
    centred,
    moments,
    squared_distances,
    transformed,
    weighted_mean,
)
from mcsim.kernels.vectors import combine_rows
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.mcd import SUBSAMPLE, reweighted_mcd
from mcsim.methods.scatter.subsample import rows_to_search, surely_clean
from mcsim.methods.scatter.univariate_mcd import mcd_outlyingness, orthogonal_cutoff

_PAIRS = 250
# With more variables than this, BLAS and LAPACK find the principal axes sooner.
_MOST_SMALL = 30

# A length that is this small a share of the data's extent is rounding error.
_NEGLIGIBLE_LENGTH = 1e-11


class Subspace(NamedTuple):
    """A location (d,), a `factor` (d, k) whose product with itself is the scatter, and the rows
    that are outlying neither within the subspace nor from it."""

    center: Floats
    factor: Floats
    regular: Flags


def robpca(columns: Floats, k: int, h: int, rng: np.random.Generator) -> Subspace:
    """The robust subspace of `k` dimensions, or fewer if the `h` best rows span fewer.

    On long data the least outlying rows are sought in a subsample. The subspace is then refitted
    to all rows twice, since the first time leaves a trace of the subsample's error.
    """
    d, n = columns.shape
    searched = rows_to_search(n, d, SUBSAMPLE, rng)
    part = columns if searched is None else columns.take(searched, axis=1)
    core = _least_outlying(part, surely_clean(h, n, part.shape[1]), rng)
    center, deviations, axes = principal_axes(part, core, k)
    extent = deviations.item(0)
    if not deviations[-1] > _NEGLIGIBLE_LENGTH * extent:
        k = int(np.count_nonzero(deviations > _NEGLIGIBLE_LENGTH * extent))
        deviations, axes = deviations[:k], axes[:k]

    for _ in range(1 if searched is None else 2):
        distances = subspace_distances(columns, center, axes, axes, extent)
        if any_outside := np.count_nonzero(distances):
            center, _, axes = principal_axes(
                columns, distances <= orthogonal_cutoff(distances, h), k
            )

    scores = transformed(columns, center, axes / deviations[:, None])
    kept = reweighted_mcd(scores, h, rng)
    score_center, scatter = moments(scores, kept)
    center, factor = _in_own_coordinates(score_center, scatter, center, deviations, axes)

    regular = squared_distances(scores, score_center, scatter, 1.0) <= chi_square(k, 0.975)
    if any_outside:
        distances = subspace_distances(columns, center, axes, axes, extent)
        regular &= distances <= orthogonal_cutoff(distances, h)
    # In very small samples the two tests may leave too few rows to regress on.
    return Subspace(center, factor, regular if np.count_nonzero(regular) > k else kept)


def _least_outlying(columns: Floats, h: int, rng: np.random.Generator) -> Flags:
    outlyingness = mcd_outlyingness(columns, pair_directions(columns, rng), h)
    core = np.zeros(len(outlyingness), dtype=bool)
    core[outlyingness.argpartition(h - 1)[:h]] = True
    return core


@kernel
def _in_own_coordinates(
    score_center: Floats, scatter: Floats, origin: Floats, deviations: Floats, axes: Floats
) -> tuple[Floats, Floats]:
    """The location and scatter's factor, from those of the scores along `axes` / `deviations`."""
    k, d = axes.shape
    variances, rotation = small_eigen(scatter)
    center, factor = np.empty(d), np.zeros((d, k))
    for j in range(d):
        center[j] = origin[j]
        for a in range(k):
            center[j] += score_center[a] * deviations[a] * axes[a, j]
            if variances[a] >= NEGLIGIBLE_VARIANCE * variances[k - 1]:
                for b in range(k):
                    factor[j, a] += axes[b, j] * deviations[b] * rotation[a, b]
                factor[j, a] *= np.sqrt(variances[a])
    return center, factor


def pair_directions(columns: Floats, rng: np.random.Generator) -> Floats:
    """The differences of 250 distinct random pairs of rows, or of all pairs if there are fewer."""
    return _pair_differences(columns, stream_from(rng))


@kernel
def _pair_differences(columns: Floats, stream: Stream) -> Floats:
    d, n = columns.shape
    pairs = n * (n - 1) // 2
    count = min(pairs, _PAIRS)
    chosen, differences = np.empty(count, np.int64), np.empty((count, d))
    for taken in range(count):
        # Floyd's way to draw without replacement.
        newest = pairs - count + taken
        pair, repeats = draw_below(stream, newest + 1), 0
        for earlier in range(taken):
            repeats += chosen[earlier] == pair
        pair = chosen[taken] = newest if repeats else pair
        # Going round the rows with gaps of 1, 2, ... meets every pair exactly once.
        gap, first = divmod(pair, n)
        second = first + gap + 1 - n * (first + gap + 1 >= n)
        for j in range(d):
            differences[taken, j] = columns[j, first] - columns[j, second]
    return differences


def principal_axes(columns: Floats, rows: Flags, k: int) -> tuple[Floats, Floats, Floats]:
    """The marked rows' mean, and their `k` largest standard deviations with the axes as rows."""
    if len(columns) <= _MOST_SMALL:
        center, scatter = moments(columns, rows)
        variances, axes = small_eigen(scatter)
    else:
        from scipy.linalg import eigh  # slow to import, and few variables do without it

        d, center = len(columns), weighted_mean(columns, rows.astype(np.float64))
        factor = centred(columns.compress(rows, axis=1), center)
        scatter = factor @ factor.T / max(factor.shape[1] - 1, 1)
        variances, transposed = eigh(scatter, subset_by_index=(max(d - k, 0), d - 1))
        axes = transposed.T
    variances, axes = variances[: -k - 1 : -1], axes[: -k - 1 : -1]
    if variances[-1] > 1e-6 * variances[0]:
        return center, np.sqrt(variances), axes.copy()
    # A covariance keeps only half of the digits, too few for axes as short as these.
    chosen = columns[:, rows].T - center
    _, lengths, axes = np.linalg.svd(chosen, full_matrices=False)
    return center, lengths[:k] / np.sqrt(len(chosen) - 1), axes[:k].copy()


@kernel
def subspace_distances(
    columns: Floats, center: Floats, axes: Floats, loadings: Floats, extent: float
) -> Floats:
    """How far each centred row z lies from loadingsᵀ (axes z); 0 where that is rounding error."""
    (d, n), k = columns.shape, len(axes)
    fitted, lengths, gaps = np.empty(n), np.zeros(n), np.zeros(n)
    if k == d:
        return gaps
    scores, parts = transformed(columns, center, axes), np.empty(k)
    for j in range(d):
        for a in range(k):
            parts[a] = loadings[a, j]
        combine_rows(scores, k, parts, fitted)
        middle = center[j]
        for i in range(n):
            lengths[i] += fitted[i] ** 2
            gaps[i] += (columns[j, i] - middle - fitted[i]) ** 2
    for i in range(n):
        real = gaps[i] > _NEGLIGIBLE_LENGTH**2 * (lengths[i] + extent**2)
        gaps[i] = np.sqrt(gaps[i]) if real else 0.0
    return gaps
