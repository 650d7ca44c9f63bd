"""A statistic with its Monte Carlo error and interval, none of which assumes normal replicates.

Errors come from the statistic's influence function. Intervals allow for its skewness, which is
great where a few breakdowns dominate a sum of squares.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from mcsim.contracts import Flags, Floats, Integers
from mcsim.simulation.statistics.moments import Moments, inner, moments, t_multiplier

CONFIDENCE = 0.95
NORMAL_QUANTILE = float(ndtri((1 + CONFIDENCE) / 2))
# These leave a jackknife error uncertain by 5% of itself.
HALF_SAMPLES = 200
# A ratio's limit is sought within a factor of e to this power, and is unbounded beyond.
_LOG_RANGE = 40.0


class Measured(NamedTuple):
    """A statistic of each cell.

    Attributes
    ----------
    value, mcse : the statistic and its Monte Carlo standard error
    low, high : its Monte Carlo interval
    valid : the number of replicates that it rests on
    influence : each replicate's share of the error, scaled so that the squares add up to 1.
        The inner product of two cells' is the correlation of their errors.
    """

    value: Floats
    mcse: Floats
    low: Floats
    high: Floats
    valid: Integers
    influence: Floats


def mean_of(values: Floats) -> Measured:
    """The mean, with an interval that allows for skewness."""
    return from_moments(moments(values), one_tailed=np.count_nonzero(values < 0, axis=-1) == 0)


def from_moments(found: Moments, one_tailed: Flags | bool) -> Measured:
    """`mean_of` the values that have these moments. Squares and the like have one tail."""
    u = found.deviations
    below, above = _reach(inner(u, u, u), t_multiplier(found.valid, CONFIDENCE), one_tailed)
    low, high = found.mean - below * found.mcse, found.mean + above * found.mcse
    return Measured(found.mean, found.mcse, low, high, found.valid, u)


def _reach(skewness: Floats, t: Floats, one_tailed: Flags | bool = False) -> tuple[Floats, Floats]:
    """How many standard errors an interval reaches below and above a mean of this skewness.

    This is Hall's cubic transformation of the t statistic. With two tails it may only lengthen a
    side of the t interval, since the skewness seen in a symmetric, heavy-tailed sample is noise.
    """

    def untransformed(quantile: Floats) -> Floats:
        centred = quantile - skewness / 6
        root = np.cbrt(1 + skewness * centred)
        return 3 * centred / (root**2 + root + 1)

    least = np.where(one_tailed, 0.0, t)
    return np.maximum(least, untransformed(t)), np.maximum(least, -untransformed(-t))


def is_proportion(values: Floats) -> bool:
    """Whether a metric says only yes or no."""
    missing = np.isnan(values)
    return bool(((values == 0) | (values == 1) | missing).all() and not missing.all())


@np.errstate(all="ignore")
def share_of(hits: Flags, known: Flags) -> Measured:
    """The share of the `known` replicates that are `hits`, with Wilson's interval."""
    valid = np.count_nonzero(known, axis=-1)
    share = np.count_nonzero(hits & known, axis=-1) / valid
    length = np.sqrt(valid * share * (1 - share))
    influence = hits - share[..., None]
    influence /= np.where(length > 0, length, 1.0)[..., None]
    np.copyto(influence, 0.0, where=~known)
    return Measured(share, length / valid, *wilson(share, valid), valid, influence)


@np.errstate(all="ignore")
def wilson(share: Floats, count: Any, level: float = CONFIDENCE) -> tuple[Floats, Floats]:
    """Wilson's score interval for a share of `count` replicates."""
    weight = ndtri((1 + level) / 2) ** 2 / count
    reach = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = ((share + weight / 2 + sign * reach) / (1 + weight) for sign in (-1, 1))
    return np.where(share == 0, 0.0, low), np.where(share == 1, 1.0, high)


