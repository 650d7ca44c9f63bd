"""The default standard errors of the robust methods, which allow for unequal variances.

An M-estimator solves Σ ψ(r) x = 0. Its *weights* are ψ(r) / r, its *scores* ψ(r), and its
*curvature* ψ′(r). Its covariance is the sandwich A⁻¹ B A⁻¹, with A = Σ ψ′ x xᵀ and B = Σ ψ² x xᵀ.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.eigen import small_eigen
from mcsim.kernels.jit import kernel
from mcsim.kernels.vectors import combine_rows, row_products
from mcsim.methods.inputs import check_choice
from mcsim.methods.quantiles import chi_square
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.hat import Hat, hat_of
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    factorise,
    refit,
    sandwich,
)
from mcsim.methods.regression.local_scales import excess_variances, update_scales
from mcsim.methods.regression.result import Uncertainty

Covariance: TypeAlias = Literal["adjusted", "published"]

# A few rows can make A singular, so in no direction may it fall below this share of XᵀWX.
_LEAST_CURVATURE = 0.25
# The sandwich varies about this many times as much as that of least squares, since A is random too.
# That costs degrees of freedom, down to the few at which HC3 errs on the safe side anyway.
_EXTRA_NOISE, _FEW_DEGREES = 1.4, 5
_LOCAL_REFITS = 4


class Derivatives(NamedTuple):
    """A loss's weights and curvature at each residual."""

    weights: Floats
    curvature: Floats


# It takes the residuals in scales.
Loss: TypeAlias = Callable[[Floats], Derivatives]


def is_published(covariance: str) -> bool:
    """Whether `covariance` asks for the formula of R or of the method's authors."""
    check_choice("covariance", covariance, get_args(Covariance))
    return covariance == "published"


def monotone_uncertainty(
    design: Design, weights: Floats, curvature: Floats, scale: float
) -> Uncertainty:
    """The uncertainty of an M-estimate that rejects no row, at the table's current residuals."""
    return design.frame.uncertainty(*_sandwich(design, weights, curvature, scale))


def redescending_uncertainty(design: Design, coef: Floats, scale: float, loss: Loss) -> Uncertainty:
    """The uncertainty of a fit that rejects rows. The table must hold the residuals of `coef`.

    Where a few rows have a larger variance than the rest, such a fit keeps those of them that
    happen to agree, and its own sandwich is far too small. So a second fit judges each row on the
    scale of the residuals around it. The covariance is that fit's sandwich plus the square of the
    gap between the two fits. With many rows, the local scales all become `scale`.
    """
    table, residuals, second = design.table, design.table[RESIDUALS], coef.copy()
    excess = excess_variances(table, design.n, design.inverse, scale)
    scales = np.full(len(residuals), scale)
    for _ in range(_LOCAL_REFITS):
        update_scales(table, excess, scale, scales)
        refit(table, loss(residuals / scales).weights, second)
    covariance, freedom = _sandwich(design, *loss(residuals / scales), scale)

    # Past the 95% ellipsoid, a gap is no sampling error: the second fit has gone over to outliers.
    gap, limit = coef - second, chi_square(design.p, 0.95)
    bordered = np.concatenate([covariance, gap[None]])
    factorise(bordered, design.p)
    size = bordered[-1].dot(bordered[-1])
    covariance += gap[:, None] * (gap * (limit / max(size, limit)))
    return design.frame.uncertainty(covariance, freedom)


def _sandwich(
    design: Design, weights: Floats, curvature: Floats, scale: float
) -> tuple[Floats, Floats]:
    """The covariance at the table's current residuals, and its degrees of freedom."""
    # Equal ratings leave no residual, but each is uncertain by its rounding.
    rounding, contrasts = design.step**2 / 12, design.frame.contrasts()
    return _adjusted(design.table, design.n, contrasts, weights, curvature, scale, rounding)


@kernel
def _adjusted(
    table: Floats,
    n: int,
    contrasts: Floats,
    weights: Floats,
    curvature: Floats,
    scale: float,
    rounding: float,
) -> tuple[Floats, Floats]:
    """Each squared score is divided by (1 - leverage)², as in HC3.

    That counts the average leverage twice, so it is taken out once.
    """
    hat = hat_of(table, weights)
    bread, freedom = _bread(table, hat.root, curvature), max(n - len(hat.root), 1)
    variances, support = np.empty(len(weights)), np.empty(len(weights))
    for i in range(len(weights)):
        own = max(table[RESIDUALS, i] ** 2, rounding) * (freedom / n) / hat.divisor[i] ** 2
        variances[i] = weights[i] ** 2 * (own + hat.pooled_share[i] * scale**2)
        support[i] = max(curvature[i], _LEAST_CURVATURE * weights[i])
    degrees = satterthwaite(table, contrasts, bread, support, hat, freedom)
    for j in range(len(degrees)):
        degrees[j] = max(degrees[j] / _EXTRA_NOISE, min(degrees[j], _FEW_DEGREES))
    return sandwich(table, bread, variances), degrees


@kernel
def _bread(table: Floats, root: Floats, curvature: Floats) -> Floats:
    """A⁻¹, with the eigenvalues of Rᵀ A R at least `_LEAST_CURVATURE`. R is the hat's `root`."""
    p = len(root)
    transposed, axis, bread = np.empty((p, p)), np.empty(p), np.zeros((p, p))
    for j in range(p):
        for k in range(p):
            transposed[j, k] = root[k, j]
    values, vectors = small_eigen(sandwich(table, transposed, curvature))
    for place in range(p):
        row_products(root, p, vectors[place], axis)
        for j in range(p):
            factor = axis[j] / max(values[place], _LEAST_CURVATURE)
            for k in range(p):
                bread[j, k] += factor * axis[k]
    return bread


@kernel
def satterthwaite(
    table: Floats, contrasts: Floats, bread: Floats, support: Floats, hat: Hat, most: int
) -> Floats:
    """Each contrast's degrees of freedom: how many residuals its variance really rests on.

    They are those of a sum of independent squares, each in proportion to its row's part in that
    variance if all errors were alike, less the share that the rows' leverage uses up. So the mean
    of m rows gets m - 1. `bread` is A⁻¹, and `support` how much each row pins the fit down.
    """
    p = len(bread)
    degrees, direction, influence = np.empty(len(contrasts)), np.empty(p), np.empty(len(support))
    for j in range(len(degrees)):
        combine_rows(bread, p, contrasts[j], direction)
        combine_rows(table, p, direction, influence)
        total = used = squares = 0.0
        for i in range(len(support)):
            total += influence[i] ** 2 * support[i]
        inverse = 1 / max(total, 1e-300)
        for i in range(len(support)):
            part = influence[i] ** 2 * support[i] * inverse * (1 - hat.pooled_share[i])
            used, squares = used + part * hat.leverage[i], squares + part * part
        degrees[j] = min(max((1 - used) / max(squares, 1e-300), 1.0), most)
    return degrees
