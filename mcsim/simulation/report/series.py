"""One figure per condition and method with its interval, ready to be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mcsim.contracts import Flags, Floats, Integers
from mcsim.render import style
from mcsim.simulation.analysis.cells import Cells
from mcsim.simulation.analysis.conditions import Conditions
from mcsim.simulation.analysis.contrasts import contrast, rivals
from mcsim.simulation.analysis.quantity import Quantity
from mcsim.simulation.report import notes, panels, scales
from mcsim.simulation.report.shortfall import REASONS, sampling_note, shortfall


@dataclass(frozen=True)
class Series:
    """What is plotted, as (condition, method) arrays.

    Attributes
    ----------
    value, low, high : NaN where there is nothing that an axis can show
    target : where the reference line is, NaN for none
    counts : why replicates are lacking, by the keys of `REASONS`
    excluded : the cells that the design leaves out
    styles : each method's position in the study
    name, note : the axis's label, and the words under the figure
    baseline_colour : set where the values are ratios to a baseline's
    """

    title: str
    conditions: Conditions
    methods: list[str]
    styles: list[int]
    value: Floats
    low: Floats
    high: Floats
    target: Floats
    counts: dict[str, Integers]
    excluded: Flags
    name: str
    note: str
    proportion: bool = False
    baseline_colour: str | None = None

    @property
    def incomplete(self) -> Flags:
        """The cells that lack replicates, or an estimate."""
        lacking = np.any([self.counts[key] for key in REASONS if key in self.counts], axis=0)
        return (lacking | np.isnan(self.value)) & ~self.excluded

    @property
    def reference_line(self) -> dict[str, Any]:
        """The look of the line at `target`."""
        return panels.REFERENCE_LINE | {"color": self.baseline_colour or style.INK}

    def legend(self) -> list[str]:
        """The methods, with what each lacks over all conditions."""
        totals = {reason: count.sum(axis=0) for reason, count in self.counts.items()}
        lost = (shortfall({k: v[i] for k, v in totals.items()}) for i in range(len(self.methods)))
        return [
            m + f" [{words}]" * bool(words) for m, words in zip(self.methods, lost, strict=True)
        ]

    def is_logarithmic(self, scale: str) -> bool:
        """Whether `scale` stands for a logarithmic axis here."""
        values = self._on_axis()
        if scale != "auto" or not values.size:
            return scale == "log"
        # A mean that passes through zero, such as a bias, spans decades only by chance.
        if self.proportion or values.min() <= 0:
            return False
        return bool(self.baseline_colour or values.max() >= scales.LOG_SPAN * values.min())

    def fix_axis(
        self, axes: Axes, which: scales.Which, scale: str, intervals: bool = True
    ) -> tuple[float, float]:
        """Scale an axis to the values and their intervals, which may be unbounded or cross zero.

        Intervals widen it by no more than the values and their typical interval take.
        """
        values = self._on_axis()
        if not values.size:
            return 0.0, 1.0
        scales.set_scale(
            axes, which, values[:, None], "log" if self.is_logarithmic(scale) else "linear"
        )
        axis = axes.xaxis if which == "x" else axes.yaxis
        transform = axis.get_transform()
        usable = np.isfinite(self.high - self.low) & ((self.low > 0) | (axis.get_scale() != "log"))
        low, high = (transform.transform(end[usable]) for end in (self.low, self.high))
        bottom, top = transform.transform(np.array([values.min(), values.max()]))
        if intervals and usable.any():
            room = top - bottom + np.median(high - low)
            bottom, top = (
                np.clip(low.min(), bottom - room, bottom),
                np.clip(high.max(), top, top + room),
            )
        return scales.show_range(
            axes, which, *transform.inverted().transform(np.array([bottom, top]))
        )

    def _on_axis(self) -> Floats:
        values = np.append(self.value, self.target)
        return values[~np.isnan(values)]


def of_quantity(cells: Cells, quantity: Quantity, styles: Sequence[int]) -> Series:
    """A metric's means, or a measure."""
    if quantity.estimand is None:
        name = quantity.name if quantity.proportion else f"mean {quantity.name}"
        note = (
            f"{'Proportions' if quantity.proportion else 'Means'} over {notes.replicates(cells)}."
        )
    else:
        name = quantity.name + f" for {quantity.estimand}" * bool(quantity.estimand)
        note = f"{(quantity.meaning or name).capitalize()}, over {notes.replicates(cells)}."
    if quantity.worst_over is not None:
        name += f", worst over {quantity.worst_over}"
    if quantity.common_target is not None:
        where = "" if quantity.has_target_throughout else " where the truth is 0"
        note += f" The target is {quantity.common_target:g}{where}."
    return Series(
        title=cells.title,
        conditions=quantity.conditions,
        methods=quantity.methods,
        styles=list(styles),
        value=np.where(np.isinf(quantity.value), np.nan, quantity.value),
        low=quantity.low,
        high=quantity.high,
        target=quantity.target,
        counts=quantity.counts,
        excluded=quantity.excluded,
        name=name,
        note=note + sampling_note(cells.sampling),
        proportion=quantity.proportion,
    )


def of_ratios(cells: Cells, metric: str, baseline: str, styles: Sequence[int]) -> Series:
    """A metric's means over the baseline's. One that may be a division by zero is left out."""
    baseline, others = rivals(cells, baseline)
    found = contrast(cells, metric, baseline)
    note = f"Ratios of means to that of {baseline} (at 1), paired over {notes.replicates(cells)}."
    unbounded = np.isinf(found["ratio_high"])
    if unbounded.any():
        note += f" There is no ratio where the mean of {baseline} cannot be told from zero."
    value, low, high = (
        np.where(unbounded | np.isinf(found[name]), np.nan, found[name])
        for name in ("ratio", "ratio_low", "ratio_high")
    )
    return Series(
        title=cells.title,
        conditions=cells.conditions,
        methods=[cells.methods[index] for index in others],
        styles=[styles[index] for index in others],
        value=value,
        low=low,
        high=high,
        target=np.ones(value.shape),
        counts={key: found[key] for key in REASONS if key in found},
        excluded=found["excluded"] > 0,
        name=f"{metric} relative to {baseline}",
        note=note + sampling_note(cells.sampling),
        baseline_colour=style.colour(styles[cells.methods.index(baseline)]),
    )
