"""A figure reduced over one factor: its worst case, and the level at which it reaches a target."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import InputError
from mcsim.simulation.analysis.cells import position
from mcsim.simulation.analysis.conditions import Factor
from mcsim.simulation.analysis.quantity import Quantity
from mcsim.simulation.results.layout import Sampling
from mcsim.simulation.results.levels import tidied
from mcsim.simulation.statistics.crossing import Curve, first_crossing
from mcsim.simulation.statistics.measured import NORMAL_QUANTILE
from mcsim.simulation.statistics.moments import inner
from mcsim.simulation.statistics.worst import worst_of

# An infinite mean lies past any target, and this number still has a square.
_VERY_FAR = 1e100


def worst_over(quantity: Quantity, name: str) -> Quantity:
    """The figure at the factor's worst level: furthest from its target, or else the highest.

    Where higher is better it is the lowest. A level at which the method failed throughout or did
    not run may be its worst, so then there is no figure, and `worst_at` names that level.
    """
    factor = _factor(quantity, name)
    levels = tidied(factor.levels)
    worst, groups = _blank(quantity, name)
    if len(levels) > 1:
        _check_groups(groups, "a worst case", name)
    spared = np.where(worst.excluded, 0, worst.counts["excluded"])
    worst.counts["not_run"] += spared
    worst.counts["excluded"] -= spared
    assert quantity.influence is not None
    influence = np.zeros((len(groups), *quantity.influence.shape[1:]))
    worst_at = np.full(worst.value.shape, np.nan, dtype=float if factor.is_numeric else object)
    unknown = _unknown(quantity, "failed", "not_run", "excluded")
    absent = worst.excluded
    for cell, at in _cells_with(unknown, groups).items():
        if not absent[cell]:
            worst_at[cell] = levels[factor.codes[at[0]]]
            # So that it is unknown to a crossing too, whatever its other levels are.
            worst.counts["valid"][cell] = worst.counts["not_applicable"][cell] = 0
    for (group, method), at in _cells_with(~np.isnan(quantity.value), groups).items():
        if unknown[groups[group], method].any():
            continue
        targets = quantity.target[at, method]
        if np.isnan(targets).all():
            ideal = math.inf if quantity.better == "higher" else -math.inf
        elif np.isnan(ideal := targets.max()):
            raise InputError(
                f"{quantity.name} is a size at some levels of {name} and a power at others, so "
                "none is the worst. Keep one kind with --at (in Python, results.sel)"
            )
        arrays = (quantity.value, quantity.mcse, quantity.low, quantity.high)
        value, mcse, low, high = (array[at, method] for array in arrays)
        found = worst_of(value, mcse, low, high, ideal)
        cell, source = (group, method), (at[found.position], method)
        worst.value[cell], worst.target[cell] = quantity.value[source], quantity.target[source]
        worst.mcse[cell], worst.low[cell], worst.high[cell] = found.mcse, found.low, found.high
        worst.off_target[cell] = found.off_target and worst.sampling[group, 0] == Sampling.SOUND
        worst.counts["valid"][cell] = quantity.counts["valid"][source]
        worst_at[cell] = levels[factor.codes[source[0]]]
        influence[cell] = quantity.influence[source]
    if quantity.proportion:
        worst = replace(worst, low=worst.low.clip(0, 1), high=worst.high.clip(0, 1))
    over = quantity.conditions.described(name)
    return replace(worst, influence=influence, worst_over=over, worst_at=worst_at)


def crossing_of(quantity: Quantity, name: str, target: float) -> Quantity:
    """The level of a numeric factor at which the figure first reaches `target`.

    A curve ends at a level where the method failed throughout or did not run. If it has not
    reached the target by then, nothing is known.
    """
    factor = _factor(quantity, name)
    along = quantity.conditions.described(name)
    moving = [name, *quantity.conditions.companions(name)]
    if not all(_factor(quantity, each).is_numeric for each in moving):
        raise InputError(f"a crossing needs a factor whose levels are numbers, and {along} is not")
    if not (0 < target < 1 if quantity.proportion else math.isfinite(target)):
        hint = ": it is a share between 0 and 1, such as 0.8" * quantity.proportion
        raise InputError(f"{quantity.name} cannot cross {target:g}{hint}")
    x = np.array(factor.levels, dtype=float)[factor.codes]
    crossing, groups = _blank(quantity, name)
    _check_groups(groups, "a crossing", name)
    side = np.zeros(crossing.value.shape)
    gaps = _cells_with(_unknown(quantity, "failed", "not_run"), groups)
    for cell, at in _cells_with(~np.isnan(quantity.value), groups).items():
        at = at[np.argsort(x[at])]
        end = min((x[gap] for gap in gaps.get(cell, ()) if x[gap] > x[at[0]]), default=math.inf)
        at = at[x[at] < end]
        reaches = np.ptp(np.sign(quantity.value[at, cell[1]] - target)) > 0
        if end < math.inf and not reaches:
            crossing.counts["valid"][cell] = 0
            continue
        crossing.counts["valid"][cell] = quantity.counts["valid"][at, cell[1]].min()
        if len(at) < 2:
            continue
        curve = _curve(quantity, at, cell[1], x[at], target)
        known = not np.isnan(curve.down + curve.up).any()
        found = first_crossing(curve if known else curve._replace(down=0 * x[at], up=0 * x[at]))
        crossing.value[cell] = found.value
        side[cell] = np.sign(curve.y[0]) if math.isnan(found.value) else 0
        if known:
            crossing.low[cell], crossing.high[cell] = found.low, found.high
    with np.errstate(invalid="ignore"):
        mcse = (crossing.high - crossing.low) / (2 * NORMAL_QUANTILE)
    mcse[np.isnan(crossing.value)] = np.nan
    return replace(
        crossing, mcse=mcse, along=along, side=side, better=None, proportion=False, worst_at=None
    )


def _check_groups(groups: list[Integers], what: str, name: str) -> None:
    if max(map(len, groups)) < 2:
        raise InputError(
            f"{what} needs two levels of {name} or more in conditions that are otherwise alike"
        )


def _curve(quantity: Quantity, at: Integers, method: int, x: Floats, target: float) -> Curve:
    value, low, high = (a[at, method] for a in (quantity.value, quantity.low, quantity.high))
    power = 0.5 if quantity.proportion else 1.0
    if quantity.proportion:
        # The probit of a test's power is close to straight in the root of n. Half a replicate keeps
        # the probits of 0 and 1 finite.
        edge = np.minimum(0.5 / quantity.counts["valid"][at, method], min(target, 1 - target) / 2)
        value, low, high = (ndtri(a.clip(edge, 1 - edge)) for a in (value, low, high))
        target = ndtri(target)
    infinite = np.isinf(value)
    value, low, high = (
        np.where(infinite, value, a).clip(-_VERY_FAR, _VERY_FAR) for a in (value, low, high)
    )
    assert quantity.influence is not None
    influence = quantity.influence[at, method]
    correlation = np.nan_to_num(inner(influence[:-1], influence[1:]))
    return Curve(x, value - target, value - low, high - value, correlation, power)


def _factor(quantity: Quantity, name: str) -> Factor:
    factors = quantity.conditions.factors
    position(name, list(factors), "factor")
    return factors[name]


def _blank(quantity: Quantity, name: str) -> tuple[Quantity, list[Integers]]:
    """A quantity without the factor, to be filled in. Its counts are totals over the levels."""
    conditions, groups = quantity.conditions.without(name)
    shape = (len(groups), len(quantity.methods))
    counts = {
        reason: np.array([count[group].sum(axis=0) for group in groups])
        for reason, count in quantity.counts.items()
    }
    blank = replace(
        quantity,
        conditions=conditions,
        value=np.full(shape, np.nan),
        mcse=np.full(shape, np.nan),
        low=np.full(shape, np.nan),
        high=np.full(shape, np.nan),
        target=np.full(shape, np.nan),
        best=np.zeros(shape, dtype=bool),
        off_target=np.zeros(shape, dtype=bool),
        counts=counts,
        sampling=np.array([quantity.sampling[group].max(axis=0) for group in groups]),
        sd=None,
    )
    return blank, groups


def _unknown(quantity: Quantity, *reasons: str) -> Flags:
    """Where the figure applies, but is missing for one of these reasons."""
    lost = np.any([quantity.counts[reason] for reason in reasons], axis=0)
    return np.isnan(quantity.value) & lost & (quantity.counts["not_applicable"] == 0)


def _cells_with(chosen: Flags, groups: list[Integers]) -> dict[tuple[int, int], Integers]:
    """For each group and method that has any, the conditions that are `chosen`."""
    return {
        (index, method): group[chosen[group, method]]
        for index, group in enumerate(groups)
        for method in np.flatnonzero(chosen[group].any(axis=0)).tolist()
    }
