"""Cell repair: fill the missing cells of a row, and replace those that the rest of it belies.

This file applies a model, with NumPy alone so that a saved one answers quickly. `cells_learning`
makes the model, and docs/bad-cells.md states the method.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError
from mcsim.fitting.design.cells_factors import Factors, Prediction

# A deviating cell is at least this many of its column's scales from its prediction. Clean spectra
# have smaller features of their own, which are many times their noise.
LEAST_GAP = 0.5
# It also deviates this many times as much as the bulk of its row.
STANDS_OUT = 3
# One step of the search sets aside no cell that deviates less than this share of the worst.
_STEP_SHARE = 1 / 3
# The search gives up on a row that has this many times `most_cells` set aside.
_SEARCH_DEPTH = 3
# Standardised values are cut here, so that nothing overflows.
_FARTHEST = 1e50
_BLOCK_VALUES = 2**18
_FEWEST_BLOCK_ROWS = 64


class Repair(NamedTuple):
    """The repaired (n, p) table, which cells were missing, and which deviated."""

    X: Floats
    filled: Flags
    replaced: Flags


class CellModel(NamedTuple):
    """What repair knows of a table's p columns.

    Attributes
    ----------
    centre, scale : (p,) arrays that standardise the columns
    skew : (p,) array for `residuals`
    loadings, noise : of `Factors`
    judged : (p,) boolean array of the columns whose cells may be replaced
    cutoffs : for each judged column, the largest ordinary residual
    low, high : for each other column, its range: filled cells keep to it, and cells outside it
        predict nothing
    most_cells : a row with more deviating cells is outlying as a whole, and is left as it is
    """

    centre: Floats
    scale: Floats
    skew: Floats
    loadings: Floats
    noise: Floats
    judged: Flags
    cutoffs: Floats
    low: Floats
    high: Floats
    most_cells: int

    def repair(self, X: Floats, *, replace: bool | Flags = True) -> Repair:
        """Fill the NaN cells of (n, p) `X` and, if `replace`, replace its deviating cells.

        `replace` may also be given row by row. Every other cell keeps its bits, and no row's
        result depends on another row.
        """
        refuse_infinite(X)
        repaired, missing = np.array(X, float), np.isnan(X)
        replaced = np.zeros_like(missing)
        replacing = np.broadcast_to(replace, len(X))
        wanted = np.flatnonzero(missing.any(axis=1) | replacing)
        p, k = self.loadings.shape
        step = max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // max(p, k * k))
        for start in range(0, len(wanted), step):
            rows = wanted[start : start + step]
            Z = standardised(repaired[rows], self.centre, self.scale)
            usable = ~missing[rows]
            # A cell that is never judged could spoil its row's predictions without limit.
            others = repaired[rows][:, ~self.judged]
            usable[:, ~self.judged] = (self.low <= others) & (others <= self.high)
            deviating = self._search(Z, usable)
            replaced[rows] = deviating & replacing[rows, None]
            changed = missing[rows] | replaced[rows]
            some = changed.any(axis=1)
            expected = self._expect(Z[some], (usable & ~deviating)[some])
            repaired[rows[some]] = np.where(changed[some], expected, repaired[rows[some]])
        return Repair(repaired, missing, replaced)

    def _expect(self, Z: Floats, trusted: Flags) -> Floats:
        expected = Factors(self.loadings, self.noise).predict(Z, trusted).expected
        values = expected * self.scale + self.centre
        values[:, ~self.judged] = values[:, ~self.judged].clip(self.low, self.high)
        return values

    def _search(self, Z: Floats, observed: Flags) -> Flags:
        """The deviating cells.

        A bad cell spoils the predictions of the others. So the worst are set aside until the rest
        of the row agrees, and only then is each cell judged, against that rest.
        """
        factors = Factors(self.loadings, self.noise)
        cutoffs = np.full(len(self.judged), np.inf)
        cutoffs[self.judged] = self.cutoffs
        trusted, deviating = observed.copy(), np.zeros_like(observed)
        rows = np.arange(len(Z))
        while len(rows):
            values, kept, seen = Z[rows], trusted[rows], observed[rows]
            prediction = factors.predict(values, kept)
            gaps = abs(values - prediction.expected)
            excess = residuals(values, prediction, self.skew) * seen / cutoffs
            far = (excess > 1) & (gaps > LEAST_GAP)

            stands_out = excess > STANDS_OUT * bulk_of_row(excess, self.most_cells)
            few = far.sum(axis=1, keepdims=True) <= self.most_cells
            deviating[rows] = far & stands_out & few

            far &= kept
            trusted[rows] = kept & ~_worst_cells(gaps * kept, far, prediction)
            has_room = (seen & ~kept).sum(axis=1) < _SEARCH_DEPTH * self.most_cells
            rows = rows[far.any(axis=1) & has_room]
        return deviating

    def is_sound(self, p: int) -> bool:
        """Whether these could be the parts of a model of `p` columns."""
        judged = np.count_nonzero(self.judged)
        shapes = [(p,), (p,), (p,), (p, self.loadings.shape[-1]), (p,), (p,)]
        shapes += [(judged,), (p - judged,), (p - judged,), ()]
        return (
            [np.asarray(part).shape for part in self] == shapes
            and all(np.isfinite(part).all() for part in self)
            and all((part > 0).all() for part in (self.scale, self.noise, self.cutoffs))
            and self.most_cells >= 0
        )

    def to_data(self) -> dict[str, Any]:
        """Lists and finite numbers, for JSON."""
        return {name: np.asarray(value).tolist() for name, value in self._asdict().items()}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_data`."""
        fields: dict[str, Any] = {name: np.array(data[name], float) for name in cls._fields}
        fields.update(judged=fields["judged"].astype(bool), most_cells=int(fields["most_cells"]))
        return cls(**fields)


