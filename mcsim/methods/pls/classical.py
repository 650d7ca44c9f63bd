"""Classical PLS, with equal or given weights."""

from functools import cache, partial

import numpy as np

from mcsim.contracts import Flags, Floats, Integers, Sample, checked_by
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import weighted_factor
from mcsim.kernels.vectors import dot
from mcsim.methods.inputs import prior_weights
from mcsim.methods.pls.components import CLEARLY_LESS, Choice, Validation, choose_components
from mcsim.methods.pls.fitting import (
    Components,
    check_components,
    finished,
    in_own_units,
    rows_of,
    warn_of_units,
)
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.ridge import best_ridge
from mcsim.methods.pls.rows import Rows
from mcsim.methods.pls.simpls import simpls, simpls_fits
from mcsim.methods.pls.uncopied import uncopied_fit
from mcsim.methods.scatter.standardise import centre
from mcsim.methods.traits import Traits
from mcsim.methods.validation import MOST_LEFT_OUT_SINGLY, fold_numbers, left_out


@Traits(
    resists="nothing", components=True, several_responses=True, wide_data=True, prior_weights=True
)
@checked_by(check_components)
def pls(
    sample: Sample, rng: np.random.Generator, *, n_components: Components = 2, scale: bool = False
) -> PLSFit:
    """Classical partial least squares (SIMPLS), from the sample mean and covariance.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by cross-validation
    scale : whether to divide each column by its standard deviation first
    """
    check_components(sample, n_components)
    weights = prior_weights(sample)
    is_plain = not scale and weights is None
    if n_components != "cv" and is_plain and (fit := uncopied_fit(sample, n_components)):
        return finished(sample, fit, Choice(n_components))
    rows, uneven = rows_of(sample)
    if weights is not None:
        rows = rows._replace(weights=weights)
    if n_components == "cv":
        counted = rows if weights is None else rows.only(weights > 0)
        is_long = counted.columns.shape[1] > MOST_LEFT_OUT_SINGLY
        folds = fold_numbers(counted.columns, counted.groups, costly=is_long)
        choice = choose_count(counted, folds, scale)
    else:
        choice = Choice(n_components)
    if uneven and not scale:
        warn_of_units(sample, rows, choice.n_components)
    return finished(sample, classical_fit(rows, choice.n_components, scale), choice)


def classical_fit(rows: Rows, count: int, scale: bool) -> PLSFit:
    """The fit with `count` components. Rows without weights are overwritten, to save a copy."""
    factor, n = rows.columns, rows.columns.shape[1]
    if rows.weights is None:
        center, divisor = centre(factor), n - 1.0
    else:
        center, factor = weighted_factor(factor, rows.weights)
        # Only the weights' ratios matter, so the rows that have any are what is counted.
        divisor = rows.weights.sum() * (1 - 1 / max(int(np.count_nonzero(rows.weights)), 2))
    if not scale:
        (fit,) = simpls_fits(factor, divisor, center, rows.p, (count,), n)
    else:
        unit = _to_unit_variance(factor, divisor)
        (fit,) = simpls_fits(factor, divisor, np.zeros(len(unit)), rows.p, (count,), n)
        in_own_units(fit, center, unit)
    fit.weights = rows.weights
    return fit


def choose_count(rows: Rows, folds: Integers, scale: bool) -> Choice:
    """The number of components for `classical_fit`, by cross-validation in these `folds`."""
    n = rows.columns.shape[1]
    weights = np.ones(n) if rows.weights is None else rows.weights
    weighted = rows._replace(weights=weights)

    def validate(limit: int) -> Validation:
        errors = errors_left_out(weighted, folds, limit, scale)
        # Past the components that the data support, the errors repeat.
        changes = np.flatnonzero((errors[1:] != errors[:-1]).any(axis=(1, 2)))
        return Validation(errors[: changes[-1] + 2 if len(changes) else 1], weights)

    ridge = cache(partial(best_ridge, weighted))

    def ridge_promises_more(squares: Floats) -> bool:
        is_better = ridge().squares < CLEARLY_LESS * squares.min(axis=0)
        # Each component takes at least one degree of freedom, so many more would fit only noise.
        return bool((is_better & (len(squares) < 2 * ridge().freedom)).any())

    most = min(rows.p, n - int(np.bincount(folds).max()) - 1)
    return choose_components(n, most, validate, ridge_promises_more)


def errors_left_out(rows: Rows, folds: Integers, most: int, scale: bool) -> Floats:
    """The (most, q, n) errors of weighted `rows`, each left out, with 1 to `most` components."""
    assert rows.weights is not None
    return left_out(
        folds, partial(_held_out_errors, rows.columns, rows.p, rows.weights, most, scale)
    )


@kernel
def _held_out_errors(
    columns: Floats, p: int, weights: Floats, most: int, scale: bool, held_out: Flags
) -> Floats:
    d, n = columns.shape
    used, count, total = np.empty(n), 0, 0.0
    for i in range(n):
        used[i] = 0.0 if held_out[i] else weights[i]
        count, total = count + held_out[i], total + used[i]
    errors = np.zeros((most, d - p, count))
    if total == 0:
        return errors
    center, factor = weighted_factor(columns, used)
    unit = _to_unit_variance(factor, total) if scale else np.ones(d)
    rotations, _, y_loadings, _, _ = simpls(
        factor, total, np.zeros(d) if scale else center, p, most
    )
    row, place = np.empty(d), 0
    for i in range(n):
        if held_out[i]:
            for j in range(d):
                row[j] = (columns[j, i] - center[j]) / unit[j]
            for a in range(most):
                score = dot(rotations[a], row) if a < len(rotations) else 0.0
                for response in range(d - p):
                    if score:
                        row[p + response] -= score * y_loadings[a, response]
                    errors[a, response, place] = row[p + response] * unit[p + response]
            place += 1
    return errors


@kernel
def _to_unit_variance(factor: Floats, divisor: float) -> Floats:
    """Divide each variable by its standard deviation, and return that; 1 for a constant."""
    unit = np.empty(len(factor))
    for j in range(len(factor)):
        unit[j] = np.sqrt(dot(factor[j], factor[j]) / divisor) or 1.0
        inverse = 1 / unit[j]
        for i in range(factor.shape[1]):
            factor[j, i] *= inverse
    return unit
