"""A sample made ready for regression: checked, standardised, of full rank and well conditioned."""

from typing import Literal

import numpy as np

from mcsim.contracts import Fit, Flags, Floats, Sample
from mcsim.errors import InputError
from mcsim.kernels.jit import kernel
from mcsim.methods.inputs import column_name, column_names, dimensions, joint_columns, warn
from mcsim.methods.regression.least_squares import (
    EPSILON,
    RESIDUALS,
    RESPONSE,
    add_solution,
    empty_table,
    factorise,
    invert,
    normal_equations,
    refit,
    set_residuals,
    weighted_inverse,
)
from mcsim.methods.regression.rank import orthogonalise, undetermined
from mcsim.methods.regression.standardising import (
    restore_coef,
    restore_errors,
    standardise,
)

# How many rows the medians of a predictor and of the response are taken from. The medians only
# keep the arithmetic accurate, so they need be no more robust than the method.
_PROBES = {"nothing": (3, 3), "responses": (7, 1023), "rows": (1023, 1023)}

# Normal equations lose the digits of the largest variance inflation factor.
_REFINE_ABOVE, _ORTHOGONALISE_ABOVE = 1e3, 1e8
_LARGEST_VALUE = 1e100


def check_shape(sample: Sample, **parameters: object) -> None:
    """Refuse a sample with several responses, or with no more rows than coefficients."""
    n, p, q = dimensions(sample)
    if q > 1:
        raise InputError(f"this method fits one response, but y has {q} columns")
    if n < p + 2:
        raise InputError(
            f"this method needs more rows than coefficients: at least {p + 2} rows for {p} "
            f"predictors and the intercept, but there are {n}. The PLS methods need fewer"
        )


def check_majority(sample: Sample, **parameters: object) -> None:
    """As `check_shape`, for a scale that collapses if over half the rows can be fitted exactly."""
    n, p, _ = dimensions(sample)
    if n < 2 * (p + 1):
        raise InputError(
            f"this method needs twice as many rows as coefficients: at least {2 * (p + 1)} rows "
            f"for {p} predictors and the intercept, but there are {n}. The PLS methods need fewer"
        )
    check_shape(sample)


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

    Attributes
    ----------
    n, p : the numbers of rows and of independent columns, intercept included
    table : see `least_squares`; at first its residuals are those of `coef`
    coef, inverse : the least squares fit and (XᵀX)⁻¹
    resolution : residuals on this scale are rounding errors
    unit : the response's unit; a residual times `unit` is in the data's units
    discrete : whether some predictor has many ties
    """

    def __init__(self, sample: Sample, resists: Literal["nothing", "responses", "rows"]) -> None:
        check_shape(sample)
        X, y = np.asarray(sample.X, dtype=np.float64), np.asarray(sample.y, dtype=np.float64)
        self.n, self.p = len(y), X.shape[1] + 1
        self.table = empty_table(self.p, self.n)
        self._frame, ties, offset = standardise(
            _flat(X), not X.flags.f_contiguous, _flat(y), *_PROBES[resists], self.table
        )
        self._basis: Floats | None = None
        self._y_is_column = y.ndim == 2
        self.unit = self._frame.item(-1)
        self.discrete = ties > 0.2
        self.resolution = min(1e-12 + 2 * EPSILON * offset, 1e-6)
        self.coef, self.inverse, inflation, size = _ordinary_fit(self.table)
        if not size < _LARGEST_VALUE**2:
            self._refuse_values(sample)
        if not inflation < _ORTHOGONALISE_ABOVE:
            self._orthogonalise(sample, resists == "rows")
            self.coef, self.inverse, _, _ = _ordinary_fit(self.table)
        if not self.unit:
            warn("the response y is constant, so every slope is 0")

    @property
    def residuals(self) -> Floats:
        """The table's current residuals, without the padding."""
        return self.table[RESIDUALS, : self.n]

    @property
    def tied_responses(self) -> bool:
        """Whether over half the responses are equal. They are the centre, so they are 0."""
        return 2 * int(np.count_nonzero(self.table[RESPONSE])) < self.n

    def inverse_of(self, weights: Floats, advice: str = "") -> Floats:
        """(XᵀWX)⁻¹ for the weights of a finished fit, which must determine every coefficient."""
        inverse = weighted_inverse(self.table, weights)
        if inverse is None:
            raise undetermined(self.table, weights, advice)
        return inverse

    def standard_errors(self, covariance: Floats, factor: float = 1.0) -> Floats:
        """In the data's units, from the coefficients' covariance `factor` * `covariance`."""
        if self._basis is None:
            return restore_errors(self._frame, covariance, factor)
        # The intercept is moved to the origin first, while the covariance is well conditioned.
        contrasts, frame = self._basis.copy(), self._frame.copy()
        contrasts[0] -= self._offsets() @ self._basis
        frame[0] = 0.0
        return restore_errors(frame, contrasts @ covariance @ contrasts.T, factor)

    def fit(
        self,
        coef: Floats,
        scale: float,
        weights: Floats,
        errors: Floats | None,
        outliers: Flags | None = None,
        converged: bool = True,
        kind: type[Fit] = Fit,
    ) -> Fit:
        """The fit with these coefficients and scale, in the data's units."""
        slopes, intercept = restore_coef(
            self._frame, coef if self._basis is None else self._basis @ coef
        )
        return kind(
            slopes[:, None] if self._y_is_column else slopes,
            np.array([intercept]) if self._y_is_column else intercept,
            outliers=outliers,
            weights=weights[: self.n],
            scale=scale * self.unit,
            standard_errors=errors,
            degrees_of_freedom=self.n - self.p,
            converged=converged,
        )

    def _offsets(self) -> Floats:
        centres, units = self._frame[:, :-1]
        return centres / np.where(units, units, np.inf)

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
        self._basis, dependent = orthogonalise(self.table, self._offsets(), robustly, table)
        self.p = self._basis.shape[1]
        table = table[: self.p + 2]
        np.matmul(self._basis.T, self.table[:RESIDUALS], out=table[:RESIDUALS])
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
    """Least squares, (XᵀX)⁻¹, the largest variance inflation, and the table's sum of squares."""
    p = len(table) - 2
    ones = np.ones(table.shape[1])
    products = normal_equations(table, ones)
    squares, size, coef = np.empty(p), products[p, p], np.zeros(p)
    for j in range(p):
        squares[j] = products[j, j]
        size += squares[j]
    inflation = 1.0 if factorise(products, p) else np.inf
    inverse = invert(products, p)
    for j in range(p):
        inflation = max(inflation, squares[j] * inverse[j, j])
    if size < _LARGEST_VALUE**2:
        add_solution(products, coef)
        set_residuals(table, coef)
        if _REFINE_ABOVE < inflation < _ORTHOGONALISE_ABOVE:
            refit(table, ones, coef)
    return coef, inverse, inflation, size
