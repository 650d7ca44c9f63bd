"""A figure's panels, one per condition."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mcsim.contracts import Floats
from mcsim.errors import InputError
from mcsim.render import style
from mcsim.simulation.analysis.conditions import Conditions

MOST_PANELS = 64
MOST_COLUMNS = 5
LEGEND_ROWS = 12
_TITLE_WIDTH = 20
ALERT_TEXT: dict[str, Any] = {
    "color": style.ALERT,
    "fontsize": 6.5,
    "bbox": {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.5},
    "in_layout": False,
}
REFERENCE_LINE: dict[str, Any] = {"color": style.INK, "linewidth": 0.8, "zorder": 1.5}


def panels(
    title: str, conditions: Conditions, size: tuple[float, float], margin: float, note: str
) -> tuple[style.Figure, list[Axes]]:
    """A figure with one panel for each of the `conditions`, all on the same axes.

    `size` is a panel's least width and height, and `margin` the width of the labels and legend
    beside them, in inches.
    """
    if len(conditions) > MOST_PANELS:
        raise InputError(
            f"{len(conditions)} panels are too many for one figure (the limit is {MOST_PANELS}). "
            "Draw the kind 'nested', or choose some levels with --at (in Python, results.sel)."
        )
    titles = _titles(headings(conditions))
    columns = math.ceil(len(titles) / math.ceil(len(titles) / MOST_COLUMNS))
    if len(conditions.shape) > 1 and 1 < conditions.shape[-1] <= MOST_COLUMNS + 1:
        columns = conditions.shape[-1]
    rows = math.ceil(len(titles) / columns)
    title_lines = max(each.count("\n") for each in titles) + 1
    width = max(columns * size[0], 4.8) + margin
    figure = captioned(title, (width, rows * (size[1] + 0.15 * title_lines) + 0.5), note)
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, each in zip(grid, titles, strict=False):
        # A fixed height spares matplotlib from measuring every tick to place the title.
        axes.set_title(each, y=1.0)
    for index in range(len(titles), len(grid)):
        grid[index].remove()
        grid[index - columns].tick_params(labelbottom=True)
    return figure, list(grid[: len(titles)])


def method_rows(
    title: str, conditions: Conditions, methods: Sequence[str], across: str, note: str
) -> tuple[style.Figure, list[Axes]]:
    """`panels` with a row for each method, and the values `across`."""
    size, margin = (1.6, 0.27 * len(methods) + 0.25), width_of(methods) + 0.3
    figure, grid = panels(title, conditions, size, margin, note)
    label_edges(grid, across)
    grid[0].set_yticks(range(len(methods)), [style.literal(method) for method in methods])
    grid[0].set_ylim(len(methods) - 0.4, -0.6)
    for axes in grid:
        axes.grid(axis="x")
        axes.tick_params(axis="y", length=0)
    return figure, grid


def write_beside(axes: Axes, values: Floats, texts: Sequence[str]) -> None:
    """Put each method's text at the end of its row that is further from its value."""
    transform = axes.xaxis.get_transform()
    middle = transform.transform(np.array(axes.get_xlim())).mean()
    for y, (text, value) in enumerate(zip(texts, transform.transform(values), strict=True)):
        if text:
            x, side = (0.02, "left") if value > middle else (1, "right")
            at = axes.get_yaxis_transform()
            axes.text(x, y, text, transform=at, ha=side, va="center", **ALERT_TEXT)


def captioned(title: str, size: tuple[float, float], note: str) -> style.Figure:
    """An empty figure of about this size, with `title` above and `note` below."""
    below = textwrap.wrap(style.literal(note), int(size[0] * 18))
    above = textwrap.wrap(style.literal(title), int(size[0] * 12))
    figure = style.Figure((size[0], size[1] + 0.12 * len(below) + 0.2 * len(above)))
    if above:
        figure.suptitle("\n".join(above))
    figure.supxlabel("\n".join(below), x=0.01, ha="left", fontsize=7, color=style.INK)
    return figure


def label_edges(grid: Sequence[Axes], across: str, up: str = "") -> None:
    """Name the axes of the panels at the bottom and on the left."""
    columns = sum(axes.get_subplotspec().is_first_row() for axes in grid)  # type: ignore[union-attr]
    for axes in grid[-columns:]:
        axes.set_xlabel(wrapped(across, 26 if columns > 2 else 70 // columns))
    for axes in grid[::columns]:
        axes.set_ylabel(wrapped(up, 26))


def wrapped(text: str, width: int) -> str:
    """Users' text on lines of about `width` characters."""
    return "\n".join(textwrap.wrap(style.literal(text), width, break_long_words=False))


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


def headings(conditions: Conditions) -> list[list[str]]:
    """Each condition's levels. A word speaks for itself; a number or a flag needs its factor."""
    names = list(conditions.factors)
    return [
        [
            level
            if level[:1].isalpha() and level.lower() not in ("true", "false", "inf")
            else f"{name} = {level}"
            for name, level in zip(names, row, strict=True)
        ]
        for row in conditions.rows()
    ]


def _titles(rows: Sequence[Sequence[str]]) -> list[str]:
    """Each row's headings on lines. Factors share a line only if they fit on it in every panel."""
    lines: list[list[str]] = []
    for parts in zip(*rows, strict=True):
        joined = [", ".join(pair) for pair in zip(lines[-1], parts, strict=True)] if lines else []
        if joined and max(map(len, joined)) <= _TITLE_WIDTH:
            lines[-1] = joined
        else:
            lines.append(list(parts))
    return ["\n".join(wrapped(line[i], _TITLE_WIDTH) for line in lines) for i in range(len(rows))]
