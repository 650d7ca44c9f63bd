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

    def without(self, name: str) -> tuple[Conditions, list[Integers]]:
        """The conditions that remain once a factor is ignored, and those that each stands for."""
        axes, groups = {}, np.zeros(len(self), dtype=np.int64)
        for (dimension, table), places in zip(self.axes.items(), self._places(), strict=True):
            if rest := [column for column in table if column != name]:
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
