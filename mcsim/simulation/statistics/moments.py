"""Means, standard deviations and quantiles, which neither overflow nor lose an infinite value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from mcsim.contracts import Floats, Integers
from mcsim.errors import ParameterError


class Moments(NamedTuple):
    """The moments of each cell; NaN where it has too few values.

    `deviations` from the mean are scaled so that a cell's squares add up to 1. They are 0 where a
    value is missing, and throughout a constant cell. An infinite value leaves only the mean.
    """

    mean: Floats
    sd: Floats
    mcse: Floats
    valid: Integers
    deviations: Floats


@np.errstate(all="ignore")
def moments(values: Floats) -> Moments:
    """The mean of the values that are not NaN, with their spread."""
    missing = np.isnan(values)
    valid = values.shape[-1] - np.count_nonzero(missing, axis=-1)
    # Centring on one of the values gives a constant metric its exact mean and no spread.
    origin = np.take_along_axis(values, missing.argmin(axis=-1)[..., None], axis=-1)
    origin[np.isinf(origin)] = 0.0
    deviations = values - origin
    np.copyto(deviations, 0.0, where=missing)
    # Dividing by a power of two is exact, and keeps a diverged method's squares finite.
    unit = np.ldexp(0.5, np.frexp(np.maximum(deviations.max(-1), -deviations.min(-1)))[1])
    deviations /= unit[..., None]
    offset = deviations.sum(axis=-1) / valid
    deviations -= offset[..., None]
    np.copyto(deviations, 0.0, where=missing)
    length = np.sqrt(inner(deviations, deviations))
    deviations /= np.where(length > 0, length, 1.0)[..., None]
    sd = np.where(valid > 1, unit * (length / np.sqrt(valid - 1)), np.nan)
    return Moments(origin[..., 0] + unit * offset, sd, sd / np.sqrt(valid), valid, deviations)


def inner(*arrays: Floats) -> Floats:
    """The sum of the arrays' product over the replicates."""
    return np.einsum(",".join(["...r"] * len(arrays)) + "->...", *arrays)


@np.errstate(invalid="ignore")
def quantiles(values: Floats, probabilities: Sequence[float]) -> Floats:
    """Linearly interpolated quantiles, along a new last axis.

    For finite values these are `numpy.nanquantile`'s; it loops over the cells in Python.
    """
    ordered = np.sort(values, axis=-1)
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True) - 1, 0)
    ranks = last * np.asarray(probabilities, dtype=float)
    below = np.take_along_axis(ordered, np.floor(ranks).astype(int), axis=-1)
    above = np.take_along_axis(ordered, np.ceil(ranks).astype(int), axis=-1)
    return np.where(np.isinf(below), below, below + (above - below) * (ranks % 1))


def check_level(level: float) -> None:
    """Refuse what is no confidence level."""
    if not 0 < level < 1:
        raise ParameterError("level", f"must lie between 0 and 1, such as 0.95, not {level!r}")


def t_multiplier(valid: Any, level: float) -> Floats:
    """How many standard errors a two-sided t interval from `valid` values reaches."""
    check_level(level)
    counts, where = np.unique(valid, return_inverse=True)
    return stdtrit(counts - 1.0, (1 + level) / 2)[where].reshape(np.shape(valid))
