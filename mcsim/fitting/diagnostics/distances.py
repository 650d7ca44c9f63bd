"""The score, orthogonal and residual distances of any rows, by the measures of a fitted model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Fit, Floats
from mcsim.fitting.diagnostics.classes import Cutoffs
from mcsim.fitting.diagnostics.leverage import bulk_of
from mcsim.kernels.moments import squared_distances
from mcsim.methods.pls.model import (
    PLSFit,
    orthogonal_distances,
    residuals,
    squared_residual_distances,
)
from mcsim.methods.pls.outliers import LEVEL, MARGIN, limits_of
from mcsim.methods.quantiles import chi_square
from mcsim.methods.regression.outcomes import CUTOFF

# The share of a prediction's terms that is rounding error, and a divisor to stand in for zero.
_ROUNDING = 1e-14
_TINY = 1e-130


class Distances(NamedTuple):
    """Each row's three distances; see `Diagnostics`."""

    score: Floats
    orthogonal: Floats
    residual: Floats


class ComponentRuler:
    """The distances of Hubert and Vanden Branden (2003), for a PLS fit."""

    def __init__(self, fit: PLSFit) -> None:
        self._fit = fit

    def scores(self, X: Floats) -> Floats:
        """The (n, A) scores of the rows of `X`."""
        return (X - self._fit.center[: X.shape[1]]) @ self._fit.rotations.T

    def distances(self, X: Floats, Y: Floats) -> Distances:
        """The score, orthogonal and residual distances."""
        fit, columns = self._fit, np.ascontiguousarray(np.hstack([X, Y]).T)
        scores = np.ascontiguousarray(self.scores(X).T)
        score = squared_distances(scores, fit.score_center, fit.score_scatter.copy(), _TINY)
        errors = residuals(fit, columns)
        residual = np.sqrt(squared_residual_distances(errors, fit.residual_scatter))
        if len(errors) == 1:
            residual *= np.sign(errors[0])
        return Distances(np.sqrt(score), orthogonal_distances(fit, columns), residual)

    def cutoffs(self, training: Distances) -> Cutoffs:
        """The 97.5% point of the score distance, and the limits by which the method flags."""
        limits = limits_of(self._fit, training.orthogonal, training.residual)
        return Cutoffs(_radius(len(self._fit.rotations)), *limits)


class RegressionRuler:
    """The distances of Rousseeuw and van Zomeren (1990), for one fit to each response."""

    def __init__(self, fits: Sequence[Fit], X: Floats, Y: Floats, robust: bool) -> None:
        self._fits = fits
        self._bulk = bulk_of(X, robust)
        self._scales = [_scale(fit, X, y) for fit, y in zip(fits, Y.T, strict=True)]

    def distances(self, X: Floats, Y: Floats) -> Distances:
        """The predictors' distances, zeros, and the largest of the standardised residuals."""
        errors = (Y - np.column_stack([fit.predict(X) for fit in self._fits])) / self._scales
        residual = errors[:, 0] if Y.shape[1] == 1 else abs(errors).max(axis=1)
        return Distances(self._bulk.distances(X), np.zeros(len(X)), residual)

    def cutoffs(self, training: Distances) -> Cutoffs:
        """The 97.5% point of the predictors' distance, and the methods' own residual cutoff.

        That lies past every row that a robust method does not flag.
        """
        flags = [fit.outliers for fit in self._fits if fit.outliers is not None]
        kept = abs(training.residual[~np.any(flags, axis=0)]) if flags else np.zeros(0)
        return Cutoffs(_radius(self._bulk.rank), 0.0, max(CUTOFF, MARGIN * kept.max(initial=0)))


def _scale(fit: Fit, X: Floats, y: Floats) -> float:
    """The fit's scale or, if the fit is exact, the rounding error of the rows that it keeps."""
    if fit.scale and fit.outliers is not None:
        return fit.scale
    kept = slice(None) if fit.outliers is None else ~fit.outliers
    rounding = _ROUNDING * np.max(abs(X[kept]) @ abs(fit.coef) + np.abs(fit.intercept))
    scale = fit.scale or np.max(abs(y[kept] - fit.predict(X[kept])))
    return float(max(scale, rounding, _TINY))


def _radius(dimensions: int) -> float:
    return math.sqrt(chi_square(max(dimensions, 1), LEVEL))
