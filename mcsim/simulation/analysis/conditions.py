"""A study's conditions as one list, whether they were crossed, listed or both."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.contracts import Integers
from mcsim.simulation.results import layout, levels


class Factor(NamedTuple):
    """A parameter's distinct levels, and the position among them of each condition's."""

    levels: list[Any]
    codes: Integers

    @property
    def labels(self) -> list[str]:
        """The levels as tables and figures show them."""
        return levels.short_labels(self.levels)

    @property
    def is_numeric(self) -> bool:
        """Whether the levels can lie on an axis."""
        return all(type(level) in (int, float) and math.isfinite(level) for level in self.levels)


@dataclass(frozen=True)
class Conditions:
    """For each factor dimension, a table of the parameters along it. The last varies fastest."""

    axes: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, results: xr.Dataset) -> Conditions:
        """The conditions that `results` holds."""
        return cls(
            {
                dimension: pd.DataFrame(
                    {
                        name: results[name].values
                        for name in layout.parameters_along(results, dimension)
                    }
                )
                for dimension in layout.factor_dimensions(results)
            }
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes of the factor dimensions."""
        return tuple(map(len, self.axes.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def factors(self) -> dict[str, Factor]:
        """Every parameter that the study varies or lists."""
        found = {}
        for table, places in zip(self.axes.values(), self._places(), strict=True):
            for name in table:
                codes, distinct = pd.factorize(table[name], use_na_sentinel=False)
                found[name] = Factor(distinct.tolist(), codes[places])
        return found

    def rows(self, in_full: bool = False) -> list[tuple[str, ...]]:
        """Each condition's levels as text."""
        columns = []
        for factor in self.factors.values():
            texts = map(levels.label, levels.tidied(factor.levels)) if in_full else factor.labels
            columns.append(np.array(list(texts), dtype=object)[factor.codes])
        return list(zip(*columns, strict=True)) if columns else [()]

    def companions(self, name: str) -> list[str]:
        """The listed parameters that a factor's level settles, if it never changes without them."""
        table = next(table for table in self.axes.values() if name in table)
        others = table.drop(columns=name)
        if others.empty or others.duplicated().any():
            return []
        settled = others.groupby(table[name], dropna=False).nunique(dropna=False).max() == 1
        return list(others.columns[settled & (others.nunique(dropna=False) > 1)])

    def described(self, name: str) -> str:
        """A factor and its `companions`, such as "n (with p)"."""
        companions = ", ".join(self.companions(name))
        return f"{name} (with {companions})" if companions else name

    def without(self, name: str) -> tuple[Conditions, list[Integers]]:
        """What remains without a factor and its `companions`, and the conditions merged in each."""
        ignored = {name, *self.companions(name)}
        axes, groups = {}, np.zeros(len(self), dtype=np.int64)
        for (dimension, table), places in zip(self.axes.items(), self._places(), strict=True):
            if rest := [column for column in table if column not in ignored]:
                codes = table.groupby(rest, sort=False, dropna=False).ngroup().to_numpy()
                table = table[rest].drop_duplicates(ignore_index=True)
                axes[dimension if len(rest) > 1 else rest[0]] = table
                groups = groups * len(table) + codes[places]
        ends = np.cumsum(np.bincount(groups))[:-1]
        return Conditions(axes), np.split(np.argsort(groups, kind="stable"), ends)

    def coordinates(self, taken: Collection[str]) -> tuple[list[str], xr.Coordinates]:
        """The dimensions and coordinates of a dataset whose other names are `taken`."""
        dimensions, found = [], xr.Coordinates()
        for dimension, table in self.axes.items():
            dimensions.append(distinct(dimension, taken))
            if dimension in table:
                found[dimensions[-1]] = np.array(table[dimension].tolist())
            else:
                index = pd.MultiIndex.from_frame(table, names=[distinct(n, taken) for n in table])
                found.update(xr.Coordinates.from_pandas_multiindex(index, dimensions[-1]))
        return dimensions, found

    def _places(self) -> tuple[Integers, ...]:
        return np.unravel_index(np.arange(len(self)), self.shape) if self.axes else ()


def distinct(factor: str, taken: Collection[str]) -> str:
    """A factor's name beside statistics: `vary_sd` where a statistic is called `sd` too."""
    return f"vary_{factor}" if factor in taken else factor
