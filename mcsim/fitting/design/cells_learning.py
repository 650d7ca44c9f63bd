"""Learning a `CellModel` from rows that may themselves have missing and deviating cells."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import InputError
from mcsim.fitting.design.cells import (
    LEAST_GAP,
    STANDS_OUT,
    CellModel,
    bulk_of_row,
    refuse_infinite,
    residuals,
    standardised,
)
from mcsim.fitting.design.cells_cutoffs import core_size, cutoffs_of, most_cells_in_row, skew_of
from mcsim.fitting.design.cells_factors import Factors, fit_factors
from mcsim.methods.columns import Kind, median_and_unit, ties_of
from mcsim.methods.validation import fold_numbers, left_out

# The number of factors in each round. It grows slowly, so that a bad cell is set aside before it
# can become a factor of its own.
_FACTORS = (1, 2, 4, 8, 14, 20, 20)
_ROWS_PER_FACTOR = 3
# With this many rows for each column no cell can do that. Learning then starts from all factors
# and all cells, and so sees that a far group of cells belongs to a dummy or to another column.
_LONG = 5
# While learning, cells past this many robust scales are set aside. Too many do no harm.
_SUSPECT = 2.5
# A row is outlying as a whole if its bulk is past this many.
_OUTLYING_BULK = 4.0
# A row whose standardised cells have a larger root mean square is shrunk to this one.
_LARGEST_ROW = 2.0
# Groups of rows are left out in this many folds.
_FOLDS = 5
# A long table is learned from this many rows, or from this many cells if that is more.
_LEARNING_ROWS, _LEARNING_CELLS = 1000, 100_000
_SCREENING_ROWS, _SCREENING_CELLS = 50, 20_000
# With fewer rows hit, a method that resists bad rows loses next to nothing.
_WORTHWHILE_SHARE = 0.05
# A row counts as hit if repair moves a cell by this many scales, and in part for less.
_HARMFUL_MOVE = 3.0


def learn_cells(
    X: Floats, *, exempt: Flags | None = None, groups: Integers | None = None
) -> CellModel:
    """The model of the (n, p) training rows, where NaN means missing.

    Columns with at most two values, and those marked in the (p,) array `exempt`, help to predict
    the others and are filled, but none of their cells is replaced. Rows with the same number in
    `groups`, such as the scans of one sample, are not taken to be independent.
    """
    columns = _describe(X, exempt)
    rows = _spread_rows(X, columns, _LEARNING_ROWS, _LEARNING_CELLS)
    return _learn(X[rows], columns, None if groups is None else groups[rows])


def worth_repairing(X: Floats, *, exempt: Flags | None = None) -> bool:
    """Whether a twentieth of the rows or more have a deviating cell, judged from some of them."""
    columns = _describe(X, exempt)
    if not columns.judged.any():
        return False
    rows = X[_spread_rows(X, columns, _SCREENING_ROWS, _SCREENING_CELLS)]
    repair = _learn(rows, columns).repair(rows)
    moves = np.where(repair.replaced, abs(repair.X - rows) / columns.scale, 0).max(axis=1)
    harm = np.minimum(moves / _HARMFUL_MOVE, 1) ** 2
    return bool(harm.mean() >= _WORTHWHILE_SHARE)


class _Columns(NamedTuple):
    """The fields of `CellModel` that need no factors, and so come from all rows."""

    centre: Floats
    scale: Floats
    judged: Flags
    low: Floats
    high: Floats


def _describe(X: Floats, exempt: Flags | None) -> _Columns:
    refuse_infinite(X)
    variables = np.ascontiguousarray(X.T, dtype=float)
    missing = np.isnan(variables)
    p = len(variables)
    centre, unit, kinds = np.empty(p), np.empty(p), np.empty(p, int)
    gappy = missing.any(axis=1)
    # The complete columns go together, and each other alone, without its gaps.
    parts = [(np.flatnonzero(~gappy), variables[~gappy])]
    parts += [(np.array([j]), variables[j, ~missing[j]][None]) for j in np.flatnonzero(gappy)]
    for places, values in parts:
        if not values.shape[1]:
            raise InputError(f"predictor {places[0] + 1} has no values to estimate its cells from")
        centre[places], unit[places] = median_and_unit(values)
        kinds[places] = ties_of(values).kinds
    judged = kinds > Kind.DUMMY
    if exempt is not None:
        judged &= ~exempt
    others = variables[~judged]
    scale = unit / ndtri(0.75)
    return _Columns(centre, scale, judged, np.nanmin(others, axis=1), np.nanmax(others, axis=1))


def _spread_rows(X: Floats, columns: _Columns, rows: int, cells: int) -> Integers:
    """Enough rows for both counts, evenly spaced in an order that their values alone decide."""
    n, p = X.shape
    count = max(rows, cells // p)
    if n <= count:
        return np.arange(n)
    # The weights are unrelated to each other, so that only equal rows tie.
    keys = standardised(X, columns.centre, columns.scale) @ np.cos(np.arange(p))
    return keys.argsort()[((np.arange(count) + 0.5) * n / count).astype(int)]


def _learn(X: Floats, columns: _Columns, groups: Integers | None = None) -> CellModel:
    """Set aside the cells that are predicted badly, fit the factors to the rest, and repeat."""
    n, p = X.shape
    observed, judged = ~np.isnan(X), columns.judged
    Z = standardised(X, columns.centre, columns.scale)
    # Cells tied at the centre, such as the zeros of a sparse column, say nothing of its spread.
    counted = observed & (Z != 0)

    mean = np.zeros(p)
    prediction = Factors(np.empty((p, 0)), np.ones(p)).predict(Z, observed)
    long = n >= _LONG * p
    for turn, k in enumerate(_FACTORS):
        gaps = abs(Z - mean - prediction.expected) * (observed & judged)
        suspect, most_cells = _suspects(gaps, prediction.spread, counted, judged)
        trusted = observed if long and turn == 0 else observed & ~suspect

        filled = np.where(trusted, Z, mean + prediction.expected)
        weights = _LARGEST_ROW / np.maximum(np.sqrt((filled**2).mean(axis=1)), _LARGEST_ROW)
        mean = np.average(filled, axis=0, weights=weights**2)
        centred = (filled - mean) * weights[:, None]
        count = min(_FACTORS[-1] if long else k, p - 1, n // _ROWS_PER_FACTOR)
        unseen_variance = (prediction.spread**2 * ~trusted).mean(axis=0)
        factors = fit_factors(centred, count, unseen_variance)
        prediction = factors.predict(Z - mean, trusted)

    def when_new(held_out: Flags) -> Floats:
        rest = centred[~held_out]
        factors = fit_factors(rest, min(count, len(rest) - 1), unseen_variance)
        return factors.predict(Z[held_out] - mean, trusted[held_out]).expected.T

    # A row's twins bend the factors towards it, so its own residuals are smaller than a new row's.
    if groups is not None and 1 < len(np.unique(groups)) < n:
        folds = fold_numbers(Z.T.copy(), groups) % _FOLDS
        prediction = prediction._replace(expected=left_out(folds, when_new).T)
    skew = skew_of(Z, observed) * judged
    sizes = residuals(Z - mean, prediction, skew)
    return CellModel(
        centre=columns.centre + mean * columns.scale,
        scale=columns.scale,
        skew=skew,
        loadings=factors.loadings,
        noise=factors.noise,
        judged=judged,
        cutoffs=cutoffs_of(sizes[:, judged], counted[:, judged], most_cells),
        low=columns.low,
        high=columns.high,
        most_cells=most_cells,
    )


def _suspects(gaps: Floats, spread: Floats, counted: Flags, judged: Flags) -> tuple[Flags, int]:
    """The cells to leave out of the next fit, and the most that one row may have."""
    sizes = gaps / spread
    sizes /= core_size(sizes, counted)
    suspect = (sizes > _SUSPECT) & (gaps > LEAST_GAP)
    most_cells = most_cells_in_row(suspect[:, judged])
    # Trimming the peaks of a row that is outlying as a whole would teach the model to do so.
    bulk = bulk_of_row(sizes, most_cells)
    return suspect & (sizes > np.where(bulk > _OUTLYING_BULK, STANDS_OUT * bulk, bulk)), most_cells
