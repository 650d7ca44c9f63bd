"""One figure for each condition and method: what every table and most plots show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from mcsim.contracts import Flags, Floats, Integers
from mcsim.simulation.analysis.cells import Cells, labelled, stacked
from mcsim.simulation.analysis.conditions import Conditions
from mcsim.simulation.results.layout import Sampling
from mcsim.simulation.statistics.measured import Measured


@dataclass(frozen=True)
class Quantity:
    """A metric's mean or a performance measure, as (condition, method) arrays.

    Attributes
    ----------
    name : the metric or measure
    estimand : None for a metric's mean, and "" for a user's summary of metrics
    value, mcse, low, high : the figure, its Monte Carlo error and interval
    counts : what became of the replicates; see `Cells.counts`
    sampling : each condition's `Sampling`, as a column
    target : what the figure should be, NaN where nothing is
    best, off_target : the marks
    better : "lower" or "higher", which holds where there is no target
    proportion : whether it is a share of the replicates
    meaning : a measure in words
    sd : a metric's standard deviation
    influence : see `Measured`; it is as large as the results, so is soon dropped
    worst_over, worst_at : the factor of a worst case in words, and the level that it stands for
    along : the factor of a crossing in words
    side : where a crossing's target is never reached, -1 if the figure stays below it, else 1
    """

    name: str
    estimand: str | None
    conditions: Conditions
    methods: list[str]
    value: Floats
    mcse: Floats
    low: Floats
    high: Floats
    counts: dict[str, Integers]
    sampling: Integers
    target: Floats
    best: Flags
    off_target: Flags
    better: str | None = None
    proportion: bool = False
    meaning: str = ""
    sd: Floats | None = None
    influence: Floats | None = None
    worst_over: str | None = None
    worst_at: Any = None
    along: str | None = None
    side: Floats | None = None

    @classmethod
    def of(
        cls,
        cells: Cells,
        found: Measured,
        target: Floats | float | None,
        best: Flags | None = None,
        **described: Any,
    ) -> Self:
        """Add the marks to what was `found`, and take away what unsound sampling cannot support."""
        # With one sample throughout, only a method's own randomness has an error to estimate.
        unknown = (cells.sampling == Sampling.SAME_SAMPLE) & ~(found.mcse > 0)
        mcse, low, high = (
            np.where(unknown, np.nan, x) for x in (found.mcse, found.low, found.high)
        )
        targets = np.broadcast_to(np.nan if target is None else target, mcse.shape)
        sound = cells.sampling == Sampling.SOUND
        return cls(
            conditions=cells.conditions,
            methods=cells.methods,
            value=found.value,
            mcse=mcse,
            low=low,
            high=high,
            sampling=cells.sampling,
            target=targets,
            best=np.zeros(mcse.shape, dtype=bool) if best is None else best & sound,
            off_target=((low > targets) | (high < targets) | _infinitely_off(found, targets))
            & sound,
            influence=found.influence,
            **described,
        )

    @property
    def excluded(self) -> Flags:
        """The cells that the study's design leaves out."""
        others = sum(count for name, count in self.counts.items() if name != "excluded")
        return (self.counts["excluded"] > 0) & (others == 0)

    @property
    def common_target(self) -> float | None:
        """The target, if any cell has one."""
        targets = self.target[~np.isnan(self.target)]
        return float(targets[0]) if targets.size else None

    @property
    def has_target_throughout(self) -> bool:
        """Whether every figure has the target; a rejection rate has it only as a size."""
        return not np.isnan(self.target[~np.isnan(self.value)]).any()

    def slim(self) -> Self:
        """Without its `influence`."""
        return replace(self, influence=None)


def _infinitely_off(found: Measured, targets: Floats) -> Flags:
    return np.isinf(found.value) & ~np.isnan(targets)


def as_dataset(quantities: Sequence[Quantity]) -> xr.Dataset:
    """Means over (*factors, estimator, metric), or measures over (..., estimand, measure)."""
    first = quantities[0]
    names = list(dict.fromkeys(each.name for each in quantities))
    found = {(each.estimand, each.name): _arrays(each) for each in quantities}
    if first.estimand is None:
        arrays = stacked(list(found.values()))
        return labelled(first.conditions, arrays, estimator=first.methods, metric=names)
    estimands = list(dict.fromkeys(each.estimand for each in quantities))
    blank = {
        name: np.full_like(array, np.nan if array.dtype.kind in "fO" else 0)
        for name, array in _arrays(first).items()
    }
    arrays = stacked([stacked([found.get((e, n), blank) for n in names]) for e in estimands])
    return labelled(
        first.conditions, arrays, estimator=first.methods, estimand=estimands, measure=names
    )


def _arrays(quantity: Quantity) -> dict[str, Any]:
    names = ["value", "mcse", "low", "high"]
    if quantity.side is None:
        names += ["target", "off_target", "best" if quantity.worst_at is None else "worst_at"]
    return {name: getattr(quantity, name) for name in names} | quantity.counts
