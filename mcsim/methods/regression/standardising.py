"""Copy data into a table with robustly centred and scaled columns, and take a fit back out."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.quickselect import select_pair
from mcsim.methods.regression.least_squares import EPSILON
from mcsim.methods.regression.result import Uncertainty

_GOLDEN = (5**0.5 - 1) / 2
_BLOCK = 256

# The rows of `places`, which has an entry for the intercept, each predictor and the response: the
# centre, the unit (0 for a constant), the centre over the unit, and the response's unit over it.
_CENTRE, UNIT, _OFFSET, _RATIO = range(4)


@kernel
def _locate(values: Floats, first: int, step: int, n: int, probe: Floats) -> tuple[float, ...]:
    """A column's centre, unit and share of ties, from as many of its values as fit in `probe`.

    The centre is a value of the column, so ties become exact zeros. The unit is the lower quartile
    of the deviations that exceed rounding, and 0 for a constant column.
    """
    size = len(probe) // 2
    for k in range(size):
        row = k if size == n else int((k + 0.999 * (k * _GOLDEN - int(k * _GOLDEN))) * (n / size))
        probe[k] = probe[size + k] = values[first + row * step]
    centre = select_pair(probe[:size], (size - 1) // 2)[0]
    rounding, count = 4 * EPSILON * abs(centre), 0
    for k in range(size):
        probe[count] = abs(probe[size + k] - centre)
        count += probe[count] > rounding
    if count:
        return centre, select_pair(probe[:count], count // 4)[0], 1 - (count + 1) / size
    unit = 0.0
    for row in range(n):
        unit = max(unit, abs(values[first + row * step] - centre))
    return centre, unit if unit > rounding else 0.0, 1.0


@kernel
def standardise(
    X: Floats, by_rows: bool, y: Floats, x_probe: int, y_probe: int, table: Floats
) -> tuple[Floats, float, float]:
    """Fill `table` from the flat `X`, in C order if `by_rows`; its residuals are the response.

    Returns the columns' `places`, the largest share of ties in a predictor, and the summed size of
    the centres in their units.
    """
    n, p = len(y), len(table) - 2
    step, skip = (p - 1, 1) if by_rows else (1, n)
    places = np.empty((4, p + 1))
    places[_CENTRE, 0], places[UNIT, 0], ties, offset = 0.0, 1.0, 0.0, 0.0
    probe = np.empty(2 * min(n, x_probe))
    for j in range(1, p):
        places[_CENTRE, j], places[UNIT, j], share = _locate(X, (j - 1) * skip, step, n, probe)
        ties = max(ties, share)
    places[_CENTRE, p], places[UNIT, p], _ = _locate(y, 0, 1, n, np.empty(2 * min(n, y_probe)))

    for start in range(0, n, _BLOCK):
        first, end = np.uint64(start), np.uint64(min(start + _BLOCK, n))
        for j in range(1, p + 1):
            centre, factor = places[_CENTRE, j], 1 / places[UNIT, j] if places[UNIT, j] else 0.0
            if j < p:
                for i in range(first, end):
                    table[j, i] = (
                        X[np.uint64((j - 1) * skip) + i * np.uint64(step)] - centre
                    ) * factor
            else:
                for i in range(first, end):
                    table[0, i] = 1.0
                    table[p, i] = table[p + 1, i] = (y[i] - centre) * factor
    for j in range(p + 1):
        unit = places[UNIT, j] if places[UNIT, j] else np.inf
        places[_OFFSET, j], places[_RATIO, j] = places[_CENTRE, j] / unit, places[UNIT, p] / unit
        offset += abs(places[_OFFSET, j])
    return places, ties, offset


class Frame(NamedTuple):
    """The way back from a table's coordinates to the data's units.

    Attributes
    ----------
    places : as `standardise` returns them
    basis : if the table's columns were made orthogonal, the matrix that did it
    """

    places: Floats
    basis: Floats | None = None

    @property
    def offsets(self) -> Floats:
        """The centres of the design's columns, in their units."""
        return self.places[_OFFSET, :-1]

    def restore(self, coef: Floats) -> tuple[Floats, float]:
        """The slopes and intercept in the data's units."""
        return _restore(self.places, coef if self.basis is None else self.basis @ coef)

    def contrasts(self) -> Floats:
        """The matrix that takes the table's coefficients to the data's, but for their units."""
        contrasts = (_identity(len(self.offsets)) if self.basis is None else self.basis).copy()
        _move_to_origin(self.places, contrasts)
        return contrasts

    def uncertainty(self, covariance: Floats, freedom: float | Floats) -> Uncertainty:
        """In the data's units, from the covariance of the table's coefficients."""
        contrasts = self.contrasts()
        covariance = contrasts.dot(covariance).dot(contrasts.T)
        return Uncertainty(_restore_units(self.places, covariance), covariance, freedom)

    def least_squares_uncertainty(self, root: Floats, variance: float, freedom: int) -> Uncertainty:
        """For the covariance `variance` R Rᵀ, where R is `root`."""
        return self.uncertainty(variance * root.dot(root.T), freedom)


@lru_cache(maxsize=4)
def _identity(size: int) -> Floats:
    return np.eye(size)


@kernel
def _move_to_origin(places: Floats, contrasts: Floats) -> None:
    """Make the first row, the fitted value at the centre, that at the origin."""
    for j in range(1, len(contrasts)):
        for k in range(contrasts.shape[1]):
            contrasts[0, k] -= places[_OFFSET, j] * contrasts[j, k]


@kernel
def _restore(places: Floats, coef: Floats) -> tuple[Floats, float]:
    p = len(coef)
    slopes, intercept = np.empty(p - 1), places[_CENTRE, p] + places[UNIT, p] * coef[0]
    for j in range(1, p):
        slopes[j - 1] = coef[j] * places[_RATIO, j] if coef[j] else 0.0
        intercept -= slopes[j - 1] * places[_CENTRE, j]
    return slopes, intercept


@kernel
def _restore_units(places: Floats, covariance: Floats) -> Floats:
    """Put `covariance` in the data's units, and return the standard errors."""
    errors = np.empty(len(covariance))
    for j in range(len(errors)):
        errors[j] = np.sqrt(max(covariance[j, j], 0.0)) * places[_RATIO, j]
        for k in range(j + 1):
            covariance[j, k] *= places[_RATIO, j] * places[_RATIO, k]
            covariance[k, j] = covariance[j, k]
    return errors
