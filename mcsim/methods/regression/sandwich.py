"""The default standard errors of the robust methods, which allow for unequal variances.

An M-estimator solves Σ ψ(r) x = 0. Its *weights* are ψ(r) / r, its *scores* ψ(r), and its
*curvature* ψ′(r). Its covariance is the sandwich A⁻¹ B A⁻¹, with A = Σ ψ′ x xᵀ and B = Σ ψ² x xᵀ.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.methods.inputs import check_choice
from mcsim.methods.quantiles import chi_square
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    cross_products,
    leverages,
    refit,
    weighted_root,
)
from mcsim.methods.regression.result import Uncertainty

Covariance: TypeAlias = Literal["adjusted", "published"]

# A few rows can make A singular, so in no direction may it fall below this share of XᵀWX.
_LEAST_CURVATURE = 0.25
# A row of leverage 1 has no residual. Within about this much of 1, the fit's scale takes over.
_POOLED_WITHIN = 0.01
# The sandwich varies about this many times as much as that of least squares, since A is random too.
# That costs degrees of freedom, down to the few at which HC3 errs on the safe side anyway.
_EXTRA_NOISE, _FEW_DEGREES = 1.4, 5
# Refits with local scales, and the number of rows behind a fitted value at which those count half.
_LOCAL_REFITS = 4
_FEW_ROWS = 100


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


class Hat(NamedTuple):
    """What weighted least squares with these `weights` does to each row.

    Attributes
    ----------
    root : R with R Rᵀ = (XᵀWX)⁻¹
    novelty : xᵀ (XᵀWX)⁻¹ x, or one over the number of rows behind the row's fitted value
    leverage : the weight times the novelty
    divisor : 1 - leverage, the share of the error's variance left in the residual, kept above 0
    """

    weights: Floats
    root: Floats
    novelty: Floats
    leverage: Floats
    divisor: Floats

    @classmethod
    def of(cls, design: Design, weights: Floats) -> "Hat":
        """For these weights of the design's rows."""
        root = weighted_root(design.table, weights)
        novelty = leverages(design.table, root.dot(root.T))
        leverage = np.minimum(weights * novelty, 1.0)
        return cls(weights, root, novelty, leverage, 1 - (1 - _POOLED_WITHIN) * leverage)

    @property
    def pooled_share(self) -> Floats:
        """How much of each row's variance must come from the other rows' residuals."""
        return _POOLED_WITHIN * self.leverage / self.divisor


def monotone_uncertainty(
    design: Design, weights: Floats, curvature: Floats, scale: float
) -> Uncertainty:
    """The uncertainty of an M-estimate that rejects no row, at the table's current residuals."""
    return design.frame.uncertainty(*_sandwich(design, Hat.of(design, weights), curvature, scale))


def redescending_uncertainty(
    design: Design, coef: Floats, scale: float, loss: Loss, distrust: float = 0.5
) -> Uncertainty:
    """The uncertainty of a fit that rejects rows. The table must hold the residuals of `coef`.

    Where a few rows have a larger variance than the rest, such a fit keeps those of them that
    happen to agree, and its own sandwich is far too small. So a second fit judges each row on the
    scale of the residuals around it, in which a row counts as its weight to the power `distrust`.
    The covariance is that fit's sandwich plus the square of the gap between the two fits. With
    many rows, the local scales all become `scale`.
    """
    residuals, second = design.table[RESIDUALS], coef.copy()
    scales: float | Floats = scale
    for _ in range(_LOCAL_REFITS):
        scales = _local_scales(design, loss(residuals / scales).weights, scale, distrust)
        refit(design.table, loss(residuals / scales).weights, second)
    weights, curvature = loss(residuals / scales)
    covariance, freedom = _sandwich(design, Hat.of(design, weights), curvature, scale)

    # Past the 95% ellipsoid, a gap is no sampling error: the second fit has gone over to outliers.
    gap, limit = coef - second, chi_square(design.p, 0.95)
    size = gap.dot(np.linalg.lstsq(covariance, gap)[0])
    covariance += np.outer(gap, gap) * (limit / max(size, limit))
    return design.frame.uncertainty(covariance, freedom)


def _local_scales(design: Design, weights: Floats, scale: float, distrust: float) -> Floats:
    """The spread of the residuals behind each row's fitted value, if that exceeds `scale`."""
    table, hat = design.table, Hat.of(design, weights)
    inverse, novelty = hat.root.dot(hat.root.T), np.maximum(hat.novelty, 1e-300)
    squares = weights**distrust * (table[RESIDUALS] / scale) ** 2 / hat.divisor
    excess = leverages(table, inverse.dot(cross_products(table, squares)).dot(inverse)) / novelty
    return scale * np.maximum(excess, 1.0) ** (0.5 * novelty / (novelty + 1 / _FEW_ROWS))


def _sandwich(design: Design, hat: Hat, curvature: Floats, scale: float) -> tuple[Floats, Floats]:
    """The covariance at the table's current residuals, and its degrees of freedom.

    Each squared score is divided by (1 - leverage)², as in HC3. That counts the average leverage
    twice, so it is taken out once.
    """
    table = design.table
    values, vectors = np.linalg.eigh(hat.root.T.dot(cross_products(table, curvature)).dot(hat.root))
    axes = hat.root.dot(vectors)
    bread = (axes / np.maximum(values, _LEAST_CURVATURE)).dot(axes.T)

    # Equal ratings leave no residual, but each is uncertain by its rounding.
    squares = np.maximum(table[RESIDUALS] ** 2, design.step**2 / 12) * (design.freedom / design.n)
    variances = hat.weights**2 * (squares / hat.divisor**2 + hat.pooled_share * scale**2)
    covariance = bread.dot(cross_products(table, variances)).dot(bread)
    support = np.maximum(curvature, _LEAST_CURVATURE * hat.weights)
    freedom = satterthwaite(design, hat, bread, support)
    return covariance, np.maximum(freedom / _EXTRA_NOISE, np.minimum(freedom, _FEW_DEGREES))


def satterthwaite(design: Design, hat: Hat, bread: Floats, support: Floats) -> Floats:
    """Each coefficient's degrees of freedom: how many residuals its variance really rests on.

    They are those of a sum of independent squares, each in proportion to its row's part in that
    variance if all errors were alike, less the share that the rows' leverage uses up. So the mean
    of m rows gets m - 1. `bread` is A⁻¹, and `support` how much each row pins the fit down.
    """
    influence = design.frame.contrasts().dot(bread).dot(design.table[: design.p])
    return _degrees(influence, support, hat.leverage, hat.pooled_share, design.freedom)


@kernel
def _degrees(
    influence: Floats, support: Floats, leverage: Floats, pooled_share: Floats, most: int
) -> Floats:
    degrees = np.empty(len(influence))
    for j in range(len(degrees)):
        total = used = squares = 0.0
        for i in range(len(support)):
            total += influence[j, i] ** 2 * support[i]
        inverse = 1 / max(total, 1e-300)
        for i in range(len(support)):
            part = influence[j, i] ** 2 * support[i] * inverse * (1 - pooled_share[i])
            used, squares = used + part * leverage[i], squares + part * part
        degrees[j] = min(max((1 - used) / max(squares, 1e-300), 1.0), most)
    return degrees
