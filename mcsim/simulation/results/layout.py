"""The layout of a study's results (format 2).

Results are an `xarray.Dataset` over the dimensions (*factors, "estimator", "replicate"). Where the
study lists its conditions, the first factor dimension is "condition", with one coordinate along it
for each listed parameter; in memory these form a MultiIndex. Over all those dimensions lie

- one float variable per metric, NaN unless the fit succeeded and the metric gave a value, which
  may be infinite. It may have the attribute `better`, "lower" or "higher", or else `target`;
- `seconds`, the time of each fit;
- `status`, a `Status`;
- `message`, the position of the fit's error or warnings in `messages(results)`; 0 is none. A fit
  that did not converge is a success whose message contains `NOT_CONVERGED`;
- `metric_message`, if a metric itself failed anywhere: like `message`, with the further dimension
  "failed_metric". Such a failure leaves the status a success, and that metric NaN;
- with estimands, the `ESTIMAND_VARIABLES`, with the further last dimension "estimand". NaN is "not
  given": `low`, `high` and `p_value` hold only the method's own values. Intervals are
  normal where `degrees_of_freedom` is NaN.
  Only that dimension tells them from metrics of the same names.

`sampling_fault`, over the factor dimensions, holds a `Sampling`; it is absent where all are sound.

Attributes: `format_version`, `title`, `study` (its text), and, as JSON, `versions`, `messages`,
`fingerprints` (what made each cell) and, if there are any, the names of `earlier` files. `axes` is
a digest of the coordinates. Imported results have no fingerprints, and NaN `seconds`.

Format 1 calls the dimension "estimator" "method", and is renamed on opening.
"""

from __future__ import annotations

import json
from enum import IntEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2
BOOKKEEPING = ("seconds", "status", "message")
ESTIMAND_VARIABLES = ("estimate", "se", "degrees_of_freedom", "low", "high", "p_value", "truth")
NOT_CONVERGED = "the fit did not converge"
# The attribute `study` of results that were not run here.
IMPORTED = "# Imported from a table."


class Status(IntEnum):
    """How one fit ended. Every positive value is a failure."""

    EXCLUDED = -2  # by the method's `where`
    NOT_RUN = -1
    SUCCESS = 0
    EXCEPTION = 1
    NON_FINITE = 2
    CRASHED = 3
    TIMED_OUT = 4


def status_attributes(kind: type[IntEnum] = Status) -> dict[str, Any]:
    """What the values of `status`, or of another such variable, mean by the CF conventions."""
    import numpy as np

    meanings = " ".join(member.name.lower() for member in kind)
    return {"flag_values": np.array(list(kind), np.int8), "flag_meanings": meanings}


class Sampling(IntEnum):
    """Whether a condition's samples are independent, and shared by the methods."""

    SOUND = 0
    SAME_SAMPLE = 1  # in every replicate
    UNPAIRED = 2  # different samples for the same replicate


def metric_names(results: xr.Dataset) -> list[str]:
    """The metrics that `results` holds, in the study's order."""
    fits = set(results["status"].dims)
    return [
        str(name)
        for name, variable in results.data_vars.variables.items()
        if name not in (*BOOKKEEPING, "sampling_fault") and set(variable.dims) == fits
    ]


def estimand_names(results: xr.Dataset) -> list[str]:
    """The estimands that `results` holds, in the study's order."""
    if "estimate" not in results or "estimand" not in results["estimate"].dims:
        return []
    if "estimand" in results["status"].dims:  # a factor of that name
        return []
    return [str(name) for name in results["estimand"].values]


def factor_dimensions(results: xr.Dataset) -> list[str]:
    """The dimensions over which the conditions lie."""
    return [str(name) for name in results["status"].dims if name not in ("estimator", "replicate")]


def parameters_along(results: xr.Dataset, dimension: str) -> list[str]:
    """The parameters that change along one factor dimension: the listed ones, or itself."""
    listed = [
        str(name)
        for name, coordinate in results.coords.variables.items()
        if coordinate.dims == (dimension,) and name != dimension
    ]
    return listed if dimension == "condition" and listed else [dimension]


def factor_names(results: xr.Dataset) -> list[str]:
    """The varied generator parameters, in the study's order."""
    return [name for each in factor_dimensions(results) for name in parameters_along(results, each)]


def messages(results: xr.Dataset) -> list[str]:
    """The texts that the variable `message` points to."""
    return json.loads(results.attrs.get("messages", '[""]'))
