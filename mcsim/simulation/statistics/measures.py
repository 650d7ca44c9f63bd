"""The performance measures of Morris, White and Crowther (2019), Statistics in Medicine 38."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from mcsim.contracts import Flags, Floats
from mcsim.simulation.statistics import measured
from mcsim.simulation.statistics.measured import Measured, mean_of, proportional, share_of
from mcsim.simulation.statistics.moments import Moments, inner, moments

_ROUNDING = 1e-13


@dataclass
class Replicates:
    """The stored variables of one estimand, as (..., method, replicate) arrays of one shape.

    NaN is "not given", and `estimate` is NaN where the fit failed. `level` is the nominal level of
    the methods' intervals, and `baseline` the position of the method for `relative_precision`.
    """

    estimate: Floats
    se: Floats
    degrees_of_freedom: Floats
    low: Floats
    high: Floats
    p_value: Floats
    truth: Floats
    level: float = 0.95
    baseline: int | None = None

    @cached_property
    def present(self) -> Flags:
        """Where there is an estimate."""
        return ~np.isnan(self.estimate)

    @cached_property
    def error(self) -> Floats:
        """The estimate minus the truth."""
        return self.estimate - self.truth

    @cached_property
    def centre(self) -> Floats:
        """The truth, or 0 throughout a cell that has none: spread is measured about it."""
        unknown = np.isnan(self.truth).all(axis=-1, keepdims=True)
        return np.where(unknown, 0.0, self.truth) if unknown.any() else self.truth

    @cached_property
    def spread(self) -> Moments:
        """The moments of the estimates about `centre`, so that a truth that varies adds nothing."""
        return moments(self.estimate - self.centre)

    @cached_property
    def variance(self) -> Measured:
        """A multiple of the estimates' variance."""
        missing = np.isnan(self.estimate - self.centre)
        found = moments(np.where(missing, np.nan, np.square(self.spread.deviations)))
        # The second-order term of a variance's variance matters in the smallest studies.
        second_order = found.mean * np.sqrt(2 / (found.valid * (found.valid - 1.0)))
        found = found._replace(mcse=np.hypot(found.mcse, second_order))
        return measured.from_moments(found, one_tailed=True)

    @cached_property
    def squared_error(self) -> Measured:
        """The mean of the squared errors."""
        return mean_of(np.square(self.error))

    @cached_property
    def model_variance(self) -> Measured:
        """The mean of the squared standard errors."""
        return mean_of(np.where(self.present, np.square(self.se), np.nan))

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """The method's own limits, or else those from its standard error."""
        reach = self.se * _quantile(self.degrees_of_freedom, (1 + self.level) / 2)
        low, high = self.estimate - reach, self.estimate + reach
        np.copyto(low, self.low, where=self.present & ~np.isnan(self.low))
        np.copyto(high, self.high, where=self.present & ~np.isnan(self.high))
        return low, high

    @cached_property
    def has_interval(self) -> Flags:
        """Where both limits are known."""
        low, high = self.interval
        return ~(np.isnan(low) | np.isnan(high))

    def given(self, name: str) -> Floats:
        """A variable where there is an estimate, with the limits and freedom that are implied."""
        if name in ("low", "high"):
            return self.interval[name == "high"]
        values = (
            np.where(np.isnan(self.degrees_of_freedom), np.inf, self.degrees_of_freedom)
            if name == "degrees_of_freedom"
            else getattr(self, name)
        )
        return np.where(self.present, values, np.nan)

    def holds(self, value: Floats | float) -> Flags:
        """Whether each interval holds `value`."""
        low, high = self.interval
        return (low <= value) & (value <= high)


def _quantile(df: Floats, probability: float) -> Floats:
    """Student's quantiles, normal where `df` is NaN. They are slow, so runs share one."""
    df = np.where(np.isnan(df), np.inf, df)
    flat = df.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    found = np.where(flat[starts] == np.inf, ndtri(probability), stdtrit(flat[starts], probability))
    return np.repeat(found, np.diff(starts, append=flat.size)).reshape(df.shape)


def _bias(x: Replicates) -> Measured:
    return mean_of(x.error)


def _relative_bias(x: Replicates) -> Measured:
    return mean_of(np.where(x.truth == 0, np.nan, x.error / x.truth))


def _empirical_se(x: Replicates) -> Measured:
    return proportional(x.spread.sd, x.variance, 0.5)


def _mse(x: Replicates) -> Measured:
    return x.squared_error


def _rmse(x: Replicates) -> Measured:
    return proportional(np.sqrt(x.squared_error.value), x.squared_error, 0.5)


def _relative_precision(x: Replicates) -> Measured:
    if x.baseline is None:
        raise ValueError("relative_precision needs a baseline")
    axis, own = x.estimate.ndim - 2, x.variance
    theirs = Measured._make(part.take([x.baseline], axis) for part in own)
    ratio = (x.spread.sd.take([x.baseline], axis) / x.spread.sd) ** 2
    return _percent_above_one(proportional(ratio, measured.ratio_of(theirs, own), 1))


