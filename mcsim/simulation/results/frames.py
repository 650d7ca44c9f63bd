"""Results from and to a long table, with a row for each replicate of each method."""

import json
import math
from collections.abc import Hashable, Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.contracts import Floats, Integers
from mcsim.errors import InputError, suggestion
from mcsim.simulation.results import layout
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, Status
from mcsim.simulation.results.levels import label, tidied
from mcsim.simulation.results.subclasses import Dataset

# A table that fills less of its grid than this is misread, and the grid might not fit in memory.
LEAST_FILLED = 0.02
_RESERVED = ("method", "estimator", "replicate", "estimand", "metric", "condition")
_NO_ESTIMATE = "the imported table has no finite estimate"
_BOUNDS = {"se": (0, math.inf), "degrees_of_freedom": (0, math.inf), "p_value": (0, 1)}


def from_frame(
    frame: pd.DataFrame,
    *,
    method: str,
    replicate: str,
    estimate: str,
    truth: float | str,
    se: str | None = None,
    by: str | Sequence[str] = (),
    estimand: str | None = None,
    df: str | None = None,
    low: str | None = None,
    high: str | None = None,
    p: str | None = None,
    title: str = "",
) -> xr.Dataset:
    """Results of a study that was run elsewhere.

    A row without a finite estimate is a failed fit, and an absent row one that was not run. A
    method with no row at all in a condition is excluded from it.

    Parameters
    ----------
    frame : a pandas DataFrame, with a row for each condition, method, replicate and estimand
    method, replicate, estimate : the names of those columns. Within a condition, rows with the same
        replicate are taken to come from the same sample
    truth : a number, or the name of a column
    by : the columns that tell the conditions apart
    estimand : the column that names the estimand; without it, the one estimand is named `estimate`
    se, df, low, high, p : the columns of what `mcsim.Estimates` describes
    title : for tables and figures
    """
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("expected a pandas DataFrame with at least one row")
    by = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    keys = [*by, method, replicate] + [estimand] * (estimand is not None)
    for name in {name for name in keys if keys.count(name) > 1}:
        raise InputError(f"the column {name!r} is given two roles")
    coords, conditions = _conditions(frame, by)
    shape = [coords.sizes[name] for name in coords.dims]
    methods, labels = _codes(frame, method, in_order=True)
    replicates, numbers = _replicates(frame, replicate, conditions)
    estimands, names = (0, [estimate]) if estimand is None else _codes(frame, estimand, True)
    dims = [*coords.dims, "estimator", "replicate", "estimand"]
    coords.update({"estimator": list(map(label, labels)), "replicate": numbers})
    coords["estimand"] = list(map(label, names))
    shape += [len(labels), len(numbers), len(names)]
    if len(frame) < LEAST_FILLED * math.prod(shape):
        raise InputError(
            f"{len(frame):,} rows are far too few for {math.prod(shape[:-3]):,} conditions, "
            f"{len(labels):,} methods and {len(numbers):,} replicates. "
            "Are the columns the right ones?"
        )
    places = ((conditions * len(labels) + methods) * len(numbers) + replicates) * len(names)
    places += estimands
    _refuse_repeats(frame, places, keys)

    def spread(values: Any, absent: Any = np.nan) -> Any:
        grid = np.full(math.prod(shape), absent)
        grid[places] = values
        return grid.reshape(shape)

    columns = dict(zip(ESTIMAND_VARIABLES, (estimate, se, df, low, high, p, truth), strict=True))
    values = {role: _numbers(frame, role, column) for role, column in columns.items()}
    if (crossed := np.flatnonzero(values["low"] > values["high"])).size:
        raise InputError(f"{low!r} is above {high!r} in row {crossed[0] + 1}")
    values["estimate"] = np.where(np.isinf(values["estimate"]), np.nan, values["estimate"])
    variables: dict[str, Any] = {role: (dims, spread(each)) for role, each in values.items()}
    status = _status(spread(True, False), variables["estimate"][1])
    variables["seconds"] = (dims[:-1], np.full(status.shape, np.nan))
    variables["status"] = (dims[:-1], status, layout.status_attributes())
    variables["message"] = (dims[:-1], (status > Status.SUCCESS).astype(np.int32))
    attributes = {
        "format_version": layout.FORMAT_VERSION,
        "title": title,
        "study": layout.IMPORTED,
        "versions": "{}",
        "messages": json.dumps(["", _NO_ESTIMATE]),
    }
    return Dataset(variables, coords, attributes)


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    if not isinstance(name, Hashable) or name not in frame.columns:
        raise InputError(f"there is no column {name!r}. {suggestion(name, frame.columns)}")
    if frame[name].ndim > 1:
        raise InputError(f"several columns are named {name!r}")
    return frame[name]


def _codes(frame: pd.DataFrame, name: str, in_order: bool = False) -> tuple[Integers, list[Any]]:
    """Each row's position among a column's distinct values: rising numbers, or text as it comes.

    A categorical column keeps the order of its categories.
    """
    column = _column(frame, name)
    ordered = column.dtype == "category" or (column.dtype.kind in "iuf" and not in_order)
    codes, distinct = pd.factorize(column, sort=ordered)
    if (codes < 0).any():
        raise InputError(f"{name!r} is missing in row {np.argmin(codes) + 1}")
    levels = distinct.tolist()
    if all(type(level) in (int, float) for level in levels):
        return codes, [int(x) for x in levels] if all(x % 1 == 0 for x in levels) else levels
    texts = np.array([str(x).lower() if isinstance(x, bool) else str(x) for x in levels], object)
    merged, distinct = pd.factorize(texts)
    return merged[codes], distinct.tolist()


