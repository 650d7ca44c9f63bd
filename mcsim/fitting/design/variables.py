"""A table's columns by name, from a file or a data frame, as expressions read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.datafile.categories import TRUTH
from mcsim.datafile.rows import tidy
from mcsim.errors import InputError


@dataclass(frozen=True)
class Variables:
    """Named columns.

    Attributes
    ----------
    values : (n, columns) array, NaN where a cell is missing
    levels : those of each category, whose `values` are positions among them
    rows : the rows' numbers, for messages
    """

    names: Sequence[str]
    values: Floats
    levels: Mapping[str, tuple[str, ...]]
    rows: Integers

    def position(self, name: str) -> int:
        """Where the column of this name is; its letter case matters only if it has to."""
        found = self._positions.get(name)
        return self._positions[tidy(name).casefold()] if found is None else found

    def levels_of(self, name: str) -> tuple[str, ...] | None:
        """The levels that occur in this column, if it is a category."""
        if (levels := self._all_levels(name)) is None:
            return None
        codes = np.unique(self.values[:, self.position(name)])
        return tuple(levels[int(code)] for code in codes[~np.isnan(codes)])

    def numbers(self, name: str) -> Floats:
        """The column as numbers. A category has them if its levels are numbers or truth values."""
        values, levels = self.values[:, self.position(name)], self._all_levels(name)
        if levels is None or levels == TRUTH:
            return values
        try:
            numbers = np.array([*map(float, levels), np.nan])
        except ValueError:
            raise InputError(f"{name!r} is a category, so nothing can be computed of it") from None
        return numbers[np.nan_to_num(values, nan=-1).astype(int)]

    def dummy(self, name: str, level: str) -> Floats:
        """1 where this category has the `level`, and 0 where it has another."""
        codes, levels = self.values[:, self.position(name)], self._all_levels(name) or ()
        code = levels.index(level) if level in levels else -1
        return np.where(np.isnan(codes), np.nan, codes == code)

    def first_row(self, name: str, level: str) -> int:
        """The number of the first row in which this category has the `level`."""
        return int(self.rows[np.nanargmax(self.dummy(name, level))])

    def _all_levels(self, name: str) -> tuple[str, ...] | None:
        return self.levels.get(self.names[self.position(name)])

    @cached_property
    def _positions(self) -> dict[str, int]:
        folded = {tidy(name).casefold(): j for j, name in enumerate(self.names)}
        return folded | {name: j for j, name in enumerate(self.names)}
