"""The directions in which whitened data have the largest and the smallest kurtosis."""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.eigen import small_eigen
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, inverse_root, moments, squared_lengths
from mcsim.kernels.vectors import combine_rows, dot, normalise, row_products

_MOST_STEPS = 30
_MOST_HALVINGS = 20
_TOLERANCE = 1e-6
_LEAST_CURVATURE = 1e-6


@kernel
def kurtosis_directions(white: Floats) -> Floats:
    """Two unit vectors v, as rows: a local maximum and a local minimum of mean((vᵀe)⁴)."""
    d, n = white.shape
    lengths, on_sphere = squared_lengths(white), np.empty((d, n))
    for i in range(n):
        lengths[i] = 1 / np.sqrt(max(lengths[i], 1e-300))
    for j in range(d):
        for i in range(n):
            on_sphere[j, i] = white[j, i] * lengths[i]
    axes = small_eigen(moments(on_sphere, np.ones(n, np.bool_))[1])[1]

    directions, projection, kurtoses = np.empty((2, d)), np.empty(n), np.empty(d)
    for j in range(d):
        kurtoses[j] = _kurtosis(white, axes[j], projection)
    for row in range(2):
        sign, best = 1.0 - 2 * row, 0
        for j in range(d):
            best = j if sign * kurtoses[j] > sign * kurtoses[best] else best
        combine_rows(white, d, axes[best], projection)
        for i in range(n):
            projection[i] *= projection[i]
        starts = small_eigen(cross_products(white, np.zeros(d), projection))[1]
        for j in range(d):
            directions[row, j] = starts[0 if row else d - 1, j]
        _climb(white, directions[row], sign)
    return directions


@kernel
def _climb(white: Floats, direction: Floats, sign: float) -> None:
    """Move `direction` by Newton steps on the sphere to a local maximum of sign * kurtosis."""
    d, n = white.shape
    projection, powers = np.empty(n), np.empty(n)
    gradient, trial, origin = np.empty(d), np.empty(d), np.zeros(d)
    kurtosis = _kurtosis(white, direction, projection)
    for _ in range(_MOST_STEPS):
        for i in range(n):
            powers[i] = projection[i] ** 3 * (4 / n)
        row_products(white, d, powers, gradient)
        for j in range(d):
            gradient[j] -= 4 * kurtosis * direction[j]
        if dot(gradient, gradient) < _TOLERANCE**2:
            return
        for i in range(n):
            powers[i] = projection[i] ** 2 * (12 / n)
        curvature = cross_products(white, origin, powers)
        # Restrict the Hessian to the tangent space, using (12 mean(t² e eᵀ)) v = 3 g + 12 f v, and
        # turn it so that it is positive near the optimum. Along v itself it becomes 1.
        for j in range(d):
            for k in range(d):
                along = direction[j] * direction[k]
                mixed = 3 * (gradient[j] * direction[k] + direction[j] * gradient[k])
                tangent = curvature[j, k] - mixed - 4 * kurtosis * (2 * along + (j == k))
                curvature[j, k] = along - sign * tangent
        step, length = _newton_step(curvature, gradient), sign
        for _ in range(_MOST_HALVINGS + 1):
            for j in range(d):
                trial[j] = direction[j] + length * step[j]
            normalise(trial)
            reached = _kurtosis(white, trial, projection)
            if sign * reached > sign * kurtosis:
                break
            length /= 2
        else:
            return
        kurtosis = reached
        for j in range(d):
            direction[j] = trial[j]


@kernel
def _kurtosis(white: Floats, direction: Floats, projection: Floats) -> float:
    combine_rows(white, len(white), direction, projection)
    total = 0.0
    for i in range(len(projection)):
        total += projection[i] ** 4
    return total / len(projection)


@kernel
def _newton_step(curvature: Floats, gradient: Floats) -> Floats:
    """Solve with the absolute values of the curvature's eigenvalues, floored."""
    d = len(gradient)
    root, parts, step = np.empty((d, d)), np.empty(d), np.empty(d)
    inverse_root(curvature, 1.0, root, parts)
    inverse_trace = 0.0
    for j in range(d):
        inverse_trace += dot(root[j], root[j])
    if inverse_trace < 1 / _LEAST_CURVATURE:
        # Every eigenvalue is above the floor already, so the Cholesky factor gives the same step.
        row_products(root, d, gradient, parts)
    else:
        values, root = small_eigen(curvature)
        row_products(root, d, gradient, parts)
        for j in range(d):
            parts[j] /= max(abs(values[j]), _LEAST_CURVATURE)
    combine_rows(root, d, parts, step)
    return step
