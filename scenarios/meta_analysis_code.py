"""Pool the effects that several trials estimate, each with a known variance."""

from typing import NamedTuple

import numpy as np

import mcsim


class Trials(NamedTuple):
    effects: np.ndarray
    variances: np.ndarray
    truth: dict[str, float]  # by estimand


def trial_results(
    rng: np.random.Generator, trials: int, effect: float, tau2: float, largest: int = 200
) -> Trials:
    """Differences in means of unit variance, with from 20 to `largest` patients in each arm."""
    variances = 2 / np.geomspace(20, largest, trials)
    effects = rng.normal(effect, np.sqrt(tau2 + variances))
    return Trials(effects, variances, {"effect": effect, "tau2": tau2})


def common_effect(sample: Trials, rng: np.random.Generator) -> mcsim.Estimates:
    """Takes all trials to have one effect, and so gives no tau2."""
    weights = 1 / sample.variances
    effect = _weighted_mean(sample.effects, weights)
    return mcsim.Estimates({"effect": effect}, se=weights.sum() ** -0.5)


def random_effects(sample: Trials, rng: np.random.Generator) -> mcsim.Estimates:
    """A normal interval, which takes the estimate of tau2 as known."""
    effect, tau2, weights = _pooled(sample.effects, sample.variances)
    return mcsim.Estimates({"effect": effect, "tau2": tau2}, se={"effect": weights.sum() ** -0.5})


def hartung_knapp(sample: Trials, rng: np.random.Generator) -> mcsim.Estimates:
    """The same estimate, with a t interval from the trials' own spread."""
    effect, _, weights = _pooled(sample.effects, sample.variances)
    df = len(weights) - 1
    variance = _weighted_mean((sample.effects - effect) ** 2, weights) / df
    return mcsim.Estimates({"effect": effect}, se=variance**0.5, df=df)


def bootstrap(sample: Trials, rng: np.random.Generator, resamples: int = 399) -> mcsim.Estimates:
    """The same estimates, with percentile intervals from resampling the trials."""
    effect, tau2, _ = _pooled(sample.effects, sample.variances)
    drawn = rng.integers(len(sample.effects), size=(resamples, len(sample.effects)))
    effects, tau2s, _ = _pooled(sample.effects[drawn], sample.variances[drawn])
    low, high = np.quantile([effects, tau2s], [0.025, 0.975], axis=1, method="weibull")
    return mcsim.Estimates(
        {"effect": effect, "tau2": tau2},
        low={"effect": low[0], "tau2": low[1]},
        high={"effect": high[0], "tau2": high[1]},
    )


def _pooled(effects: np.ndarray, variances: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The mean effect, tau2 by the method of moments, and the weights, along the last axis."""
    weights = 1 / variances
    deviations = effects - _weighted_mean(effects, weights)[..., None]
    excess = (weights * deviations**2).sum(axis=-1) - (effects.shape[-1] - 1)
    tau2 = np.maximum(excess / (weights.sum(axis=-1) - _weighted_mean(weights, weights)), 0)
    weights = 1 / (variances + tau2[..., None])
    return _weighted_mean(effects, weights), tau2, weights


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * values).sum(axis=-1) / weights.sum(axis=-1)
