"""A factor's numeric levels as people write them, without the noise of binary arithmetic."""

import math
from collections.abc import Sequence
from typing import Any

# Arithmetic such as 0.1 + 0.2 errs by less than this, relative to its operands.
_NOISE = 1e-14
_DIGITS_SHOWN = 6


def tidy(level: float) -> float:
    """0.3 for 0.30000000000000004; a number that needs all its digits keeps them."""
    short = _cut(level)
    return short if math.isclose(short, level, rel_tol=_NOISE) else level


def tidied(levels: Sequence[Any]) -> list[Any]:
    """All of a factor's levels as `tidy` gives them, unless that would make two of them one."""
    largest = max((abs(x) for x in levels if isinstance(x, float) and math.isfinite(x)), default=0)

    def meant(level: float) -> float:
        # Where a range passes zero it leaves 5.551115123125783e-17, which nobody would type.
        is_residue = abs(level) < _NOISE * largest and _cut(level) != tidy(level)
        return 0.0 if is_residue else tidy(level)

    neat = [meant(x) if isinstance(x, float) else x for x in levels]
    return neat if len(set(neat)) == len(set(levels)) else list(levels)


def label(level: object) -> str:
    """A level or a method's label as text, in full; whole numbers have no decimal point."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def short_labels(levels: Sequence[Any]) -> list[str]:
    """All of a factor's levels as tables and figures show them: 0.333333 for a third."""
    levels = tidied(levels)
    short = [
        float(f"{x:.{_DIGITS_SHOWN}g}") if isinstance(x, float) and tidy(x) != _cut(x) else x
        for x in levels
    ]
    return list(map(label, short if len(set(short)) == len(set(levels)) else levels))


def _cut(level: float) -> float:
    return float(f"{level:.10g}")


def stored_level(number: float, levels: Sequence[Any]) -> Any:
    """The one of `levels` that is `number` within rounding, or is shown as it; else `number`."""
    if number in levels:
        return number
    for level, meant, shown in zip(levels, tidied(levels), short_labels(levels), strict=True):
        if math.isclose(number, meant, rel_tol=100 * _NOISE) or float(shown) == number:
            return level
    return number
