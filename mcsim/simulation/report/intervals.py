"""Plots of intervals: Monte Carlo ones in a lollipop plot, and the methods' own in a zip plot."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mcsim.contracts import Floats
from mcsim.errors import InputError
from mcsim.render import numbers, style
from mcsim.simulation.analysis.cells import Cells
from mcsim.simulation.analysis.conditions import Conditions
from mcsim.simulation.report import panels, scales
from mcsim.simulation.report.distributions import even_ranks
from mcsim.simulation.report.entries import records
from mcsim.simulation.report.series import Series
from mcsim.simulation.report.shortfall import sampling_note, shortfall
from mcsim.simulation.statistics.measured import NORMAL_QUANTILE
from mcsim.simulation.statistics.measures import Replicates, measure

MOST_INTERVALS = 1000
_COVERS, _MISSES = "#9DBFD6", style.colour(3)


def lollipops(series: Series, scale: str) -> style.Figure:
    """Each method's figure with its interval, on a stem from the target if there is one."""
    note = f"{series.note} Bars: 95% Monte Carlo intervals."
    figure, grid = panels.method_rows(
        series.title, series.conditions, series.methods, series.name, note
    )
    limits = series.fix_axis(grid[0], "x", scale)
    colours, rows = [style.colour(index) for index in series.styles], np.arange(len(series.styles))
    lost = np.array(list(map(shortfall, records(series.counts))), dtype=object)
    lost = lost.reshape(series.value.shape)
    lost[series.incomplete & (lost == "")] = "no estimate"
    for at, axes in enumerate(grid):
        values, targets = series.value[at], series.target[at]
        low, high = (np.clip(end[at], *limits) for end in (series.low, series.high))
        axes.hlines(rows, targets, values, colors=colours, linewidth=0.8)
        axes.hlines(rows, low, high, colors=colours, linewidth=5, alpha=0.35)
        axes.scatter(values, rows, s=16, c=colours, zorder=3)
        for target in np.unique(targets[~np.isnan(targets)]):
            axes.axvline(target, **series.reference_line)
        panels.write_beside(axes, values, lost[at])
    return figure


def zips(cells: Cells, estimand: str, replicates: Replicates) -> style.Figure:
    """Every interval, ranked by how far its estimate is from the truth in standard errors.

    References
    ----------
    Morris, White and Crowther (2019), Statistics in Medicine 38.
    """
    coverage = measure("coverage", replicates)
    if not coverage.valid.any():
        raise InputError(
            f"a zip plot needs the truth of {estimand}, and intervals or standard errors"
        )
    note = (
        f"Each line is one replicate's interval for {estimand}, ranked by the estimate's distance "
        "from the truth in standard errors; dark ones miss the truth. The dashed line is the "
        "nominal level, and the band the 95% Monte Carlo interval of the coverage. Arrowheads: "
        "beyond the axis."
    )
    each = Conditions({**cells.conditions.axes, "method": pd.DataFrame({"method": cells.methods})})
    figure, grid = panels.panels(
        cells.title, each, (1.5, 1.7), 0.6, note + sampling_note(cells.sampling)
    )
    panels.label_edges(grid, "limits \N{MINUS SIGN} truth", "centile of rank")

    ranked = [_ranked(replicates, cell) for cell in np.ndindex(coverage.valid.shape)]
    limits = _limits(ranked)
    scales.set_scale(grid[0], "x", np.array([limits]), "linear")
    grid[0].set(
        xlim=limits, ylim=(0, 102), yticks=[0, 25, 50, 75, round(100 * replicates.level, 6)]
    )
    figures = {name: getattr(coverage, name) for name in ("value", "mcse", "low", "high")}
    found = records(figures | cells.counts(coverage.valid))
    for axes, intervals, cell in zip(grid, ranked, found, strict=True):
        words = shortfall(cell) or "not part of the design" * bool(cell["excluded"])
        if cell["valid"]:
            _draw_zip(axes, intervals, limits)
            axes.axhspan(100 * cell["low"], 100 * cell["high"], color=style.INK, alpha=0.15, lw=0)
            axes.axhline(
                100 * replicates.level, linestyle="--", **panels.REFERENCE_LINE | {"zorder": 3}
            )
            share = numbers.to_error(100 * cell["value"], 100 * cell["mcse"])
            words = f"{share}% cover" + f"\n{words}" * bool(words)
        look: dict[str, Any] = panels.ALERT_TEXT | {
            "color": style.ALERT if shortfall(cell) else style.INK
        }
        axes.text(0.98, 0.03, words, transform=axes.transAxes, ha="right", **look)
    return figure


@np.errstate(all="ignore")
def _ranked(replicates: Replicates, cell: tuple[int, ...]) -> Floats:
    """A cell's limits less the truth, as two rows. Limits imply a missing standard error."""
    truth, error = replicates.truth[cell], replicates.error[cell]
    limits = np.array([end[cell] - truth for end in replicates.interval])
    implied = np.abs(np.where(error > 0, limits[0], limits[1]) - error) / NORMAL_QUANTILE
    distance = np.abs(error) / np.where(np.isnan(replicates.se[cell]), implied, replicates.se[cell])
    known = np.flatnonzero(~np.isnan(limits).any(axis=0))
    order = known[np.argsort(np.nan_to_num(distance[known]), kind="stable")]
    return limits[:, order[even_ranks(len(order), MOST_INTERVALS)]]


def _limits(ranked: list[Floats]) -> tuple[float, float]:
    """An axis for the bulk of every panel, which a few breakdowns do not stretch."""
    ends = [finite for each in ranked if (finite := each[np.isfinite(each)]).size]
    if not ends:
        return -1.0, 1.0
    bulk = np.array([np.quantile(each, [0.05, 0.95]) for each in ends])
    low, high = min(bulk.min(), 0), max(bulk.max(), 0)
    room = (high - low) / 2 or 1.0
    low = max(low - room, min(0, *(each.min() for each in ends)))
    high = min(high + room, max(0, *(each.max() for each in ends)))
    return low - room / 20, high + room / 20


def _draw_zip(axes: Axes, intervals: Floats, limits: tuple[float, float]) -> None:
    low, high = intervals
    centiles = 100 * np.arange(1, len(low) + 1) / len(low)
    colours = np.where((low <= 0) & (high >= 0), _COVERS, _MISSES)
    width = float(np.clip(130 / len(low), 0.3, 2))
    axes.hlines(centiles, low.clip(*limits), high.clip(*limits), colors=colours.tolist(), lw=width)
    for beyond, edge, marker in ((high < limits[0], 0, "<"), (low > limits[1], 1, ">")):
        at = np.full(np.count_nonzero(beyond), limits[edge])
        look: dict[str, Any] = {"color": _MISSES, "clip_on": False, "in_layout": False}
        axes.plot(at, centiles[beyond], marker, markersize=3, **look)
    axes.axvline(0, **panels.REFERENCE_LINE | {"zorder": 3})
