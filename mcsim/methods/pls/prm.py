"""Partial robust M-regression (PRM; Serneels, Croux, Filzmoser and Van Espen, 2005)."""

import math
from collections.abc import Sequence

import numpy as np

from mcsim.contracts import Floats, Sample, checked_by
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import squared_lengths, transformed, weighted_mean
from mcsim.kernels.quickselect import median
from mcsim.methods.pls.fitting import Components, check_components
from mcsim.methods.pls.model import PLSFit, fits_well, residuals, squared_residual_distances
from mcsim.methods.pls.plug_in import weighted_fits
from mcsim.methods.pls.robust import fit_robustly
from mcsim.methods.pls.rows import Rows
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.stahel_donoho import Weighting
from mcsim.methods.scatter.standardise import robust_frame
from mcsim.methods.traits import Traits

_FAIR = 4.0
_MOST_STEPS = 200
# No weight may change by a larger share of itself.
_TOLERANCE = 0.01
# Residuals below this share of the response's spread make a fit exact.
_EXACT = 1e-8


@Traits(resists="leverage", components=True, several_responses=True, wide_data=True)
@checked_by(check_components)
def prm(
    sample: Sample, rng: np.random.Generator, *, n_components: Components = 2, scale: bool = False
) -> PLSFit:
    """PRM: PLS reweighted by each row's residual and its distance among the scores. Allows p > n.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    scale : whether to divide each column by its median absolute deviation first
    """
    check_components(sample, n_components)
    return fit_robustly(sample, _path, n_components, scale)


def _path(rows: Rows, counts: Sequence[int]) -> list[PLSFit]:
    columns, p = rows.columns, rows.p
    origin, unit = robust_frame(columns)
    centred = columns - origin[:, None]
    start = _fair(_from_spatial_median(centred[:p]))
    start *= _fair(np.sqrt(squared_lengths(centred[p:] / unit[p:, None])))
    # The weights depend only on the rows' distances, which wide data keep in their own span.
    span = columns
    if p > columns.shape[1]:
        span = np.concatenate([np.linalg.qr(centred[:p], mode="r"), columns[p:]])
    return [_fit(columns, span, p, count, start, unit[p:]) for count in counts]


def _weighted(columns: Floats, p: int, count: int, weights: Floats) -> PLSFit:
    weighting = Weighting(weights, weights / weights.sum(), np.zeros(len(weights), dtype=bool))
    return weighted_fits(columns, p, (count,), weighting)[0]


def _iterate(columns: Floats, count: int, weights: Floats, y_unit: Floats) -> PLSFit:
    """The weighted fit that gives back its own weights."""
    p = len(columns) - len(y_unit)
    for step in range(_MOST_STEPS):
        fit = _weighted(columns, p, count, weights)
        errors = residuals(fit, columns)
        spread = np.maximum(_center_rows(errors)[1], _EXACT * y_unit)
        standard = fit.rotations / np.sqrt(fit.score_scatter.diagonal())[:, None]
        target = _fair(_from_spatial_median(transformed(columns[:p], fit.center, standard)))
        target *= _fair(np.sqrt(squared_lengths(errors / spread[:, None])), 1.0)
        # Medians have kinks, around which full steps can go to and fro for ever.
        change = (target - weights) / (1 + step // 10)
        fit.converged = bool((abs(change) <= _TOLERANCE * weights).all())
        if fit.converged:
            break
        weights = weights + change
    return fit


def _fit(
    columns: Floats, span: Floats, p: int, count: int, start: Floats, y_unit: Floats
) -> PLSFit:
    fit = found = _iterate(span, count, start, y_unit)
    if span is not columns:
        assert found.weights is not None
        fit = _weighted(columns, p, count, found.weights)
        fit.converged = found.converged
    errors = residuals(fit, columns)
    offset = _center_rows(errors)[0]
    fit.center[p:] += offset
    fit.intercept = fit.intercept + offset
    # The weights shrink the residuals' scatter, so the median distance sets its size.
    scatter = fit.residual_scatter
    distances = squared_residual_distances(errors, scatter)
    growth = max(median(distances) / chi_square(len(errors), 0.5), 1.0)
    fit.residual_scatter, fit.scale = scatter * growth, fit.scale and fit.scale * growth**0.5
    fit.rejected = ~fits_well(errors, fit.residual_scatter)
    return fit


@kernel
def _center_rows(errors: Floats) -> tuple[Floats, Floats]:
    """Subtract each response's median error; return it, and the median deviation from it."""
    q, n = errors.shape
    offset, spread, work = np.empty(q), np.empty(q), np.empty(n)
    for j in range(q):
        for i in range(n):
            work[i] = errors[j, i]
        offset[j] = median(work)
        for i in range(n):
            errors[j, i] -= offset[j]
            work[i] = abs(errors[j, i])
        spread[j] = median(work)
    return offset, spread


def _fair(distances: Floats, least: float = 0.0) -> Floats:
    """The Fair weights of distances, in units of their median or of `least` if that is larger."""
    unit = max(median(distances.copy()), least) or distances.mean() or 1.0
    return (1 + distances / (_FAIR * unit)) ** -2


@kernel
def _from_spatial_median(columns: Floats) -> Floats:
    """Each row's distance from the point with the least sum of them, by Weiszfeld's iteration."""
    d, n = columns.shape
    distances, weights = np.zeros(n), np.ones(n)
    for _ in range(500):
        center = weighted_mean(columns, weights)
        for i in range(n):
            weights[i] = 1e-200
        for j in range(d):
            for i in range(n):
                weights[i] += (columns[j, i] - center[j]) ** 2
        moved = 0.0
        for i in range(n):
            distance = math.sqrt(weights[i])
            moved += abs(distance - distances[i]) / (distance + distances[i])
            distances[i], weights[i] = distance, 1 / distance
        if moved < 1e-4 * n:
            break
    return distances
