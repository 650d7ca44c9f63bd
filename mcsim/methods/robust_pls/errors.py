"""Standardise the errors, allowing for variances that follow the fitted value and for skewness."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, squared_distances
from mcsim.kernels.quickselect import median
from mcsim.kernels.vectors import dot
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.ridge import EXACT

MEDIAN_TO_DEVIATION = 1.4826
# For a normal z, the variances of |z| / mean |z| and of the skewness, times the number of rows.
_SIZE_VARIANCE, _SKEWNESS_VARIANCE = math.pi / 2 - 1, 6.0


@kernel
def squared_errors(
    errors: Floats,
    spreads: Floats,
    responses: Floats,
    slack: Floats,
    least_scales: Floats,
    evidence: Floats,
    step: int,
) -> tuple[Floats, float]:
    """Each row's squared Mahalanobis error, by the scatter of the rows with `evidence`, and the
    largest squared t value for unequal variances. The other arrays are those of a `Table`.

    A row's errors are all adjusted by one factor, which keeps their correlations.
    """
    q, n = errors.shape
    standard, shares, count = np.empty((q, n)), np.empty(n), 1e-150
    for i in range(n):
        count += evidence[i]
    for i in range(n):
        shares[i] = evidence[i] / count
    sizes, unevenness, shaped = np.ones(n), 0.0, step >= constants.SHAPE_FROM_STEP
    for j in range(q):
        for i in range(n):
            excused = min(max(errors[j, i], min(slack[j, i], 0.0)), max(slack[j, i], 0.0))
            standard[j, i] = (errors[j, i] - excused) / spreads[i]
        if shaped:
            found = _add_trend(standard[j], responses[j], errors[j], shares, count, q, sizes)
            unevenness = max(unevenness, found)
    for j in range(q):
        for i in range(n):
            standard[j, i] /= max(sizes[i], constants.LEAST_DEVIATION)

    origin = np.zeros(q)
    scatter = cross_products(standard, origin, shares)
    for j in range(q):
        variance = scatter[j, j] if step else _median_scale(standard[j], shares) ** 2
        # Shrinking the correlations keeps the scatter of few rows from being singular.
        for k in range(q):
            scatter[j, k] *= count**2 / (count**2 + q**2) if step else 0.0
        scatter[j, j] = max(variance, least_scales[j] ** 2) + EXACT
    distances, shrinkage = squared_distances(standard, origin, scatter, 0.0), np.ones(n)
    if shaped:
        for j in range(q):
            _add_tail(standard[j], math.sqrt(scatter[j, j]), shares, count, q, shrinkage)
    for i in range(n):
        distances[i] *= shrinkage[i] ** 2
    return distances, unevenness


@kernel
def _median_scale(error: Floats, shares: Floats) -> float:
    """The errors' deviation, from their median size among the rows that count most."""
    sizes, count, most = np.empty(len(error)), 0, 0.0
    for i in range(len(error)):
        most = max(most, shares[i])
    for i in range(len(error)):
        sizes[count] = abs(error[i])
        count += 2 * shares[i] >= most
    return MEDIAN_TO_DEVIATION * median(sizes[:count])


@kernel
def _add_trend(
    error: Floats,
    response: Floats,
    raw: Floats,
    shares: Floats,
    count: float,
    q: int,
    sizes: Floats,
) -> float:
    """Add to `sizes` a q-th of the line that the errors' relative size follows in the fitted
    value, and return the squared t value of its slope."""
    n = len(error)
    fitted = np.empty(n)
    for i in range(n):
        fitted[i] = response[i] - raw[i]
    middle, variance = dot(fitted, shares), EXACT
    for i in range(n):
        variance += shares[i] * (fitted[i] - middle) ** 2
    size, trend, inverse = 1e-150, 0.0, 1 / math.sqrt(variance)
    for i in range(n):
        fitted[i] = min(max((fitted[i] - middle) * inverse, -constants.REACH), constants.REACH)
        size += shares[i] * abs(error[i])
        trend += shares[i] * abs(error[i]) * fitted[i]
    slope = trend / size - dot(fitted, shares)
    squared_t = slope**2 * count / _SIZE_VARIANCE
    slope *= _beyond_chance(squared_t) / q
    for i in range(n):
        sizes[i] += slope * fitted[i]
    return squared_t


@kernel
def _add_tail(
    error: Floats, scale: float, shares: Floats, count: float, q: int, shrinkage: Floats
) -> None:
    """Add to `shrinkage` a q-th of that which draws in the long side of skewed errors.

    It is Wilson and Hilferty's cube root, which makes a gamma law nearly normal.
    """
    skewness = 0.0
    for i in range(len(error)):
        skewness += shares[i] * (error[i] / scale) ** 3
    skewness *= _beyond_chance(skewness**2 * count / _SKEWNESS_VARIANCE)
    for i in range(len(error)):
        stretch = skewness * error[i] / (2 * scale)
        if stretch > 1e-6:
            shrinkage[i] += (3 * ((1 + stretch) ** (1 / 3) - 1) / stretch - 1) / q


@kernel
def _beyond_chance(squared_t: float) -> float:
    """The share of an estimate to believe: none, unless its t value is large."""
    return max(1 - constants.SHAPE_EVIDENCE / (squared_t + 1e-150), 0.0)
