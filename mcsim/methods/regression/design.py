"""A sample made ready for regression: checked, standardised, of full rank and well conditioned."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Literal

import numpy as np

from mcsim.contracts import Flags, Floats, Sample
from mcsim.errors import InputError
from mcsim.kernels.jit import kernel
from mcsim.methods.columns import grid_step
from mcsim.methods.inputs import column_name, column_names, joint_columns, warn
from mcsim.methods.regression.least_squares import (
    EPSILON,
    RESIDUALS,
    RESPONSE,
    add_solution,
    empty_table,
    factorise,
    inverse_root,
    normal_equations,
    refit,
    set_residuals,
)
from mcsim.methods.regression.rank import orthogonalise, undetermined
from mcsim.methods.regression.result import RegressionFit, Uncertainty
from mcsim.methods.regression.shape import check_shape
from mcsim.methods.regression.standardising import UNIT, Frame, standardise

# How many rows the medians of a predictor and of the response are taken from. The medians only
# keep the arithmetic accurate, so they need be no more robust than the method.
_PROBES = {"nothing": (3, 3), "responses": (7, 1023), "rows": (1023, 1023)}

# Normal equations lose the digits of the largest variance inflation factor.
_REFINE_ABOVE, _ORTHOGONALISE_ABOVE = 1e3, 1e8
_LARGEST_VALUE = 1e100
_WEIGHTED_REFITS = 3


def _flat(values: Floats) -> Floats:
    """A read-only view in memory order: one type for compiled code, whatever the caller gave."""
    flat = values.ravel("A")
    flat.setflags(write=False)
    return flat


class Design:
    """The data of one fit, in the coordinates that the methods work in.

    Parameters
    ----------
    sample : the data
    resists : what the method is robust to: "nothing", outlying "responses", or outlying "rows"
    prior : the rows' positive weights, if they have any

    Attributes
    ----------
    n, p : the numbers of rows and of independent columns, intercept included
    table : see `least_squares`; at first its residuals are those of `coef`
    standardised : the same, unless the table's columns had to be made orthogonal
    prior : the rows' weights W, padded; by default 1
    coef, root : the least squares fit, and R with R Rᵀ = (XᵀWX)⁻¹
    frame : the way back to the data's units
    resolution : residuals on this scale are rounding errors
    unit : the response's unit; a residual times `unit` is in the data's units
    discrete : whether some predictor has many ties
    """

    def __init__(
        self,
        sample: Sample,
        resists: Literal["nothing", "responses", "rows"],
        prior: Floats | None = None,
    ) -> None:
        check_shape(sample, prior)
        X, y = np.asarray(sample.X, dtype=np.float64), np.asarray(sample.y, dtype=np.float64)
        self.n, self.p = len(y), X.shape[1] + 1
        self.table = self.standardised = empty_table(self.p, self.n)
        places, ties, offset = standardise(
            _flat(X), not X.flags.f_contiguous, _flat(y), *_PROBES[resists], self.table
        )
        self.frame = Frame(places)
        self._y_is_column = y.ndim == 2
        self.unit = places.item(UNIT, -1)
        self.discrete = ties > 0.2
        self.resolution = min(1e-12 + 2 * EPSILON * offset, 1e-6)
        self.coef, self.root, inflation, size = _ordinary_fit(self.table)
        if not size < _LARGEST_VALUE**2:
            self._refuse_values(sample)
        if not inflation < _ORTHOGONALISE_ABOVE:
            self._orthogonalise(sample, resists == "rows")
            self.coef, self.root, _, _ = _ordinary_fit(self.table)
        self.prior = self.table[0]
        if prior is not None:
            self.prior = self.padded(prior)
            self._weigh()
        if not self.unit:
            warn("the response y is constant, so every slope is 0")

    @property
    def residuals(self) -> Floats:
        """The table's current residuals, without the padding."""
        return self.table[RESIDUALS, : self.n]

    @property
    def inverse(self) -> Floats:
        """(XᵀWX)⁻¹ for the prior weights."""
        return self.root.dot(self.root.T)

    @property
    def tied_responses(self) -> bool:
        """Whether over half the responses are equal. They are the centre, so they are 0."""
        return 2 * int(np.count_nonzero(self.table[RESPONSE])) < self.n

    @cached_property
    def step(self) -> float:
        """The step of the grid that the responses lie on, in their `unit`; 0 if there is none."""
        return grid_step(self.table[RESPONSE, : self.n])

    @property
    def freedom(self) -> int:
        """The residuals' degrees of freedom. Prior weights can leave none, which counts as 1."""
        return max(self.n - self.p, 1)

    @property
    def allowance(self) -> float:
        """√(n / (n - p)): by this much, fitting shrinks residuals and widens a rejected row's."""
        return math.sqrt(self.n / self.freedom)

    def padded(self, values: Floats | Flags) -> Floats:
        """A value for each row, followed by zeros for the table's padding."""
        padded = np.zeros(self.table.shape[1])
        padded[: self.n] = values
        return padded

    def check_determined(self, weights: Floats, advice: str = "") -> Floats:
        """Refuse weights that leave a coefficient open; else return the factor of XᵀWX."""
        products = normal_equations(self.table, weights)
        if not factorise(products, self.p):
            raise undetermined(self.table, weights, advice)
        return products

    def inverse_of(self, weights: Floats, advice: str = "") -> Floats:
        """(XᵀWX)⁻¹ for the weights of a finished fit, which must determine every coefficient."""
        root = inverse_root(self.check_determined(weights, advice), self.p)
        return root @ root.T

    def uncertainty(self, covariance: Floats) -> Callable[[], Uncertainty]:
        """The argument of `fit` for this covariance, with n - p degrees of freedom."""
        return partial(self.frame.uncertainty, covariance, self.freedom)

    def fit(
        self,
        coef: Floats,
        scale: float,
        weights: Floats,
        uncertainty: Callable[[], Uncertainty],
        converged: bool = True,
    ) -> RegressionFit:
        """The fit in the data's units. `uncertainty` is called only if the fit is asked for it."""
        slopes, intercept = self.frame.restore(coef)
        fit = RegressionFit(
            slopes[:, None] if self._y_is_column else slopes,
            np.array([intercept]) if self._y_is_column else intercept,
            weights=weights[: self.n],
            scale=scale * self.unit,
            converged=converged,
        )
        fit.defer(uncertainty)
        return fit

    def _weigh(self) -> None:
        """Move the least squares fit to the prior weights. Each refit corrects the last."""
        self.root = inverse_root(self.check_determined(self.prior), self.p)
        for _ in range(_WEIGHTED_REFITS):
            refit(self.table, self.prior, self.coef)

    def _refuse_values(self, sample: Sample) -> None:
        joint_columns(sample)  # names a value that is missing, infinite or too large in itself
        sizes = np.abs(self.table[1:RESPONSE, : self.n])
        column, row = divmod(int(sizes.argmax()), self.n)
        raise InputError(
            f"{column_name(sample, column)} in row {row + 1} is too far from its other values "
            "to compute with"
        )

    def _orthogonalise(self, sample: Sample, robustly: bool) -> None:
        """Drop the columns that depend on earlier ones, and make the rest orthogonal."""
        table = empty_table(self.p, self.n)
        table[RESIDUALS:] = 0.0
        basis, dependent = orthogonalise(self.table, self.frame.offsets, robustly, table)
        self.frame, self.p = self.frame._replace(basis=basis), basis.shape[1]
        table = table[: self.p + 2]
        np.matmul(basis.T, self.table[:RESIDUALS], out=table[:RESIDUALS])
        table[RESIDUALS:] = self.table[RESPONSE]
        self.table = table
        notes = [
            f"{column_name(sample, column)} is "
            + (
                f"a linear function of {column_names(sample, others)}"
                if len(others)
                else "constant"
            )
            + ", so its coefficient is set to 0"
            for column, others in dependent.items()
        ]
        if notes:
            warn("; ".join(notes))


@kernel
def _ordinary_fit(table: Floats) -> tuple[Floats, Floats, float, float]:
    """Least squares, its root, the largest variance inflation, and the table's sum of squares."""
    p = len(table) - 2
    ones = table[0]
    products = normal_equations(table, ones)
    squares, size, coef = np.empty(p), products[p, p], np.zeros(p)
    for j in range(p):
        squares[j] = products[j, j]
        size += squares[j]
    inflation = 1.0 if factorise(products, p) else np.inf
    root = inverse_root(products, p)
    for j in range(p):
        variance = 0.0
        for k in range(p):
            variance += root[j, k] * root[j, k]
        inflation = max(inflation, squares[j] * variance)
    if size < _LARGEST_VALUE**2:
        add_solution(products, coef)
        set_residuals(table, coef)
        if _REFINE_ABOVE < inflation < _ORTHOGONALISE_ABOVE:
            refit(table, ones, coef)
    return coef, root, inflation, size
