"""The rule by which every PLS method flags rows, in a study, a class and the command.

A row is an outlier if its residual distance or its orthogonal distance passes a cutoff, as in
RSIMPLS. What a method itself rejects stays in its weights.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, fdtri

from mcsim.contracts import Flags, Floats
from mcsim.methods.pls.model import (
    PLSFit,
    orthogonal_distances,
    residuals,
    squared_residual_distances,
)
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.univariate_mcd import orthogonal_cutoff, univariate_mcd

LEVEL = 0.975
# A spread is estimated from the rows within this quantile. A lower one would leave the estimate
# stuck on a tight half of a small sample.
_TRIMMING = 0.995
_MOST_STEPS = 20
# A row that sets a cutoff must stay inside it, however a later sum is rounded.
MARGIN = 1 + 1e-9


class Limits(NamedTuple):
    """The distances past which a row is an outlier."""

    orthogonal: float
    residual: float


def flag_rows(columns: Floats, fit: PLSFit) -> Flags:
    """Which of the rows that `fit` was fitted to are outliers."""
    orthogonal = orthogonal_distances(fit, columns)
    residual = np.sqrt(squared_residual_distances(residuals(fit, columns), fit.residual_scatter))
    limits = limits_of(fit, orthogonal, residual)
    return (orthogonal > limits.orthogonal) | (residual > limits.residual)


def limits_of(fit: PLSFit, orthogonal: Floats, residual: Floats) -> Limits:
    """The 97.5% cutoffs, given the training rows' distances.

    A robust fit rests on its best rows, whose spread is too small, so for it both spreads are
    estimated afresh. Its cutoffs also move out past any row that it takes for clean.
    """
    q = len(fit.residual_scatter)
    if fit.rejected is None:
        return Limits(orthogonal_cutoff(orthogonal, fit.coverage), math.sqrt(chi_square(q, LEVEL)))
    # The 2/3 powers of orthogonal distances are close to normal.
    powers, used = np.cbrt(orthogonal) ** 2, len(fit.rotations) + 1
    location, deviation = univariate_mcd(powers, fit.coverage)
    if deviation > 0:
        location += deviation * _reweighted_limit(((powers - location) / deviation) ** 2, 1, used)
    # The fit bends towards the rows that it rests on, so others lie further from it.
    novelty, kept = math.sqrt(1 + used / fit.coverage), ~fit.rejected
    residual_limit = novelty * _reweighted_limit(residual**2, q, used)
    return Limits(
        MARGIN * max(novelty * location**1.5, orthogonal[kept].max(initial=0)),
        MARGIN * max(residual_limit, abs(residual[kept]).max(initial=0)),
    )


def _reweighted_limit(squares: Floats, d: int, used: int) -> float:
    """The cutoff for distances in `d` dimensions whose unit may be too small.

    The unit grows to that of the rows within reach, allowing for the trimming and for `used`
    degrees of freedom. A rejected row is new to the fit, so it gets the quantile of a prediction.
    """
    reach = chi_square(d, _TRIMMING)
    consistency = _TRIMMING / (d * chdtr(d + 2, reach))
    variance, count = 1.0, 0
    for _ in range(_MOST_STEPS):
        inside = squares[squares <= variance * reach]
        if len(inside) == count:
            break
        count = len(inside)
        variance = max(variance, consistency * inside.sum() / max(count - used, count / 2))
    return math.sqrt(variance * d * fdtri(d, max(count - used, count / 2, 1), LEVEL))