def _model_se(x: Replicates) -> Measured:
    return proportional(np.sqrt(x.model_variance.value), x.model_variance, 0.5)


def _model_se_error(x: Replicates) -> Measured:
    ratio = np.sqrt(x.model_variance.value) / x.spread.sd
    variances = measured.ratio_of(x.model_variance, x.variance)
    return _percent_above_one(proportional(ratio, variances, 0.5))


def _percent_above_one(ratio: Measured) -> Measured:
    """Methods that give the same estimates by different arithmetic differ by 0%, not 9e-14%."""
    excess = (ratio.value - 1, ratio.mcse, ratio.low - 1, ratio.high - 1)
    value, mcse, low, high = (np.where(np.abs(x) < _ROUNDING, 0.0, 100 * x) for x in excess)
    return ratio._replace(value=value, mcse=mcse, low=low, high=high)


def _coverage(x: Replicates) -> Measured:
    return share_of(x.holds(x.truth), x.has_interval & ~np.isnan(x.truth))


def _bias_eliminated_coverage(x: Replicates) -> Measured:
    """The mean that the intervals should hold is itself estimated, which can add to the error."""
    mean, known = x.spread, x.has_interval & ~np.isnan(x.centre)
    at, lower, upper = (
        x.holds(x.centre + (mean.mean + steps * mean.mcse)[..., None]) for steps in (0, -2, 2)
    )
    share = share_of(at, known)
    # The few intervals that end near the mean give the slope, which counts if it is beyond noise.
    gained, lost = (np.count_nonzero(each, axis=-1) for each in (upper & ~lower, lower & ~upper))
    sloped = np.abs(gained - lost) > 2 * np.sqrt(gained + lost)
    slope = np.where(sloped, (gained - lost) / (4 * share.valid), 0.0)
    influence = share.mcse[..., None] * share.influence + slope[..., None] * mean.deviations
    mcse = np.where(sloped, np.sqrt(inner(influence, influence)), share.mcse)
    influence /= np.where(mcse > 0, mcse, 1.0)[..., None]
    effective = share.valid * np.where(share.mcse > 0, share.mcse / mcse, 1.0) ** 2
    return Measured(
        share.value, mcse, *measured.wilson(share.value, effective), share.valid, influence
    )


def _rejection(x: Replicates) -> Measured:
    tested = x.present & ~np.isnan(x.p_value)
    # Rounding keeps p = 0.05 from lying below 1 - 0.95.
    rejected = np.where(tested, x.p_value < round(1 - x.level, 12), ~x.holds(0.0))
    return share_of(rejected, tested | x.has_interval)


class Measure(NamedTuple):
    """How a measure is computed, what it is in words, and what makes it good."""

    function: Callable[[Replicates], Measured]
    meaning: str
    better: str | None = None
    target: Callable[[Replicates], Floats | float] | None = None
    proportion: bool = False


def _size(x: Replicates) -> Floats:
    """Only where the truth is 0 has a rejection rate a target; elsewhere it is a power."""
    null = (x.truth == 0).any(axis=-1) & ~(np.abs(x.truth) > 0).any(axis=-1)
    return np.where(null, round(1 - x.level, 12), np.nan)


MEASURES = {
    "bias": Measure(_bias, "the mean error", target=lambda _: 0.0),
    "relative_bias": Measure(_relative_bias, "the mean error over the truth", target=lambda _: 0.0),
    "empirical_se": Measure(_empirical_se, "the standard deviation of the errors", "lower"),
    "mse": Measure(_mse, "the mean squared error", "lower"),
    "rmse": Measure(_rmse, "the root mean squared error", "lower"),
    "relative_precision": Measure(
        _relative_precision, "the percentage gain in precision over the baseline", "higher"
    ),
    "model_se": Measure(_model_se, "the root mean square of the standard errors"),
    "model_se_error": Measure(
        _model_se_error,
        "the percentage by which the standard errors exceed the empirical one",
        target=lambda _: 0.0,
    ),
    "coverage": Measure(
        _coverage,
        "the share of intervals that hold the truth",
        target=lambda x: x.level,
        proportion=True,
    ),
    "bias_eliminated_coverage": Measure(
        _bias_eliminated_coverage,
        "the share of intervals that hold the mean estimate",
        target=lambda x: x.level,
        proportion=True,
    ),
    "rejection": Measure(
        _rejection, "the share of tests that reject zero", "higher", _size, proportion=True
    ),
}


@np.errstate(all="ignore")
def measure(name: str, replicates: Replicates) -> Measured:
    """One of the `MEASURES`, for each (..., method) cell."""
    return MEASURES[name].function(replicates)
