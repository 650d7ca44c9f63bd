"""The subspace that the predictors lie near: which rows are off it, and what is mere noise."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import squared_lengths, weighted_mean
from mcsim.kernels.quickselect import median
from mcsim.kernels.vectors import dot
from mcsim.methods.pls.rows import Rows
from mcsim.methods.quantiles import chi_square
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.errors import MEDIAN_TO_DEVIATION
from mcsim.methods.robust_pls.harm import paired_t
from mcsim.methods.robust_pls.ridge import predict_left_out
from mcsim.methods.robust_pls.splits import (
    best_cuts,
    distinct,
    leading_axes,
    nearest_majority,
    principal_components,
)
from mcsim.methods.robust_pls.table import UNRESOLVED, Table
from mcsim.methods.robust_pls.weights import Weighing

# Where the components are chosen, distances are taken from a plane.
_PLANE = 2


class _Subspace(NamedTuple):
    """The principal `variances` of the `core`, and the 2/3 power of each row's distance from the
    leading axes, with the core's `usual` one and its `deviation`."""

    core: Floats
    variances: Floats
    powers: Floats
    usual: float
    deviation: float

    def within(self, deviations: float) -> Flags:
        return self.powers <= self.usual * (1 + 1e-9) + deviations * self.deviation


def off_subspace(table: Table, searched: Integers, count: int | None) -> Flags:
    """The rows whose predictors lie off those of the majority, which is sought among `searched`.

    A group off a clear subspace would cost one of a given `count` of components, and ruin the
    slopes while hardly changing a prediction. Otherwise only a few rows can be off, and far.
    """
    rank, n = count or _PLANE, len(table.usable)
    x, usable = table.continuous.take(searched, axis=1), table.usable[searched]
    # Among few predictors, the components that are chosen may span them all.
    spare_axes = 1 if count else constants.NOISE_AXES
    if len(x) < rank + spare_axes or np.count_nonzero(usable) < 2 * (rank + 3):
        return np.zeros(n, dtype=bool)
    best, is_clear = _majority_subspace(x, usable, rank, table.n_continuous, bool(count))
    if len(searched) < n:
        core = np.zeros(n)
        core[searched] = best.core
        best = _subspace(table.continuous, core, rank)

    if is_clear:
        off = ~best.within(constants.OFF)
    else:
        # Along few axes, the median distance is well below the root mean square.
        axes = len(x) - rank
        ratios = (best.powers / best.usual) ** 1.5 * math.sqrt(chi_square(axes, 0.5) / axes)
        is_rare = np.count_nonzero(ratios > constants.WELL_OFF) <= constants.RARE * n
        off = (ratios > (constants.FAR_OFF if count else constants.FAR_OFF_PLANE)) & is_rare
    if len(table.minorities):
        # A category with predictors of its own is a known population, and its dummy needs it.
        sizes, lost = table.minorities.sum(axis=1), (table.minorities & off).sum(axis=1)
        off &= ~table.minorities[(lost > 1) & (2 * lost > sizes)].any(axis=0)
    return off & (2 * np.count_nonzero(table.usable & ~off) > n)


def _majority_subspace(
    x: Floats, usable: Flags, rank: int, p: int, seek_clear: bool
) -> tuple[_Subspace, bool]:
    """The tightest clear subspace of a majority or else that of the nearest, and which it is."""
    starts = [nearest_majority(x, usable)]
    if seek_clear and len(x) >= rank + constants.NOISE_AXES:
        weights = usable.astype(np.float64)
        starts += list(weights - best_cuts(leading_axes(x, weights), weights))
    cores = [
        _subspace(x, start, rank).within(constants.NEAR) & usable for start in distinct(starts)
    ]
    found = [_subspace(x, core.astype(np.float64), rank) for core in distinct(cores)]
    clear = [each for each in found if _is_clear(each.variances, rank, each.core.sum(), p)]
    if seek_clear and clear:
        return min(clear, key=lambda each: each.usual), True
    return found[0], False


def _subspace(x: Floats, core: Floats, rank: int) -> _Subspace:
    variances, scores = principal_components(x, core)
    return _Subspace(core, variances, *_distances(scores, variances, core, rank))


@kernel
def _distances(
    scores: Floats, variances: Floats, core: Floats, rank: int
) -> tuple[Floats, float, float]:
    rounding, size = UNRESOLVED * variances[0] + 1e-300, dot(core, core)
    powers, own, count = squared_lengths(scores[rank:]), np.empty(len(core)), 0
    for i in range(len(core)):
        leverage = 1 / size
        for axis in range(rank):
            leverage += scores[axis, i] ** 2 / (size * (abs(variances[axis]) + rounding))
        # Leverage draws the axes towards a row of the core, and magnifies their error elsewhere.
        inflation = max(1 - leverage, 0.05) if core[i] else 1 + min(leverage, 3.0)
        own[count] = powers[i] = (powers[i] / inflation + rounding) ** (1 / 3)
        count += core[i] > 0
    usual, count = median(own[:count]), 0
    for i in range(len(core)):
        own[count] = abs(powers[i] - usual)
        count += core[i] > 0
    return powers, usual, MEDIAN_TO_DEVIATION * median(own[:count])


def _is_clear(variances: Floats, rank: int, n: float, p: int, gap: float = constants.GAP) -> bool:
    """Whether `rank` axes stand out by this `gap` from the white noise of n rows in p columns."""
    noise = variances[rank : int(n + 1e-9) - 1]
    if len(noise) < constants.NOISE_AXES or not variances[rank - 1] > gap**2 * noise[0]:
        return False
    # By Marchenko and Pastur's law, this is white noise's mean square over its squared mean.
    expected = 1 + min(p - rank, n) / max(p - rank, n)
    return bool(len(noise) * (noise @ noise) <= constants.FLAT * expected * noise.sum() ** 2)


def signal_axes(table: Table) -> Floats:
    """The regressors or, in wide data, only their axes that stand out from white noise.

    With more noisy predictors than rows, a ridge fits any group of rows at no cost to the rest.
    """
    n, p = int(np.count_nonzero(table.usable)), table.n_continuous
    if p >= n:
        variances, scores = principal_components(table.predictors, table.usable.astype(np.float64))
        for rank in range(n // 4, 0, -1):
            if _is_clear(variances, rank, n, p, constants.NOISE_GAP):
                return scores[:rank]
    return table.regressors


def without_noise(rows: Rows, table: Table, weighing: Weighing, count: int) -> Rows:
    """`rows` with their predictors cut down to `count` axes, if the rest are unrelated noise.

    PLS would spend on that noise any component that the signal does not need, which gives its
    slopes rare but large errors.
    """
    weights, x, responses = weighing.weights, rows.columns[: rows.p], rows.columns[rows.p :]
    if len(table.predictors) < count + constants.NOISE_AXES:
        return rows
    variances, scores = principal_components(table.predictors, weights)
    if not _is_clear(variances, count, weights.sum(), rows.p, constants.NOISE_GAP):
        return rows
    scores = scores[:count]
    cut = predict_left_out(scores, table.responses, weights, 0.0, table.folds).errors
    if paired_t(table, cut, weighing.prediction.errors, weights) > constants.NOISE_T:
        return rows
    center = weighted_mean(x, weights)[:, None]
    loadings = (x - center) @ (scores * weights).T / (weights.sum() * variances[:count])
    return rows._replace(columns=np.concatenate([loadings @ scores + center, responses]))
