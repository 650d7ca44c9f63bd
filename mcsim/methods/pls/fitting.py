"""What every PLS method does around its own algorithm: check, scale, choose components, warn."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, TypeAlias, cast

import numpy as np
from annotated_types import Ge

from mcsim.contracts import Floats, Sample
from mcsim.errors import InputError, ParameterError
from mcsim.methods.inputs import column_names, dimensions, joint_columns, warn
from mcsim.methods.pls.cross_validation import Path, cross_validate
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.ties import check_ties
from mcsim.methods.scatter.standardise import centre, median_and_unit

Components: TypeAlias = Annotated[int, Ge(1)] | Literal["cv"]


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


def fit_pls(
    sample: Sample,
    path: Path,
    n_components: Components,
    scale: bool,
    *,
    robust: bool,
    fits_groups: bool = False,
) -> PLSFit:
    """Fit `sample` by the algorithm `path`. See `check_ties` for `fits_groups`."""
    columns, variation = joint_columns(sample)
    p = sample.X.shape[1]
    if np.count_nonzero(variation) < len(variation):
        _report_constants(sample, variation, p)
    if scale:
        path = partial(_scaled, path, robust)
    cv_errors = None
    if n_components == "cv":
        n_components, cv_errors = cross_validate(columns, p, path, robust)

    (fit,) = path(columns, p, (n_components,))
    fit.cv_errors = cv_errors
    if robust:
        check_ties(sample, columns, fit, fits_groups)
    if 0 < len(fit.rotations) < n_components:
        warn(
            f"the data support only {len(fit.rotations)} of the {n_components} components asked "
            "for: predictors are collinear or constant, or more would explain nothing"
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


def _scaled(
    path: Path, robust: bool, columns: Floats, p: int, counts: Sequence[int]
) -> list[PLSFit]:
    """Run `path` with all variables in comparable units, and restore the fits to the data's own."""
    if robust:
        origin, unit = median_and_unit(columns)
        columns = columns - origin[:, None]
    else:
        origin = centre(columns)
        unit = np.sqrt(np.einsum("ij,ij->i", columns, columns) / (columns.shape[1] - 1))
        unit[unit == 0] = 1.0
    y_unit = unit[p:]
    columns /= unit[:, None]
    fits = path(columns, p, counts)
    for fit in fits:
        fit.x_scale = unit[:p]
        fit.center = fit.center * unit + origin
        fit.rotations, fit.loadings = fit.rotations / unit[:p], fit.loadings * unit[:p]
        fit.coef = fit.coef * (y_unit / unit[:p, None])
        fit.intercept = fit.center[p:] - fit.center[:p] @ fit.coef
        fit.residual_scatter = fit.residual_scatter * np.outer(y_unit, y_unit)
        fit.scale = fit.scale and fit.scale * float(y_unit[0])
    return fits
