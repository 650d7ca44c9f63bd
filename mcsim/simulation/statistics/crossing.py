"""Where a curve that is known at a few levels, with error, first reaches a target."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import boxcox, inv_boxcox

from mcsim.contracts import Floats
from mcsim.simulation.statistics.measured import NORMAL_QUANTILE

# Tukey's ladder of powers; 0 is the logarithm. A power curve is straight in the root of n.
POWERS = (1.0, 0.5, 0.0, -0.5, -1.0, 2.0)
_STEPS = np.linspace(0, 1, 201)


class Curve(NamedTuple):
    """Estimates at rising levels `x`, from which the target has been subtracted.

    Their intervals reach `down` and `up` from `y`. `correlation` is that of each estimate's error
    with the next one's.
    """

    x: Floats
    y: Floats
    down: Floats
    up: Floats
    correlation: Floats


class Crossing(NamedTuple):
    """A level, NaN if the target is not reached. A limit beyond the levels is infinite."""

    value: float
    low: float
    high: float


@np.errstate(all="ignore")
def first_crossing(curve: Curve) -> Crossing:
    """Interpolate where the curve first reaches zero, and where its confidence band does.

    The interval also allows for what the levels leave open of the curve's shape between them.
    """
    if curve.y[0] > 0:
        curve = curve._replace(y=-curve.y, down=curve.up, up=curve.down)
    reached = np.flatnonzero(curve.y >= 0)
    if not reached.size:
        return Crossing(math.nan, _reached(curve, curve.up), math.inf)
    after = max(int(reached[0]), 1)
    power = _straightest(curve, after)
    curve = curve._replace(x=curve.x if power == 1 else boxcox(curve.x, power))
    value = max(_reached(curve, 0 * curve.y), curve.x[0])
    earliest, latest = _shape_limits(curve, after, value)
    low = value - math.hypot(value - _reached(curve, curve.up), value - earliest)
    high = value + math.hypot(_reached(curve, -curve.down) - value, latest - value)

    def level(x: float) -> float:
        if x < curve.x[0] or x > curve.x[-1]:
            return math.copysign(math.inf, x - value)
        return float(x if power == 1 else inv_boxcox(x, power))

    # Neither allowance alone leads past a level that is plainly on one side of the target.
    low = max(low, min(_reached(curve, curve.up), curve.x[after - 1]))
    high = min(high, max(_reached(curve, -curve.down), curve.x[after]))
    return Crossing(level(value), level(low), level(high))


def _reached(curve: Curve, shift: Floats) -> float:
    """Where the interpolated curve, moved by its interpolated errors `shift`, first reaches 0."""

    def between(values: Floats) -> tuple[Floats, Floats]:
        return np.outer(values[:-1], 1 - _STEPS), np.outer(values[1:], _STEPS)

    left, right = between(shift)
    variance = left**2 + right**2 + 2 * curve.correlation[:, None] * left * right
    band = np.add(*between(curve.y)) + np.sign(left + right) * np.sqrt(np.maximum(variance, 0))
    x, band = np.add(*between(curve.x)).ravel(), band.ravel()
    first = int(np.argmax(band >= 0))
    if first == 0:
        return -math.inf if band[0] >= 0 else math.inf
    return float(np.interp(0, band[first - 1 : first + 1], x[first - 1 : first + 1]))


def _straightest(curve: Curve, after: int) -> float:
    """The power of the levels against which the curve bends least around the crossing."""
    near = slice(max(after - 2, 0), after + 2)
    x, rises = curve.x[near], np.diff(curve.y[near])
    if len(x) < 3 or curve.x[0] <= 0 or (rises <= 0).any():
        return 1.0
    return min(POWERS, key=lambda power: np.ptp(np.log(rises / np.diff(boxcox(x, power)))))


def _shape_limits(curve: Curve, after: int, chord: float) -> tuple[float, float]:
    """How far from the `chord`'s crossing a bend could put the true one.

    A bent curve runs between its chord and the neighbouring chords' extensions. Across a jump,
    such as a breakdown, those span the whole step.
    """
    x, y, step = curve.x, curve.y, after - 1
    widths = np.diff(x)
    slopes = np.diff(y) / widths
    errors = (curve.down + curve.up) / (2 * NORMAL_QUANTILE)
    left, right = errors[:-1], errors[1:]
    noise = np.sqrt(np.abs(left**2 + right**2 - 2 * curve.correlation * left * right)) / widths

    if len(slopes) == 1:
        return x[0], x[1]
    extended = []
    for neighbour, shared in ((step - 1, step), (after, after)):
        if not 0 <= neighbour < len(slopes):  # the end of the grid may bend as the other side does
            neighbour = 2 * step - neighbour
        # Only the part of a bend that exceeds the noise counts.
        doubt = NORMAL_QUANTILE * (noise[neighbour] + noise[step])
        slope = np.clip(slopes[step], slopes[neighbour] - doubt, slopes[neighbour] + doubt)
        run = -y[shared] / max(slope, 0.0) if y[shared] else 0.0
        extended.append(float(np.clip(x[shared] + run, x[step], x[after])))
    if min(extended) > chord:
        return chord, min(extended)
    if max(extended) < chord:
        return max(extended), chord
    return min(extended), max(extended)
