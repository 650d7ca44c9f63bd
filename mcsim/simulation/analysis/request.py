"""Which figures a table, a plot or a dataset should hold."""

from collections.abc import Iterable
from dataclasses import dataclass

import xarray as xr

from mcsim.errors import InputError
from mcsim.simulation.analysis.cells import Cells, Names
from mcsim.simulation.analysis.performance import Measures, measures_of
from mcsim.simulation.analysis.quantity import Quantity, as_dataset
from mcsim.simulation.analysis.reductions import crossing_of, worst_over
from mcsim.simulation.analysis.summary import metric_mean
from mcsim.simulation.results.layout import estimand_names, metric_names


@dataclass(frozen=True)
class Request:
    """The options of `mcsim.table` that choose figures.

    With neither `metrics` nor `measures`, it asks for all metrics and the standard measures.
    """

    metrics: Names = None
    measures: Measures = None
    estimands: Names = None
    baseline: str | None = None
    level: float = 0.95
    worst_over: str | None = None
    crossing: str | None = None
    target: float | None = None

    def __post_init__(self) -> None:
        if self.crossing is not None and self.target is None:
            raise InputError("a crossing needs a target: the value that the figure should reach")

    @property
    def reduces(self) -> bool:
        """Whether it asks for a worst case or a crossing."""
        return self.worst_over is not None or self.crossing is not None

    def metric_names(self, cells: Cells) -> list[str]:
        """The metrics that it asks for."""
        only_estimands = estimand_names(cells.results) and not metric_names(cells.results)
        if not self.metrics and (self.measures or self.estimands or only_estimands):
            return []
        return cells.metrics(self.metrics)

    def means(self, cells: Cells) -> list[Quantity]:
        """The means of the metrics."""
        names = self.metric_names(cells)
        if names and self.reduces and self.baseline is not None:
            raise InputError("a metric's worst case or crossing is of its mean, with no baseline")
        return self._reduced(
            metric_mean(cells, name, self._aim, to_reduce=self.reduces) for name in names
        )

    def performance(self, cells: Cells) -> list[Quantity]:
        """The measures."""
        by_default = estimand_names(cells.results) and not self.metrics
        if not (self.measures or self.estimands or by_default):
            return []
        return self._reduced(
            measures_of(cells, self.measures, self.estimands, self.baseline, self.level, self._aim)
        )

    def of_one_kind(self, cells: Cells) -> list[Quantity]:
        """The means or, if it asks for none, the measures: those have other dimensions."""
        self.check_one_kind()
        return self.means(cells) or self.performance(cells)

    def check_one_kind(self) -> None:
        """Refuse to put metrics and measures in one place."""
        if self.metrics and (self.measures or self.estimands):
            raise InputError("ask here for either metrics or measures of estimands, not both")

    @property
    def _aim(self) -> float | None:
        return self.target if self.crossing is None else None

    def _reduced(self, quantities: Iterable[Quantity]) -> list[Quantity]:
        found = []
        for quantity in quantities:
            if self.worst_over is not None:
                quantity = worst_over(quantity, self.worst_over)
            if self.crossing is not None and self.target is not None:
                quantity = crossing_of(quantity, self.crossing, self.target)
            found.append(quantity.slim())
        return found


def worst_case(
    results: xr.Dataset,
    over: str,
    *,
    metrics: Names = None,
    measures: Measures = None,
    baseline: str | None = None,
    level: float = 0.95,
) -> xr.Dataset:
    """Each method's worst figure over the levels of the factor `over`.

    The other arguments, and the dataset, are as for `mcsim.performance`; with metrics, its last
    dimension is "metric". `mcse`, `low` and `high` allow for picking the worst, and `worst_at` is
    the level picked. `value` is NaN if the method failed throughout that level, or did not run.
    """
    request = Request(metrics, measures, None, baseline, level, worst_over=over)
    return as_dataset(request.of_one_kind(Cells(results)))


def crossing(
    results: xr.Dataset,
    along: str,
    target: float,
    *,
    metrics: Names = None,
    measures: Measures = None,
    worst_over: str | None = None,
    baseline: str | None = None,
    level: float = 0.95,
) -> xr.Dataset:
    """The level of the numeric factor `along` at which each method's figure first reaches `target`.

    The other arguments, and the dataset, are as for `mcsim.worst_case`. `value` is NaN where the
    target is not seen to be reached, and a limit is infinite where it lies beyond the levels.
    """
    request = Request(metrics, measures, None, baseline, level, worst_over, along, target)
    return as_dataset(request.of_one_kind(Cells(results)))
