"""The rows in the form in which robust_pls judges them."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.kernels.moments import centred, weighted_factor
from mcsim.methods.columns import Kind, grid_step, ties_of
from mcsim.methods.pls.rows import Rows
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.units import in_mixed_units, spreads_of
from mcsim.methods.scatter.standardise import robust_frame
from mcsim.methods.validation import fold_numbers

# A variance that is this small a share of the largest has no correct digits.
UNRESOLVED = 1e-12


class Table(NamedTuple):
    """Arrays with the n rows along their last axis, centred at the medians.

    Attributes
    ----------
    predictors : all of them or, if they are many, their leading principal components
    continuous : the same for those that are no dummies, which number `n_continuous`
    regressors : `predictors`, and a dummy for each inner level of a designed factor
    responses : (q, n), in units of their robust scales
    minorities : for each dummy or mostly constant predictor, the rows that differ from most
    usable : the rows that may get weight
    evidence : how much each row says about the errors' scale
    slack : (q, n), the error, of this sign, that is excused in a row at a floor or ceiling
    least_scales : (q,), below which the errors' scales cannot be
    folds : with groups, the folds in which rows are left out together
    independence : the groups per row
    """

    predictors: Floats
    continuous: Floats
    regressors: Floats
    responses: Floats
    minorities: Flags
    usable: Flags
    evidence: Floats
    slack: Floats
    least_scales: Floats
    n_continuous: int
    folds: Integers | None
    independence: float

    def only(self, rows: Integers) -> "Table":
        """The table of these rows."""
        return self._replace(
            predictors=self.predictors.take(rows, axis=1),
            continuous=self.continuous.take(rows, axis=1),
            regressors=self.regressors.take(rows, axis=1),
            responses=self.responses.take(rows, axis=1),
            minorities=self.minorities.take(rows, axis=1),
            usable=self.usable[rows],
            evidence=self.evidence[rows],
            slack=self.slack.take(rows, axis=1),
            folds=None if self.folds is None else self.folds[rows],
        )


def table_of(rows: Rows, scale: bool) -> Table:
    """The table, with predictors of equal spread if they are to be scaled or have mixed units."""
    columns, p, n = rows.columns, rows.p, rows.columns.shape[1]
    median, unit = robust_frame(columns)
    data = centred(columns, median)
    sizes, rank = abs(data), 3 * (n - 1) // 4
    reach = np.maximum(np.partition(sizes, rank)[:, rank], unit)
    usable = np.asarray((sizes <= constants.WILD * reach[:, None]).all(axis=0))
    usable |= 2 * np.count_nonzero(usable) <= n
    data *= usable

    x, responses = data[:p], data[p:] / unit[p:, None]
    spreads = spreads_of(x, usable.astype(np.float64))
    if scale or in_mixed_units(x, spreads):
        x /= np.where(spreads > 0, spreads, 1.0)[:, None]
    ties = ties_of(columns)
    is_continuous = ties.kinds[:p] == Kind.CONTINUOUS.value
    tied = (~is_continuous).nonzero()[0]
    predictors = _condensed(x, usable)
    continuous = _condensed(x[is_continuous], usable) if len(tied) else predictors
    levels = _inner_levels(x, usable) if p < n else []

    groups = rows.groups
    independence = 1.0 if groups is None else len(np.unique(groups)) / n
    return Table(
        predictors,
        continuous,
        np.vstack([predictors, *levels]) if levels else predictors,
        responses,
        columns.take(tied, axis=0) != ties.commonest.take(tied)[:, None],
        usable,
        independence * _evidence(columns, p),
        np.array([_slack(response) for response in responses]),
        np.array([grid_step(response) / 2 for response in responses]),
        p - len(tied),
        None if groups is None else fold_numbers(columns, groups, costly=True),
        independence,
    )


def with_copies_grouped(rows: Rows) -> Rows:
    """`rows`, with identical ones as groups if there are so many predictors that a row's copy
    would predict it exactly."""
    columns, n = rows.columns, rows.columns.shape[1]
    if rows.groups is not None or 2 * rows.p < n or len(np.unique(columns[-1])) == n:
        return rows
    numbers: dict[bytes, int] = {}
    groups = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in columns.T])
    return rows._replace(groups=groups) if 1 < len(numbers) < n else rows


def _condensed(x: Floats, usable: Flags) -> Floats:
    """`x`, or its leading principal components, which keep its distances as well as any can."""
    p, n = x.shape
    most = max(constants.MOST_REGRESSORS, n // 4)
    if p <= min(constants.MOST_REGRESSORS, n - 1):
        return x
    factor = weighted_factor(x, usable.astype(np.float64))[1]
    variances, vectors = np.linalg.eigh(factor.T @ factor if p > n else factor @ factor.T)
    count = min(max(np.count_nonzero(variances > UNRESOLVED * variances[-1]), 1), most)
    if variances[: -constants.MOST_REGRESSORS].sum() < constants.NEGLIGIBLE * variances.sum():
        count = min(count, constants.MOST_REGRESSORS)
    lengths, vectors = np.sqrt(variances[::-1][:count, None]), vectors.T[::-1][:count]
    return np.ascontiguousarray(vectors * lengths if p > n else vectors @ factor)


def _inner_levels(x: Floats, usable: Flags) -> list[Floats]:
    """Dummies that give each level of a designed factor its own mean, on or off a line."""
    dummies = []
    for j, first in enumerate(x[:, : 2 * constants.MOST_LEVELS].tolist()):
        if len(set(first)) > constants.MOST_LEVELS + 1:
            continue
        levels, counts = np.unique(x[j, usable], return_counts=True)
        gaps = np.diff(levels)
        if (
            3 <= len(levels) <= constants.MOST_LEVELS
            and counts.min() >= max(2, counts.mean() / 2)
            and gaps.max() <= constants.UNEVEN_LEVELS * gaps.min()
        ):
            dummies += [(x[j] == level) * (levels[-1] - levels[0]) for level in levels[1:-1]]
    return dummies


def _evidence(columns: Floats, p: int) -> Floats:
    """A plane can fit a pile of tied responses or of identical rows exactly, so it counts once."""
    n = columns.shape[1]
    evidence, pile = np.ones(n), max(3, math.ceil(constants.PILED * n))
    for response in columns[p:]:
        ordered = np.sort(response)
        for level in set(ordered[pile - 1 :][ordered[pile - 1 :] == ordered[: 1 - pile]].tolist()):
            tied = response == level
            count = np.count_nonzero(tied)
            if 3 * count > n or not np.ptp(columns[:, tied], axis=1).any():
                evidence[tied] = 1 / count
    return evidence


def _slack(response: Floats) -> Floats:
    """A row at a floor or ceiling is no outlier for being predicted somewhat beyond it."""
    slack = np.zeros(len(response))
    for end, sign in (response[response.argmin()], 1), (response[response.argmax()], -1):
        piled = response == end
        # A pile that stands apart, with no other value within one robust scale, is no floor.
        count = np.count_nonzero(piled)
        if max(3, constants.PILED * len(response)) <= count < np.sum(abs(response - end) < 1.001):
            slack[piled] = sign * np.quantile(abs(response), 0.9)
    return slack
