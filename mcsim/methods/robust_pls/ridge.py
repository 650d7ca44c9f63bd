"""Weighted ridge regression that predicts each row from the others, and tunes its own penalty."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, inverse_root, squared_distances, weighted_mean
from mcsim.kernels.vectors import combine_rows, dot, row_products
from mcsim.methods.robust_pls.table import UNRESOLVED
from mcsim.methods.validation import left_out

# In standardised responses, the variance of an exact fit's errors.
EXACT = 1e-18


class Prediction(NamedTuple):
    """How well the other rows predict each row.

    Attributes
    ----------
    errors : (q, n) array
    spreads : (n,) array, each error's deviation over the noise's; it grows with leverage
    penalty : a better one than was used (MacKay's update), as a share of the regressors' variance
    rank : the regressors' effective rank, (Σλ)² / Σλ²
    """

    errors: Floats
    spreads: Floats
    penalty: float
    rank: float


def predict_left_out(
    regressors: Floats, responses: Floats, weights: Floats, penalty: float, folds: Integers | None
) -> Prediction:
    """Predict each row without itself or, if there are `folds`, without its fold."""
    whole = Prediction(*_leave_one_out(regressors, responses, weights, penalty))
    if folds is None:
        return whole

    def when_new(held_out: Flags) -> Floats:
        others = weights * ~held_out if weights[~held_out].any() else weights
        errors, spreads, _, _ = _leave_one_out(regressors, responses, others, penalty)
        return np.vstack([errors, spreads]).compress(held_out, axis=1)

    found = left_out(folds, when_new)
    errors, spreads = found[:-1], found[-1]
    # A row's group makes the noise look too small, and with it the penalty.
    noise, seeming = (each**2 @ weights + EXACT for each in (errors, whole.errors / whole.spreads))
    return Prediction(errors, spreads, whole.penalty * np.mean(noise / seeming), whole.rank)


@kernel
def _leave_one_out(
    regressors: Floats, responses: Floats, weights: Floats, penalty: float
) -> tuple[Floats, Floats, float, float]:
    (m, n), q = regressors.shape, len(responses)
    count, variance, concentration = 0.0, 1e-150, 1e-150
    for i in range(n):
        count += weights[i]
    center, levels = weighted_mean(regressors, weights), weighted_mean(responses, weights)
    gram = cross_products(regressors, center, weights)
    for j in range(m):
        variance += gram[j, j]
    for j in range(m):
        for k in range(m):
            concentration += (gram[j, k] / variance) ** 2
    ridge = min(max(penalty, UNRESOLVED), 1.0) * variance
    for j in range(m):
        gram[j, j] += ridge
    root, parts, slopes = np.empty((m, m)), np.empty(m), np.empty(m)
    inverse_root(gram, 0.0, root, parts)
    coefficients = 1.0 * m
    for j in range(m):
        coefficients -= ridge * dot(root[j], root[j])

    spreads, remainders = squared_distances(regressors, center, gram, 0.0), np.empty(n)
    for i in range(n):
        leverage = spreads[i] + 1 / count
        remainders[i] = max(1 - weights[i] * leverage, UNRESOLVED)
        spreads[i] = math.sqrt(1 + leverage / remainders[i])

    errors, signal = np.empty((q, n)), 1e-150
    for response in range(q):
        error = errors[response]
        for i in range(n):
            error[i] = weights[i] * (responses[response, i] - levels[response])
        row_products(regressors, m, error, slopes)
        row_products(root, m, slopes, parts)
        combine_rows(root, m, parts, slopes)
        combine_rows(regressors, m, slopes, error)
        intercept, squares = levels[response] - dot(slopes, center), EXACT * count
        for i in range(n):
            error[i] = (responses[response, i] - error[i] - intercept) / remainders[i]
            squares += weights[i] * (error[i] / spreads[i]) ** 2
        signal += dot(slopes, slopes) * count / squares
    return errors, spreads, q * max(coefficients, 0.0) / (signal * variance), 1 / concentration
