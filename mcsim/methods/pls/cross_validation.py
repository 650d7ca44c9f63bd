"""The cross-validated error of PLS for each number of components."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import InputError
from mcsim.methods.pls.model import PLSFit, fits_well, residuals
from mcsim.methods.scatter.standardise import centre

# path(columns, p, counts) gives a fit for each count of components, sharing what work it can. The
# first p of the (p + q, n) columns are predictors. Only a classical path may overwrite them.
Path: TypeAlias = Callable[[Floats, int, Sequence[int]], list[PLSFit]]

# The search goes on to the next of these counts only while least squares errs this much less.
COMPONENT_LIMITS = 9, 27, 81
_CLEARLY_LESS = 0.9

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


def cross_validate(columns: Floats, p: int, path: Path, robust: bool) -> tuple[int, Floats]:
    """The best count, and the root mean squared error for 1, 2, ... components (RMSECV).

    The robust form (R-RMSECV; Engelen and Hubert, 2005) scores only the rows whose residual
    distance is within its cutoff for every number of components. To choose the count, each
    response's error is divided by its least, or the response in the largest unit would decide.
    """
    columns = columns.take(validated_rows(columns.shape[1], robust), axis=1)
    d, n = columns.shape
    # A robust fit in a fold needs two rows more than it has components and responses.
    most = min(p, n // 2, n - 3 - (d - p) if robust else n - 2)
    if most < 1:
        raise InputError(f"{n} rows are too few to cross-validate; give the number of components")
    # Predictors in mixed units need about a component each.
    for limit in COMPONENT_LIMITS:
        squares, scored = _curves(columns, p, path, robust, min(limit, most))
        least = squares.min(axis=0)
        if limit >= most or len(squares) < limit:
            break
        if not (_least_squares_errors(columns, p, scored) < _CLEARLY_LESS * np.sqrt(least)).any():
            break
    relative = squares / np.maximum(least, 1e-20 * squares.max(axis=0) + 1e-300)
    return int(relative.sum(axis=1).argmin()) + 1, np.sqrt(squares.mean(axis=1))


def _curves(columns: Floats, p: int, path: Path, robust: bool, most: int) -> tuple[Floats, Flags]:
    """The (counts, q) mean squared errors of up to `most` components, and the rows scored."""
    d, n = columns.shape
    fits = path(columns.copy(), p, range(1, most + 1))
    counts = range(1, max(1, *(len(fit.rotations) for fit in fits)) + 1)
    scored = np.ones(n, dtype=bool)
    if robust:
        for fit in fits[: len(counts)]:
            scored &= fits_well(residuals(fit, columns), fit.residual_scatter)
        if not scored.any():
            raise InputError("no row fits well for every number of components; give that number")

    folds = fold_numbers(n)
    squares = np.zeros((len(counts), d - p))
    for fold in np.unique(folds[scored]):
        held_out = columns.compress((folds == fold) & scored, axis=1)
        try:
            fits = path(columns.compress(folds != fold, axis=1), p, counts)
        except InputError as error:
            raise InputError(f"in cross-validation, with rows left out, {error}") from None
        squares += [np.square(residuals(fit, held_out)).sum(axis=1) for fit in fits]
    return squares / np.count_nonzero(scored), scored


def _least_squares_errors(columns: Floats, p: int, scored: Flags) -> Floats:
    """The generalised cross-validation errors of all `p` predictors; infinite with few rows."""
    rows = np.flatnonzero(scored)
    if len(rows) < 2 * p:
        return np.full(len(columns) - p, np.inf)
    centred = columns.take(rows[:: max(len(rows) // (50 * p), 1)], axis=1)
    centre(centred)
    X, Y = centred[:p].T, centred[p:].T
    X /= np.maximum(np.linalg.norm(X, axis=0), 1e-300)
    coef, _, rank, _ = np.linalg.lstsq(X, Y)
    return np.sqrt(np.mean((Y - X @ coef) ** 2, axis=0)) / (1 - (rank + 1) / len(X))
