"""A heat plot: each figure as a coloured tile."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.ticker import FuncFormatter

from mcsim.contracts import Integers
from mcsim.errors import InputError
from mcsim.render import numbers, style
from mcsim.simulation.analysis.cells import position
from mcsim.simulation.report import panels, scales
from mcsim.simulation.report.series import Series
from mcsim.simulation.statistics.measured import NORMAL_QUANTILE

MOST_ROWS = 100
MOST_TILES = 2000
_TILE = (0.6, 0.24)
_NO_CELL = -1


def heat(series: Series, scale: str, x: str | None) -> style.Figure:
    """Conditions by methods; or, for each method, the other factors by the factor `x`."""
    cells = np.arange(series.value.size).reshape(series.value.shape)
    if x is None:
        down, columns, blocks = series.conditions, series.legend(), {"": cells}
    else:
        factors = series.conditions.factors
        position(x, list(factors), "factor")
        (down, groups), columns = series.conditions.without(x), factors[x].labels
        tiles = np.full((len(series.methods), len(groups), len(columns)), _NO_CELL)
        for row, group in enumerate(groups):
            tiles[:, row, factors[x].codes[group]] = cells[group].T
        blocks = dict(zip(series.legend(), tiles, strict=True))
    if len(down) > MOST_ROWS or len(blocks) * len(down) * len(columns) > MOST_TILES:
        raise InputError(
            f"a heat plot has room for {MOST_ROWS} rows and {MOST_TILES} tiles. "
            "Draw the kind 'nested', or choose some levels with --at (in Python, results.sel)."
        )

    along = "" if x is None else series.conditions.described(x)
    rows = [", ".join(parts) for parts in panels.headings(down)]
    note = series.note + " Numbers are rounded at their Monte Carlo error."
    if series.incomplete.any():
        note += " Square brackets: some fits are missing or unsound. A cross: no estimate."
    slanted = panels.width_of(columns) > _TILE[0]
    across = min(len(blocks), max(12 // len(columns), 1))
    lines = -(-len(blocks) // across)
    width = max(across * (len(columns) * _TILE[0] + 0.2) + panels.width_of(rows) + 1.4, 4.5)
    height = lines * (len(rows) * _TILE[1] + 0.5 + slanted * panels.width_of(columns) / 2)
    figure = panels.captioned(series.title, (width, max(height + 0.3, 2.2)), note)
    grid = figure.subplots(lines, across, sharey=True, squeeze=False).ravel()
    colours = _colours(series, scale)
    for axes, (title, block) in zip(grid, blocks.items(), strict=False):
        _draw_tiles(axes, series, block, colours)
        axes.set(title=style.literal(title), xlabel=style.literal(along))
        axes.set_yticks(range(len(rows)), list(map(style.literal, rows)))
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.set_xticks(range(len(columns)), list(map(style.literal, columns)), **slant)
    for axes in grid[len(blocks) :]:
        axes.remove()
    bar = figure.colorbar(colours, ax=list(grid[: len(blocks)]), aspect=10 * max(height, 1.5))
    bar.set_label(panels.wrapped(series.name, int(max(height, 2) * 13)))
    bar.ax.spines[:].set_visible(False)
    if series.proportion:
        bar.ax.set_ylim(np.clip(colours.get_clim(), 0, 1).tolist())
    if isinstance(colours.norm, LogNorm):
        low, high = colours.get_clim()
        bar.set_ticks([tick for tick in scales.log_ticks(low, high, 9) if low <= tick <= high])
        bar.formatter = FuncFormatter(scales.tick)
        bar.minorticks_off()
    return figure


def _colours(series: Series, scale: str) -> ScalarMappable:
    """Colours diverge from a target that all cells share, and otherwise darken with the value."""
    values = series.value[~np.isnan(series.value)]
    targets = np.unique(series.target[~series.excluded])
    centre = targets[0] if len(targets) == 1 else np.nan
    values = np.append(values, centre) if np.isfinite(centre) else values
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    if series.is_logarithmic(scale) and 0 < low < high:
        if np.isfinite(centre):
            reach = max(high / centre, centre / low)
            return ScalarMappable(LogNorm(centre / reach, centre * reach), colormaps["RdBu_r"])
        low, *_, high = scales.log_ticks(low, high, 9)
        return ScalarMappable(LogNorm(low, high), colormaps["viridis_r"])
    if np.isfinite(centre):
        # Differences within the Monte Carlo error should stay pale.
        noise = np.nan_to_num(series.high - series.low, posinf=0)
        reach = max(high - centre, centre - low, 2 * np.median(noise)) or 1.0
        return ScalarMappable(CenteredNorm(centre, reach), colormaps["RdBu_r"])
    return ScalarMappable(Normalize(low, high if high > low else low + 1), colormaps["viridis_r"])


def _draw_tiles(axes: Axes, series: Series, block: Integers, colours: ScalarMappable) -> None:
    shown = (block != _NO_CELL) & ~series.excluded.flat[block]
    values = np.where(shown, series.value.flat[block], np.nan)
    errors = (series.high - series.low).flat[block] / (2 * NORMAL_QUANTILE)
    incomplete = series.incomplete.flat[block]
    edges = [np.arange(count + 1) - 0.5 for count in reversed(block.shape)]
    tiles = axes.pcolormesh(*edges, values, edgecolor="white", linewidth=0.5)
    tiles.set(norm=colours.norm, cmap=colours.cmap)
    for row, column in np.argwhere(shown):
        value, text, dark = values[row, column], "\N{MULTIPLICATION SIGN}", False
        if not np.isnan(value):
            text = numbers.to_error(value, errors[row, column])
            text = f"[{text}]" if incomplete[row, column] else text
            dark = np.dot(colours.to_rgba(value)[:3], (0.3, 0.59, 0.11)) < 0.5
        colour = "white" if dark else "black"
        axes.text(column, row, text, ha="center", va="center", size=7, c=colour, in_layout=False)
    axes.set_ylim(len(block) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
