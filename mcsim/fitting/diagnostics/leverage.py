"""How far rows lie from the bulk of the predictors, for the methods that have no components."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from mcsim.contracts import Flags, Floats
from mcsim.kernels.moments import moments, squared_distances
from mcsim.methods.columns import Kind, median_and_unit, ties_of
from mcsim.methods.scatter.mcd import mcd_from_origin, rank_of

_MOST_STEPS = 20


class Ellipsoid(NamedTuple):
    """The mean and covariance of some `variables`, each less its `median` and over its `unit`."""

    variables: Flags
    median: Floats
    unit: Floats
    center: Floats
    scatter: Floats
    rank: int


def bulk_of(X: Floats, robust: bool) -> Ellipsoid:
    """The ellipsoid of the rows of `X`: of all, or if `robust` of those near the tightest half.

    Dummies, and columns in which half of the rows share a value, are left out: being in a small
    group does not make a row outlying.
    """
    columns = np.ascontiguousarray(X.T)
    variables = ties_of(columns).kinds == Kind.CONTINUOUS
    median, unit = median_and_unit(columns[variables])
    standard = (columns[variables] - median[:, None]) / unit[:, None]
    robust = robust and variables.any() and len(X) > 2 * len(standard)
    center, scatter = moments(standard, _inliers(standard) if robust else np.ones(len(X), bool))
    rank = rank_of(scatter) if variables.any() else 0
    return Ellipsoid(variables, median, unit, center, scatter, rank)


def _inliers(standard: Floats) -> Flags:
    """The rows kept by a reweighted MCD whose search starts from the half nearest the median."""
    rows = mcd_from_origin(standard)
    # In a small sample the tightest half is too tight. Rows return while the rest predict them.
    for _ in range(_MOST_STEPS):
        center, scatter = moments(standard, rows)
        limit = _prediction_limit(max(rank_of(scatter), 1), int(np.count_nonzero(rows)))
        returning = ~rows & (squared_distances(standard, center, scatter, 1.0) <= limit)
        if not returning.any():
            break
        rows |= returning
    return rows


def _prediction_limit(d: int, count: int) -> float:
    """The 97.5% point of a new normal row's squared distance from a sample of `count` rows."""
    return d * (count**2 - 1) / (count * (count - d)) * float(fdtri(d, count - d, 0.975))
