"""The scale of a figure's value axis, and ticks that label all of it."""

import math
import re
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import Transform

from mcsim.contracts import Floats
from mcsim.simulation.statistics.moments import quantiles

# On a linear axis this much longer than a cell's typical value, that cell shrinks to a sliver.
LOG_SPAN = 20
_MOST_TICKS = {"x": 5, "y": 9}
_LARGEST_POWER = 307
_MARGIN = 0.04

Which = Literal["x", "y"]


def set_scale(axes: Axes, which: Which, values: Floats, scale: str) -> None:
    """Give an axis the scale that shows `values`, whose last axis holds one cell's.

    With "auto" it is logarithmic where they span decades. Values of zero or less are never
    dropped: the axis is then linear near zero and logarithmic beyond.
    """
    sizes = np.abs(values)
    sizes[sizes == 0] = np.nan
    typical = np.fmin.reduce(quantiles(sizes, [0.5]), axis=None)
    largest = np.fmax.reduce(sizes, axis=None)
    axis, rescale = (axes.xaxis, axes.set_xscale) if which == "x" else (axes.yaxis, axes.set_yscale)
    if scale == "linear" or not largest >= typical * (LOG_SPAN if scale == "auto" else 1):
        axis.set_major_locator(
            MaxNLocator(4 if which == "x" else 6, steps=[1, 2, 5, 10], min_n_ticks=3)
        )
        return
    if (values <= 0).any():
        rescale("asinh", linear_width=typical)
    else:
        rescale("log")
    axis.set_major_formatter(FuncFormatter(tick))
    axis.set_minor_locator(NullLocator())
    show_range(axes, which, np.nanmin(values), np.nanmax(values))


def show_range(axes: Axes, which: Which, low: float, high: float) -> tuple[float, float]:
    """Fix an axis around this range. Unless linear, it gets a tick at or past each end."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    transform = axis.get_transform()
    if axis.get_scale() != "linear":
        if axis.get_scale() == "log":
            ticks = log_ticks(low, high, _MOST_TICKS[which])
        else:
            ticks = _signed_ticks(low, high, transform, _MOST_TICKS[which])
        axis.set_major_locator(FixedLocator(ticks))
        low, high = min(low, ticks[0]), max(high, ticks[-1])
    ends = transform.transform(np.array([low, high]))
    margin = _MARGIN * (ends[1] - ends[0] or abs(ends[0]) or 1.0)
    with np.errstate(over="ignore"):
        limits = transform.inverted().transform(ends + np.array([-margin, margin]))
    # A diverged method's values leave no room for a margin below the largest float.
    limits = np.where(np.isfinite(limits) & (limits != 0), limits, [low, high])
    axes.set(**{f"{which}lim": limits})
    return limits[0], limits[1]


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """The finest round numbers, at most `most`, that reach from `low` or less to `high` or more."""
    if high < 3 * low:
        even = MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(low * 0.999, high * 1.001)
        if even[0] > 0:
            return list(even)
    first, last = math.floor(math.log10(low)), min(math.ceil(math.log10(high)), _LARGEST_POWER)
    for leading in ((1, 2, 5), (1, 3)):
        ticks = np.array([float(f"{d}e{p}") for p in range(first, last + 1) for d in leading])
        start = max(int(np.searchsorted(ticks, low, "right")) - 1, 0)
        if len(ticks := ticks[start : np.searchsorted(ticks, high) + 1]) <= most:
            return ticks.tolist()
    # Ticks whole decades apart, with the leading digit that overshoots the values least.
    powers = {digit: _powers(digit, low, high, most) for digit in (1, 2, 3, 5)}
    digit = min(powers, key=lambda digit: powers[digit][-1] - powers[digit][0])
    return [float(f"{digit}e{min(power, _LARGEST_POWER)}") for power in powers[digit]]


def _powers(digit: int, low: float, high: float, most: int) -> range:
    """At most `most` evenly spaced powers of ten which, times `digit`, enclose the range."""
    first = math.floor(math.log10(low) - math.log10(digit))
    last = math.ceil(math.log10(high) - math.log10(digit))
    stride = math.ceil((last - first) / (most - 1))
    return range(first, last + stride, stride)


def _signed_ticks(low: float, high: float, transform: Transform, most: int) -> list[float]:
    """Zero, a round number past each end, and the powers of ten between that have room."""
    ends = [
        math.copysign(log_ticks(abs(end) / 4, abs(end), 9)[-1], end)
        for end in (min(low, 0), max(high, 0))
        if end
    ]
    ticks = [0.0, *ends]
    places = transform.transform(np.array(ticks)).tolist()
    gap = np.ptp(places) / most
    for end in ends:
        for power in range(math.floor(math.log10(abs(end))), -_LARGEST_POWER, -1):
            candidate = math.copysign(10.0**power, end)
            (place,) = transform.transform(np.array([candidate]))
            if abs(place) < gap:
                break
            if min(abs(place - other) for other in places) >= gap:
                ticks.append(candidate)
                places.append(place)
    return sorted(ticks)


def tick(value: float, _position: int | None = None) -> str:
    """A tick's short label."""
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.4g}").replace("-", "\N{MINUS SIGN}")
