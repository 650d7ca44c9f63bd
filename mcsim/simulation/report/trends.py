"""Means, ratios or measures across the conditions of a study."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mcsim.contracts import Floats, Integers
from mcsim.errors import InputError
from mcsim.render import style
from mcsim.simulation.analysis.cells import position
from mcsim.simulation.analysis.conditions import Conditions
from mcsim.simulation.report import panels, scales
from mcsim.simulation.report.series import Series


def numeric_factors(conditions: Conditions) -> list[str]:
    """The factors that can be a horizontal axis, the one with the most levels first."""
    factors = conditions.factors
    names = [name for name in reversed(factors) if factors[name].is_numeric]
    return sorted(names, key=lambda name: -len(factors[name].levels))


def lines(series: Series, scale: str, x: str | None) -> style.Figure:
    """Figures with their bands against the factor `x`, in one panel per level of the others."""
    numeric = numeric_factors(series.conditions)
    if not numeric:
        raise InputError("a line plot needs a factor whose levels are numbers; try kind 'nested'")
    x = numeric[0 if x is None else position(x, numeric, "numeric factor")]
    factor = series.conditions.factors[x]
    at = np.array(factor.levels, dtype=float)[factor.codes]
    others, groups = series.conditions.without(x)

    note = f"{_note(series)} Bands: 95% Monte Carlo intervals."
    size, margin = (1.8, 1.6 if others.axes else 2.8), panels.legend_width(series.legend()) + 0.7
    figure, grid = panels.panels(series.title, others, size, margin, note)
    panels.label_edges(grid, series.conditions.described(x), series.name)
    _set_level_axis(grid[0], np.array(factor.levels, dtype=float), factor.labels)
    limits = series.fix_axis(grid[0], "y", scale)
    for axes, group in zip(grid, groups, strict=True):
        group = group[np.argsort(at[group])]
        axes.grid()
        for method, index in enumerate(series.styles):
            own = group[~series.excluded[group, method]]
            axes.plot(at[own], series.value[own, method], **style.line_style(index))
            band = [np.clip(end[own, method], *limits) for end in (series.low, series.high)]
            look: dict[str, Any] = {"color": style.colour(index), "alpha": 0.2}
            axes.fill_between(at[own], *band, linewidth=0, **look)
            # A band needs two neighbours, so a lone point gets a bar.
            drawn = np.pad(~np.isnan(band[0]), 1)
            if (lone := drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]).any():
                axes.vlines(at[own][lone], band[0][lone], band[1][lone], linewidth=5, **look)
        targets = series.target[group]
        for target in np.unique(targets[~np.isnan(targets)]):
            axes.axhline(target, **series.reference_line)
        _mark(axes, at[group], group, series)
    panels.draw_legend(figure, series.legend(), [style.line_style(i) for i in series.styles])
    return figure


def nested_loop(series: Series, scale: str) -> style.Figure:
    """Figures in every condition, side by side, over staircases that spell out the conditions."""
    conditions = series.conditions
    if not conditions.axes:
        raise InputError("a nested-loop plot needs a study that varies something; try kind 'box'")
    edges = np.arange(len(conditions) + 1)
    steps = edges.repeat(2)[1:-1]

    heights = (3.2, 0.42 * len(conditions.factors))
    size = (7 + panels.legend_width(series.legend()), sum(heights) + 0.2)
    note = f"{_note(series)} Each step is one condition. A staircase's levels are named upwards."
    figure = panels.captioned(series.title, size, note)
    axes, key = figure.subplots(2, sharex=True, height_ratios=heights)
    series.fix_axis(axes, "y", scale, intervals=False)
    # Dashes would break up a line that turns at every condition.
    looks = [style.line_style(i, marker="", linestyle="-", linewidth=1) for i in series.styles]
    for column, look in zip(series.value.T, looks, strict=True):
        axes.plot(steps, column.repeat(2), **look)
    targets = np.fmax.reduce(series.target, axis=1).repeat(2)
    axes.plot(steps, targets, **series.reference_line)
    _mark(axes, np.arange(0.5, edges[-1]), edges[:-1], series)
    axes.set(xlim=(0, edges[-1]), ylabel=style.literal(series.name))
    outermost = conditions.shape[0]
    axes.set_xticks(edges[:: edges[-1] // outermost] if outermost <= 20 else [])
    axes.tick_params(axis="x", length=0)
    axes.grid()
    _draw_staircases(key, steps, conditions)
    panels.draw_legend(figure, series.legend(), looks)
    return figure


def _note(series: Series) -> str:
    marks = " Rings: where the legend's counts arise. Crosses on the axis: no estimate."
    return series.note + marks * bool(series.incomplete.any())


def _set_level_axis(axes: Axes, levels: Floats, labels: list[str]) -> None:
    wide = levels.min() > 0 and levels.max() >= scales.LOG_SPAN * levels.min()
    scales.set_scale(axes, "x", levels[:, None], "log" if wide else "linear")
    places = np.sort(axes.xaxis.get_transform().transform(levels))
    if (np.diff(places) >= np.ptp(places) / 10).all():
        axes.set_xticks(levels, labels)
        axes.autoscale(axis="x")


def _mark(axes: Axes, at: Floats, group: Integers, series: Series) -> None:
    """Point out those cells of a group of conditions that lack replicates."""
    crosses, incomplete = np.zeros(len(at)), series.incomplete[group]
    for method, index in enumerate(series.styles):
        values = series.value[group, method]
        absent = incomplete[:, method] & np.isnan(values)
        look: dict[str, Any] = {
            "color": style.colour(index),
            "fillstyle": "none",
            "markeredgewidth": 0.8,
        }
        if (ringed := incomplete[:, method] & ~absent).any():
            axes.plot(at[ringed], values[ringed], "o", markersize=8, **look)
        if absent.any():
            look |= {"transform": axes.get_xaxis_transform(), "clip_on": False, "markersize": 5}
            axes.plot(at[absent], 0.03 * crosses[absent], "x", **look)
            crosses += absent


def _draw_staircases(axes: Axes, steps: Integers, conditions: Conditions) -> None:
    factors = conditions.factors
    for row, (name, factor) in enumerate(factors.items()):
        heights = 0.5 * factor.codes / max(len(factor.levels) - 1, 1) - row - 0.95
        axes.plot(steps, heights.repeat(2), color="#777777", linewidth=0.8)
        text = f"{name}: {', '.join(factor.labels)}"
        if len(text) > 150:
            text = f"{text[:110]} … {text[-37:]}"
        size = min(7.5, 850 / len(text))
        axes.text(0, -row - 0.35, style.literal(text), fontsize=size, color=style.INK)
    axes.set_ylim(-len(factors), 0)
    axes.set_axis_off()
