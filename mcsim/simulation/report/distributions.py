"""A metric's whole distribution, by method, in one panel per condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from mcsim.contracts import Floats, Integers
from mcsim.render import style
from mcsim.simulation.analysis.cells import Cells
from mcsim.simulation.report import panels, scales
from mcsim.simulation.report.entries import records
from mcsim.simulation.report.shortfall import shortfall
from mcsim.simulation.statistics.moments import moments, quantiles

BOX_PROBABILITIES = (0.025, 0.25, 0.5, 0.75, 0.975)
# More points than a page can tell apart are thinned to evenly spaced ranks, extremes included.
MOST_TAIL_POINTS = 150
MOST_STEPS = 1000


@dataclass(frozen=True)
class Distribution:
    """What is plotted: (condition, method, replicate) `values`, and what their mean should be."""

    cells: Cells
    name: str
    values: Floats
    target: float | None
    styles: Sequence[int]

    @property
    def finite(self) -> Floats:
        """The values that an axis can show, and NaN for the rest."""
        return np.where(np.isinf(self.values), np.nan, self.values)

    def shortfalls(self) -> list[list[str]]:
        """For each condition, the words for what each method lacks."""
        counts = self.cells.counts(np.count_nonzero(~np.isnan(self.values), axis=-1), self.name)
        counts["infinite"] = np.count_nonzero(np.isinf(self.values), axis=-1)
        words = np.array(list(map(shortfall, records(counts))))
        return words.reshape(self.values.shape[:2]).tolist()


def boxes(shown: Distribution, scale: str, violins: bool) -> style.Figure:
    """Box or violin plots, with the replicates in both tails as points."""
    cells, finite = shown.cells, shown.finite
    note = (
        f"{cells.replicates} replicates. {'Bars' if violins else 'Boxes'}: quartiles "
        "and median. Whiskers: 2.5% to 97.5%. Points: replicates beyond. Diamonds: means."
    )
    figure, grid = panels.method_rows(
        cells.title, cells.conditions, cells.methods, shown.name, note
    )
    scales.set_scale(grid[0], "x", finite, scale)
    colours = [style.colour(index) for index in shown.styles]
    for axes, rows, finite_rows in zip(grid, shown.values, finite, strict=True):
        if violins:
            _draw_violins(axes, finite_rows, colours)
        _draw_boxes(axes, rows, colours, 0.09 if violins else 0.27)
        if shown.target is not None:
            axes.axvline(shown.target, **panels.REFERENCE_LINE)
    grid[0].autoscale_view(scaley=False)
    for axes, rows, lost in zip(grid, finite, shown.shortfalls(), strict=True):
        panels.write_beside(axes, quantiles(rows, [0.5])[:, 0], lost)
    return figure


def ecdfs(shown: Distribution, scale: str) -> style.Figure:
    """Empirical distribution functions, which stop short of 1 by the share without a value."""
    cells = shown.cells
    note = f"The share of all {cells.replicates} replicates with a value up to the one on the axis."
    margin = panels.legend_width(cells.methods) + 0.7
    figure, grid = panels.panels(cells.title, cells.conditions, (1.7, 1.9), margin, note)
    scales.set_scale(grid[0], "x", shown.finite, scale)
    panels.label_edges(grid, shown.name, "share of replicates")
    grid[0].set_ylim(-0.02, 1.02)
    looks = [style.line_style(index, marker="") for index in shown.styles]
    for axes, rows, lost in zip(grid, shown.values, shown.shortfalls(), strict=True):
        axes.grid()
        for row, look in zip(rows, looks, strict=True):
            ordered = np.sort(row[np.isfinite(row)])
            if ranks := even_ranks(len(ordered), MOST_STEPS).tolist():
                shares = np.array([-1, *ranks]) + 1 + np.count_nonzero(row == -np.inf)
                axes.step(ordered[[0, *ranks]], shares / cells.replicates, where="post", **look)
        if lines := [
            f"{name}: {words}" for name, words in zip(cells.methods, lost, strict=True) if words
        ]:
            text = "\n".join(map(style.literal, lines))
            axes.text(1, 0.03, text, transform=axes.transAxes, ha="right", **panels.ALERT_TEXT)
    panels.draw_legend(figure, cells.methods, looks)
    return figure


def even_ranks(count: int, most: int) -> Integers:
    """Up to `most` evenly spaced positions among `count`, the first and last included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _draw_boxes(axes: Axes, rows: Floats, colours: Sequence[str], half_height: float) -> None:
    outlines, edges = [], []
    strokes: list[list[tuple[float, float]]] = []
    limits = quantiles(rows, BOX_PROBABILITIES)
    for y, (row, colour) in enumerate(zip(rows, colours, strict=True)):
        row = row[np.isfinite(row)]
        if not row.size:
            continue
        # Infinite values keep their ranks, and a part that reaches them stops at a finite one.
        low, first, median, third, high = limits[y].clip(row.min(), row.max())
        bottom, top = y - half_height, y + half_height
        outlines.append([(first, bottom), (third, bottom), (third, top), (first, top)])
        edges.append(colour)
        strokes += [[(low, y), (first, y)], [(third, y), (high, y)]]
        strokes += [[(median, bottom), (median, top)]] * bool(np.isfinite(limits[y, 2]))
        tails = (np.sort(row[row < low]), np.sort(row[row > high]))
        points = np.concatenate([tail[even_ranks(len(tail), MOST_TAIL_POINTS)] for tail in tails])
        # Steps of the golden ratio spread neighbouring points evenly, with no randomness.
        spread = 0.44 * (np.arange(len(points)) * 0.618 % 1 - 0.5)
        axes.plot(points, y + spread, "o", color=colour, markersize=1.7, markeredgewidth=0)
    faces = [to_rgba(colour, 0.5) for colour in edges]
    axes.add_collection(PolyCollection(outlines, facecolors=faces, edgecolors=edges, lw=0.8))
    axes.add_collection(LineCollection(strokes, colors=style.INK, linewidths=0.8))
    means = moments(rows).mean
    axes.plot(means, range(len(rows)), "D", color="white", mec=style.INK, mew=0.6, ms=2.8)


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
