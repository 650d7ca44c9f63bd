"""The minimum covariance determinant (MCD) estimator, by Rousseeuw and Van Driessen's FAST-MCD.

Data are `scores` of shape (k, n), centred and with variances of about 1.
"""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import Stream, draw_next, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, load, splat, store
from mcsim.kernels.moments import inverse_root, squared_distances
from mcsim.kernels.products import accumulate
from mcsim.kernels.ranks import mark_smallest
from mcsim.kernels.sorting import empty_block
from mcsim.methods.quantiles import chi_square
from mcsim.methods.validation import spread_rows

_STARTS = 250
_FIRST_STEPS = 2
_FINALISTS = 10
_MOST_STEPS = 100
_GROUPS = 5
_GROUP_ROWS = 300


def reweighted_mcd(scores: Floats, h: int, rng: np.random.Generator) -> Flags:
    """The rows that stay after reweighting the best subset of `h` rows.

    Location zero with the identity as scatter joins the best random starts in the final round.
    """
    k = len(scores)
    centers, scatters = _best(*_searched(scores, h, rng), _FINALISTS + 1)
    centers[-1], scatters[-1] = 0.0, np.eye(k)
    best = concentrate(scores, h, centers, scatters, _MOST_STEPS).argmin()
    return _reweighted(scores, h, centers[best], scatters[best], k)


def mcd_from_origin(scores: Floats) -> Flags:
    """As `reweighted_mcd` with half of the rows, from that one start alone: quick, and no draws."""
    k, n = scores.shape
    part = scores.take(spread_rows(scores, _GROUPS * max(_GROUP_ROWS, 5 * k)), axis=1)
    center, scatter, rank = np.zeros(k), np.eye(k), 0
    for _ in range(_MOST_STEPS):
        centers, scatters = center[None].copy(), scatter[None].copy()
        concentrate(part, (part.shape[1] + k + 1) // 2, centers, scatters, 1)
        # Among ratings and counts, the steps can close in on a plane that half of the rows share.
        if (reached := rank_of(scatters[0])) < rank or (centers[0] == center).all():
            break
        center, scatter, rank = centers[0], scatters[0], reached
    return _reweighted(scores, (n + k + 1) // 2, center, scatter, max(rank, 1))


def rank_of(scatter: Floats) -> int:
    """How many of the variables, whose variances are about 1, are linearly independent."""
    independent = np.empty(len(scatter))
    inverse_root(scatter, 1.0, np.empty_like(scatter), independent)
    return int(independent.sum())


def _reweighted(scores: Floats, h: int, center: Floats, scatter: Floats, rank: int) -> Flags:
    n = scores.shape[1]
    distances = squared_distances(scores, center, scatter, 1.0)
    consistency = np.partition(distances, h - 1)[h - 1] / chi_square(rank, h / n) if h < n else 1.0
    return distances <= consistency * chi_square(rank, 0.975)


def _searched(scores: Floats, h: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """The centers, scatters and log determinants that the random starts reach in two steps.

    Long data share the starts among five groups of rows, and pool the best of each group.
    """
    k, n = scores.shape
    stream, size = stream_from(rng), max(_GROUP_ROWS, 5 * k)

    def stepped(part: Floats, starts: int) -> tuple[Floats, Floats, Floats]:
        covered = -(-h * part.shape[1] // n)
        centers, scatters = random_starts(part, covered, starts, stream)
        return centers, scatters, concentrate(part, covered, centers, scatters, _FIRST_STEPS)

    if n <= _GROUPS * size:
        return stepped(scores, _STARTS)
    groups = rng.choice(n, (_GROUPS, size), replace=False)
    searches = (stepped(scores.take(rows, 1), _STARTS // _GROUPS) for rows in groups)
    kept = [_best(*search, _FINALISTS) for search in searches]
    centers, scatters = map(np.concatenate, zip(*kept, strict=True))
    pooled, covered = scores.take(groups.ravel(), 1), -(-h * groups.size // n)
    return centers, scatters, concentrate(pooled, covered, centers, scatters, _FIRST_STEPS)


def _best(
    centers: Floats, scatters: Floats, determinants: Floats, count: int
) -> tuple[Floats, Floats]:
    order = determinants.argsort()[:count]
    return centers.take(order, axis=0), scatters.take(order, axis=0)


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
    roots, means, sums = empty_block(k * k), empty_block(k), empty_block(k)
    root, independent = np.empty((k, k)), np.empty(k)
    for first in range(0, count, WIDTH):
        lanes = min(WIDTH, count - first)
        for step in range(steps + 1):
            falling = False
            for lane in range(lanes):
                determinant = inverse_root(scatters[first + lane], 1.0, root, independent)
                falling |= step < 2 or determinant < determinants[first + lane]
                determinants[first + lane] = determinant
                # Spare lanes repeat the last estimate.
                for copy in range(lane, WIDTH if lane == lanes - 1 else lane + 1):
                    for a in range(k):
                        middle = 0.0
                        for b in range(a + 1):
                            roots[a * k + b, copy] = root[a, b]
                            middle += root[a, b] * centers[first + lane, b]
                        means[a, copy] = middle
            if step == steps or not falling:
                break
            _squared_distances(scores, roots, means, nearest)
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
def _squared_distances(scores: Floats, roots: Floats, middles: Floats, out: Floats) -> None:
    """Set out[i] to ‖root @ scores[:, i] - middle‖² in each lane, four rows at a time."""
    k, n = scores.shape
    for i in range(0, n, 4):
        i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for a in range(k):
            part0 = part1 = part2 = part3 = load(middles, a)
            for b in range(a + 1):
                entry = load(roots, a * k + b)
                part0 -= scores[b, i] * entry
                part1 -= scores[b, i1] * entry
                part2 -= scores[b, i2] * entry
                part3 -= scores[b, i3] * entry
            sum0, sum1 = sum0 + part0 * part0, sum1 + part1 * part1
            sum2, sum3 = sum2 + part2 * part2, sum3 + part3 * part3
        store(out, i, sum0)
        store(out, i1, sum1)
        store(out, i2, sum2)
        store(out, i3, sum3)
