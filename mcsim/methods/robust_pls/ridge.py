"""Weighted ridge regression that predicts each row from the others, and tunes its own penalty."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, inverse_root, weighted_mean
from mcsim.kernels.vectors import combine_rows, dot, row_products
from mcsim.methods.robust_pls.parts import measure, total

# In standardised data: the variance of an exact fit, and a penalty that only settles collinearity.
LEAST_VARIANCE = 1e-18
_LEAST_PENALTY = 1e-7


@kernel
def predict_left_out(
    joint: Floats,
    penalties: Floats,
    ridge: float,
    weights: Floats,
    errors: Floats,
    fitted: Floats,
    precision: Floats,
) -> tuple[float, float]:
    """Regress the last q variables of `joint` on the first m, with `ridge` * `penalties` (m,).

    Fills in the leave-one-out `fitted` values (q, n), their `errors` times `precision`, and the
    `precision` (n,): the noise's standard deviation over that of the row's error.

    Returns a better `ridge` (MacKay's update), and the amount by which the log marginal
    likelihood exceeds the sum of the leave-one-out log densities. That sum alone would reward
    choosing the rows that happen to predict each other.
    """
    m, (q, n) = len(penalties), errors.shape
    count, center = total(weights), weighted_mean(joint, weights)
    products = cross_products(joint, center, weights)
    gram, root, slopes, parts = np.empty((m, m)), np.empty((m, m)), np.empty(m), np.empty(m)
    complexity, freedom = math.log(count), 0.0
    for j in range(m):
        for k in range(m):
            gram[j, k] = products[j, k]
        gram[j, j] += ridge * penalties[j] + _LEAST_PENALTY
        complexity -= math.log(ridge * penalties[j] + _LEAST_PENALTY)
    complexity += inverse_root(gram, 1.0, root, parts)
    for j in range(m):
        inverse = 0.0
        for k in range(j, m):
            inverse += root[k, j] ** 2
        freedom += (1 - ridge * penalties[j] * inverse) * (penalties[j] > 0)

    remainder = np.empty(n)
    measure(joint[:m], center, gram, remainder)
    for i in range(n):
        leverage = remainder[i] + 1 / count
        remainder[i] = max(1 - weights[i] * leverage, 1e-12)
        precision[i] = math.sqrt(remainder[i] / (remainder[i] + leverage))
    for i in range(n):
        complexity += 2 * weights[i] * math.log(precision[i])

    size, excess = 1e-300, -0.5 * q * complexity
    for response in range(q):
        y, error, fit = joint[m + response], errors[response], fitted[response]
        row_products(root, m, products[m + response], parts)
        combine_rows(root, m, parts, slopes)
        combine_rows(joint, m, slopes, fit)
        intercept = center[m + response] - dot(slopes, center)
        squares = penalised = LEAST_VARIANCE * count
        for i in range(n):
            residual = y[i] - fit[i] - intercept
            fit[i] = y[i] - residual / remainder[i]
            error[i] = residual / remainder[i] * precision[i]
            squares += weights[i] * error[i] ** 2
            penalised += weights[i] * residual**2
        for j in range(m):
            size += penalties[j] * slopes[j] ** 2 * count / squares
            penalised += ridge * penalties[j] * slopes[j] ** 2
        excess += 0.5 * count * math.log(squares / penalised)
    return min(q * max(freedom, 0.0) / size, count), excess
