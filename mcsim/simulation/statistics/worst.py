"""The worst of several estimates, with an error that allows for its having been picked."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mcsim.contracts import Floats
from mcsim.simulation.statistics.measured import CONFIDENCE, NORMAL_QUANTILE


class Worst(NamedTuple):
    """Which estimate is the worst, the error and interval of the true worst, and the verdict."""

    position: int
    mcse: float
    low: float
    high: float
    off_target: bool


@np.errstate(invalid="ignore")
def worst_of(value: Floats, mcse: Floats, low: Floats, high: Floats, ideal: float) -> Worst:
    """The estimate that is furthest from `ideal`, which is -inf where lower is better.

    The worst of k close estimates is too bad by luck, so the interval's better end is Bonferroni's
    over the k whose intervals reach the worst one's. Its worse end needs no such allowance.
    """
    if np.isinf(ideal):
        sign = -np.sign(ideal)
        position = int(np.argmax(sign * value))
    else:
        position = int(np.argmax(np.abs(value - ideal)))
        sign = 1.0 if value[position] >= ideal else -1.0
    if not low[position] <= value[position] <= high[position] or np.isinf(value[position]):
        infinitely_off = np.isinf(value[position]) and np.isfinite(ideal)
        return Worst(position, np.nan, np.nan, np.nan, bool(infinitely_off))

    # From here on, higher is worse. Past a finite ideal, being low is as bad as its mirror image.
    value, ideal = sign * value, sign * ideal
    low, high = (low, high) if sign > 0 else (-high, -low)
    opposite = 2 * ideal - low >= low[position]
    contenders = np.count_nonzero((high >= low[position]) | opposite)
    widening = -ndtri((1 - CONFIDENCE) / 2 / contenders) / NORMAL_QUANTILE
    better = np.nanmax(value - widening * (value - low))
    off_target = bool(np.isfinite(ideal) and better > ideal)
    better = min([better, *low[opposite]])
    ends = sorted([sign * better, sign * np.nanmax(high)])
    return Worst(position, widening * mcse[position], ends[0], ends[1], off_target)
