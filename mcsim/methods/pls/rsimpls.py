"""RSIMPLS (Hubert and Vanden Branden, 2003): ROBPCA, SIMPLS and a reweighted regression."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from mcsim.contracts import Floats, Sample, checked_by
from mcsim.errors import ParameterError
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import inverse_root, moments
from mcsim.kernels.vectors import add_rows, combine_rows, dot, row_products
from mcsim.methods.inputs import dimensions
from mcsim.methods.pls.fitting import Components, check_components
from mcsim.methods.pls.model import PLSFit, fits_well, orthogonal_distances
from mcsim.methods.pls.robust import fit_robustly
from mcsim.methods.pls.rows import Rows
from mcsim.methods.pls.simpls import regression, simpls
from mcsim.methods.scatter.robpca import Subspace, robpca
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
    centred = columns - median[:, None]
    varying = np.asarray(centred.any(axis=1))
    # Wide data are expressed in their own span, which keeps every distance.
    basis, reduced = np.linalg.qr(centred) if d > n else (None, centred)
    fits = []
    for count in counts:
        h = coverage(n, count + d - p, alpha)
        center, factor, regular = robpca(np.ascontiguousarray(reduced), count + d - p, h, rng)
        if basis is not None:
            center, factor = basis @ center, basis @ factor
        subspace = Subspace(median + center * varying, factor * varying[:, None], regular)
        fits.append(robust_regression(columns, p, count, subspace, h))
    return fits


def robust_regression(columns: Floats, p: int, count: int, subspace: Subspace, h: int) -> PLSFit:
    """The RSIMPLS fit that follows from ROBPCA of the joint rows."""
    rotations, loadings, *_ = simpls(subspace.factor, 1.0, subspace.center, p, count)
    k = len(rotations)
    stacked = np.concatenate([rotations.dot(columns[:p] - subspace.center[:p, None]), columns[p:]])
    rows = subspace.regular
    for refit in (False, True):
        mean, scatter = moments(stacked, rows)
        center, weights = subspace.center.copy(), rows
        slopes, errors, total = _least_squares(stacked, mean, scatter, center[p:])
        coef, intercept, residual, scale = regression(
            rotations, slopes, center, moments(errors, rows)[1], total
        )
        if not refit:
            score_center, score_scatter = mean[:k], scatter[:k, :k]
        rows = fits_well(errors, residual)

    fit = PLSFit(
        coef,
        intercept,
        weights=weights.astype(np.float64),
        scale=scale if len(errors) == 1 else None,
        n_components=k,
        center=center,
        rotations=rotations,
        loadings=loadings,
        score_center=score_center,
        score_scatter=score_scatter,
        residual_scatter=residual,
        coverage=h,
    )
    distances = orthogonal_distances(fit, columns)
    fit.rejected = ~rows | (distances > orthogonal_cutoff(distances, h))
    return fit


@kernel
def _least_squares(
    stacked: Floats, mean: Floats, scatter: Floats, intercepts: Floats
) -> tuple[Floats, Floats, Floats]:
    """Regress the last q variables on the first k, from their moments, and fill in `intercepts`.

    Returns the slopes (k, q), every row's errors (q, n), and the responses' scatter.
    """
    (d, n), q = stacked.shape, len(intercepts)
    k = d - q
    root, independent, parts, slope = np.empty((d, d)), np.empty(d), np.empty(k), np.zeros(d)
    inverse_root(scatter, 1e-200, root, independent)
    slopes, errors, total = np.empty((k, q)), np.empty((q, n)), np.empty((q, q))
    for response in range(q):
        row_products(root, k, scatter[k + response], parts)
        for a in range(k):
            parts[a] *= independent[a]
        combine_rows(root, k, parts, slope)
        intercepts[response] = mean[k + response] - dot(slope, mean)
        for i in range(n):
            errors[response, i] = stacked[k + response, i] - intercepts[response]
        add_rows(stacked, k, slope, -1.0, errors[response])
        for a in range(k):
            slopes[a, response] = slope[a]
        for other in range(q):
            total[response, other] = scatter[k + response, k + other]
    return slopes, errors, total
