"""Columns of text, as the levels of a category."""

import math
import re
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.datafile.numbers import MISSING, UNSAVED_FORMULA, any_number
from mcsim.datafile.rows import tidy

TRUTH = ("FALSE", "TRUE")

# "none" is a treatment, and "-" a level of a factorial design.
_MISSING = MISSING - {"none", "-"}
_DATE_OR_TIME = re.compile(r"\d+([-/.])\w+\1\d+.*|\d+:\d\d.*")
_AMOUNT = re.compile(r"(\D*?)[-+]?\d[\d.,]*\s*(\D*)")


class Category(NamedTuple):
    """Each row's position among the sorted `levels`, or NaN where its cell is missing."""

    codes: Floats
    levels: tuple[str, ...]


def as_category(cells: list[str], values: Floats, rows: Flags) -> Category:
    """The category of a column's `cells` in these `rows`, given their `values` as numbers."""
    numbers = dict(zip(cells, values.tolist(), strict=True))
    used = {cell for cell, kept in zip(cells, rows.tolist(), strict=True) if kept}
    named = {cell: level_name(cell, numbers[cell]) for cell in used if cell.lower() not in _MISSING}
    levels = sorted_levels(set(named.values()))
    if set(levels) <= set(TRUTH):
        levels = TRUTH
    positions = {level: float(position) for position, level in enumerate(levels)}
    codes = {cell: positions[level] for cell, level in named.items()}
    return Category(np.array([codes.get(cell, math.nan) for cell in cells]), levels)


def level_name(cell: str, value: float = math.inf) -> str:
    """One name for all the ways to write a level, such as 1.0 and 1, or True and TRUE."""
    if math.isfinite(value) and abs(value) < 2**53:
        return repr(value + 0.0).removesuffix(".0")
    return cell.upper() if cell.upper() in TRUTH else tidy(cell)


def sorted_levels(levels: set[str]) -> tuple[str, ...]:
    """Numbers by size, and then words by the alphabet."""

    def key(level: str) -> tuple[float, str, str]:
        value = any_number(level)
        return value if math.isfinite(value) else math.inf, level.casefold(), level

    return tuple(sorted(levels, key=key))


def is_text(cells: list[str], values: Floats, rows: Flags) -> bool:
    """Whether these rows hold words and no number, however it is written or stored."""
    if np.isfinite(values[rows]).any():
        return False
    words = {cells[row] for row in np.flatnonzero(rows & np.isinf(values)).tolist()}
    if UNSAVED_FORMULA in words or any(math.isfinite(any_number(word)) for word in words):
        return False
    return bool(words)


def spelled_alike(levels: tuple[str, ...]) -> tuple[str, str] | None:
    """Two levels that differ only in letter case, in the width of letters or in a full stop."""
    seen: dict[str, str] = {}
    for level in levels:
        first = seen.setdefault(normalize("NFKC", level).casefold().rstrip("."), level)
        if first != level:
            return first, level
    return None


def quantity_in(levels: tuple[str, ...]) -> str | None:
    """What these levels are if they are numbers in disguise, and so seldom meant as a category."""
    if all(map(_DATE_OR_TIME.fullmatch, levels)):
        return "dates or times"
    amounts = [_AMOUNT.fullmatch(level) for level in levels]
    units = {amount.groups() if amount else None for amount in amounts}
    if len(units) == 1 and (unit := units.pop()) and unit[1] and not unit[0]:
        return "numbers with a unit"
    return None
