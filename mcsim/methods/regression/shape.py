"""The shapes of data that the regression methods accept."""

import numpy as np

from mcsim.contracts import Floats, Sample
from mcsim.errors import InputError
from mcsim.methods.inputs import dimensions

# Finding the dependent columns takes p³ steps, which is too long a wait for what are then spectra.
_MOST_REPLICATED_PREDICTORS = 100


def check_shape(sample: Sample, prior: Floats | None = None, **parameters: object) -> None:
    """Refuse a sample with several responses, or with no more rows than coefficients."""
    n, p, q = dimensions(sample)
    if q > 1:
        raise InputError(f"this method fits one response, but y has {q} columns")
    if n < p + 2 and not _replicated(sample, prior):
        raise InputError(
            f"this method needs more rows than coefficients: at least {p + 2} rows for {p} "
            f"predictors and the intercept, but there are {n}. The PLS methods need fewer"
        )


def check_majority(sample: Sample, prior: Floats | None = None, **parameters: object) -> None:
    """As `check_shape`, for a scale that collapses if over half the rows can be fitted exactly."""
    n, p, _ = dimensions(sample)
    if n < 2 * (p + 1) and not _replicated(sample, prior):
        raise InputError(
            f"this method needs twice as many rows as coefficients: at least {2 * (p + 1)} rows "
            f"for {p} predictors and the intercept, but there are {n}. The PLS methods need fewer"
        )
    check_shape(sample, prior)


def _replicated(sample: Sample, prior: Floats | None) -> bool:
    """Whether the rows, counted by their `prior` weights, are twice X's distinct settings.

    No more coefficients than settings can be independent, so those that remain have enough rows.
    """
    n, p, _ = dimensions(sample)
    if p > _MOST_REPLICATED_PREDICTORS or n < 2:
        return False
    return bool((n if prior is None else prior.sum()) >= 2 * len(np.unique(sample.X, axis=0)))
