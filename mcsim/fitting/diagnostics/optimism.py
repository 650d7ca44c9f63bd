"""How much nearer a PLS fit lies to its own rows than to new ones of the same kind."""

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.methods.pls.classical import classical_fit
from mcsim.methods.pls.model import (
    PLSFit,
    orthogonal_distances,
    residuals,
    squared_residual_distances,
)
from mcsim.methods.pls.outliers import Limits
from mcsim.methods.pls.rows import Rows
from mcsim.methods.validation import fold_numbers, left_out


def optimism(fit: PLSFit, X: Floats, Y: Floats, groups: Integers | None) -> Limits:
    """The factors, at least 1, by which new rows' orthogonal and residual distances are larger.

    They are measured by cross-validating classical PLS on `X` and `Y`, the rows that `fit` does
    not flag, with as many components.
    """
    (n, p), count = X.shape, len(fit.rotations)
    if not 0 < count < n - 1 or (groups is not None and not np.ptp(groups)):
        return Limits(1.0, 1.0)
    columns = np.hstack([X if fit.x_scale is None else X / fit.x_scale, Y]).T.copy()
    whole = classical_fit(Rows(columns.copy(), p), count, scale=False)

    def distances(of: PLSFit, rows: Floats) -> Floats:
        squares = squared_residual_distances(residuals(of, rows), whole.residual_scatter)
        return np.array([orthogonal_distances(of, rows), np.sqrt(squares)])

    def when_new(held_out: Flags) -> Floats:
        others = classical_fit(Rows(columns, p).only(~held_out), count, scale=False)
        return distances(others, columns.compress(held_out, axis=1))

    own = np.median(distances(whole, columns), axis=1)
    new = np.median(left_out(fold_numbers(columns, groups, costly=True), when_new), axis=1)
    return Limits(*np.maximum(new / np.where(own > 0, own, np.inf), 1.0).tolist())