def _worst_cells(gaps: Floats, far: Flags, prediction: Prediction) -> Flags:
    """In each row, the cell least likely under the model, and far cells that it cannot explain.

    The worst cell need not be far itself: one in a long tail, or a wrong dummy, makes others so.
    """
    surprise = gaps / prediction.spread
    worst = np.arange(len(gaps)), surprise.argmax(axis=1)
    # By Cauchy and Schwarz, this bounds the correlation of a cell's residual with the worst one's.
    correlation = np.sqrt(abs(prediction.odds * prediction.odds[worst][:, None]))
    chosen = far & (surprise > correlation.clip(_STEP_SHARE, 1) * surprise[worst][:, None])
    chosen[worst] = True
    return chosen


def standardised(X: Floats, centre: Floats, scale: Floats) -> Floats:
    """The columns in their own scales, with 0 for a missing cell."""
    reach = _FARTHEST * scale
    return np.where(np.isnan(X), 0.0, (X - centre).clip(-reach, reach) / scale)


def residuals(Z: Floats, prediction: Prediction, skew: Floats) -> Floats:
    """Each cell's distance from its prediction, in spreads, once long tails are drawn in."""
    gaps = Z - prediction.expected
    skewed = skew != 0
    g = skew[skewed]
    gaps[:, skewed] = _unskewed(Z[:, skewed], g) - _unskewed(prediction.expected[:, skewed], g)
    return abs(gaps) / prediction.spread


def _unskewed(Z: Floats, g: Floats) -> Floats:
    """On the long side, the inverse of Tukey's g transformation (exp(g z) - 1) / g."""
    stretch = Z * g
    return np.where(stretch > 0, np.log1p(abs(stretch)) / g, Z)


def bulk_of_row(sizes: Floats, most_cells: int) -> Floats:
    """As (n, 1), each row's largest size after its `most_cells` largest, or 0 if none is left."""
    place = sizes.shape[1] - 1 - most_cells
    if place < 0:
        return np.zeros((len(sizes), 1))
    return np.partition(sizes, place, axis=1)[:, [place]]


def refuse_infinite(X: Floats) -> None:
    """Only NaN means missing: an infinite cell is a fault in how the table was computed."""
    if np.isinf(X).any():
        row, column = np.argwhere(np.isinf(X))[0] + 1
        raise InputError(f"predictor {column} is infinite in row {row} (counting from 1)")
