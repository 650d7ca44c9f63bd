"""The minimum covariance determinant (MCD) estimator, by Rousseeuw and Van Driessen's FAST-MCD.

Data are `scores` of shape (k, n), centred and with variances of about 1.
"""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import Stream, draw_next, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, any_lane, load, splat, store
from mcsim.kernels.moments import inverse_root, moments, squared_distances
from mcsim.kernels.ranks import mark_smallest
from mcsim.kernels.sorting import empty_block
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.subsample import rows_to_search, surely_clean
from mcsim.methods.validation import spread_rows

_STARTS = 250
_FIRST_STEPS = 2
_FINALISTS = 10
_MOST_STEPS = 100
_GROUPS = 5
_GROUP_ROWS = 300
SUBSAMPLE = 5000


def reweighted_mcd(scores: Floats, h: int, rng: np.random.Generator) -> Flags:
    """The rows that stay after reweighting the best subset of `h` rows.

    Location zero with the identity as scatter joins the best random starts in the final round.
    On long data that round is on a subsample, and only its winner goes on to all rows.
    """
    k, n = scores.shape
    centers, scatters = _best(*_searched(scores, h, rng), _FINALISTS, 1)
    rows = rows_to_search(n, k, SUBSAMPLE, rng)
    part = scores if rows is None else scores.take(rows, axis=1)
    best = concentrate(
        part, surely_clean(h, n, part.shape[1]), centers, scatters, _MOST_STEPS
    ).argmin()
    center, scatter = centers[best], scatters[best]
    if rows is not None:
        center, scatter = _settled(scores, h, center, scatter)
    return _reweighted(scores, h, center, scatter, k)


def _settled(scores: Floats, h: int, center: Floats, scatter: Floats) -> tuple[Floats, Floats]:
    """One estimate after C-steps, until they change it by much less than its sampling error."""
    before = np.zeros(scores.shape[1], dtype=bool)
    for _ in range(_MOST_STEPS):
        distances = squared_distances(scores, center, scatter, 1.0)
        nearest = distances <= _of_rank(distances, h)
        center, scatter = moments(scores, nearest)
        if np.count_nonzero(nearest != before) ** 2 <= h:
            break
        before = nearest
    return center, scatter


def _of_rank(values: Floats, h: int) -> float:
    """The h-th smallest value."""
    copy = values.copy()
    copy.partition(h - 1)
    return copy.item(h - 1)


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
    consistency = _of_rank(distances, h) / chi_square(rank, h / n) if h < n else 1.0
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
    kept = [_best(*search, _FINALISTS, 0) for search in searches]
    centers, scatters = map(np.concatenate, zip(*kept, strict=True))
    pooled, covered = scores.take(groups.ravel(), 1), -(-h * groups.size // n)
    return centers, scatters, concentrate(pooled, covered, centers, scatters, _FIRST_STEPS)


@kernel
def _best(
    centers: Floats, scatters: Floats, determinants: Floats, count: int, origins: int
) -> tuple[Floats, Floats]:
    """The `count` estimates with the least `determinants`, which this overwrites.

    After them come as many `origins`: location zero with the identity as scatter.
    """
    k = centers.shape[1]
    best_centers, best_scatters = np.empty((count + origins, k)), np.empty((count + origins, k, k))
    for place in range(count + origins):
        best, least = 0, np.inf
        for start in range(len(determinants)):
            if determinants[start] < least:
                best, least = start, determinants[start]
        determinants[best] = np.inf
        for a in range(k):
            best_centers[place, a] = centers[best, a] if place < count else 0.0
            for b in range(k):
                best_scatters[place, a, b] = scatters[best, a, b] if place < count else a == b
    return best_centers, best_scatters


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
        scatter = scatters[start]
        for taken in range(h):
            row, share = draw_next(stream, rows, taken), 1 / (taken + 1)
            for a in range(k):
                offset[a] = scores[a, row] - centers[start, a]
                centers[start, a] += offset[a] * share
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
    determinants = np.empty(count + WIDTH)
    nearest, work = empty_block(n), empty_block(max(n + 1, k))
    center, independent = empty_block(k), empty_block(k)
    scatter, root = np.empty((k, k, WIDTH)), np.empty((k, k, WIDTH))
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            # Spare lanes repeat the last estimate.
            estimate = min(first + lane, count - 1)
            for a in range(k):
                center[a, lane] = centers[estimate, a]
                for b in range(a + 1):
                    scatter[a, b, lane] = scatters[estimate, a, b]
        determinant = inverse_root(scatter, 1.0, root, independent)
        for step in range(steps):
            _squared_distances(scores, center, root, work, nearest)
            mark_smallest(nearest, n, h, work)
            _moments_of_marked(scores, nearest, h, center, scatter)
            before, determinant = determinant, inverse_root(scatter, 1.0, root, independent)
            if step and not any_lane(determinant < before):
                break
        store(determinants, first, determinant)
        for lane in range(min(WIDTH, count - first)):
            for a in range(k):
                centers[first + lane, a] = center[a, lane]
                for b in range(k):
                    scatters[first + lane, a, b] = scatter[max(a, b), min(a, b), lane]
    return determinants[:count]


@kernel
def _moments_of_marked(
    scores: Floats, marks: Floats, h: int, center: Floats, scatter: Floats
) -> None:
    """Set each lane's mean, and the lower half of its covariance, from its `h` marked rows."""
    k, n = scores.shape
    for a in range(k):
        # Three sums at a time, since each must wait for its previous term.
        for b in range(0, a + 1, 3):
            b1, b2 = min(b + 1, a), min(b + 2, a)
            total = sum0 = sum1 = sum2 = splat(0.0)
            for i in range(n):
                part = load(marks, i) * scores[a, i]
                total, sum0 = total + part, sum0 + part * scores[b, i]
                sum1, sum2 = sum1 + part * scores[b1, i], sum2 + part * scores[b2, i]
            mean = total / h
            store(center, a, mean)
            store(scatter, (a, b), sum0 / h - mean * load(center, b))
            store(scatter, (a, b1), sum1 / h - mean * load(center, b1))
            store(scatter, (a, b2), sum2 / h - mean * load(center, b2))


@kernel
def _squared_distances(
    scores: Floats, center: Floats, root: Floats, middles: Floats, out: Floats
) -> None:
    """Set out[i] to ‖root @ (scores[:, i] - center)‖² in each lane. `middles` is work space."""
    k, n = scores.shape
    for a in range(k):
        middle = splat(0.0)
        for b in range(a + 1):
            middle += load(root, (a, b)) * load(center, b)
        store(middles, a, middle)
    for i in range(0, n, 4):
        i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for a in range(k):
            part0 = part1 = part2 = part3 = load(middles, a)
            for b in range(a + 1):
                entry = load(root, (a, b))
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
