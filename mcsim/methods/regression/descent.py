"""The second stage of the S and LTS searches: take one candidate to its local minimum.

Each function moves `coef` in at most `steps` steps, leaves its residuals in the table, and returns
its scale and whether it converged.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, load, splat, store
from mcsim.kernels.vectors import row_products
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    add_solution,
    factorise,
    normal_equations,
    rounding_error,
    set_residuals,
)
from mcsim.methods.regression.scales import S_TUNING, bisquare_root, m_scale, trimmed_scale

_TOLERANCE = 1e-9
_MOMENTUM = 0.7


@kernel
def descend_s(
    table: Floats, n: int, free: int, coef: Floats, steps: int, floor: float
) -> tuple[float, bool]:
    """Minimise the M-scale.

    Reweighting always lowers it, but needs a hundred steps or more. So while steps succeed, the
    curvature shifts from the weights ψ(t)/t to Newton's ψ′(t), and after a failure it shifts back.
    """
    p, residuals = len(coef), table[RESIDUALS]
    curvature, scores, trial = np.empty(len(residuals)), np.empty(len(residuals)), np.empty(p)
    set_residuals(table, coef)
    scale, caution = m_scale(residuals, n, free, 1.0, floor), 1.0
    for _ in range(steps):
        sharpness = splat(1 / (S_TUNING * max(scale, floor)) ** 2)
        for i in range(0, len(residuals), WIDTH):
            root = bisquare_root(load(residuals, i), sharpness)
            store(curvature, i, root * (root - 4 * (1 - caution) * (1.0 - root)))
            store(scores, i, root * root * load(residuals, i))
        products = normal_equations(table, curvature)
        row_products(table, p, scores, products[p])
        noise = np.sqrt(rounding_error(products, coef) / n)
        if factorise(products, p) or caution == 1:
            for j in range(p):
                trial[j] = coef[j]
            change = np.sqrt(add_solution(products, trial) / n)
            set_residuals(table, trial)
            lower = m_scale(residuals, n, free, scale, floor)
            if lower <= scale * (1 + 1e-12) + noise:
                for j in range(p):
                    coef[j] = trial[j]
                scale, caution = lower, caution / 3
                if change <= _TOLERANCE * scale + noise:
                    return scale, True
                continue
            set_residuals(table, coef)
            if caution == 1:
                return scale, True
        caution = min(max(9 * caution, 0.1), 1.0)
    return scale, False


@kernel
def descend_lts(
    table: Floats, n: int, free: int, coef: Floats, steps: int, floor: float
) -> tuple[float, bool]:
    """Concentrate until the trimmed sum of squares stops falling.

    With many rows each step covers a small part of the way, so the next subset is chosen a little
    further on, for as long as that lowers the sum.
    """
    p, residuals = len(coef), table[RESIDUALS]
    weights, ahead, before = np.zeros(len(residuals)), np.empty(p), np.empty(p)
    set_residuals(table, coef)
    scale = trimmed_scale(residuals, n, free, floor, weights)[0]
    for j in range(p):
        before[j] = coef[j]
    for _ in range(steps):
        products = normal_equations(table, weights)
        h, noise = products[0, 0], rounding_error(products, coef)
        factorise(products, p)
        gain = add_solution(products, coef) / h
        settled = gain <= _TOLERANCE * scale**2 + noise / h
        for j in range(p):
            ahead[j] = coef[j] + _MOMENTUM * (coef[j] - before[j])
            before[j] = coef[j]
        if not settled:
            set_residuals(table, ahead)
            lower = trimmed_scale(residuals, n, free, floor, weights)[0]
            if lower**2 < scale**2 - gain:
                scale = lower
                for j in range(p):
                    coef[j] = ahead[j]
                continue
        set_residuals(table, coef)
        scale = trimmed_scale(residuals, n, free, floor, weights)[0]
        if settled:
            return scale, True
    return scale, False
