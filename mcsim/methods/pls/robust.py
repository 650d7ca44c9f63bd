"""What the published robust PLS methods share: scaling, robust cross-validation and flags."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from mcsim.contracts import Flags, Floats, Sample
from mcsim.errors import InputError
from mcsim.methods.pls.classical import choose_count
from mcsim.methods.pls.components import CLEARLY_LESS, Choice, Validation, choose_components
from mcsim.methods.pls.fitting import Components, finished, in_own_units, rows_of, warn_of_units
from mcsim.methods.pls.model import PLSFit, fits_well, residuals
from mcsim.methods.pls.outliers import flag_rows
from mcsim.methods.pls.rows import Rows
from mcsim.methods.pls.ties import check_ties
from mcsim.methods.scatter.standardise import robust_frame
from mcsim.methods.validation import (
    MOST_ROWS_IF_ROBUST,
    fold_numbers,
    left_out,
    spread_rows,
    value_order,
)

# The search covers so many times the components of classical PLS, and more while that predicts
# better: RSIMPLS takes its components from as many principal axes, and so needs more of them.
_REACH, _REACH_IF_WORSE = 1.5, 3.0

# path(rows, counts) gives a fit for each count of components, sharing what work it can.
Path: TypeAlias = Callable[[Rows, Sequence[int]], list[PLSFit]]


def fit_robustly(
    sample: Sample, path: Path, n_components: Components, scale: bool, fits_groups: bool = False
) -> PLSFit:
    """Fit `sample` by the algorithm `path`."""
    rows, uneven = rows_of(sample)
    if scale:
        path = partial(_scaled, path)
    choice = _choose(rows, path, scale) if n_components == "cv" else Choice(n_components)
    if uneven and not scale:
        warn_of_units(sample, rows, choice.n_components)
    (fit,) = path(rows, (choice.n_components,))
    check_ties(sample, rows, fit, fits_groups)
    fit.outliers = partial(flag_rows, rows.columns)
    return finished(sample, fit, choice)


def _scaled(path: Path, rows: Rows, counts: Sequence[int]) -> list[PLSFit]:
    origin, unit = robust_frame(rows.columns)
    standard = rows._replace(columns=(rows.columns - origin[:, None]) / unit[:, None])
    return [in_own_units(fit, origin, unit) for fit in path(standard, counts)]


def _choose(rows: Rows, path: Path, scale: bool) -> Choice:
    rows = rows.only(spread_rows(rows.columns, MOST_ROWS_IF_ROBUST))
    # Random starts depend on the rows' order, and an iteration that never settles on its rounding.
    rows = rows.only(value_order(rows.columns))
    d, n = rows.columns.shape
    folds = fold_numbers(rows.columns, rows.groups, costly=True)
    # A fit in a fold needs two rows more than it has components and responses.
    most = min(rows.p, n // 2, n - int(np.bincount(folds).max()) - 2 - (d - rows.p))

    errors, misfits = np.empty((0, d - rows.p, n)), np.zeros(n, dtype=np.int64)
    converged: list[bool] = []

    def scored() -> Floats:
        """R-RMSECV's rows, which every count fits well; at least the half that most counts do."""
        return (misfits <= np.sort(misfits)[(n - 1) // 2]).astype(np.float64)

    def validate(limit: int) -> Validation:
        nonlocal errors
        fits = path(rows, range(len(errors) + 1, limit + 1))
        counts = range(len(errors) + 1, max(1, *(len(fit.rotations) for fit in fits)) + 1)
        for fit in fits[: len(counts)]:
            converged.append(fit.converged)
            misfits[~fits_well(residuals(fit, rows.columns), fit.residual_scatter)] += 1
        if counts:
            found = left_out(folds, partial(_held_out_errors, rows, path, counts))
            errors = np.concatenate([errors, found])
        weights = scored()
        return Validation(errors * weights, weights)

    def classical_pls_promises_more(squares: Floats) -> bool:
        """On the scored rows, it tries all numbers in less time than one more takes here."""
        # An iteration stops converging once its components fit noise, and then no more can help.
        if np.mean(converged[squares.mean(axis=1).argmin() :]) < 0.5:
            return False
        count, found = choose_count(rows._replace(weights=scored()), folds, scale)
        assert found is not None
        is_better = found.min() ** 2 < CLEARLY_LESS * squares.mean(axis=1).min()
        return len(squares) < count * (_REACH_IF_WORSE if is_better else _REACH)

    return choose_components(n, most, validate, classical_pls_promises_more)


def _held_out_errors(rows: Rows, path: Path, counts: Sequence[int], held_out: Flags) -> Floats:
    try:
        fits = path(rows.only(~held_out), counts)
    except InputError as error:
        raise InputError(f"in cross-validation, with rows left out, {error}") from None
    columns = rows.columns.compress(held_out, axis=1)
    return np.array([residuals(fit, columns) for fit in fits])
