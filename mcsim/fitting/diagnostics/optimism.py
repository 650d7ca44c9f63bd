"""How much nearer a PLS fit lies to its own rows than to new ones of the same kind."""

import numpy as np

from mcsim.contracts import Floats
from mcsim.methods.pls.classical import classical_path
from mcsim.methods.pls.model import (
    PLSFit,
    orthogonal_distances,
    residuals,
    squared_residual_distances,
)

_FOLDS = 10


def optimism(fit: PLSFit, X: Floats, Y: Floats) -> tuple[float, float]:
    """The factors, at least 1, by which new rows' orthogonal and residual distances are larger.

    They are measured by cross-validating classical PLS on `X` and `Y`, the rows that `fit` does
    not flag, with as many components.
    """
    (n, p), counts = X.shape, [len(fit.rotations)]
    if not 0 < counts[0] < n - 1:
        return 1.0, 1.0
    columns = np.hstack([X if fit.x_scale is None else X / fit.x_scale, Y]).T.copy()
    (whole,) = classical_path(columns.copy(), p, counts)

    def distances(of: PLSFit, rows: Floats) -> Floats:
        squares = squared_residual_distances(residuals(of, rows), whole.residual_scatter)
        return np.array([orthogonal_distances(of, rows), np.sqrt(squares)])

    folds, left_out = np.arange(n) % _FOLDS, []
    for fold in np.unique(folds):
        (part,) = classical_path(columns.compress(folds != fold, axis=1), p, counts)
        left_out.append(distances(part, columns.compress(folds == fold, axis=1)))
    own, new = (np.median(d, axis=1) for d in (distances(whole, columns), np.hstack(left_out)))
    orthogonal, residual = np.maximum(new / np.where(own > 0, own, np.inf), 1.0).tolist()
    return orthogonal, residual
