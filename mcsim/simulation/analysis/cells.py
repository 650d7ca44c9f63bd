"""Results as cells: one per condition and method, each holding its replicates."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from mcsim.contracts import Floats, Integers
from mcsim.errors import InputError, suggestion
from mcsim.simulation.results.layout import Status, factor_names, metric_names
from mcsim.simulation.results.subclasses import Dataset


def arranged(results: xr.Dataset) -> xr.Dataset:
    """`results`, or any selection from them, with the dimensions (*factors, method, replicate)."""
    if not isinstance(results, xr.Dataset) or "status" not in results:
        raise InputError(
            "expected the dataset that mcsim.run or mcsim.open_results returns, with its `status`"
        )
    for name in ("estimator", "replicate"):
        if name not in results.dims:
            results = results.expand_dims(name)
    if results["status"].size == 0:
        raise InputError("the results hold no fits")
    if results["status"].dims[-2:] == ("estimator", "replicate"):
        return results
    return results.transpose(..., "estimator", "replicate")


def label(level: object) -> str:
    """A factor's level or a method's label as text; whole numbers have no decimal point."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def labels(results: xr.Dataset, dimension: Hashable) -> list[str]:
    """The labels along one dimension."""
    return [label(level) for level in results[dimension].values.tolist()]


def conditions(results: xr.Dataset) -> list[tuple[str, ...]]:
    """The labels of every combination of levels, with the last factor varying fastest."""
    return list(product(*(labels(results, name) for name in factor_names(results))))


def position(name: object, known: Sequence[str], what: str) -> int:
    """Where `name` stands among the `known` choices, which a mistake's message offers."""
    if label(name) not in known:
        raise InputError(f"unknown {what} {name!r}. {suggestion(name, known)}")
    return known.index(label(name))


def chosen_metrics(results: xr.Dataset, names: str | Iterable[str] | None) -> list[str]:
    """The metrics asked for, among which `seconds` may be; by default all of the study's."""
    known = metric_names(results) + ["seconds"] * ("seconds" in results)
    if not known:
        raise InputError("the results hold no metric")
    if not names:
        return metric_names(results) or known
    names = [names] if isinstance(names, str) else dict.fromkeys(names)
    return [known[position(name, known, "metric")] for name in names]


def chosen_methods(
    results: xr.Dataset, names: str | Iterable[str] | None, baseline: str | None
) -> list[int]:
    """The positions of the methods asked for, and of the baseline; by default of all."""
    known = labels(results, "estimator")
    wanted = [names] if isinstance(names, str) else list(names or known)
    if baseline is not None:
        wanted.append(baseline)
    return list(dict.fromkeys(position(name, known, "method") for name in wanted))


def direction(results: xr.Dataset, metric: str) -> str | None:
    """Which way is better, "lower" or "higher", if the metric says so."""
    return results[metric].attrs.get("better")


def valid_values(results: xr.Dataset, metric: str) -> Floats:
    """A metric as a (*factors, method, replicate) array, NaN unless the fit succeeded."""
    status = results["status"].variable
    values = results[metric].variable.transpose(*status.dims).values
    return np.where(status.values == Status.SUCCESS, values, np.nan)


def shortfalls(status: Integers) -> dict[str, Integers]:
    """How many replicates of each cell `failed`, and how many were `not_run`."""
    return {
        "failed": np.count_nonzero(status > Status.SUCCESS, axis=-1),
        "not_run": np.count_nonzero(status == Status.NOT_RUN, axis=-1),
    }


def distinct(factor: str, taken: Collection[str]) -> str:
    """A factor's name beside statistics: `vary_sd` where a statistic is called `sd` too."""
    return f"vary_{factor}" if factor in taken else factor


def labelled(
    results: xr.Dataset, statistics: Mapping[str, Mapping[str, Any]], **further: Sequence[float]
) -> xr.Dataset:
    """Stack each metric's arrays of statistics along the dimensions (*factors, method, metric).

    An array with more axes than those has the `further` dimensions last.
    """
    names = list(next(iter(statistics.values())))
    taken = [*names, "metric", *further]
    coords: dict[str, Any] = {
        distinct(factor, taken): results[factor].values for factor in factor_names(results)
    }
    axis = len(coords) + 1
    coords |= {"estimator": results["estimator"].values, "metric": list(statistics)}
    coords |= {name: list(levels) for name, levels in further.items()}
    stacks = {name: np.stack([s[name] for s in statistics.values()], axis) for name in names}
    variables = {name: (list(coords)[: stack.ndim], stack) for name, stack in stacks.items()}
    return Dataset(variables, coords)
