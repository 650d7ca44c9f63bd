"""How far rows lie from the bulk of the predictors, for the methods that have no components."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from mcsim.contracts import Flags, Floats
from mcsim.kernels.moments import moments, squared_distances, squared_lengths, whiten
from mcsim.methods.quantiles import chi_square

_MOST_STEPS = 20


class Ellipsoid(NamedTuple):
    """The mean and covariance of some `variables`, each less its `median` and over its `unit`."""

    variables: Flags
    median: Floats
    unit: Floats
    center: Floats
    scatter: Floats
    rank: int

    def distances(self, X: Floats) -> Floats:
        """The Mahalanobis distance of each row of `X`."""
        standard = _standard(X[:, self.variables], self.median, self.unit)
        return np.sqrt(squared_distances(standard, self.center, self.scatter, 1.0))


def bulk_of(X: Floats, robust: bool) -> Ellipsoid:
    """The ellipsoid of the rows of `X`: of all, or if `robust` of those near the tightest half.

    Dummies, and columns in which half of the rows share a value, are left out: being in a small
    group does not make a row outlying.
    """
    median = np.median(X, axis=0)
    unit = np.median(abs(X - median), axis=0)
    least, most = X.min(axis=0), X.max(axis=0)
    variables = (unit > 0) & ((least < X) & (most > X)).any(axis=0)
    median, unit = median[variables], unit[variables]
    standard = _standard(X[:, variables], median, unit)
    robust = robust and variables.any() and len(X) > 2 * len(standard)
    center, scatter = moments(standard, _inliers(standard) if robust else np.ones(len(X), bool))
    rank = int(whiten(standard, center, scatter, 1.0)[1].sum())
    return Ellipsoid(variables, median, unit, center, scatter, rank)


def _standard(X: Floats, median: Floats, unit: Floats) -> Floats:
    return np.ascontiguousarray(((X - median) / unit).T)


def _inliers(standard: Floats) -> Flags:
    """The rows kept by a reweighted MCD whose search starts from the half nearest the median."""
    d, n = standard.shape
    h = (n + d + 1) // 2
    distances, rows, rank = squared_lengths(standard), np.zeros(n, bool), 0
    for _ in range(_MOST_STEPS):
        nearest = distances <= np.partition(distances, h - 1)[h - 1]
        white, independent = whiten(standard, *moments(standard, nearest), 1.0)
        # Among ratings and counts, the steps can close in on a plane that half of the rows share.
        if (nearest == rows).all() or independent.sum() < rank:
            break
        distances, rows, rank = squared_lengths(white), nearest, int(independent.sum())
    rank = max(rank, 1)
    consistency = np.partition(distances, h - 1)[h - 1] / chi_square(rank, h / (n + 1))
    rows |= distances <= consistency * chi_square(rank, 0.975)
    # In a small sample the tightest half is too tight. Rows return while the rest predict them.
    for _ in range(_MOST_STEPS):
        count = int(np.count_nonzero(rows))
        distances = squared_distances(standard, *moments(standard, rows), 1.0)
        returning = ~rows & (distances <= _prediction_limit(rank, count))
        if not returning.any():
            break
        rows |= returning
    return rows


def _prediction_limit(d: int, count: int) -> float:
    """The 97.5% point of a new normal row's squared distance from a sample of `count` rows."""
    return d * (count**2 - 1) / (count * (count - d)) * float(fdtri(d, count - d, 0.975))
