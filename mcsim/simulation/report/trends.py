"""Means, or their ratios to a baseline's, across the conditions of a study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError
from mcsim.render import style
from mcsim.simulation.analysis import cells
from mcsim.simulation.analysis.contrasts import compare
from mcsim.simulation.analysis.summary import summarize
from mcsim.simulation.report import panels
from mcsim.simulation.report.shortfall import REASONS, shortfall
from mcsim.simulation.results.layout import factor_names


@dataclass(frozen=True)
class _Estimates:
    """What is plotted. Arrays are (*factors, method); `styles` and `labels` follow the methods."""

    value: Floats
    low: Floats
    high: Floats
    incomplete: Flags
    styles: list[int]
    labels: list[str]
    name: str
    note: str
    baseline_colour: str | None


def numeric_factors(results: xr.Dataset) -> list[str]:
    """The factors that can be a horizontal axis, the one with the most levels first."""
    names = [
        name
        for name in reversed(factor_names(results))
        if results[name].dtype.kind in "iuf" and np.isfinite(results[name].values).all()
    ]
    return sorted(names, key=lambda name: -results.sizes[name])


def lines(
    results: xr.Dataset,
    metric: str,
    styles: Sequence[int],
    scale: str,
    baseline: str | None,
    x: str | None,
) -> style.Figure:
    """Means with their bands against the factor `x`, in one panel per level of the others."""
    factors, numeric = factor_names(results), numeric_factors(results)
    if not numeric:
        raise InputError("a line plot needs a factor whose levels are numbers; try kind 'nested'")
    x = numeric[0 if x is None else cells.position(x, numeric, "numeric factor")]
    found = _estimates(results, metric, styles, baseline)
    order = np.argsort(results[x].values)
    levels = results[x].values[order].astype(float)
    shape = (-1, len(found.styles), len(levels))
    value, low, high, incomplete = (
        np.moveaxis(array, factors.index(x), -1)[..., order].reshape(shape)
        for array in (found.value, found.low, found.high, found.incomplete)
    )

    others = [name for name in factors if name != x]
    note = f"{found.note} Bands: 95% intervals from the Monte Carlo standard error."
    size, margin = (1.8, 1.6 if others else 2.8), panels.legend_width(found.labels) + 0.7
    figure, grid = panels.panels(results, others, size, margin, note)
    panels.label_edges(grid, x, found.name)
    _set_level_axis(grid[0], levels)
    _set_value_scale(grid[0], found, scale)
    for panel, axes in enumerate(grid):
        axes.grid()
        for method, index in enumerate(found.styles):
            axes.plot(levels, value[panel, method], **style.line_style(index))
        _mark(axes, levels, value[panel], incomplete[panel], found)
    # The axis is fixed before the bands, which may be unbounded or cross zero on a log scale.
    limits = _fix_limits(grid[0], np.concatenate([found.low.ravel(), found.high.ravel()]))
    for panel, axes in enumerate(grid):
        for method, index in enumerate(found.styles):
            band = (np.clip(end[panel, method], *limits) for end in (low, high))
            axes.fill_between(levels, *band, color=style.colour(index), alpha=0.2, linewidth=0)
    panels.draw_legend(figure, found.labels, [style.line_style(index) for index in found.styles])
    return figure


def nested_loop(
    results: xr.Dataset, metric: str, styles: Sequence[int], scale: str, baseline: str | None
) -> style.Figure:
    """Means in every condition, side by side, over staircases that spell out the conditions.

    References
    ----------
    Rücker and Schwarzer (2014), BMC Medical Research Methodology 14:129.
    """
    factors = factor_names(results)
    if not factors:
        raise InputError("a nested-loop plot needs a study that varies something; try kind 'box'")
    found = _estimates(results, metric, styles, baseline)
    value = found.value.reshape(-1, len(found.styles)).T
    incomplete = found.incomplete.reshape(-1, len(found.styles)).T
    edges = np.arange(value.shape[1] + 1)

    heights = (3.2, 0.42 * len(factors))
    size = (7 + panels.legend_width(found.labels), sum(heights) + 0.2)
    note = f"{found.note} Each step is one condition; the staircases give its levels, lowest first."
    figure = panels.captioned(results, size, note)
    axes, key = figure.subplots(2, sharex=True, height_ratios=heights)
    _set_value_scale(axes, found, scale)
    # Dashes would break up a line that turns at every condition.
    looks = [style.line_style(i, marker="", linestyle="-", linewidth=1) for i in found.styles]
    for row, look in zip(value, looks, strict=True):
        axes.plot(edges.repeat(2)[1:-1], row.repeat(2), **look)
    _mark(axes, np.arange(0.5, edges[-1]), value, incomplete, found)
    axes.set(xlim=(0, edges[-1]), ylabel=style.literal(found.name))
    outermost = results.sizes[factors[0]]
    axes.set_xticks(edges[:: edges[-1] // outermost] if outermost <= 20 else [])
    axes.tick_params(axis="x", length=0)
    axes.grid()
    _draw_staircases(key, results)
    panels.draw_legend(figure, found.labels, looks)
    return figure


def _estimates(
    results: xr.Dataset, metric: str, styles: Sequence[int], baseline: str | None
) -> _Estimates:
    style_of = dict(zip(cells.labels(results, "estimator"), styles, strict=True))
    replicates = f"over {results.sizes['replicate']} replicates."
    if baseline is None:
        found, names = summarize(results, metrics=metric), ("mean", "low", "high")
        name, note, baseline_colour = f"mean {metric}", f"Means {replicates}", None
    else:
        found = compare(results, baseline, metrics=metric)
        baseline, names = found.attrs["baseline"], ("ratio", "ratio_low", "ratio_high")
        name = f"{metric} relative to {baseline}"
        note = f"Ratios of means to that of {baseline} (the line at 1), paired {replicates}"
        baseline_colour = style.colour(style_of[str(baseline)])
    value, low, high = (found[name].values[..., 0] for name in names)
    lost = {reason: found[reason].values[..., 0] for reason in REASONS}
    incomplete = np.any(list(lost.values()), axis=0) | np.isnan(value)
    if incomplete.any():
        note += " Rings: some replicates gave no value. Crosses on the axis: no estimate."
    methods = cells.labels(found, "estimator")
    labels = []
    for index, method in enumerate(methods):
        words = shortfall({reason: counts[..., index].sum() for reason, counts in lost.items()})
        labels.append(f"{method} [{words}]" if words else method)
    own_styles = [style_of[method] for method in methods]
    return _Estimates(value, low, high, incomplete, own_styles, labels, name, note, baseline_colour)


def _set_level_axis(axes: Axes, levels: Floats) -> None:
    wide = levels[0] > 0 and levels[-1] >= panels.LOG_SPAN * levels[0]
    panels.set_scale(axes, "x", levels[:, None], "log" if wide else "linear")
    places = axes.xaxis.get_transform().transform(levels)
    if (np.diff(places) >= np.ptp(places) / 10).all():
        axes.set_xticks(levels, [f"{level:g}" for level in levels])


def _set_value_scale(axes: Axes, found: _Estimates, scale: str) -> None:
    values = found.value.ravel()
    if found.baseline_colour:
        values = np.append(values, 1.0)
    if scale == "auto" and (values <= 0).any():
        # A mean that passes through zero, such as a bias, spans decades only by chance.
        scale = "linear"
    elif scale == "auto" and found.baseline_colour:
        scale = "log"
    panels.set_scale(axes, "y", values[:, None], scale)


def _fix_limits(axes: Axes, ends: Floats) -> tuple[float, float]:
    """Widen the value axis to the bands' ends, but by no more than its own length."""
    transform = axes.yaxis.get_transform()
    bottom, top = transform.transform(np.array(axes.get_ylim()))
    on_axis = np.isfinite(ends) & ((ends > 0) | (axes.get_yscale() != "log"))
    ends, room = transform.transform(ends[on_axis]), top - bottom
    ends = np.append(ends.clip(bottom - room, top + room), [bottom, top])
    low, high = transform.inverted().transform(np.array([ends.min(), ends.max()]))
    return axes.set_ylim(low, high)


