"""The ruler and the cutoffs of a method's fit, from the rows that it was fitted to."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from mcsim.contracts import Fit, Floats
from mcsim.fitting.diagnostics.classes import Cutoffs
from mcsim.fitting.diagnostics.leverage import bulk_of
from mcsim.fitting.diagnostics.ruler import Distances, Ruler, Subspace
from mcsim.kernels.moments import whiten
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.outliers import LEVEL, MARGIN, limits_of
from mcsim.methods.quantiles import chi_square
from mcsim.methods.regression.outcomes import CUTOFF
from mcsim.methods.regression.result import RegressionFit

# The shares of a prediction's terms and of a row's length that are rounding error, and a divisor
# to stand in for zero.
_ROUNDING, _NEGLIGIBLE_LENGTH = 1e-14, 1e-11
_TINY = 1e-130


def component_ruler(fit: PLSFit) -> Ruler:
    """The ruler of a PLS fit."""
    p = len(fit.coef)
    root = _whitening(fit.score_scatter, _TINY)
    unit = np.ones(p) if fit.x_scale is None else fit.x_scale
    extent = math.sqrt(fit.score_scatter.trace())
    space = Subspace(unit, fit.rotations * unit, fit.loadings / unit, extent, _NEGLIGIBLE_LENGTH)
    return Ruler(
        fit.center[:p],
        fit.center[p:],
        fit.coef.reshape(p, -1),
        root @ fit.rotations,
        root @ fit.score_center,
        space if len(fit.rotations) < p else None,
        _whitening(fit.residual_scatter, 0.0),
        joint=True,
    )


def component_cutoffs(fit: PLSFit, training: Distances) -> Cutoffs:
    """The 97.5% point of the score distance, and the limits by which the method flags."""
    limits = limits_of(fit, training.orthogonal, training.residual)
    return Cutoffs(_radius(len(fit.rotations)), *limits)


def regression_ruler(fits: Sequence[Fit], X: Floats, Y: Floats, robust: bool) -> tuple[Ruler, int]:
    """The ruler of one fit to each response, and the dimensions of its score distance."""
    bulk = bulk_of(X, robust)
    root = _whitening(bulk.scatter, 1.0)
    center, whitening = np.zeros(X.shape[1]), np.zeros((len(root), X.shape[1]))
    center[bulk.variables], whitening[:, bulk.variables] = bulk.median, root / bulk.unit
    ruler = Ruler(
        center,
        np.array([fit.predict(center) for fit in fits]),
        np.column_stack([fit.coef for fit in fits]),
        whitening,
        root @ bulk.center,
        None,
        np.diag([1 / _scale(fit, X, y) for fit, y in zip(fits, Y.T, strict=True)]),
        joint=False,
    )
    return ruler, bulk.rank


def regression_cutoffs(
    fits: Sequence[Fit], ruler: Ruler, dimensions: int, unflagged: Floats
) -> Cutoffs:
    """The 97.5% point of the predictors' distance, and the methods' own residual cutoff.

    Where responses differ in theirs, it lies past the `unflagged` rows' residual distances.
    """
    own = [cast(RegressionFit, fit).cutoff for fit in fits] * ruler.residual_whitening.diagonal()
    cutoff = float(own.min()) if 0 < own.min() < math.inf else CUTOFF
    return Cutoffs(_radius(dimensions), 0.0, max(cutoff, MARGIN * abs(unflagged).max(initial=0)))


def _whitening(scatter: Floats, unit: float) -> Floats:
    """The matrix that turns centred rows of this `scatter` into ones of the identity."""
    if not len(scatter):
        return scatter
    return whiten(np.eye(len(scatter)), np.zeros(len(scatter)), scatter.copy(), unit)[0]


def _scale(fit: Fit, X: Floats, y: Floats) -> float:
    """The fit's scale or, if the fit is exact, the rounding error of the rows that it keeps."""
    kept = slice(None) if fit.outliers is None else ~fit.outliers
    rounding = _ROUNDING * np.max(abs(X[kept]) @ abs(fit.coef) + np.abs(fit.intercept))
    scale = fit.scale or np.max(abs(y[kept] - fit.predict(X[kept])))
    if fit.outliers is None and fit.weights is not None:  # that of an error of average weight
        scale /= math.sqrt(fit.weights[fit.weights > 0].mean())
    return float(max(scale, rounding, _TINY))


def _radius(dimensions: int) -> float:
    return math.sqrt(chi_square(max(dimensions, 1), LEVEL))
