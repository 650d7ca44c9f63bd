"""All that a fit needs to judge and predict new rows: no rows of its own, and NumPy alone."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.errors import ParameterError
from mcsim.fitting.diagnostics.classes import Cutoffs, Diagnostics
from mcsim.fitting.diagnostics.ruler import Ruler

HIGHEST_LEVEL = 0.999


class ErrorLaw(NamedTuple):
    """The errors of new rows at the centre of the data.

    Attributes
    ----------
    probabilities, quantiles : (k,) and (k, q) arrays, both rising
    size : how many independent rows the fit rests on
    """

    probabilities: Floats
    quantiles: Floats
    size: int

    def at(self, probability: float) -> Floats:
        """Each response's quantile, interpolated on the normal scale."""
        normal = NormalDist().inv_cdf
        knots = [normal(each) for each in self.probabilities]
        return np.array([np.interp(normal(probability), knots, own) for own in self.quantiles.T])


def widening(score_distance: Floats, size: int) -> Floats:
    """As a column, how much larger errors are away from the centre: the root of 1 + leverage."""
    return np.sqrt(1 + score_distance**2 / size)[:, None]


class Predictor(NamedTuple):
    """The (q,) `intercept`, the `ruler` with the slopes, and the cutoffs and errors of new rows."""

    intercept: Floats
    ruler: Ruler
    cutoffs: Cutoffs
    errors: ErrorLaw

    def diagnose(self, X: Floats, Y: Floats) -> Diagnostics:
        """The predictions and distances of new rows. `Y` is NaN where it is unknown."""
        fitted = X @ self.ruler.coef + self.intercept
        return Diagnostics(Y, fitted, *self.ruler.distances(X, Y), self.cutoffs)

    def interval(self, rows: Diagnostics, level: float = 0.95) -> Floats:
        """The (n, q, 2) limits between which the responses of such `rows` lie with this chance."""
        check_level(level)
        scale = widening(rows.score_distance, self.errors.size)
        sides = [self.errors.at((1 + sign * level) / 2) for sign in (-1, 1)]
        return np.stack([rows.fitted + scale * side for side in sides], axis=-1)


def check_level(level: float) -> None:
    """Refuse what is no interval's level, such as 95."""
    if not 0 < level <= HIGHEST_LEVEL:
        raise ParameterError("level", f"should be above 0 and at most {HIGHEST_LEVEL}, not {level}")
