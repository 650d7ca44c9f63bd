"""What every PLS method does before and after its own algorithm: check, warn, restore units."""

from typing import Annotated, Literal, TypeAlias, cast

import numpy as np
from annotated_types import Ge

from mcsim.contracts import Floats, Sample
from mcsim.errors import InputError, ParameterError
from mcsim.kernels.jit import kernel
from mcsim.methods.columns import UNEVEN_SPREADS, median_and_unit, mixed_units
from mcsim.methods.inputs import column_name, column_names, dimensions, joint_columns, warn
from mcsim.methods.pls.components import Choice
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.rows import Rows
from mcsim.methods.scatter.standardise import independent_variables

Components: TypeAlias = Annotated[int, Ge(1)] | Literal["cv"]

# A ratio of variations. That measure is rough, so it only spares most data the robust one.
MAYBE_MIXED_UNITS = UNEVEN_SPREADS / 10
# So many rows put a robust spread within a factor of 1.5, even in the worst of many columns.
_GLANCED_AT = 120


def check_components(sample: Sample, n_components: Components, **_: object) -> None:
    """Refuse more components than a sample of this shape can have."""
    n, p, _q = dimensions(sample)
    if n < 2:
        raise InputError("PLS needs at least 2 rows, but there is only 1 sample")
    if n_components == "cv":
        return
    if n_components < 1:
        raise ParameterError("n_components", f"must be at least 1, not {n_components}")
    if n_components > p:
        raise ParameterError("n_components", f"{n_components} is more than the {p} predictors")
    if n_components >= n:
        raise ParameterError(
            "n_components", f"{n_components} needs {n_components + 1} rows, but there are {n}"
        )


def rows_of(sample: Sample) -> tuple[Rows, bool]:
    """A checked copy of the sample's rows, and whether their predictors may be in mixed units."""
    columns, variation = joint_columns(sample)
    p = sample.X.shape[1]
    any_constant, ratio = _extremes(variation, p)
    if any_constant:
        _report_constants(sample, variation, p)
    return Rows(columns, p, getattr(sample, "groups", None)), ratio > MAYBE_MIXED_UNITS


@kernel
def _extremes(variation: Floats, p: int) -> tuple[bool, float]:
    """Whether a variable is constant, and the ratio of the other predictors' extreme variations."""
    any_constant, least, most = False, np.inf, 0.0
    for j in range(len(variation)):
        any_constant |= variation[j] == 0
        if j < p and variation[j] > 0:
            least, most = min(least, variation[j]), max(most, variation[j])
    return any_constant, most / least


def warn_of_units(sample: Sample, rows: Rows, count: int) -> None:
    """Warn if one predictor's unit decides an unscaled fit with this `count` of components."""
    x = rows.columns[: rows.p]
    # More columns than rows are a spectrum, an assay or the like, in one unit.
    if not count < rows.p < x.shape[1] or clearly_even(x) or not (pair := mixed_units(x)):
        return
    # Units do not matter to components that span all the predictors.
    median, unit = median_and_unit(x)
    if count < np.count_nonzero(independent_variables((x - median[:, None]) / unit[:, None])):
        most, least = (column_name(sample, column) for column in pair)
        warn(
            f"{most} varies over {UNEVEN_SPREADS:g} times as much as {least}, so it dominates the "
            "components. If their units differ, use scale=True (--scale)"
        )


def clearly_even(x: Floats) -> bool:
    """Whether some of the rows of long predictors (p, n) show that their spreads are alike."""
    if (step := x.shape[1] // _GLANCED_AT) < 4:
        return False
    some = np.array(x[:, ::step], order="C")
    unit = median_and_unit(some)[1]
    return bool(np.ptp(some, axis=1).all() and unit.max() < UNEVEN_SPREADS / 3 * unit.min())


def finished(sample: Sample, fit: PLSFit, choice: Choice) -> PLSFit:
    """`fit`, with the record of its `choice` of components, and shaped as the sample's y is."""
    fit.cv_errors = choice.errors
    if 0 < len(fit.rotations) < choice.n_components:
        warn(
            f"the data support only {len(fit.rotations)} of the {choice.n_components} components "
            "asked for: predictors are collinear or constant, or more would explain nothing"
        )
    if sample.y.ndim == 1:
        fit.coef, fit.intercept = fit.coef[:, 0], cast(Floats, fit.intercept).item()
    return fit


def _report_constants(sample: Sample, variation: Floats, p: int) -> None:
    if not variation[:p].any():
        raise InputError("every predictor is constant, so there is nothing to regress on")
    for constant in np.flatnonzero(variation[:p] == 0), p + np.flatnonzero(variation[p:] == 0):
        if constant.size:
            warn(f"{column_names(sample, constant)}: constant, so the slopes are 0")


def in_own_units(fit: PLSFit, origin: Floats, unit: Floats) -> PLSFit:
    """`fit`, which was made on (variables - `origin`) / `unit`, for the variables themselves."""
    p = len(fit.coef)
    x_unit, y_unit = unit[:p], unit[p:]
    fit.x_scale = x_unit
    fit.center = fit.center * unit + origin
    fit.rotations, fit.loadings = fit.rotations / x_unit, fit.loadings * x_unit
    fit.coef = fit.coef * (y_unit / x_unit[:, None])
    fit.intercept = fit.center[p:] - fit.center[:p] @ fit.coef
    fit.residual_scatter = fit.residual_scatter * np.outer(y_unit, y_unit)
    fit.scale = fit.scale and fit.scale * float(y_unit[0])
    return fit
