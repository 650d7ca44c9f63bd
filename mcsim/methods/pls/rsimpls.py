"""RSIMPLS: ROBPCA, SIMPLS and a reweighted regression."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from mcsim.contracts import Flags, Floats, Sample, checked_by
from mcsim.errors import ParameterError
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import centred, inverse_root, moments, squared_distances, transformed
from mcsim.kernels.vectors import add_rows, combine_rows, dot, row_products
from mcsim.methods.inputs import dimensions
from mcsim.methods.pls.fitting import Components, check_components
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.robust import fit_robustly
from mcsim.methods.pls.rows import Rows
from mcsim.methods.pls.simpls import regression, simpls
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.robpca import Subspace, robpca, subspace_distances
from mcsim.methods.scatter.standardise import robust_frame
from mcsim.methods.scatter.univariate_mcd import orthogonal_cutoff
from mcsim.methods.traits import Traits


def _check(sample: Sample, n_components: Components, **_: object) -> None:
    check_components(sample, n_components)
    n, _p, q = dimensions(sample)
    if n_components != "cv" and n < n_components + q + 2:
        raise ParameterError(
            "n_components",
            f"{n_components} needs at least {n_components + q + 2} rows in RSIMPLS, "
            f"but there are {n}",
        )


@Traits(resists="leverage", components=True, several_responses=True, wide_data=True)
@checked_by(_check)
def rsimpls(
    sample: Sample,
    rng: np.random.Generator,
    *,
    n_components: Components = 2,
    alpha: Annotated[float, Ge(0.5), Le(1)] | None = None,
    scale: bool = False,
) -> PLSFit:
    """RSIMPLS: SIMPLS from the ROBPCA scatter, then a reweighted regression. Allows p > n.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    alpha : about the share of rows assumed clean. The default is 0.5, or 0.75 with fewer than
        10 rows per component and response, where 0.5 is erratic
    scale : whether to divide each column by its median absolute deviation first
    """
    _check(sample, n_components)
    if alpha is not None and not 0.5 <= alpha <= 1:
        raise ParameterError("alpha", f"must be from 0.5 to 1, not {alpha}")
    return fit_robustly(sample, partial(_path, rng, alpha), n_components, scale)


def coverage(n: int, k: int, alpha: float | None) -> int:
    """h, the number of rows that ROBPCA in `k` dimensions rests on."""
    if alpha is None:
        alpha = 0.5 if n >= 10 * k else 0.75
    half = (n + k + 1) // 2
    return int(2 * half - n + 2 * (n - half) * alpha)


def _path(
    rng: np.random.Generator, alpha: float | None, rows: Rows, counts: Sequence[int]
) -> list[PLSFit]:
    columns, p = rows.columns, rows.p
    d, n = columns.shape
    median = robust_frame(columns)[0]
    shifted = centred(columns, median)
    # Wide data are expressed in their own span, which keeps every distance.
    basis, reduced = np.linalg.qr(shifted) if d > n else (None, shifted)
    fits = []
    for count in counts:
        h = coverage(n, count + d - p, alpha)
        center, factor, regular = robpca(np.ascontiguousarray(reduced), count + d - p, h, rng)
        if basis is not None:
            center, factor = basis @ center, basis @ factor
        _restore(shifted, median, center, factor)
        subspace = Subspace(center, factor, regular)
        fits.append(robust_regression(columns, p, count, subspace, h))
    return fits


@kernel
def _restore(shifted: Floats, median: Floats, center: Floats, factor: Floats) -> None:
    """Add the median back to `center`, and rid the constant variables of rounding error."""
    d, n = shifted.shape
    for j in range(d):
        i = 0
        while i < n and shifted[j, i] == 0:
            i += 1
        center[j] = median[j] + center[j] * (i < n)
        for a in range(factor.shape[1]):
            factor[j, a] *= i < n


def robust_regression(columns: Floats, p: int, count: int, subspace: Subspace, h: int) -> PLSFit:
    """The RSIMPLS fit that follows from ROBPCA of the joint rows."""
    rotations, loadings, *_ = simpls(subspace.factor, 1.0, subspace.center, p, count)
    k, x = len(rotations), columns[:p]
    stacked = np.concatenate([transformed(x, subspace.center, rotations), columns[p:]])
    cutoff, center = chi_square(len(columns) - p, 0.975), subspace.center.copy()
    mean, scatter = moments(stacked, subspace.regular)
    score_center, score_scatter = mean[:k], scatter[:k, :k]
    # Regress on the regular rows, and once more on all rows that fit that regression.
    used = _regress(stacked, subspace.regular, mean, scatter, rotations, center, cutoff)[-1]
    coef, intercept, residual, scale, rows = _regress(
        stacked, used, *moments(stacked, used), rotations, center, cutoff
    )

    fit = PLSFit(
        coef,
        intercept,
        weights=used.astype(np.float64),
        scale=scale if len(intercept) == 1 else None,
        n_components=k,
        center=center,
        rotations=rotations,
        loadings=loadings,
        score_center=score_center,
        score_scatter=score_scatter,
        residual_scatter=residual,
        coverage=h,
    )
    # The fit may be put into other units before anyone asks, so this takes it as it is now.
    fit.rejected = partial(_rejected, x, center, rotations, loadings, score_scatter, rows, h)
    return fit


def _rejected(
    x: Floats,
    center: Floats,
    rotations: Floats,
    loadings: Floats,
    score_scatter: Floats,
    fitting: Flags,
    h: int,
    _fit: PLSFit,
) -> Flags:
    """The rows that are not `fitting`, or whose predictors lie far from the components' space."""
    distances = subspace_distances(x, center, rotations, loadings, score_scatter.trace() ** 0.5)
    return ~fitting | (distances > orthogonal_cutoff(distances, h))


@kernel
def _regress(
    stacked: Floats,
    rows: Flags,
    mean: Floats,
    scatter: Floats,
    rotations: Floats,
    center: Floats,
    cutoff: float,
) -> tuple[Floats, Floats, Floats, float, Flags]:
    """Regress the responses on the scores above them, from the moments of the marked `rows`.

    Returns what `regression` does, and the rows whose squared residual distance is within
    `cutoff`. The responses in `center` are moved onto the fitted plane.
    """
    (d, n), (k, p) = stacked.shape, rotations.shape
    q = d - k
    root, independent, parts, slope = np.empty((d, d)), np.empty(d), np.empty(k), np.zeros(d)
    inverse_root(scatter, 1e-200, root, independent)
    slopes, errors, total = np.empty((k, q)), np.empty((q, n)), np.empty((q, q))
    for response in range(q):
        row_products(root, k, scatter[k + response], parts)
        for a in range(k):
            parts[a] *= independent[a]
        combine_rows(root, k, parts, slope)
        intercept = center[p + response] = mean[k + response] - dot(slope, mean)
        for i in range(n):
            errors[response, i] = stacked[k + response, i] - intercept
        add_rows(stacked, k, slope, -1.0, errors[response])
        for a in range(k):
            slopes[a, response] = slope[a]
        for other in range(q):
            total[response, other] = scatter[k + response, k + other]
    coef, intercepts, residual, scale = regression(
        rotations, slopes, center, moments(errors, rows)[1], total
    )
    distances, fitting = (
        squared_distances(errors, np.zeros(q), residual, 0.0),
        np.empty(n, np.bool_),
    )
    for i in range(n):
        fitting[i] = distances[i] <= cutoff
    return coef, intercepts, residual, scale, fitting
