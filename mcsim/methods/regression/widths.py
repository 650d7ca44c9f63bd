"""The rules of KRR's authors for the kernel's width, from the least squares fit."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESPONSE

_DECILES = (0.1, 0.9)


def width_by(rule: str, design: Design) -> float:
    """The width g, in the design's units, whose table holds the least squares residuals."""
    n, distances = design.n, np.abs(design.residuals)
    if rule == "s3":
        return float(distances.dot(distances)) / (n - design.p)
    y = design.table[RESPONSE, :n]
    fitted = y - design.residuals
    # The quantile rules drop zeros, which here are the distances within rounding error.
    zero = design.resolution + 1e-13 * np.abs(fitted).max()
    if rule == "residual_quantile":
        squares = distances[distances > zero] ** 2
        return float(np.quantile(squares, _DECILES).mean()) if len(squares) else 0.0
    own_pairs = np.sort(np.abs(y - fitted))
    observed, fitted = np.sort(y), np.sort(fitted)
    if rule == "s2":
        return _pair_quantile(observed, fitted, own_pairs, -1.0, 0.5)
    quantiles = [_pair_quantile(observed, fitted, y[:0], zero, q) for q in _DECILES]
    return sum(quantiles) / 2


def _pair_quantile(
    observed: Floats, fitted: Floats, left_out: Floats, zero: float, level: float
) -> float:
    """A quantile of (observed[i] - fitted[j])² over all pairs, without forming them.

    Distances up to `zero` do not count, and nor do the sorted distances `left_out`.
    """
    zeros = _count_within(observed, fitted, zero)[0] if zero >= 0 else 0
    rank, fraction = divmod(level * (len(observed) ** 2 - zeros - len(left_out) - 1), 1)
    wanted = zeros + int(rank) + 1

    def rank_of(distance: float) -> tuple[int, float, float]:
        count, inside, outside = _count_within(observed, fitted, distance)
        return count - int(np.searchsorted(left_out, distance, side="right")), inside, outside

    # Bisection whose ends always move on to the distance of some pair.
    low, lower = 0.0, float(max(observed[-1] - fitted[0], fitted[-1] - observed[0]))
    while low < lower:
        count, inside, outside = rank_of(min((low + lower) / 2, math.nextafter(lower, 0)))
        low, lower = (low, inside) if count >= wanted else (outside, lower)
    upper = lower
    while fraction and (found := rank_of(upper))[0] <= wanted:
        upper = found[2]
    return (1 - fraction) * lower**2 + fraction * upper**2


@kernel
def _count_within(observed: Floats, fitted: Floats, distance: float) -> tuple[int, float, float]:
    """How many pairs lie within `distance`, and the nearest distances inside and outside it."""
    n = len(fitted)
    count = first = end = 0
    inside, outside = 0.0, np.inf
    for value in observed:
        while first < n and value - fitted[first] > distance:
            first += 1
        while end < n and fitted[end] - value <= distance:
            end += 1
        count += end - first
        if first < end:
            inside = max(inside, max(value - fitted[first], fitted[end - 1] - value))
        if first > 0:
            outside = min(outside, value - fitted[first - 1])
        if end < n:
            outside = min(outside, fitted[end] - value)
    return count, inside, outside
