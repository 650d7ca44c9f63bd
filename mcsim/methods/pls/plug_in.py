"""PLS-SD and PLSKurSD: PLS from a robust scatter of the joint rows in place of their covariance."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, TypeAlias, get_args

import numpy as np
from annotated_types import Ge, Le

from mcsim.contracts import Flags, Floats, Sample, checked_by
from mcsim.errors import InputError
from mcsim.kernels.moments import scatter_factor, weighted_mean
from mcsim.methods.inputs import check_choice, dimensions, warn
from mcsim.methods.pls.fitting import Components, check_components
from mcsim.methods.pls.model import PLSFit, fits_well, residuals
from mcsim.methods.pls.robust import fit_robustly
from mcsim.methods.pls.rows import Rows
from mcsim.methods.pls.simpls import simpls_fits
from mcsim.methods.scatter.pena_prieto import pena_prieto
from mcsim.methods.scatter.stahel_donoho import Directions, Weighting, Weights, stahel_donoho
from mcsim.methods.scatter.standardise import independent_variables, robust_frame, standardised
from mcsim.methods.traits import Traits

_MOST_UNIT_RATIO = 1000

# weigh(standard, p, unit): the data are standardised by `unit`, and have full rank.
_Weigh: TypeAlias = Callable[[Floats, int, Floats], Weighting]


def _check(sample: Sample, n_components: Components, **_: object) -> None:
    check_components(sample, n_components)
    n, p, q = dimensions(sample)
    if n <= 2 * (p + q):
        raise _too_wide(n, p + q)


def _too_wide(n: int, d: int) -> InputError:
    return InputError(
        f"this method needs more than twice as many rows as predictors and responses, so at least "
        f"{2 * d + 1} rows, but there are {n}. rsimpls and robust_pls can fit wide data"
    )


@Traits(resists="leverage", components=True, several_responses=True)
@checked_by(_check)
def pls_sd(
    sample: Sample,
    rng: np.random.Generator,
    *,
    n_components: Components = 2,
    weights: Weights = "smooth",
    directions: Directions = "hyperplane",
    n_directions: Annotated[int, Ge(1), Le(10_000_000)] = 1000,
    scale: bool = False,
) -> PLSFit:
    """PLS from the Stahel-Donoho scatter.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    weights : "smooth" gives far rows no weight; "huber", as in the slides, resists much less
    directions : normals of hyperplanes through random rows, or Gaussian vectors, as in the slides
    n_directions : how many directions to project on
    scale : whether to divide each column by its median absolute deviation first
    """
    check_components(sample, n_components)
    check_choice("weights", weights, get_args(Weights))
    check_choice("directions", directions, get_args(Directions))

    def weigh(standard: Floats, p: int, unit: Floats) -> Weighting:
        if directions == "gaussian" and max(units := unit.tolist()) > _MOST_UNIT_RATIO * min(units):
            warn(
                "the variables' spreads differ so much that Gaussian directions overlook outliers "
                'in the smaller ones; use scale=True or directions="hyperplane"'
            )
        return stahel_donoho(standard, p, unit, rng, weights, directions, n_directions)

    return fit_robustly(sample, partial(_path, weigh), n_components, scale)


@Traits(resists="leverage", components=True, several_responses=True)
@checked_by(_check)
def pls_kursd(
    sample: Sample, rng: np.random.Generator, *, n_components: Components = 2, scale: bool = False
) -> PLSFit:
    """PLSKurSD: PLS on the rows that Peña and Prieto's search keeps.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    scale : whether to divide each column by its median absolute deviation first
    """
    check_components(sample, n_components)

    def weigh(standard: Floats, p: int, _unit: Floats) -> Weighting:
        return keeping(pena_prieto(standard, p, rng))

    return fit_robustly(sample, partial(_path, weigh), n_components, scale)


def keeping(rows: Flags) -> Weighting:
    """The weights that give the ordinary mean and covariance of the marked rows."""
    weights = rows.astype(np.float64)
    return Weighting(weights, weights / (np.count_nonzero(rows) - 1), ~rows)


def _path(weigh: _Weigh, rows: Rows, counts: Sequence[int]) -> list[PLSFit]:
    columns, p = rows.columns, rows.p
    d, n = columns.shape
    if n <= d:
        raise _too_wide(n, d)
    median, unit = robust_frame(columns)
    standard = standardised(columns, median, unit)
    # A variable that the others determine says nothing more about which rows are outlying.
    independent = independent_variables(standard)
    if np.count_nonzero(independent) < d:
        standard, unit = standard[independent], unit[independent]
    if n <= 2 * len(standard):
        raise _too_wide(n, len(standard))
    weighting = weigh(standard, int(np.count_nonzero(independent[:p])), unit)
    return weighted_fits(columns, p, counts, weighting)


def weighted_fits(
    columns: Floats, p: int, counts: Sequence[int], weighting: Weighting
) -> list[PLSFit]:
    """The fit for each count of components, from the location and scatter of `weighting`."""
    center = weighted_mean(columns, weighting.location)
    factor = scatter_factor(columns, center, weighting.scatter)
    fits = simpls_fits(factor, 1.0, center, p, counts, columns.shape[1] // 2 + 1)
    for fit in fits:
        fit.rejected, fit.weights = weighting.rejected, weighting.location
        if fit.scale == 0:
            # However far out it lies, a row on an exact fit agrees with it.
            fit.rejected = ~fits_well(residuals(fit, columns), fit.residual_scatter)
    return fits
