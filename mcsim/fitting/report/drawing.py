"""What a fit's figures share: panels, rows drawn by their class, and an axis of predictors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mcsim.contracts import Floats
from mcsim.fitting.diagnostics import classes as rows
from mcsim.render import style

LOOKS = {
    rows.REGULAR: ("#8C8C8C", "o"),
    rows.GOOD_LEVERAGE: (style.COLOURS[0], "s"),
    rows.ORTHOGONAL: (style.COLOURS[2], "D"),
    rows.VERTICAL: (style.COLOURS[1], "^"),
    rows.BAD_LEVERAGE: (style.ALERT, "v"),
}
_ROWS_NAMED = 10
MOST_PANELS = 12


def panels(figure: style.Figure, count: int, across: int) -> list[Axes]:
    """`count` panels, in rows of `across`."""
    across = min(count, across)
    return [figure.add_subplot(math.ceil(count / across), across, i + 1) for i in range(count)]


def panels_by_response(count: int) -> tuple[style.Figure, list[Axes]]:
    """A figure with about square panels for the first of `count` responses."""
    count = min(count, MOST_PANELS)
    across = 2 if count in (2, 4) else min(count, 3)
    height = 3.8 if across == 1 else 6.6 / across * math.ceil(count / across)
    figure = style.Figure((5.2 if across == 1 else 7.2, height))
    return figure, panels(figure, count, across)


def along_predictors(axes: Axes, names: Sequence[str]) -> Floats:
    """Label the horizontal axis with some of the `names`, and give all their positions."""
    ticks = np.unique(np.linspace(0, len(names) - 1, 7).round().astype(int))
    axes.set_xticks(ticks, [style.literal(f"{names[tick]:.14}") for tick in ticks])
    return np.arange(len(names), dtype=float)


def scatter(
    axes: Axes,
    classes: np.ndarray,
    x: Floats,
    y: Floats,
    priority: Floats,
    labels: Sequence[object],
) -> None:
    """Draw the rows by class, and label those of the highest positive `priority`."""
    for name, (colour, marker) in LOOKS.items():
        own = classes == name
        many = bool(np.count_nonzero(own) > 300)
        look: dict[str, Any] = {"color": colour, "marker": marker, "ms": 2.5 if many else 5}
        axes.plot(x[own], y[own], ls="", mew=0, alpha=0.6 if many else 0.9, rasterized=many, **look)
    axes.margins(0.07)
    axes.autoscale_view()
    named = np.argsort(-priority, kind="stable")[: min(np.count_nonzero(priority), _ROWS_NAMED)]
    first = {str(labels[i]): i for i in named[::-1]}  # scans of one sample share a label
    _label(axes, [((x[i], y[i]), f"{labels[i]!s:.20}") for i in named if i in first.values()])


def _label(axes: Axes, points: list[tuple[tuple[float, float], str]]) -> None:
    """Write each text to the right or left of its point, unless it would cover another."""
    taken: list[tuple[float, float, float]] = []
    for point, text in points:
        across, up = (axes.transScale + axes.transLimits).transform(point)
        width = 0.018 * (len(text) + 1)
        for offset, align, start in [(3.5, "left", across), (-3.5, "right", across - width)]:
            end = start + width
            clear = all(abs(up - y) > 0.04 or start >= x1 or end <= x0 for x0, x1, y in taken)
            if clear and start > 0 and end < 1:
                taken.append((start, end, up))
                look: dict[str, Any] = {"textcoords": "offset points", "ha": align, "fontsize": 7}
                axes.annotate(style.literal(text), point, (offset, 2), **look)
                break


def class_legend(figure: style.Figure, classes: np.ndarray) -> None:
    """Name and count the classes below the figure."""
    entries = {
        f"{name} ({count:,})": Line2D([], [], color=colour, marker=marker, linestyle="")
        for name, (colour, marker) in LOOKS.items()
        if (count := np.count_nonzero(classes == name))
    }
    spacing = {"handletextpad": 0.1, "columnspacing": 0.8}
    across = 5 if figure.get_figwidth() > 6 else 3
    style.legend(figure, entries, loc="outside lower center", ncols=across, **spacing)