def _conditions(frame: pd.DataFrame, by: list[str]) -> tuple[xr.Coordinates, Integers]:
    """Crossed dimensions if every combination occurs, and otherwise a list; and each row's."""
    places = np.zeros(len(frame), dtype=np.int64)
    codes, levels = {}, {}
    for column in by:
        taken = column in (*_RESERVED, *ESTIMAND_VARIABLES, *layout.BOOKKEEPING)
        name = f"vary_{column}" if taken else str(column).replace("/", "_")
        codes[name], levels[name] = _codes(frame, column)
        places, _ = pd.factorize(places * len(levels[name]) + codes[name], sort=True)
    if places.max() + 1 == math.prod(map(len, levels.values())):
        return xr.Coordinates(levels), places
    firsts = np.unique(places, return_index=True)[1]
    listed = [np.array(levels[name])[codes[name][firsts]] for name in levels]
    index = pd.MultiIndex.from_arrays(listed, names=list(levels))
    return xr.Coordinates.from_pandas_multiindex(index, "condition"), places


def _replicates(frame: pd.DataFrame, name: str, conditions: Integers) -> tuple[Integers, Integers]:
    """Each row's position among the replicates, and their numbers.

    The table's own numbers stay, unless they run on from one condition to the next.
    """
    codes, numbers = _codes(frame, name)
    ranks = pd.Series(codes).groupby(conditions).rank(method="dense").to_numpy(dtype=np.int64) - 1
    if len(numbers) > 1.5 * (ranks.max() + 1):
        return ranks, np.arange(ranks.max() + 1)
    is_whole = isinstance(numbers[0], int) and max(map(abs, numbers)) < 2**63
    return codes, np.array(numbers) if is_whole else np.arange(len(numbers))


def _refuse_repeats(frame: pd.DataFrame, places: Integers, keys: list[Any]) -> None:
    if (repeats := np.flatnonzero(np.bincount(places)[places] > 1)).size:
        first, second, *_ = np.flatnonzero(places == places[repeats[0]])[:2]
        shared = ", ".join(f"{name} = {label(frame[name].iloc[first])}" for name in keys)
        raise InputError(
            f"rows {first + 1} and {second + 1} both have {shared}. "
            "Name the column that tells them apart: --by for a condition, or --estimand"
        )


def _numbers(frame: pd.DataFrame, role: str, column: Any) -> Floats:
    if column is None or (role == "truth" and isinstance(column, Real)):
        return np.broadcast_to(np.nan if column is None else float(column), len(frame))
    cells = _column(frame, column)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    least, most = _BOUNDS.get(role, (-math.inf, math.inf))
    wrong = (np.isnan(values) & cells.notna().to_numpy()) | (values < least) | (values > most)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{column!r} in row {row + 1} is {cells.iloc[row]}, which is no valid {role}"
        )
    return values


def _status(has_row: Any, estimates: Floats) -> Any:
    ran = has_row.any(axis=-1)
    status = np.where(np.isnan(estimates).all(axis=-1), Status.NON_FINITE, Status.SUCCESS)
    absent = np.where(ran.any(axis=-1, keepdims=True), Status.NOT_RUN, Status.EXCLUDED)
    return np.where(ran, status, absent).astype(np.int8)


def to_frames(results: xr.Dataset, rows_at_once: int = 200_000) -> Iterator[pd.DataFrame]:
    """The fits that ran, in pieces, with a row for each estimand. Text columns are categorical."""
    estimands = layout.estimand_names(results)
    sizes = dict(results["status"].sizes) | ({"estimand": len(estimands)} if estimands else {})
    stored = [name for name in ESTIMAND_VARIABLES if estimands and name in results]
    values = [*stored, *layout.metric_names(results), "seconds"]
    outcomes = np.array([status.name.lower() for status in sorted(Status)])

    labels = {
        f"vary_{name}" if name in values else name: results[name].variable
        for name in layout.factor_names(results)
    }
    labels |= {"method": results["estimator"].variable, "replicate": results["replicate"].variable}
    labels |= {"estimand": results["estimand"].variable} if estimands else {}
    texts = {
        name: pd.Categorical(list(map(label, tidied(variable.values.tolist()))))
        for name, variable in labels.items()
        if name != "replicate"
    }
    codes, messages = pd.factorize(np.array(layout.messages(results), dtype=object))
    message = results["message"].variable
    if "metric_message" in results:  # a metric's failure says more than the fit's warning
        of_metric = results["metric_message"].variable.max("failed_metric")
        message = of_metric.where(of_metric > 0, message)

    def taken(variable: xr.Variable, place: dict[Any, Integers]) -> Any:
        return variable.values[tuple(place[dimension] for dimension in variable.dims)]

    for start in range(0, total := math.prod(sizes.values()), rows_at_once):
        flat = np.arange(start, min(start + rows_at_once, total))
        place = dict(zip(sizes, np.unravel_index(flat, tuple(sizes.values())), strict=True))
        status = taken(results["status"].variable, place)
        ran = status >= Status.SUCCESS
        place = {dimension: positions[ran] for dimension, positions in place.items()}
        columns = {
            name: texts[name][place[each.dims[0]]] if name in texts else taken(each, place)
            for name, each in labels.items()
        }
        columns |= {name: taken(results[name].variable, place) for name in values}
        columns["status"] = pd.Categorical.from_codes(status[ran] - min(Status), outcomes)
        columns["message"] = pd.Categorical.from_codes(codes[taken(message, place)], messages)
        yield pd.DataFrame(columns)
