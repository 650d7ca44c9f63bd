"""Statistics of replicates, which lie along an array's last axis. NaN marks a missing one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import ParameterError

SIGNIFICANCE = 0.05


def moments(values: Floats) -> dict[str, Any]:
    """The `mean`, `sd`, `mcse` and number of `valid` values; NaN where there are too few."""
    return _moments_overwriting(np.array(values, dtype=float))


@np.errstate(all="ignore")
def _moments_overwriting(values: Floats) -> dict[str, Any]:
    present = ~np.isnan(values)
    valid = np.count_nonzero(present, axis=-1)
    # Centring on one of the values gives a constant metric its exact mean and no spread.
    origin = np.take_along_axis(values, present.argmax(axis=-1)[..., None], axis=-1)
    deviations = np.subtract(values, origin, out=values)
    deviations[~present] = 0.0
    # Dividing by a power of two is exact, and keeps a diverged method's squares finite.
    unit = np.ldexp(0.5, np.frexp(np.maximum(deviations.max(-1), -deviations.min(-1)))[1])
    deviations /= unit[..., None]
    offset = deviations.sum(axis=-1) / valid
    np.subtract(deviations, offset[..., None], out=deviations, where=present)
    squares = np.square(deviations, out=deviations).sum(axis=-1)
    sd = np.where(valid > 1, unit * np.sqrt(squares / (valid - 1)), np.nan)
    mean = origin[..., 0] + unit * offset
    return {"mean": mean, "sd": sd, "mcse": sd / np.sqrt(valid), "valid": valid}


def quantiles(values: Floats, probabilities: Sequence[float]) -> Floats:
    """Linearly interpolated quantiles, along a new last axis.

    These are `numpy.nanquantile`'s values; it loops over the cells in Python.
    """
    ordered = np.sort(values, axis=-1)
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True) - 1, 0)
    ranks = last * np.asarray(probabilities, dtype=float)
    below = np.take_along_axis(ordered, np.floor(ranks).astype(int), axis=-1)
    above = np.take_along_axis(ordered, np.ceil(ranks).astype(int), axis=-1)
    return below + (above - below) * (ranks % 1)


def t_multiplier(valid: Any, level: float) -> Floats:
    """How many standard errors a two-sided t interval from `valid` values reaches."""
    if not 0 < level < 1:
        raise ParameterError("level", f"must lie between 0 and 1, such as 0.95, not {level!r}")
    counts, where = np.unique(valid, return_inverse=True)
    return stdtrit(counts - 1.0, (1 + level) / 2)[where].reshape(np.shape(valid))


@np.errstate(all="ignore")
def paired_test(values: Floats, baseline: Floats) -> dict[str, Any]:
    """The mean `difference`, its `mcse`, the number of `pairs` and the t test's `p_value`."""
    gaps = _moments_overwriting(values - baseline)
    identical = (gaps["mean"] == 0) & (gaps["mcse"] == 0)
    t = np.where(identical, 0.0, gaps["mean"] / gaps["mcse"])
    return {
        "difference": gaps["mean"],
        "mcse": gaps["mcse"],
        "pairs": gaps["valid"],
        "p_value": 2 * stdtr(gaps["valid"] - 1.0, -np.abs(t)),
    }


@np.errstate(all="ignore")
def paired_ratio(values: Floats, baseline: Floats, level: float) -> dict[str, Floats]:
    """The `ratio` of means over the complete pairs, its delta-method MCSE and Fieller's interval.

    The interval is unbounded where the baseline's mean cannot be told from zero.
    """
    incomplete = np.isnan(values) | np.isnan(baseline)
    values, baseline = np.where(incomplete, np.nan, values), np.where(incomplete, np.nan, baseline)
    below = moments(baseline)
    pairs, denominator = below["valid"], below["mean"]
    ratio = np.where(denominator == 0, np.nan, moments(values)["mean"] / denominator)

    # In units of the denominator, the residuals' mean is the ratio's error to first order.
    residuals = (values - ratio[..., None] * baseline) / denominator[..., None]
    mcse = moments(residuals)["mcse"]
    products = residuals * (baseline / denominator[..., None] - 1)
    covariance = np.nansum(products, axis=-1) / (pairs * (pairs - 1))

    # The limits are ratio + d for the two roots of  d² = t² var(mean(residual - d baseline)).
    t_squared = t_multiplier(pairs, level) ** 2
    curvature = 1 - t_squared * (below["mcse"] / denominator) ** 2
    centre = ratio - t_squared * covariance / curvature
    reach = np.sqrt((t_squared * covariance) ** 2 + curvature * t_squared * mcse**2) / curvature
    return {
        "ratio": ratio,
        "ratio_mcse": mcse,
        "ratio_low": np.where(curvature <= 0, -np.inf, centre - reach),
        "ratio_high": np.where(curvature <= 0, np.inf, centre + reach),
    }


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values, each family along the last axis. NaN is not a test."""
    order = np.argsort(p_values, axis=-1)
    tests = np.count_nonzero(~np.isnan(p_values), axis=-1, keepdims=True)
    scaled = np.take_along_axis(p_values, order, axis=-1) * (tests - np.arange(order.shape[-1]))
    adjusted = np.minimum(np.maximum.accumulate(scaled, axis=-1), 1.0)
    return np.take_along_axis(adjusted, np.argsort(order, axis=-1), axis=-1)


def among_the_lowest(values: Floats) -> Flags:
    """The lowest method, and those that a paired test does not find higher.

    `values` is (..., method, replicate). Only methods with two values or more take part, and
    none is marked where it has no rival.
    """

    def against_lowest(scores: Floats, counts: Integers) -> tuple[Integers, dict[str, Any]]:
        lowest = np.where(counts > 1, scores, np.inf).argmin(axis=-1, keepdims=True)
        return lowest, paired_test(values, np.take_along_axis(values, lowest[..., None], axis=-2))

    cells = moments(values)
    lowest, test = against_lowest(cells["mean"], cells["valid"])
    if (test["difference"] < 0).any():
        # A method can have the lowest mean only because it failed on the hard samples.
        lowest, test = against_lowest(test["difference"], test["pairs"])
    p_values = holm(np.where(np.arange(values.shape[-2]) == lowest, np.nan, test["p_value"]))
    no_higher = (p_values >= SIGNIFICANCE) | (test["difference"] <= 0)
    testable = cells["valid"] > 1
    return no_higher & testable & (testable.sum(axis=-1, keepdims=True) > 1)
