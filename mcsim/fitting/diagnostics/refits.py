"""What a fit's own rows can tell of new ones, from classical refits that each leave some out.

The refits use the rows that the fit rests on, with as many components. So they cost little
beside a robust fit, and serve the jackknife, the prediction intervals and the cutoffs for new rows.
"""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.fitting.training import Training
from mcsim.methods.pls.classical import classical_fit
from mcsim.methods.pls.model import PLSFit, orthogonal_distances, residuals
from mcsim.methods.pls.rows import Rows
from mcsim.methods.validation import MOST_LEFT_OUT_SINGLY, left_out, value_order

# Tables of more cells are refitted in folds.
_MOST_CELLS_SINGLY = 5000
_FOLDS = 20


class Refits(NamedTuple):
    """What changes when rows are left out.

    Attributes
    ----------
    errors, orthogonal : (n, q) and (n,) arrays: what a row's errors and its orthogonal distance
        gain when it is new. They are 0 for the rows that the fit does not rest on
    planes : (folds, p + 1, q) array of each refit's intercept and slopes; empty if there are none
    """

    errors: Floats
    orthogonal: Floats
    planes: Floats


class _Refit(NamedTuple):
    """A (p + 1, q) plane, and for each row of a table its q errors and orthogonal distance."""

    plane: Floats
    gaps: Floats


def refit(data: Training, used: Flags, components: PLSFit | None) -> Refits:
    """Leave out each of the `used` rows, or each of their groups, or folds of those."""
    (n, p), q = data.X.shape, data.Y.shape[1]
    gains, planes = np.zeros((q + 1, n)), []
    rows = data.only(used)
    unit = np.ones(p) if components is None or components.x_scale is None else components.x_scale
    columns = np.hstack([rows.X / unit, rows.Y]).T.copy()
    count = None if components is None else len(components.rotations)
    folds = _random_folds(columns, rows.groups)

    def fitted(fitted_to: Flags, shown: Flags) -> _Refit:
        table, new = Rows(columns, p, None, rows.weights).only(fitted_to), columns[:, shown]
        return _least_squares(table, new) if count is None else _pls(table, count, new)

    def when_new(held_out: Flags) -> Floats:
        plane, gaps = fitted(~held_out, held_out)
        planes.append(plane / np.append(1.0, unit)[:, None])
        return gaps

    if count != 0 and len(folds) and len(folds) - np.bincount(folds).max() > (count or 1):
        everything = np.ones(len(folds), bool)
        gains[:, used] = left_out(folds, when_new) - fitted(everything, everything).gaps
    return Refits(gains[:q].T, gains[q], np.array(planes).reshape(-1, p + 1, q))


def _random_folds(columns: Floats, groups: Integers | None) -> Integers:
    """Folds that do not depend on the rows' order. Balanced ones would deceive the jackknife."""
    order = value_order(columns)
    units = np.arange(len(order))
    if groups is not None:
        _, first, group = np.unique(groups[order], return_index=True, return_inverse=True)
        units = first.argsort().argsort()[group]
    count = int(units.max(initial=0)) + 1
    singly = count <= MOST_LEFT_OUT_SINGLY and columns.size <= _MOST_CELLS_SINGLY
    folds = np.empty_like(order)
    folds[order] = np.random.default_rng(0).permutation(count)[units] % (
        count if singly else _FOLDS
    )
    return folds


def _pls(rows: Rows, count: int, new: Floats) -> _Refit:
    fit, new = classical_fit(rows, count, scale=False), np.ascontiguousarray(new)
    gaps = np.vstack([residuals(fit, new), orthogonal_distances(fit, new)])
    return _Refit(np.vstack([fit.intercept, fit.coef]), gaps)


def _least_squares(rows: Rows, new: Floats) -> _Refit:
    p, center = rows.p, np.average(rows.columns, axis=1, weights=rows.weights)
    factor = (rows.columns - center[:, None]) * np.sqrt(1 if rows.weights is None else rows.weights)
    varies = np.ptp(rows.columns[:p], axis=1) > 0
    length = np.where(varies, np.linalg.norm(factor[:p], axis=1), np.inf)[:, None]
    x = factor[:p] / length
    coef = np.linalg.lstsq(x @ x.T, x @ factor[p:].T, rcond=1e-12)[0] / length
    centred = new - center[:, None]
    gaps = np.vstack([centred[p:] - coef.T @ centred[:p], np.zeros(new.shape[1])])
    return _Refit(np.vstack([center[p:] - center[:p] @ coef, coef]), gaps)