@np.errstate(all="ignore")
def proportional(value: Floats, base: Measured, power: float) -> Measured:
    """The statistic `value`, which is a multiple of the positive `base` to this `power`."""
    low, high = (
        value * np.where(end == base.value, 1.0, np.maximum(end, 0) / base.value) ** power
        for end in (base.low, base.high)
    )
    mcse = value * power * _relative_error(base)
    return base._replace(value=value, mcse=mcse, low=low, high=high)


@np.errstate(all="ignore")
def _relative_error(mean: Measured) -> Floats:
    return np.where(mean.mcse == 0, 0.0, mean.mcse / mean.value)


@np.errstate(all="ignore")
def ratio_of(above: Measured, below: Measured) -> Measured:
    """The ratio of two positive means, in units of its own estimate.

    As in Fieller's method, the interval holds each k for which that of
    ``above / above.value - k * below / below.value`` holds zero.
    """
    a, b = _relative_error(above), _relative_error(below)
    u, v = above.influence, below.influence
    influence = a[..., None] * u - b[..., None] * v
    mcse = np.sqrt(inner(influence, influence))
    influence /= np.where(mcse > 0, mcse, 1.0)[..., None]
    valid = np.minimum(above.valid, below.valid)
    t = t_multiplier(valid, CONFIDENCE)

    # The moments of that difference are polynomials in 1 - k.
    w = influence
    wv, www, wwv, wvv, vvv = (inner(*x) for x in ((w, v), (w, w, w), (w, w, v), (w, v, v), [v] * 3))

    def holds(k: Floats) -> Flags:
        c = (1 - k) * b
        error = np.sqrt(np.maximum(mcse**2 + 2 * mcse * c * wv + c**2, 0))
        third = mcse**3 * www + 3 * mcse * c * (mcse * wwv + c * wvv) + c**3 * vvv
        down, up = _reach(np.nan_to_num(third / error**3).clip(-1, 1), t)
        return (k - 1 <= up * error) & (1 - k <= down * error)

    def limit(sign: int) -> Floats:
        inside, outside = np.zeros_like(mcse), np.full_like(mcse, sign * _LOG_RANGE)
        unbounded = holds(np.exp(outside))
        for _ in range(40):
            middle = (inside + outside) / 2
            held = holds(np.exp(middle))
            inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
        return np.where(mcse > 0, np.exp(np.where(unbounded, sign * np.inf, inside)), 1 + mcse)

    return Measured(np.ones_like(mcse), mcse, limit(-1), limit(1), valid, influence)


def jackknife(summary: Callable[..., float], arrays: list[Floats], known: Flags) -> Measured:
    """Any `summary` of the arrays' `known` replicates, with a delete-half jackknife error.

    Deleting one replicate at a time would give a median or a quantile the wrong error. All cells
    use the same halves, so that `influence`, which here runs over the halves, gives correlations.
    """
    *shape, count = known.shape
    valid = np.count_nonzero(known, axis=-1)
    value, halves = np.full(shape, np.nan), np.full((*shape, HALF_SAMPLES), np.nan)

    def evaluate(cell: tuple[int, ...], replicates: Integers) -> float:
        return summary(*(array[cell][replicates] for array in arrays))

    for cell in map(tuple, np.argwhere(valid > 0)):
        value[cell] = evaluate(cell, np.flatnonzero(known[cell]))
    rng, divisible = np.random.default_rng(0), list(map(tuple, np.argwhere(valid > 3)))
    for half in range(HALF_SAMPLES):
        order = rng.permutation(count)
        for cell in divisible:
            halves[cell][half] = evaluate(cell, order[known[cell][order]][: valid[cell] // 2])
    spread = moments(halves)
    mcse = spread.sd * np.sqrt(valid // 2 / np.maximum(valid - valid // 2, 1))
    reach = t_multiplier(np.minimum(valid, HALF_SAMPLES), CONFIDENCE) * mcse
    return Measured(value, mcse, value - reach, value + reach, valid, spread.deviations)
