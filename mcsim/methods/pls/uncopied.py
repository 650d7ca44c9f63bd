"""Classical PLS of a large table where it lies, since copying it would take longer than the fit."""

import numpy as np

from mcsim.contracts import Sample
from mcsim.kernels.tables import sums_about_first_row
from mcsim.methods.inputs import LARGEST_VALUE, SMALLEST_VARIATION
from mcsim.methods.pls.fitting import MAYBE_MIXED_UNITS, clearly_even
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.simpls import extract, fits_of
from mcsim.methods.scatter.standardise import centre

_FEWEST_PREDICTORS = 16
_FEWEST_CELLS = 20_000
# With spreads more uneven than this, a loading needs a pass of its own to keep its digits.
_MOST_UNEVEN = 1e4


def uncopied_fit(sample: Sample, count: int) -> PLSFit | None:
    """The plain fit; None unless the table is large, and gives no cause for a warning or error."""
    X = sample.X
    n, p = X.shape
    if p < _FEWEST_PREDICTORS or n * p < _FEWEST_CELLS:
        return None
    if type(X) is not np.ndarray or X.dtype != np.float64 or not X.flags.c_contiguous:
        return None
    Y = np.array(np.reshape(sample.y, (n, -1)).T, np.float64, order="C")
    y_center = centre(Y)
    sums, lengths, squares, cross = sums_about_first_row(X, Y)

    # Bounds on every value and variation. A NaN anywhere fails them.
    y_lengths, least, most = abs(Y).sum(axis=1), lengths.min(), lengths.max()
    center = np.concatenate([X[0] + sums / n, y_center])
    if not 2 * (most + y_lengths.max() + abs(center).max()) <= LARGEST_VALUE:
        return None
    if not min(least, y_lengths.min() / 2) >= n * SMALLEST_VARIATION:
        return None
    if most > least * _MOST_UNEVEN:
        return None
    if most > least * MAYBE_MIXED_UNITS and p < n and not clearly_even(X.T):
        return None
    squares = np.maximum(squares - sums * sums / n, 0.0)
    found = extract(X, center[:p], Y, cross, squares, n - 1.0, center, count)
    return fits_of(found, center, (count,), n)[0]
