"""Quantiles of the errors that rows have when they are new, whatever the shape of their law."""

import numpy as np
from scipy.special import stdtrit

from mcsim.contracts import Flags, Floats

# A flagged row belongs to the tail if it is at most this many times as far out as the tail's
# 97.5% point. Long tails thin out gradually, while faults stand apart.
_REACH = 2.0


def ordinary(values: Floats, unflagged: Flags) -> Flags:
    """The `unflagged` rows, and those others whose `values` only continue their tails."""
    inside = unflagged if unflagged.any() else ~unflagged
    while True:
        low, middle, high = quantiles(values[inside], np.array([0.025, 0.5, 0.975]))
        gaps = (values - middle) / _REACH
        near = inside | ((low - middle <= gaps) & (gaps <= high - middle))
        if (near == inside).all():
            return inside
        inside = near


def quantiles(values: Floats, probabilities: Floats, units: int | None = None) -> Floats:
    """The points that a further value falls below with these probabilities.

    It is equally likely to fall in each gap between m sorted values, or beyond either end, where
    m counts the independent `units`. Past the ends the tails are extended like Student's t.
    """
    n = len(values)
    m = min(units or n, n)
    places = (m * (np.arange(n) + 0.5) / n + 0.5) / (m + 1)
    found, middle = np.interp(probabilities, places, np.sort(values)), np.median(values)
    if m < 2:
        return found
    stretch = stdtrit(m - 1, probabilities) / stdtrit(m - 1, places[-1])
    return middle + (found - middle) * np.maximum(abs(stretch), 1.0)
