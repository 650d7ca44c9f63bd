"""Where a curve that is known at a few levels, with error, first reaches a target."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import boxcox, inv_boxcox

from mcsim.contracts import Floats

# Tukey's ladder of powers; 0 is the logarithm.
POWERS = (1.0, 0.5, 0.0, -0.5, -1.0, 2.0)
_ROUNDING = 1e-12
_STEPS = np.linspace(0, 1, 201)


class Curve(NamedTuple):
    """Estimates at rising levels `x`, from which the target has been subtracted.

    Their intervals reach `down` and `up` from `y`. `correlation` is that of each estimate's error
    with the next one's. `power` is that of `x` against which such a curve tends to be straight.
    """

    x: Floats
    y: Floats
    down: Floats
    up: Floats
    correlation: Floats
    power: float


class Crossing(NamedTuple):
    """A level, NaN if the target is not reached. A limit beyond the levels is infinite."""

    value: float
    low: float
    high: float


class _Shape(NamedTuple):
    """Where the chord crosses, and where a bend could put the crossing.

    `bend` is the larger change of slope beside the step, as a multiple of what noise explains.
    """

    chord: float
    earliest: float
    latest: float
    bend: float


@np.errstate(all="ignore")
def first_crossing(curve: Curve) -> Crossing:
    """Interpolate where the curve first reaches zero, and where its confidence band does.

    The interval also allows for what the levels leave open of the curve's shape between them.
    """
    if curve.y[0] > 0:
        curve = curve._replace(y=-curve.y, down=curve.up, up=curve.down)
    reached = np.flatnonzero(curve.y >= 0)
    if not reached.size:
        return _never_reached(curve)
    after = max(int(reached[0]), 1)
    value, earliest, latest, power = _interpolated(curve, after)

    def band(shift: Floats) -> float:
        return _level(_reached(_in_power(curve, power), shift), power)

    first, last = band(curve.up), band(-curve.down)
    # A bend is a bias, which adds to the error in full.
    low, high = first - (value - earliest), last + (latest - value)
    # The two allowances together need not pass a level that is plainly on one side of the target.
    low, high = max(low, min(first, curve.x[after - 1])), min(high, max(last, curve.x[after]))
    return Crossing(value, float(low), float(high))


def _never_reached(curve: Curve) -> Crossing:
    """A negative curve crosses past the end that it rises to, or past either if it may be level."""
    rise = curve.y[-1] - curve.y[0]
    if rise > math.hypot(curve.up[0], curve.down[-1]):
        return Crossing(math.nan, _reached(curve, curve.up), math.inf)
    if -rise > math.hypot(curve.down[0], curve.up[-1]):
        return Crossing(math.nan, -math.inf, _reached(curve._replace(y=-curve.y), -curve.up))
    return Crossing(math.nan, -math.inf, math.inf)


def _in_power(curve: Curve, power: float) -> Curve:
    return curve if power == 1 else curve._replace(x=boxcox(curve.x, power))


def _level(x: float, power: float) -> float:
    return float(x if power == 1 or math.isinf(x) else inv_boxcox(x, power))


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


def _interpolated(curve: Curve, after: int) -> tuple[float, float, float, float]:
    """The crossing against the straightest power, its limits by shape, and that power.

    Every power that is straight within the noise is plausible, and so widens the limits.
    """
    powers = [power for power in POWERS if power == 1 or curve.x[0] > 0 or curve.x[0] == 0 < power]
    shapes = {power: _shape(_in_power(curve, power), after) for power in powers}
    best = min(powers, key=lambda power: (max(shapes[power].bend, 1), abs(power - curve.power)))
    levels = [
        _level(x, power)
        for power, shape in shapes.items()
        if power == best or shape.bend <= 1
        for x in (shape.earliest, shape.latest)
    ]
    return _level(shapes[best].chord, best), min(levels), max(levels), best


def _shape(curve: Curve, after: int) -> _Shape:
    """A bent curve runs between its chord and the extensions of the neighbouring chords.

    Across a jump, such as a breakdown, those span the whole step.
    """
    x, y, step = curve.x, curve.y, after - 1
    widths = np.diff(x)
    slopes = np.diff(y) / widths
    chord = float(x[step] - (y[step] and y[step] / slopes[step]))
    if len(slopes) == 1:
        return _Shape(chord, x[0], x[1], math.inf)
    errors = (curve.down + curve.up) / 2
    left, right = errors[:-1], errors[1:]
    noise = np.sqrt(np.abs(left**2 + right**2 - 2 * curve.correlation * left * right)) / widths

    extended, bends = [], []
    for neighbour, shared in ((step - 1, step), (after, after)):
        if not 0 <= neighbour < len(slopes):  # the end of the grid may bend as the other side does
            neighbour = 2 * step - neighbour
        change = slopes[neighbour] - slopes[step]
        doubt = noise[neighbour] + noise[step] + _ROUNDING * slopes[step]
        bends.append(abs(change) / doubt)
        slope = slopes[neighbour] + np.sign(change) * doubt
        run = y[shared] and -y[shared] / max(slope, 0.0)
        extended.append(
            float(np.clip(x[shared] + run, x[step], x[after])) if bends[-1] > 1 else chord
        )
    # A curve that bends one way throughout stays within the nearer of the two extensions.
    if min(extended) > chord or max(extended) < chord:
        extended = [chord, min(extended, key=lambda end: abs(end - chord))]
    return _Shape(chord, min(extended), max(extended), max(bends))
