"""Comparisons of methods that saw the same samples."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from mcsim.contracts import Flags, Floats, Integers
from mcsim.simulation.statistics.moments import inner, moments, t_multiplier

SIGNIFICANCE = 0.05
# To be marked, a method needs values in this share of the replicates that its fullest rival has.
LEAST_COMPLETE = 0.9
# A loss this many times a method's largest gain is a breakdown, and not noise.
BREAKDOWN = 10


class PairedTest(NamedTuple):
    """The mean difference over the complete pairs, and its t test."""

    difference: Floats
    mcse: Floats
    pairs: Integers
    p_value: Floats


class PairedRatio(NamedTuple):
    """A ratio of means, its delta-method MCSE and Fieller's interval."""

    ratio: Floats
    ratio_mcse: Floats
    ratio_low: Floats
    ratio_high: Floats


@np.errstate(all="ignore")
def paired_test(values: Floats, baseline: Floats) -> PairedTest:
    """Test whether the means differ. Where both are infinite they have no difference."""
    gaps = moments(values - baseline)
    pairs = np.count_nonzero(~(np.isnan(values) | np.isnan(baseline)), axis=-1)
    difference, mcse = (np.where(gaps.valid == pairs, x, np.nan) for x in (gaps.mean, gaps.mcse))
    return PairedTest(difference, mcse, pairs, _p_value(difference, mcse, pairs))


@np.errstate(all="ignore")
def _p_value(difference: Floats, mcse: Floats, pairs: Integers) -> Floats:
    t = np.where((difference == 0) & (mcse == 0), 0.0, difference / mcse)
    return 2 * stdtr(pairs - 1.0, -np.abs(t))


@np.errstate(all="ignore")
def paired_ratio(values: Floats, baseline: Floats, level: float) -> PairedRatio:
    """The ratio of means over the complete pairs.

    The interval is unbounded where the baseline's mean cannot be told from zero.
    """
    incomplete = np.isnan(values) | np.isnan(baseline)
    values, baseline = np.where(incomplete, np.nan, values), np.where(incomplete, np.nan, baseline)
    below = moments(baseline)
    ratio = np.where(below.mean == 0, np.nan, moments(values).mean / below.mean)

    # In units of the denominator, the residuals' mean is the ratio's error to first order.
    residuals = moments((values - ratio[..., None] * baseline) / below.mean[..., None])
    mcse = np.where(np.isinf(below.mean), np.nan, residuals.mcse)
    relative_error = below.mcse / below.mean
    covariance = inner(residuals.deviations, below.deviations) * mcse * relative_error

    # The limits are ratio + d for the two roots of  d² = t² var(mean(residual - d baseline)).
    t_squared = t_multiplier(below.valid, level) ** 2
    curvature = 1 - t_squared * relative_error**2
    centre = ratio - t_squared * covariance / curvature
    reach = np.sqrt((t_squared * covariance) ** 2 + curvature * t_squared * mcse**2) / curvature
    low = np.where(curvature <= 0, -np.inf, centre - reach)
    return PairedRatio(ratio, mcse, low, np.where(curvature <= 0, np.inf, centre + reach))


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values, each family along the last axis. NaN is not a test."""
    order = np.argsort(p_values, axis=-1)
    tests = np.count_nonzero(~np.isnan(p_values), axis=-1, keepdims=True)
    scaled = np.take_along_axis(p_values, order, axis=-1) * (tests - np.arange(order.shape[-1]))
    adjusted = np.minimum(np.maximum.accumulate(scaled, axis=-1), 1.0)
    return np.take_along_axis(adjusted, np.argsort(order, axis=-1), axis=-1)


@np.errstate(all="ignore")
def among_the_lowest(values: Floats, failed: Integers) -> Flags:
    """The lowest method, and those that a paired test does not find higher.

    `values` is (..., method, replicate), and `failed` counts each method's failures. A method that
    lacks many replicates takes no part, and none is marked where it has no rival.
    """
    cells = moments(values)
    means, valid = cells.mean, cells.valid
    del cells
    complete = (valid >= LEAST_COMPLETE * valid.max(axis=-1, keepdims=True)) & (valid > failed)
    contending = complete & (valid > 1) & (means < np.inf)

    def against_lowest(scores: Floats) -> tuple[Integers, Floats, Floats]:
        lowest = np.where(contending & ~np.isnan(scores), scores, np.inf).argmin(-1, keepdims=True)
        gaps = values - np.take_along_axis(values, lowest[..., None], axis=-2)
        return lowest, gaps, moments(gaps).mean

    lowest, gaps, excess = against_lowest(means)
    if (excess[contending] < 0).any():
        # A method can have the lowest mean only because it failed on the hard samples.
        lowest, gaps, excess = against_lowest(excess)

    # A method's breakdowns count in its mean, but must not excuse it by inflating the error too.
    largest_gain = np.maximum(-np.fmin.reduce(gaps, axis=-1, keepdims=True), 0)
    # Between counts that tie, a single loss is no evidence, though there be no gain at all.
    whole = ~(np.abs(gaps - np.rint(gaps)) > 0).any(axis=-1, keepdims=True)
    largest_gain = np.maximum(largest_gain, whole & (gaps == 0).any(axis=-1, keepdims=True))
    noise = moments(np.minimum(gaps, BREAKDOWN * largest_gain, out=gaps))
    is_lowest = np.arange(values.shape[-2]) == lowest
    p_values = np.where(contending & ~is_lowest, _p_value(excess, noise.mcse, noise.valid), np.nan)
    no_higher = is_lowest | (holm(p_values) >= SIGNIFICANCE) | (excess <= 0)
    return no_higher & contending & (np.count_nonzero(valid > 1, axis=-1, keepdims=True) > 1)
