"""Iteratively reweighted least squares, with the weights of Huber's M, MM and KRR.

Each function refits from `coef` and its residuals, which it moves to the solution.
"""

from typing import Literal, TypeAlias, get_args

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.methods.inputs import check_choice
from mcsim.methods.regression.least_squares import RESIDUALS, refit
from mcsim.methods.regression.scales import median_scale, weighted_median_scale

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
def reweight_huber(
    table: Floats,
    n: int,
    coef: Floats,
    prior: Floats | None,
    early: bool,
    floor: float,
    least: float,
) -> tuple[Floats, float, bool]:
    """The last weights and scale, and convergence. If `early`, it stops as MASS::rlm does.

    The scale is estimated before each refit, and is at least `least`. Below `floor` it counts as 0.
    """
    residuals = table[RESIDUALS]
    weights, before, scale = np.zeros(len(residuals)), np.empty(n if early else 0), least
    for _ in range(20 if early else _MOST_REFITS):
        if prior is None:
            scale = max(median_scale(residuals, n), least)
        else:
            scale = max(weighted_median_scale(residuals, prior), least)
        if scale <= floor:
            return weights, 0.0, True
        for i in range(n):
            weights[i] = min(1.0, HUBER_TUNING * scale / abs(residuals[i]))
            if prior is not None:
                weights[i] *= prior[i]
        for i in range(len(before)):
            before[i] = residuals[i]
        converged = refit(table, weights, coef) <= _TOLERANCE * scale
        if early:
            moved = size = 0.0
            for i in range(n):
                moved += (residuals[i] - before[i]) * (residuals[i] - before[i])
                size += before[i] * before[i]
            converged = moved <= 1e-8 * size
        if converged:
            return weights, scale, True
    return weights, scale, False


@kernel
def reweight_bisquare(table: Floats, n: int, coef: Floats, scale: float) -> tuple[Floats, bool]:
    """The last weights, and convergence."""
    residuals, weights = table[RESIDUALS], np.zeros(table.shape[1])
    sharpness, converged = 1 / (MM_TUNING * MM_TUNING * scale * scale), False
    for refits in range(_MOST_REFITS + 1):
        for i in range(n):
            root = max(1 - residuals[i] * residuals[i] * sharpness, 0.0)
            weights[i] = root * root
        if converged or refits == _MOST_REFITS:
            break
        converged = refit(table, weights, coef) <= _TOLERANCE * scale
    return weights, converged


@kernel
def reweight_gaussian(
    table: Floats, n: int, coef: Floats, radius: float, early: bool
) -> tuple[Floats, bool]:
    """The last weights, and convergence. If `early`, it stops as KRR's authors do.

    `radius` is the root of the kernel's width.
    """
    residuals, weights = table[RESIDUALS], np.zeros(table.shape[1])
    sharpness, most = 1 / (radius * radius), 100 if early else _MOST_REFITS
    largest, kernel_sum, converged = 1.0, np.inf, False
    for refits in range(most + 1):
        # Until the end the weights are relative to the largest, so that not all can underflow.
        least = np.inf
        for i in range(n):
            least = min(least, residuals[i] * residuals[i])
        largest, previous, kernel_sum = np.exp(-least * sharpness), kernel_sum, 0.0
        for i in range(n):
            excess = (residuals[i] * residuals[i] - least) * sharpness
            weights[i] = np.exp(-excess) if excess < 600 else 0.0
            kernel_sum += largest * weights[i]
        if early:
            converged = 2 * abs(kernel_sum - previous) <= 1e-10
        if converged or refits == most:
            break
        converged = refit(table, weights, coef) <= _TOLERANCE * radius
    for i in range(n):
        weights[i] *= largest
    return weights, converged
