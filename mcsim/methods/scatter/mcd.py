"""The minimum covariance determinant (MCD) estimator, by Rousseeuw and Van Driessen's FAST-MCD.

Data are `scores` of shape (k, n), centred and with variances of about 1.
"""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import Stream, draw_next, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, load, splat, store
from mcsim.kernels.moments import inverse_root, squared_distances
from mcsim.kernels.products import accumulate, project
from mcsim.kernels.ranks import mark_smallest
from mcsim.kernels.sorting import empty_block
from mcsim.methods.quantiles import chi_square

_STARTS = 250
_FIRST_STEPS = 2
_FINALISTS = 10
_MOST_STEPS = 100


def reweighted_mcd(scores: Floats, h: int, rng: np.random.Generator) -> Flags:
    """The rows that stay after reweighting the best subset of `h` rows.

    Location zero with the identity as scatter joins the best random starts in the final round.
    """
    k, n = scores.shape
    centers, scatters = random_starts(scores, h, _STARTS + 1, stream_from(rng))
    determinants = concentrate(scores, h, centers[1:], scatters[1:], _FIRST_STEPS)
    centers[0], scatters[0] = 0.0, np.eye(k)
    finalists = np.concatenate([[0], 1 + determinants.argsort(kind="stable")[:_FINALISTS]])
    centers, scatters = centers[finalists], scatters[finalists]
    best = concentrate(scores, h, centers, scatters, _MOST_STEPS).argmin()

    distances = squared_distances(scores, centers[best], scatters[best], 1.0)
    consistency = np.partition(distances, h - 1)[h - 1] / chi_square(k, h / n) if h < n else 1.0
    return distances <= consistency * chi_square(k, 0.975)


@kernel
def random_starts(scores: Floats, h: int, count: int, stream: Stream) -> tuple[Floats, Floats]:
    """Means and covariances of k + 1 random rows, with more rows while they are singular."""
    k, n = scores.shape
    centers, scatters = np.zeros((count, k)), np.zeros((count, k, k))
    rows, offset = np.empty(n, np.int64), np.empty(k)
    for i in range(n):
        rows[i] = i
    root, independent = np.empty((k, k)), np.empty(k)
    for start in range(count):
        center, scatter = centers[start], scatters[start]
        for taken in range(h):
            row, share = draw_next(stream, rows, taken), 1 / (taken + 1)
            for a in range(k):
                offset[a] = scores[a, row] - center[a]
                center[a] += offset[a] * share
                for b in range(a + 1):
                    updated = (scatter[a, b] + offset[a] * offset[b] * share) * (1 - share)
                    scatter[a, b] = scatter[b, a] = updated
            if taken >= k:
                inverse_root(scatter, 1.0, root, independent)
                rank = 0.0
                for a in range(k):
                    rank += independent[a]
                if rank == k:
                    break
    return centers, scatters


@kernel
def concentrate(scores: Floats, h: int, centers: Floats, scatters: Floats, steps: int) -> Floats:
    """Give each estimate up to `steps` C-steps in place, and return the log determinants.

    A C-step replaces an estimate by the mean and covariance (divisor `h`) of its `h` nearest rows.
    """
    k, n = scores.shape
    count = len(centers)
    determinants = np.empty(count)
    nearest, work = empty_block(n), empty_block(n + 1)
    roots, means, sums = np.zeros((k, k, WIDTH)), np.zeros((k, WIDTH)), np.empty((k, WIDTH))
    root, independent = np.empty((k, k)), np.empty(k)
    for first in range(0, count, WIDTH):
        lanes = min(WIDTH, count - first)
        for step in range(steps + 1):
            falling = False
            for lane in range(lanes):
                determinant = inverse_root(scatters[first + lane], 1.0, root, independent)
                falling |= step < 2 or determinant < determinants[first + lane]
                determinants[first + lane] = determinant
                for a in range(k):
                    # Spare lanes repeat the last estimate; zeros there would be all ties.
                    for copy in range(lane, WIDTH if lane == lanes - 1 else lane + 1):
                        means[a, copy] = centers[first + lane, a]
                        for b in range(a + 1):
                            roots[a, b, copy] = root[a, b]
            if step == steps or not falling:
                break
            _squared_distances(scores, means, roots, nearest, work)
            mark_smallest(nearest, n, h, work)
            accumulate(scores, k, nearest, means)
            for a in range(k):
                mean = load(means, a) / h
                for i in range(n):
                    store(work, i, load(nearest, i) * (scores[a, i] - mean))
                accumulate(scores, a + 1, work, sums)
                for lane in range(lanes):
                    centers[first + lane, a] = means[a, lane] / h
                    for b in range(a + 1):
                        covariance = sums[b, lane] / h
                        scatters[first + lane, a, b] = scatters[first + lane, b, a] = covariance
    return determinants


@kernel
def _squared_distances(
    scores: Floats, means: Floats, roots: Floats, out: Floats, work: Floats
) -> None:
    k, n = scores.shape
    for a in range(k):
        middle = splat(0.0)
        for b in range(a + 1):
            middle += load(roots, (a, b)) * load(means, b)
        project(scores, a + 1, roots[a], work)
        for i in range(n):
            part = load(work, i) - middle
            store(out, i, part * part + load(out, i) if a else part * part)
