"""The spread of the errors around each row, which a fit that rejects rows would hide.

Row j is near row i in proportion to the square of their entry in a hat matrix. So a group with its
own dummy is a neighbourhood, and a leverage point has next to no neighbours.
"""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.methods.regression.hat import hat_of
from mcsim.methods.regression.least_squares import RESIDUALS, leverages, sandwich
from mcsim.methods.regression.reweighting import MM_TUNING

# The number of rows behind a fitted value at which its local scale counts half.
_FEW_ROWS = 100
# In scales. A residual counts as no larger than this against its neighbours.
_CLIP = 7.0
_TINY = 1e-300


@kernel
def excess_variances(table: Floats, n: int, inverse: Floats, scale: float) -> Floats:
    """How far the clipped squares of all residuals near each row exceed their overall mean.

    Outliers that fall anywhere raise both, so only a concentration of them counts. Each row shares
    itself out among its neighbours, or a leverage point would outweigh them. `inverse` is (XᵀX)⁻¹.
    """
    shares, squares, total = leverages(table, inverse), np.zeros(table.shape[1]), _TINY
    for i in range(n):
        square = min((table[RESIDUALS, i] / scale) ** 2, _CLIP * _CLIP)
        shares[i] = 1 / max(shares[i], _TINY)
        squares[i], total = square * shares[i], total + square
    near = leverages(table, sandwich(table, inverse, squares))
    count = leverages(table, sandwich(table, inverse, shares))
    for i in range(n):
        near[i] = max(near[i] / max(count[i], _TINY) * (n / total) - 1, 0.0)
    return near


@kernel
def update_scales(table: Floats, excess: Floats, scale: float, scales: Floats) -> None:
    """Set `scales` to the spread of the rows that they keep near each row, if that exceeds `scale`.

    A kept row also stands for the rejected ones, by its `excess` variance. Rows are kept by the
    bisquare whatever the method, since under weights that never reach 0 every outlier would count.
    """
    residuals, length = table[RESIDUALS], len(scales)
    weights, squares = np.empty(length), np.empty(length)
    for i in range(length):
        root = max(1 - (residuals[i] / (MM_TUNING * scales[i])) ** 2, 0.0)
        weights[i] = table[0, i] * root * root
        squares[i] = (root * residuals[i] / scale) * (residuals[i] / scale)
    hat = hat_of(table, weights)
    for i in range(length):
        squares[i] = squares[i] / hat.divisor[i] + weights[i] * excess[i]
    near = leverages(table, sandwich(table, hat.inverse, squares))
    for i in range(length):
        novelty = max(hat.novelty[i], _TINY)
        ratio, trust = near[i] / novelty, novelty / (novelty + 1 / _FEW_ROWS)
        scales[i] = scale * ratio ** (trust / 2) if ratio > 1 else scale
