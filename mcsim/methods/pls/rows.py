"""The data of a PLS fit."""

from typing import NamedTuple

from mcsim.contracts import Flags, Floats, Integers


class Rows(NamedTuple):
    """The (p + q, n) `columns`, predictors first, with each row's group and prior weight if any."""

    columns: Floats
    p: int
    groups: Integers | None = None
    weights: Floats | None = None

    def only(self, rows: Flags | Integers) -> "Rows":
        """A copy of the marked or numbered rows."""
        numbers = rows.nonzero()[0] if rows.dtype == bool else rows
        return Rows(
            self.columns.take(numbers, axis=1),
            self.p,
            None if self.groups is None else self.groups[numbers],
            None if self.weights is None else self.weights[numbers],
        )
