"""A study's conditions as they are stored: listed rows, crossed with the levels of factors."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from mcsim.contracts import Flags
from mcsim.errors import InputError, suggestion
from mcsim.simulation.results.levels import stored_level
from mcsim.simulation.study.labels import level_text


@dataclass(frozen=True)
class Design:
    """The coordinates of the conditions, each a number or a text.

    Attributes
    ----------
    listed : for each parameter of `conditions`, its value in each listed condition
    crossed : for each parameter of `vary`, its levels
    """

    listed: dict[str, list[Any]]
    crossed: dict[str, list[Any]]

    @property
    def factors(self) -> dict[str, list[Any]]:
        return self.listed | self.crossed

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each dimension."""
        rows = {"condition": len(next(iter(self.listed.values())))} if self.listed else {}
        return rows | {name: len(levels) for name, levels in self.crossed.items()}

    def conditions(self) -> Iterator[dict[str, Any]]:
        """The levels of each condition, in the order of the results: the last changes fastest."""
        names = list(self.factors)
        rows = zip(*self.listed.values(), strict=True) if self.listed else [()]
        for row, *levels in product(rows, *self.crossed.values()):
            yield dict(zip(names, (*row, *levels), strict=True))

    def level(self, name: str, given: Any) -> Any:
        """The coordinate of a factor that `given` means, as a value or as typed."""
        if name not in self.factors:
            raise InputError(f"the study does not vary {name!r}. {suggestion(name, self.factors)}")
        text, levels = level_text(given), list(dict.fromkeys(self.factors[name]))
        if isinstance(levels[0], str):
            found = [level for level in levels if level.replace(" ", "") == text.replace(" ", "")]
            found.sort(key=lambda level: level != text)
        else:
            number = stored_level(_number(given), levels)
            found = [level for level in levels if level == number]
        if not found:
            known = map(level_text, levels)
            raise InputError(f"{name} has no level {text}. {suggestion(text, known)}")
        return found[0]

    def select(self, where: Mapping[str, list[Any]]) -> Flags:
        """Which conditions have one of the given coordinates of each factor in `where`."""
        axes = list(self.sizes)
        chosen = np.ones(list(self.sizes.values()), bool)
        for name, levels in where.items():
            axis = axes.index("condition" if name in self.listed else name)
            np.moveaxis(chosen, axis, 0)[~np.isin(self.factors[name], levels)] = False
        return chosen.reshape(-1)


def _number(given: Any) -> float:
    try:
        return given if isinstance(given, int) else float(given)
    except (TypeError, ValueError):
        return math.nan
