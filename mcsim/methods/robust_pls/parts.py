"""The three parts of every mixture here, and the rows' memberships of them.

The *inliers* are normal. A *group* of outliers is normal too, with a mean and scatter of its own.
The *background* is a Cauchy law around the inliers, which takes stray rows at any distance.
Memberships are a (3, n) array of probabilities. A row with three zeros has no say in the next
estimate, but gets memberships from it.
"""

import math

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import inverse_root
from mcsim.kernels.vectors import combine_rows

INLIER, GROUP, BACKGROUND = 0, 1, 2

# The background's squared scale, in the inliers' variances.
_BACKGROUND_SPREAD = 4.0

# Iteration stops when the log likelihood changes by less than this for each row.
TOLERANCE = 3e-4


def start(group: Floats) -> Floats:
    """Memberships that put the rows marked 1 in the group, and the rest among the inliers."""
    members = np.zeros((3, len(group)))
    members[INLIER], members[GROUP] = 1 - group, group
    return members


def ungrouped(chances: Floats | Flags) -> Floats:
    """Memberships with these chances of being an inlier, and the rest in the background."""
    members = np.zeros((3, len(chances)))
    members[INLIER], members[BACKGROUND] = chances, 1.0 - chances
    return members


def widen(members: Floats, rows: Integers, n: int) -> Floats:
    """The memberships of `rows` among those of all `n`, where the others have no say."""
    wide = np.zeros((3, n))
    wide[:, rows] = members
    return wide


@kernel
def total(values: Floats) -> float:
    """The sum of a vector."""
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@kernel
def measure(columns: Floats, center: Floats, scatter: Floats, distances: Floats) -> float:
    """Fill in the rows' squared Mahalanobis distances, and return the log determinant."""
    d, n = columns.shape
    root, independent, part = np.empty((d, d)), np.empty(d), np.empty(n)
    log_determinant = inverse_root(scatter, 1e-30, root, independent)
    for i in range(n):
        distances[i] = 0.0
    for j in range(d):
        middle = 0.0
        for k in range(j + 1):
            middle += root[j, k] * center[k]
        combine_rows(columns, j + 1, root[j], part)
        for i in range(n):
            distances[i] += (part[i] - middle) ** 2
    return log_determinant


@kernel
def assign(d: int, distances: Floats, log_odds: Floats, members: Floats) -> float:
    """The E-step in `d` dimensions: set the memberships, and return their part of the likelihood.

    `distances` (2, n) are squared, from the inliers and from the group. `log_odds` (2, n) are
    their prior odds against the background, with any ratio of determinants. The caller adds the
    background's own prior and the inliers' determinant to the result.
    """
    # A normal density's constant over the Cauchy's.
    constant = 0.5 * (d * math.log(_BACKGROUND_SPREAD / 2) + math.log(math.pi))
    constant -= math.lgamma((d + 1) / 2)
    likelihood, product = 0.0, 1.0
    for i in range(members.shape[1]):
        stray = -0.5 * (d + 1) * math.log(1 + distances[INLIER, i] / _BACKGROUND_SPREAD)
        inlier = constant + log_odds[INLIER, i] - 0.5 * distances[INLIER, i] - stray
        group = constant + log_odds[GROUP, i] - 0.5 * distances[GROUP, i] - stray
        largest = max(inlier, group, 0.0)
        a, b, c = _exp(inlier - largest), _exp(group - largest), _exp(-largest)
        share = 1 / (a + b + c)
        members[INLIER, i], members[GROUP, i] = a * share, b * share
        members[BACKGROUND, i] = c * share
        likelihood, product = likelihood + stray + largest, product * share
        if product < 1e-200:
            likelihood, product = likelihood - math.log(product), 1.0
    return likelihood - math.log(product)


@kernel
def inlier_chances(d: int, squared: Floats) -> Floats:
    """For rows at these squared distances, among which the inliers have a share of their own."""
    n = len(squared)
    distances, log_odds, members = np.zeros((2, n)), np.empty((2, n)), np.empty((3, n))
    inliers = n / 2
    for _ in range(8):
        odds = math.log((inliers + 1) / (n - inliers + 1))
        for i in range(n):
            distances[INLIER, i], log_odds[INLIER, i], log_odds[GROUP, i] = (
                squared[i],
                odds,
                -np.inf,
            )
        assign(d, distances, log_odds, members)
        inliers = total(members[INLIER])
    return members[INLIER]


@kernel
def _exp(exponent: float) -> float:
    """For an exponent of at most 0. Far rows get exactly 0, so that no size of theirs can tell."""
    if exponent == 0:
        return 1.0
    return math.exp(exponent) if exponent > -30 else 0.0
