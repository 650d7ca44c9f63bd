"""A metric's whole distribution, by method, in one panel per condition."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from mcsim.contracts import Floats, Integers
from mcsim.render import style
from mcsim.simulation.analysis import cells
from mcsim.simulation.report import panels
from mcsim.simulation.report.shortfall import shortfall
from mcsim.simulation.results.layout import factor_names
from mcsim.simulation.statistics import moments

BOX_PROBABILITIES = (0.025, 0.25, 0.5, 0.75, 0.975)
# More points than a page can tell apart are thinned to evenly spaced ranks, extremes included.
MOST_TAIL_POINTS = 150
MOST_STEPS = 1000

_ALERT: dict[str, Any] = {
    "color": style.ALERT,
    "fontsize": 6.5,
    "bbox": {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.5},
    "in_layout": False,
}


def boxes(
    results: xr.Dataset, metric: str, styles: Sequence[int], scale: str, violins: bool
) -> style.Figure:
    """Box or violin plots, with the replicates in both tails as points."""
    methods, values = cells.labels(results, "estimator"), _by_condition(results, metric)
    note = (
        f"{results.sizes['replicate']} replicates. {'Bars' if violins else 'Boxes'}: quartiles "
        "and median. Whiskers: 2.5% to 97.5%. Points: replicates beyond. Diamonds: means."
    )
    size, margin = (1.6, 0.27 * len(methods) + 0.25), panels.width_of(methods) + 0.3
    figure, grid = panels.panels(results, factor_names(results), size, margin, note)
    panels.set_scale(grid[0], "x", values, scale)
    panels.label_edges(grid, metric)
    grid[0].set_yticks(range(len(methods)), [style.literal(method) for method in methods])
    grid[0].set_ylim(len(methods) - 0.4, -0.6)
    colours = [style.colour(index) for index in styles]
    for axes, rows in zip(grid, values, strict=True):
        axes.grid(axis="x")
        axes.tick_params(axis="y", length=0)
        if violins:
            _draw_violins(axes, rows, colours)
        _draw_boxes(axes, rows, colours, 0.09 if violins else 0.27)
    grid[0].autoscale_view(scaley=False)
    for axes, rows, lost in zip(grid, values, _shortfalls(results, values), strict=True):
        _write_beside_boxes(axes, rows, lost)
    return figure


def ecdfs(results: xr.Dataset, metric: str, styles: Sequence[int], scale: str) -> style.Figure:
    """Empirical distribution functions, which stop short of 1 by the share without a value."""
    methods, values = cells.labels(results, "estimator"), _by_condition(results, metric)
    replicates = results.sizes["replicate"]
    note = f"The share of all {replicates} replicates with a value up to the one on the axis."
    margin = panels.legend_width(methods) + 0.7
    figure, grid = panels.panels(results, factor_names(results), (1.7, 1.9), margin, note)
    panels.set_scale(grid[0], "x", values, scale)
    panels.label_edges(grid, metric, "share of replicates")
    grid[0].set_ylim(-0.02, 1.02)
    looks = [style.line_style(index, marker="") for index in styles]
    for axes, rows, lost in zip(grid, values, _shortfalls(results, values), strict=True):
        axes.grid()
        for row, look in zip(rows, looks, strict=True):
            ordered = np.sort(row[~np.isnan(row)])
            if ranks := _ranks(len(ordered), MOST_STEPS).tolist():
                shares = np.array([-1, *ranks]) + 1
                axes.step(ordered[[0, *ranks]], shares / replicates, where="post", **look)
        if lines := [
            f"{name}: {words}" for name, words in zip(methods, lost, strict=True) if words
        ]:
            text = "\n".join(map(style.literal, lines))
            axes.text(1, 0.03, text, transform=axes.transAxes, ha="right", **_ALERT)
    panels.draw_legend(figure, methods, looks)
    return figure


def _by_condition(results: xr.Dataset, metric: str) -> Floats:
    values = cells.valid_values(results, metric)
    return values.reshape(-1, *values.shape[-2:])


def _shortfalls(results: xr.Dataset, values: Floats) -> Iterator[list[str]]:
    """For each condition, the words for what each method lacks."""
    counts = cells.shortfalls(results["status"].values.reshape(values.shape))
    counts["not_applicable"] = np.isnan(values).sum(axis=-1) - sum(counts.values())
    for condition in range(len(values)):
        yield [
            shortfall({reason: count[condition, method] for reason, count in counts.items()})
            for method in range(values.shape[1])
        ]


def _ranks(count: int, most: int) -> Integers:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _draw_boxes(axes: Axes, rows: Floats, colours: Sequence[str], half_height: float) -> None:
    outlines, edges = [], []
    strokes: list[list[tuple[float, float]]] = []
    limits = moments.quantiles(rows, BOX_PROBABILITIES)
    for y, (row, colour) in enumerate(zip(rows, colours, strict=True)):
        low, first, median, third, high = limits[y]
        if np.isnan(median):
            continue
        bottom, top = y - half_height, y + half_height
        outlines.append([(first, bottom), (third, bottom), (third, top), (first, top)])
        edges.append(colour)
        strokes += [[(low, y), (first, y)], [(third, y), (high, y)]]
        strokes += [[(median, bottom), (median, top)]]
        tails = (np.sort(row[row < low]), np.sort(row[row > high]))
        points = np.concatenate([tail[_ranks(len(tail), MOST_TAIL_POINTS)] for tail in tails])
        # Steps of the golden ratio spread neighbouring points evenly, with no randomness.
        spread = 0.44 * (np.arange(len(points)) * 0.618 % 1 - 0.5)
        axes.plot(points, y + spread, "o", color=colour, markersize=1.7, markeredgewidth=0)
    faces = [to_rgba(colour, 0.5) for colour in edges]
    axes.add_collection(PolyCollection(outlines, facecolors=faces, edgecolors=edges, lw=0.8))
    axes.add_collection(LineCollection(strokes, colors=style.INK, linewidths=0.8))
    means = moments.moments(rows)._asdict()["mean"]
    axes.plot(means, range(len(rows)), "D", color="white", mec=style.INK, mew=0.6, ms=2.8)


def _write_beside_boxes(axes: Axes, rows: Floats, lost: Sequence[str]) -> None:
    """Put each method's words at the end of its row that is further from its box."""
    transform = axes.xaxis.get_transform()
    middle = transform.transform(np.array(axes.get_xlim())).mean()
    medians = transform.transform(moments.quantiles(rows, [0.5])[:, 0])
    for y, (words, median) in enumerate(zip(lost, medians, strict=True)):
        if words:
            x, side = (0.02, "left") if median > middle else (1, "right")
            at = axes.get_yaxis_transform()
            axes.text(x, y, words, transform=at, ha=side, va="center", **_ALERT)


def _draw_violins(axes: Axes, rows: Floats, colours: Sequence[str]) -> None:
    """Densities on the axis's own scale, from a histogram smoothed by Silverman's rule."""
    transform, bins = axes.xaxis.get_transform(), 200
    for y, (row, colour) in enumerate(zip(rows, colours, strict=True)):
        scaled = transform.transform(row[~np.isnan(row)])
        if len(scaled) < 2 or (span := np.ptp(scaled)) == 0:
            continue
        counts, _ = np.histogram((scaled - scaled.min()) / span, bins, (0, 1))
        centres = (np.arange(bins) + 0.5) / bins
        quartile_gap = np.ptp(np.quantile(scaled, [0.25, 0.75]))
        bandwidth = 0.9 * min(scaled.std(), quartile_gap / 1.34) * len(scaled) ** -0.2 / span
        distances = np.subtract.outer(centres, centres) / max(bandwidth, 1 / bins)
        density = np.exp(-0.5 * distances**2) @ counts
        half = 0.44 * density / density.max()
        at = transform.inverted().transform(scaled.min() + span * centres)
        axes.fill_between(at, y - half, y + half, color=colour, alpha=0.4, linewidth=0)
