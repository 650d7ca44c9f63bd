"""SIMPLS (de Jong, 1993) from a factor F of the joint scatter, so that no p × p array is needed.

With one response it equals Helland's algorithm and NIPALS.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.eigen import small_eigen
from mcsim.kernels.jit import kernel
from mcsim.kernels.tables import scores_and_products
from mcsim.kernels.vectors import add_rows, combine_rows, dot, normalise, row_products
from mcsim.methods.pls.model import PLSFit

# Shares of a variable's spread, and of its mean, that are rounding error.
_SPREAD_NOISE = 1e-10
_OFFSET_NOISE = 4e-16
# Residuals below this share of the response's spread make a fit exact.
_EXACT = 1e-8

Found: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats]


def simpls_fits(
    factor: Floats, divisor: float, center: Floats, p: int, counts: Sequence[int], coverage: int
) -> list[PLSFit]:
    """The fit for each count of components, from `center` and the scatter F Fᵀ / `divisor`.

    `factor` is (p + q, m). A fit has fewer components than asked where the data support no more.
    """
    return fits_of(simpls(factor, divisor, center, p, max(counts)), center, counts, coverage)


def fits_of(found: Found, center: Floats, counts: Sequence[int], coverage: int) -> list[PLSFit]:
    """The fit for each count of the components that `simpls` has `found`."""
    rotations, loadings, y_loadings, score_scatter, residual_scatters = found
    fits = []
    for count in counts:
        k = min(count, len(rotations))
        coef, intercept, residual_scatter, scale = regression(
            rotations[:k], y_loadings[:k], center, residual_scatters[k], residual_scatters[0]
        )
        fit = PLSFit(
            coef,
            intercept,
            scale=scale if len(intercept) == 1 else None,
            n_components=k,
            center=center,
            rotations=rotations[:k],
            loadings=loadings[:k],
            score_center=np.zeros(k),
            score_scatter=score_scatter[:k, :k],
            residual_scatter=residual_scatter,
            coverage=coverage,
        )
        fits.append(fit)
    return fits


@kernel
def regression(
    rotations: Floats, y_loadings: Floats, center: Floats, residual: Floats, total: Floats
) -> tuple[Floats, Floats, Floats, float]:
    """The slopes, intercepts, floored residual scatter, and the first response's scale.

    `residual` and `total` are the responses' scatters with and without the components.
    """
    (k, p), q = rotations.shape, len(total)
    coef, intercept, floored = np.empty((p, q)), np.empty(q), np.empty((q, q))
    parts, slopes, scale = np.empty(k), np.empty(p), 0.0
    for response in range(q):
        for a in range(k):
            parts[a] = y_loadings[a, response]
        combine_rows(rotations, k, parts, slopes)
        intercept[response] = center[p + response] - dot(slopes, center)
        for j in range(p):
            coef[j, response] = slopes[j]
        for other in range(q):
            floored[response, other] = residual[response, other]
        noise = _EXACT**2 * total[response, response] + (_OFFSET_NOISE * center[p + response]) ** 2
        floored[response, response] += max(noise, 1e-160)
        if response == 0 and residual[0, 0] > noise:
            scale = math.sqrt(residual[0, 0])
    return coef, intercept, floored, scale


@kernel
def simpls(factor: Floats, divisor: float, center: Floats, p: int, most: int) -> Found:
    """Up to `most` components, stopping when the next would be rounding error.

    Returns the rotations and x loadings (A, p), the y loadings (A, q), the scores' scatter, and
    the residual scatter (A + 1, q, q) after each number of components.
    """
    q, m = len(factor) - p, factor.shape[1]
    errors, cross, squares = np.empty((q, m)), np.empty((q, p)), np.empty(p)
    for response in range(q):
        for i in range(m):
            errors[response, i] = factor[p + response, i]
        row_products(factor, p, errors[response], cross[response])
    for j in range(p):
        squares[j] = dot(factor[j], factor[j])
    return extract(factor, None, errors, cross, squares, divisor, center, most)


@kernel
def extract(
    x: Floats,
    means: Floats | None,
    errors: Floats,
    cross: Floats,
    sums_of_squares: Floats,
    divisor: float,
    center: Floats,
    most: int,
) -> Found:
    """The steps of `simpls`, from the centred responses (q, m) and their products with `x`.

    `x` is the factor or, if its `means` are given, a table (m, p) that is not centred. `errors`
    and `cross` (q, p) are overwritten.
    """
    (q, m), p = errors.shape, len(sums_of_squares)
    rotations, loadings, basis = np.empty((most, p)), np.empty((most, p)), np.empty((most, p))
    y_loadings, scores, parts = np.empty((most, q)), np.empty((most, m)), np.empty(most)
    score_scatter, residual_scatters = np.zeros((most, most)), np.empty((most + 1, q, q))
    noise, share = np.empty(p), 1 / divisor
    for j in range(p):
        spread = np.sqrt(sums_of_squares[j] * share)
        noise[j] = _SPREAD_NOISE * spread + _OFFSET_NOISE * abs(center[j])
    _gram(errors, divisor, residual_scatters[0])

    found = 0
    for a in range(most):
        rotation, score, loading, axis = rotations[a], scores[a], loadings[a], basis[a]
        _leading_direction(cross, rotation)
        if means is None:
            combine_rows(x, p, rotation, score)
        else:
            scores_and_products(x, means, rotation, score, loading)
        least = 0.0
        for j in range(p):
            least += abs(rotation[j]) * noise[j]
        # Rounding leaves a trace of the earlier scores, which dominates when units differ widely.
        row_products(scores, a, score, parts)
        for b in range(a):
            parts[b] /= score_scatter[b, b] * divisor
        add_rows(scores, a, parts, -1.0, score)
        add_rows(rotations, a, parts, -1.0, rotation)
        squares = dot(score, score)
        if not squares > least * least * divisor:
            break

        row_products(errors, q, score, y_loadings[a])
        explains = False
        for response in range(q):
            slope = y_loadings[a, response] = y_loadings[a, response] / squares
            explained = slope * slope * squares / divisor
            explains |= explained > 1e-26 * residual_scatters[0, response, response]
            for i in range(m):
                errors[response, i] -= slope * score[i]
        if not explains:
            break
        found = a + 1
        score_scatter[a, a] = squares / divisor
        _gram(errors, divisor, residual_scatters[a + 1])

        if means is None:
            row_products(x, p, score, loading)
        else:
            # These products were with the score before it lost its trace of the earlier ones.
            for b in range(a):
                parts[b] *= score_scatter[b, b] * divisor
            add_rows(loadings, a, parts, -1.0, loading)
        for j in range(p):
            axis[j] = loading[j] = loading[j] / squares
        _deflate(basis, a, axis, parts)
        normalise(axis)
        for response in range(q):
            _deflate(basis, found, cross[response], parts)
    return rotations[:found], loadings[:found], y_loadings[:found], score_scatter, residual_scatters


@kernel
def _gram(rows: Floats, divisor: float, out: Floats) -> None:
    for j in range(len(rows)):
        row_products(rows, len(rows), rows[j], out[j])
        for k in range(len(rows)):
            out[j, k] /= divisor


@kernel
def _leading_direction(cross: Floats, out: Floats) -> None:
    """Set `out` to the leading right singular vector of `cross` (q, p), signed like its rows."""
    q = len(cross)
    mix = np.ones(q)
    if q > 1:
        gram = np.empty((q, q))
        _gram(cross, 1.0, gram)
        leading = small_eigen(gram)[1][q - 1]
        sign = 1.0 if dot(leading, mix) >= 0 else -1.0
        for response in range(q):
            mix[response] = sign * leading[response]
    combine_rows(cross, q, mix, out)
    normalise(out)


@kernel
def _deflate(basis: Floats, count: int, vector: Floats, parts: Floats) -> None:
    """Remove the first `count` orthonormal rows of `basis` from `vector`; twice, for accuracy."""
    for _ in range(2):
        row_products(basis, count, vector, parts)
        add_rows(basis, count, parts, -1.0, vector)
