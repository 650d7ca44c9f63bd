"""Quantiles for cutoffs, remembered because a study asks for the same ones in every fit."""

from functools import lru_cache

from scipy.special import gammaincinv, ndtri, stdtrit


@lru_cache(maxsize=4096)
def chi_square(degrees: int, probability: float) -> float:
    """The quantile of the chi-square distribution."""
    return 2 * float(gammaincinv(degrees / 2, probability))


@lru_cache(maxsize=4096)
def normal(probability: float) -> float:
    """The quantile of the standard normal distribution."""
    return float(ndtri(probability))


@lru_cache(maxsize=4096)
def student(degrees: int, probability: float) -> float:
    """The quantile of Student's t distribution."""
    return float(stdtrit(degrees, probability))
