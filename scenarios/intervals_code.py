"""Confidence intervals for the mean of skewed data."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

import mcsim

Interval = tuple[float, float]


class Draw(NamedTuple):
    values: np.ndarray
    true_mean: float


def lognormal(rng: np.random.Generator, n: int, sigma: float) -> Draw:
    return Draw(rng.lognormal(0, sigma, n), float(np.exp(sigma**2 / 2)))


def student(sample: Draw, rng: np.random.Generator, level: float = 0.95) -> Interval:
    values = sample.values
    margin = stdtrit(len(values) - 1, (1 + level) / 2) * _standard_error(values)
    return values.mean() - margin, values.mean() + margin


def percentile_bootstrap(
    sample: Draw, rng: np.random.Generator, resamples: int, level: float = 0.95
) -> Interval:
    drawn = rng.choice(sample.values, (resamples, len(sample.values)))
    return _central(drawn.mean(axis=1), level)


def studentized_bootstrap(
    sample: Draw, rng: np.random.Generator, resamples: int, level: float = 0.95
) -> Interval:
    values = sample.values
    drawn = rng.choice(values, (resamples, len(values)))
    low, high = _central((drawn.mean(axis=1) - values.mean()) / _standard_error(drawn), level)
    error = _standard_error(values)
    return values.mean() - high * error, values.mean() - low * error


@mcsim.metric(target=0.95)
def coverage(sample: Draw, interval: Interval) -> float:
    return interval[0] <= sample.true_mean <= interval[1]


def length(sample: Draw, interval: Interval) -> float:
    return interval[1] - interval[0]


def _standard_error(values: np.ndarray) -> np.ndarray:
    return values.std(axis=-1, ddof=1) / np.sqrt(values.shape[-1])


def _central(values: np.ndarray, level: float) -> Interval:
    """Weibull's rule puts the p quantile of B resamples at the (B + 1) p-th in order."""
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], method="weibull")
    return low, high
