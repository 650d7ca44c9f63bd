"""Classical PLS of a large table where it lies, since copying it would take longer than the fit."""

import numpy as np

from mcsim.contracts import Floats, Sample
from mcsim.kernels.tables import sums_about_first_row, triangular_factor
from mcsim.methods.inputs import LARGEST_VALUE, SMALLEST_VARIATION
from mcsim.methods.pls.fitting import MAYBE_MIXED_UNITS, clearly_even
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.simpls import extract, fits_of, simpls_fits
from mcsim.methods.scatter.standardise import centre

# With fewer predictors than this, a table is reduced to a small factor in one pass.
_FEWEST_IN_PASSES = 16
_FEWEST_CELLS, _FEWEST_CELLS_REDUCED = 20_000, 1_000_000
# With spreads more uneven than this, a loading needs a pass of its own to keep its digits.
_MOST_UNEVEN = 1e4


def uncopied_fit(sample: Sample, count: int) -> PLSFit | None:
    """The plain fit; None unless the table is large, and gives no cause for a warning or error."""
    X = sample.X
    n, p = X.shape
    if n * p < (_FEWEST_CELLS if p >= _FEWEST_IN_PASSES else _FEWEST_CELLS_REDUCED):
        return None
    if type(X) is not np.ndarray or X.dtype != np.float64 or not X.flags.c_contiguous:
        return None
    Y = np.ascontiguousarray(sample.y, np.float64).reshape(n, -1)
    return _in_passes(X, Y, count) if p >= _FEWEST_IN_PASSES else _from_factor(X, Y, count)


def _in_passes(X: Floats, Y: Floats, count: int) -> PLSFit | None:
    """One pass through the table for each component, and one before them."""
    (n, p), errors = X.shape, Y.T.copy()
    y_center = centre(errors)
    sums, squares, cross = sums_about_first_row(X, errors)
    with np.errstate(all="ignore"):
        offsets = sums / n
        center, squares = np.concatenate([X[0] + offsets, y_center]), squares - sums * offsets
        if not _is_ordinary(X, center, squares, np.vecdot(errors, errors)):
            return None
    found = extract(X, center[:p], errors, cross, squares, n - 1.0, center, count)
    return fits_of(found, center, (count,), n)[0]


def _from_factor(X: Floats, Y: Floats, count: int) -> PLSFit | None:
    (n, p), whole = X.shape, triangular_factor(X, Y)
    with np.errstate(all="ignore"):
        center = np.concatenate([X[0], Y[0]]) + whole[1:, 0] / whole[0, 0]
        factor = whole[1:, 1:].copy()
        squares = np.vecdot(factor, factor)
        if not _is_ordinary(X, center, squares[:p], squares[p:]):
            return None
    return simpls_fits(factor, n - 1.0, center, p, (count,), n)[0]


def _is_ordinary(X: Floats, center: Floats, x_squares: Floats, y_squares: Floats) -> bool:
    """Whether the centred sums of squares bound every value and variation. NaN fails that."""
    n, p = X.shape
    least, most = np.sqrt(x_squares.min()), np.sqrt(x_squares.max())
    if not most + np.sqrt(y_squares.max()) + abs(center).max() <= LARGEST_VALUE / 2:
        return False
    if not min(least, np.sqrt(y_squares.min())) >= 2 * n * SMALLEST_VARIATION:
        return False
    if most > least * _MOST_UNEVEN:
        return False
    return most <= least * MAYBE_MIXED_UNITS or p >= n or clearly_even(X.T)
