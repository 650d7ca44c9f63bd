"""Copy data into a table with robustly centred and scaled columns, and take a fit back out."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.quickselect import select_pair
from mcsim.methods.regression.least_squares import EPSILON
from mcsim.methods.regression.result import Uncertainty

_GOLDEN = (5**0.5 - 1) / 2
_BLOCK = 256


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

    Returns each column's centre and unit (an array of two rows; the response comes last), the
    largest share of ties in a predictor, and the summed size of the centres in their units.
    """
    n, p = len(y), len(table) - 2
    step, skip = (p - 1, 1) if by_rows else (1, n)
    frame = np.empty((2, p + 1))
    frame[0, 0], frame[1, 0], ties, offset = 0.0, 1.0, 0.0, 0.0
    probe = np.empty(2 * min(n, x_probe))
    for j in range(1, p):
        frame[0, j], frame[1, j], share = _locate(X, (j - 1) * skip, step, n, probe)
        ties = max(ties, share)
    frame[0, p], frame[1, p], _ = _locate(y, 0, 1, n, np.empty(2 * min(n, y_probe)))

    for start in range(0, n, _BLOCK):
        first, end = np.uint64(start), np.uint64(min(start + _BLOCK, n))
        for j in range(1, p + 1):
            centre, factor = frame[0, j], 1 / frame[1, j] if frame[1, j] else 0.0
            if j < p:
                for i in range(first, end):
                    table[j, i] = (
                        X[np.uint64((j - 1) * skip) + i * np.uint64(step)] - centre
                    ) * factor
            else:
                for i in range(first, end):
                    table[0, i] = 1.0
                    table[p, i] = table[p + 1, i] = (y[i] - centre) * factor
    for j in range(1, p + 1):
        offset += abs(frame[0, j]) / frame[1, j] if frame[1, j] else 0.0
    return frame, ties, offset


class Frame(NamedTuple):
    """The way back from a table's coordinates to the data's units.

    Attributes
    ----------
    centres, units : of the intercept's column, the predictors and the response; a constant's unit
        is 0
    basis : if the table's columns were made orthogonal, the matrix that did it
    """

    centres: Floats
    units: Floats
    basis: Floats | None = None

    @property
    def offsets(self) -> Floats:
        """The centres of the design's columns, in their units."""
        return self.centres[:-1] / np.where(self.units[:-1], self.units[:-1], np.inf)

    def restore(self, coef: Floats) -> tuple[Floats, float]:
        """The slopes and intercept in the data's units."""
        return _restore(self.centres, self.units, coef if self.basis is None else self.basis @ coef)

    def contrasts(self) -> Floats:
        """The matrix that takes the table's coefficients to the data's, but for their units."""
        contrasts = np.eye(len(self.units) - 1)
        contrasts[0] -= self.offsets
        return contrasts if self.basis is None else contrasts @ self.basis

    def uncertainty(self, covariance: Floats, freedom: float | Floats) -> Uncertainty:
        """In the data's units, from the covariance of the table's coefficients."""
        contrasts, units = self.contrasts(), self.units[:-1]
        covariance = contrasts @ covariance @ contrasts.T
        ratios = self.units[-1] / np.where(units, units, np.inf)
        errors = np.sqrt(np.maximum(covariance.diagonal(), 0.0)) * ratios
        return Uncertainty(
            errors, (covariance + covariance.T) / 2 * (ratios[:, None] * ratios), freedom
        )


@kernel
def _restore(centres: Floats, units: Floats, coef: Floats) -> tuple[Floats, float]:
    p = len(coef)
    slopes, intercept = np.empty(p - 1), centres[p] + units[p] * coef[0]
    for j in range(1, p):
        slopes[j - 1] = coef[j] * (units[p] / units[j]) if coef[j] else 0.0
        intercept -= slopes[j - 1] * centres[j]
    return slopes, intercept
