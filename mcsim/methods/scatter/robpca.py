"""ROBPCA (Hubert, Rousseeuw and Vanden Branden, 2005): a robust scatter of low rank."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import Stream, draw_below, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import NEGLIGIBLE_VARIANCE, moments, squared_distances, squared_lengths
from mcsim.kernels.vectors import symmetric_eigen
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.mcd import reweighted_mcd
from mcsim.methods.scatter.univariate_mcd import mcd_outlyingness, orthogonal_cutoff

_PAIRS = 250

# A length that is this small a share of the data's extent is rounding error.
_NEGLIGIBLE_LENGTH = 1e-11


class Subspace(NamedTuple):
    """A location (d,), a `factor` (d, k) whose product with itself is the scatter, and the rows
    that are outlying neither within the subspace nor from it."""

    center: Floats
    factor: Floats
    regular: Flags


def robpca(columns: Floats, k: int, h: int, rng: np.random.Generator) -> Subspace:
    """The robust subspace of `k` dimensions, or fewer if the `h` best rows span fewer."""
    n = columns.shape[1]
    core = np.zeros(n, dtype=bool)
    outlyingness = mcd_outlyingness(columns, pair_directions(columns, rng), h)
    core[outlyingness.argpartition(h - 1)[:h]] = True
    center, deviations, axes = principal_axes(columns, core, k)
    k = int(np.count_nonzero(deviations > _NEGLIGIBLE_LENGTH * deviations[0]))
    deviations, axes = deviations[:k], axes[:k]

    distances = subspace_distances(columns - center[:, None], axes, axes, deviations[0])
    if distances.any():
        near = distances <= orthogonal_cutoff(distances, h)
        center, _, axes = principal_axes(columns, near, k)

    scores = (axes / deviations[:, None]) @ (columns - center[:, None])
    kept = reweighted_mcd(scores, h, rng)
    score_center, scatter = moments(scores, kept)
    center = center + (score_center * deviations) @ axes
    variances, rotation = symmetric_eigen(scatter)
    variances[variances < NEGLIGIBLE_VARIANCE * variances[-1]] = 0.0
    factor = axes.T @ (deviations[:, None] * rotation.T * np.sqrt(variances))

    regular = squared_distances(scores, score_center, scatter, 1.0) <= chi_square(k, 0.975)
    if distances.any():
        distances = subspace_distances(columns - center[:, None], axes, axes, deviations[0])
        regular &= distances <= orthogonal_cutoff(distances, h)
    # In very small samples the two tests may leave too few rows to regress on.
    return Subspace(center, factor, regular if np.count_nonzero(regular) > k else kept)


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
        first = pair % n
        second = (first + pair // n + 1) % n
        for j in range(d):
            differences[taken, j] = columns[j, first] - columns[j, second]
    return differences


def principal_axes(columns: Floats, rows: Flags, k: int) -> tuple[Floats, Floats, Floats]:
    """The marked rows' mean, and their `k` largest standard deviations with the axes as rows."""
    center, scatter = moments(columns, rows)
    variances, axes = symmetric_eigen(scatter)
    variances, axes = variances[::-1][:k], axes[::-1][:k]
    if variances[-1] > 1e-6 * variances[0]:
        return center, np.sqrt(variances), axes.copy()
    # A covariance keeps only half of the digits, too few for axes as short as these.
    centred = columns[:, rows].T - center
    _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    return center, lengths[:k] / np.sqrt(len(centred) - 1), axes[:k].copy()


def subspace_distances(centred: Floats, axes: Floats, loadings: Floats, extent: float) -> Floats:
    """How far each row z lies from loadingsᵀ (axes z); zero where that is rounding error."""
    if len(axes) == len(centred):
        return np.zeros(centred.shape[1])
    return _gaps(centred, loadings.T.dot(axes.dot(centred)), extent)


@kernel
def _gaps(rows: Floats, fitted: Floats, extent: float) -> Floats:
    lengths = squared_lengths(fitted)
    for j in range(len(rows)):
        for i in range(len(lengths)):
            fitted[j, i] -= rows[j, i]
    gaps = squared_lengths(fitted)
    for i in range(len(gaps)):
        real = gaps[i] > _NEGLIGIBLE_LENGTH**2 * (lengths[i] + extent**2)
        gaps[i] = np.sqrt(gaps[i]) if real else 0.0
    return gaps
