"""Iteratively reweighted least squares, with the weights of Huber's M, MM and KRR."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.methods.inputs import check_choice
from mcsim.methods.regression.least_squares import RESIDUALS, refit
from mcsim.methods.regression.scales import median_scale

HUBER, BISQUARE, GAUSSIAN = range(3)

# Cutoffs, in scales, for 95% efficiency at the normal.
HUBER_TUNING = 1.345
MM_TUNING = 4.685061

Stopping: TypeAlias = Literal["converged", "published"]

_TOLERANCE = 1e-10
_MOST_REFITS = 2000


def stops_early(stopping: str) -> bool:
    """Whether `stopping` asks for the published rule."""
    check_choice("stopping", stopping, get_args(Stopping))
    return stopping == "published"


@kernel
def _weigh(residuals: Floats, n: int, loss: int, scale: float, weights: Floats) -> float:
    """Fill in the weights. The Gaussian's are relative to the largest, which is returned."""
    if loss == HUBER:
        for i in range(n):
            weights[i] = min(1.0, HUBER_TUNING * scale / abs(residuals[i]))
    elif loss == BISQUARE:
        sharpness = 1 / (MM_TUNING * scale) ** 2
        for i in range(n):
            weights[i] = max(1 - residuals[i] ** 2 * sharpness, 0.0) ** 2
    else:
        least, sharpness = np.inf, 1 / scale**2
        for i in range(n):
            least = min(least, residuals[i] ** 2)
        for i in range(n):
            excess = (residuals[i] * residuals[i] - least) * sharpness
            weights[i] = np.exp(-excess) if excess < 600 else 0.0
        return np.exp(-least * sharpness)
    return 1.0


@kernel
def reweight(
    table: Floats, n: int, coef: Floats, loss: int, scale: float, early: bool, floor: float
) -> tuple[Floats, float, bool]:
    """Refit from `coef` and its residuals; return the last weights and scale, and convergence.

    Huber's scale is estimated before each refit, until it falls to `floor`. The Gaussian's is the
    root of the width. If `early`, Huber stops as MASS::rlm does and the Gaussian as KRR's authors.
    """
    residuals = table[RESIDUALS]
    weights, before = np.zeros(len(residuals)), np.empty(n if early else 0)
    most = _MOST_REFITS if not early else 20 if loss == HUBER else 100
    largest, kernel_sum, converged = 1.0, np.inf, False
    for refits in range(most + 1):
        if loss == HUBER:
            if converged or refits == most:
                break
            scale = median_scale(residuals, n)
            if scale <= floor:
                return weights, 0.0, True
        largest = _weigh(residuals, n, loss, scale, weights)
        if early and loss == GAUSSIAN:
            previous, kernel_sum = kernel_sum, 0.0
            for i in range(n):
                kernel_sum += largest * weights[i]
            converged = 2 * abs(kernel_sum - previous) <= 1e-10
        if converged or refits == most:
            break
        for i in range(len(before)):
            before[i] = residuals[i]
        converged = refit(table, weights, coef) <= _TOLERANCE * scale
        if early:
            moved = size = 0.0
            for i in range(n):
                moved += (residuals[i] - before[i]) ** 2
                size += before[i] ** 2
            converged = moved <= 1e-8 * size
    for i in range(n):
        weights[i] *= largest
    return weights, scale, converged
