"""A figure's panels, one per condition, and the scale of their shared axis."""

import math
import re
import textwrap
from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from mcsim.contracts import Floats
from mcsim.errors import InputError
from mcsim.render import style
from mcsim.simulation.analysis import cells
from mcsim.simulation.statistics import moments

MOST_PANELS = 64
MOST_COLUMNS = 5
LEGEND_ROWS = 12
# On a linear axis this much longer than a cell's typical value, that cell shrinks to a sliver.
LOG_SPAN = 20


def panels(
    results: xr.Dataset,
    factors: Sequence[str],
    size: tuple[float, float],
    margin: float,
    note: str,
) -> tuple[style.Figure, list[Axes]]:
    """A figure with one panel for each combination of `factors`, all on the same axes.

    `size` is a panel's least width and height, and `margin` the width of the labels and legend
    beside them, in inches.
    """
    titles = [_title(parts) for parts in product(*(_levels(results, name) for name in factors))]
    if len(titles) > MOST_PANELS:
        raise InputError(
            f"{len(titles)} panels are too many for one figure (the limit is {MOST_PANELS}). "
            "Draw the kind 'nested', or choose some levels with --at (in Python, results.sel)."
        )
    columns = math.ceil(len(titles) / math.ceil(len(titles) / MOST_COLUMNS))
    if len(factors) > 1 and 1 < results.sizes[factors[-1]] <= MOST_COLUMNS + 1:
        columns = results.sizes[factors[-1]]
    rows = math.ceil(len(titles) / columns)
    title_lines = max(title.count("\n") for title in titles) + 1
    width = max(columns * size[0], 4.8) + margin
    figure = captioned(results, (width, rows * (size[1] + 0.15 * title_lines) + 0.5), note)
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, title in zip(grid, titles, strict=False):
        # A fixed height spares matplotlib from measuring every tick to place the title.
        axes.set_title(title, y=1.0)
    for index in range(len(titles), len(grid)):
        grid[index].remove()
        grid[index - columns].tick_params(labelbottom=True)
    return figure, list(grid[: len(titles)])


def captioned(results: xr.Dataset, size: tuple[float, float], note: str) -> style.Figure:
    """An empty figure of about this size, with the study's title above and `note` below."""
    lines = textwrap.wrap(style.literal(note), int(size[0] * 18))
    title = textwrap.wrap(style.literal(results.attrs.get("title", "")), int(size[0] * 12))
    figure = style.Figure((size[0], size[1] + 0.12 * len(lines) + 0.2 * len(title)))
    if title:
        figure.suptitle("\n".join(title))
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7, color=style.INK)
    return figure


def label_edges(grid: Sequence[Axes], across: str, up: str = "") -> None:
    """Name the axes of the panels at the bottom and on the left."""
    columns = sum(axes.get_subplotspec().is_first_row() for axes in grid)  # type: ignore[union-attr]
    for axes in grid[-columns:]:
        axes.set_xlabel(style.literal(across))
    for axes in grid[::columns]:
        axes.set_ylabel("\n".join(textwrap.wrap(style.literal(up), 26)))


def width_of(labels: Sequence[str]) -> float:
    """Roughly the inches that the longest label takes."""
    return 0.07 * max(map(len, labels))


def legend_width(labels: Sequence[str]) -> float:
    """Roughly the inches that a legend takes."""
    return math.ceil(len(labels) / LEGEND_ROWS) * (width_of(labels) + 0.6)


def draw_legend(
    figure: style.Figure, labels: Sequence[str], looks: Sequence[dict[str, Any]]
) -> None:
    """Put a legend of lines to the right of the panels."""
    entries = {label: Line2D([], [], **look) for label, look in zip(labels, looks, strict=True)}
    columns = math.ceil(len(labels) / LEGEND_ROWS)
    style.legend(figure, entries, loc="outside right center", ncols=columns)


def set_scale(axes: Axes, which: Literal["x", "y"], values: Floats, scale: str) -> None:
    """Give an axis the scale that shows `values`, whose last axis holds one cell's.

    With "auto" it is logarithmic where they span decades. Values of zero or less are never
    dropped: the axis is then linear near zero and logarithmic beyond.
    """
    sizes = np.abs(values)
    sizes[sizes == 0] = np.nan
    typical = np.fmin.reduce(moments.quantiles(sizes, [0.5]), axis=None)
    largest = np.fmax.reduce(sizes, axis=None)
    axis, rescale = (axes.xaxis, axes.set_xscale) if which == "x" else (axes.yaxis, axes.set_yscale)
    if scale == "linear" or not largest >= typical * (LOG_SPAN if scale == "auto" else 1):
        axis.set_major_locator(MaxNLocator(4 if which == "x" else 6, steps=[1, 2, 5, 10]))
        return
    smallest = np.fmin.reduce(sizes, axis=None)
    decades = math.log10(largest) - math.log10(smallest)
    if (values <= 0).any():
        rescale("asinh", linear_width=typical)
        signs = [sign for sign in (-1, 1) if (sign * values > 0).any()]
        ticks = _powers_of_ten(2 * typical, largest, (3 if which == "x" else 6) // len(signs))
        axis.set_major_locator(FixedLocator([0, *np.outer(signs, ticks).ravel()]))
    else:
        rescale("log")
        if decades < 0.6:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        elif decades < (1.3 if which == "x" else 2.3):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        else:
            ticks = _powers_of_ten(smallest / 1.2, largest * 1.2, 4 if which == "x" else 8)
            axis.set_major_locator(FixedLocator(ticks))
    if largest > 1e250:
        # A diverged method's values leave no room for the usual margin below the largest float.
        axes.set(**{f"{which}lim": (np.nanmin(values), np.nanmax(values))})
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_locator(NullLocator())


def _powers_of_ten(low: float, high: float, most: int) -> list[float]:
    """Up to `most` evenly spaced powers of ten, down from the last that `high` reaches."""
    last = math.floor(math.log10(high))
    first = min(math.ceil(math.log10(low)), last)
    return [10.0**power for power in range(last, first - 1, -math.ceil((last - first + 1) / most))]


def _tick(value: float, _position: int) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.4g}").replace("-", "\N{MINUS SIGN}")


def _levels(results: xr.Dataset, factor: str) -> list[str]:
    """A word such as "vertical" speaks for itself; a number or a flag needs its factor's name."""
    return [
        level
        if level[:1].isalpha() and level.lower() not in ("true", "false", "inf")
        else f"{factor} = {level}"
        for level in cells.labels(results, factor)
    ]


def _title(parts: Sequence[str]) -> str:
    lines = (line for part in parts for line in textwrap.wrap(part, 24))
    return "\n".join(map(style.literal, lines))
