"""What weighted least squares does to each row, for the robust methods' standard errors."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.vectors import row_products
from mcsim.methods.regression.least_squares import (
    factorise,
    inverse_root,
    leverages,
    normal_equations,
)

# A row of leverage 1 has no residual. Within about this much of 1, the fit's scale takes over.
_POOLED_WITHIN = 0.01


class Hat(NamedTuple):
    """For some weights W of a table's rows.

    Attributes
    ----------
    root, inverse : R, and R Rᵀ = (XᵀWX)⁻¹
    novelty : xᵀ (XᵀWX)⁻¹ x, or one over the number of rows behind the row's fitted value
    leverage : the weight times the novelty
    divisor : 1 - leverage, the share of the error's variance left in the residual, kept above 0
    pooled_share : how much of the row's variance must come from the other rows' residuals
    """

    root: Floats
    inverse: Floats
    novelty: Floats
    leverage: Floats
    divisor: Floats
    pooled_share: Floats


@kernel
def hat_of(table: Floats, weights: Floats) -> Hat:
    """For these weights of the table's rows."""
    p, length = len(table) - 2, len(weights)
    products = normal_equations(table, weights)
    factorise(products, p)
    root, inverse = inverse_root(products, p), np.empty((p, p))
    for j in range(p):
        row_products(root, p, root[j], inverse[j])
    novelty = leverages(table, inverse)
    leverage, divisor, pooled_share = np.empty(length), np.empty(length), np.empty(length)
    for i in range(length):
        leverage[i] = min(weights[i] * novelty[i], 1.0)
        divisor[i] = 1 - (1 - _POOLED_WITHIN) * leverage[i]
        pooled_share[i] = _POOLED_WITHIN * leverage[i] / divisor[i]
    return Hat(root, inverse, novelty, leverage, divisor, pooled_share)
