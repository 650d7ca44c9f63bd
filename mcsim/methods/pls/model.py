"""A fitted PLS model, and how far rows lie from it.

Functions here take `columns`: the p predictors and then the q responses, one in each array row.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mcsim.contracts import Fit, Flags, Floats
from mcsim.kernels.moments import squared_distances
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.robpca import subspace_distances


class _Lazy:
    """Flags that few studies read, so they may be set to a function of the fit that finds them."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: "PLSFit | None", owner: type | None = None) -> Flags | None:
        if fit is None:
            return None  # the field's default
        if callable(flags := vars(fit)[self._name]):
            flags = vars(fit)[self._name] = flags(fit)
        return flags

    def __set__(self, fit: "PLSFit", flags: "Flags | Callable[[PLSFit], Flags] | None") -> None:
        vars(fit)[self._name] = flags


@dataclass(kw_only=True)
class PLSFit(Fit):
    """A `Fit` with its A components. The scores of a row are ``rotations @ (x - center[:p])``.

    Attributes
    ----------
    center : (p + q,) array, a point on the fitted plane
    rotations, loadings : (A, p) arrays; ``scores @ loadings`` approximates the centred x
    score_center, score_scatter : (A,) and (A, A) arrays, of the rows that the fit rests on
    residual_scatter : (q, q) array, never below rounding error
    coverage : how many rows the cutoff for orthogonal distances rests on
    rejected : (n,) boolean array of the rows that a robust method itself takes for outliers
    x_scale : (p,) array of the units in which orthogonal distances are measured, if scaled
    cv_errors : the cross-validated error for 1, 2, ... components, if they were chosen so
    """

    center: Floats
    rotations: Floats
    loadings: Floats
    score_center: Floats
    score_scatter: Floats
    residual_scatter: Floats
    coverage: int
    rejected: _Lazy = _Lazy()
    outliers: _Lazy = _Lazy()  # type: ignore[assignment]
    x_scale: Floats | None = None
    cv_errors: Floats | None = None


def residuals(fit: PLSFit, columns: Floats) -> Floats:
    """The (q, n) errors of prediction, computed about the center so that offsets cost no digits."""
    p = len(fit.coef)
    centred = columns - fit.center[:, None]
    return centred[p:] - fit.coef.reshape(p, -1).T @ centred[:p]


def squared_residual_distances(errors: Floats, scatter: Floats) -> Floats:
    """The squared Mahalanobis length of each row's (q,) errors."""
    return squared_distances(errors, np.zeros(len(errors)), scatter, 0.0)


def fits_well(errors: Floats, scatter: Floats) -> Flags:
    """Which rows have a squared residual distance within χ²(q, 0.975)."""
    return squared_residual_distances(errors, scatter) <= chi_square(len(errors), 0.975)


def orthogonal_distances(fit: PLSFit, columns: Floats) -> Floats:
    """How far each row's predictors lie from the space of the components."""
    p = len(fit.coef)
    x, center, rotations, loadings = columns[:p], fit.center[:p], fit.rotations, fit.loadings
    if fit.x_scale is not None:
        x, center = (x - center[:, None]) / fit.x_scale[:, None], np.zeros(p)
        rotations, loadings = rotations * fit.x_scale, loadings / fit.x_scale
    x, rotations = np.ascontiguousarray(x), np.ascontiguousarray(rotations)
    return subspace_distances(x, center, rotations, loadings, fit.score_scatter.trace() ** 0.5)