def _mark(axes: Axes, at: Floats, values: Floats, incomplete: Flags, found: _Estimates) -> None:
    """Draw the baseline, and point out the cells that lack replicates."""
    if found.baseline_colour:
        axes.axhline(1, color=found.baseline_colour, linewidth=0.8, zorder=1.5)
    crosses = np.zeros(len(at))
    for method, index in enumerate(found.styles):
        absent = np.isnan(values[method])
        look: dict[str, Any] = {
            "color": style.colour(index),
            "fillstyle": "none",
            "markeredgewidth": 0.8,
        }
        if (ringed := incomplete[method] & ~absent).any():
            axes.plot(at[ringed], values[method, ringed], "o", markersize=8, **look)
        if absent.any():
            look |= {"transform": axes.get_xaxis_transform(), "clip_on": False, "markersize": 5}
            axes.plot(at[absent], 0.03 * crosses[absent], "x", **look)
            crosses += absent


def _draw_staircases(axes: Axes, results: xr.Dataset) -> None:
    factors = factor_names(results)
    sizes = [results.sizes[name] for name in factors]
    steps = np.arange(math.prod(sizes) + 1)
    for row, (name, level) in enumerate(
        zip(factors, np.unravel_index(steps[:-1], sizes), strict=True)
    ):
        heights = 0.5 * level / max(sizes[row] - 1, 1) - row - 0.95
        axes.plot(steps.repeat(2)[1:-1], heights.repeat(2), color="#777777", linewidth=0.8)
        text = f"{name}: {', '.join(cells.labels(results, name))}"
        if len(text) > 150:
            text = f"{text[:110]} … {text[-37:]}"
        size = min(7.5, 850 / len(text))
        axes.text(0, -row - 0.35, style.literal(text), fontsize=size, color=style.INK)
    axes.set_ylim(-len(factors), 0)
    axes.set_axis_off()
