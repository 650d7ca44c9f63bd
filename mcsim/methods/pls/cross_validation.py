"""The cross-validated error of PLS for each number of components."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.errors import InputError
from mcsim.methods.pls.model import PLSFit, fits_well, residuals

# path(columns, p, counts) gives a fit for each count of components, sharing what work it can. The
# first p of the (p + q, n) columns are predictors. Only a classical path may overwrite them.
Path: TypeAlias = Callable[[Floats, int, Sequence[int]], list[PLSFit]]

MOST_COMPONENTS = 9
MOST_ROWS_LEFT_OUT_SINGLY = 200
MOST_ROWS_IF_ROBUST = 10_000


def validated_rows(n: int, robust: bool) -> Integers:
    """The rows that cross-validation uses: all, or for a robust method at most 10,000 of them."""
    if not robust or n <= MOST_ROWS_IF_ROBUST:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, MOST_ROWS_IF_ROBUST, replace=False))


def fold_numbers(n: int) -> Integers:
    """Each row's fold: its own up to 200 rows, then one of 10, and from 10,000 rows one of 5.

    The folds depend on `n` alone, so that methods are compared on the same ones.
    """
    if n <= MOST_ROWS_LEFT_OUT_SINGLY:
        return np.arange(n)
    return np.random.default_rng(0).permutation(n) % (10 if n < 10_000 else 5)


def cross_validate(columns: Floats, p: int, path: Path, robust: bool) -> Floats:
    """The root mean squared error of prediction for 1, 2, ... components (RMSECV).

    The robust form (R-RMSECV; Engelen and Hubert, 2005) scores only the rows whose residual
    distance is within its cutoff for every number of components.
    """
    columns = columns.take(validated_rows(columns.shape[1], robust), axis=1)
    d, n = columns.shape
    # A robust fit in a fold needs two rows more than it has components and responses.
    most = min(MOST_COMPONENTS, p, n // 2, n - 3 - (d - p) if robust else n - 2)
    if most < 1:
        raise InputError(f"{n} rows are too few to cross-validate; give the number of components")
    fits = path(columns.copy(), p, range(1, most + 1))
    counts = range(1, max(1, *(len(fit.rotations) for fit in fits)) + 1)
    scored = np.ones(n, dtype=bool)
    if robust:
        for fit in fits[: len(counts)]:
            scored &= fits_well(residuals(fit, columns), fit.residual_scatter)
        if not scored.any():
            raise InputError("no row fits well for every number of components; give that number")

    folds = fold_numbers(n)
    squares = np.zeros(len(counts))
    for fold in np.unique(folds[scored]):
        held_out = columns.compress((folds == fold) & scored, axis=1)
        try:
            fits = path(columns.compress(folds != fold, axis=1), p, counts)
        except InputError as error:
            raise InputError(f"in cross-validation, with rows left out, {error}") from None
        squares += [np.square(residuals(fit, held_out)).sum() for fit in fits]
    return np.sqrt(squares / ((d - p) * np.count_nonzero(scored)))
