"""Failures and warnings, counted by method and message."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from mcsim.contracts import Integers
from mcsim.simulation.analysis.cells import Cells
from mcsim.simulation.results.layout import Status, messages
from mcsim.simulation.results.levels import tidied


@dataclass(frozen=True)
class Trouble:
    """The fits of one method that ended in the same way, with the same message.

    Attributes
    ----------
    method : the method's label
    status : how they ended; `Status.SUCCESS` means that `message` is a warning
    message : the error or the warnings
    count : the number of such fits, over all conditions
    condition, replicate : the first of them, as each factor's level and a replicate number
    metric : the metric that failed, where the fit itself succeeded
    """

    method: str
    status: Status
    message: str
    count: int
    condition: dict[str, Any]
    replicate: int
    metric: str | None = None

    @property
    def failed(self) -> bool:
        """Whether these are failures, not warnings."""
        return self.status > Status.SUCCESS

    @property
    def kind(self) -> str:
        """The status in words, such as "exception", "timed out" or "warning"."""
        if self.metric is not None:
            return f"failure of the metric {self.metric}"
        if self.status == Status.SUCCESS:
            return "warning"
        return self.status.name.lower().replace("_", " ")


def tally(results: xr.Dataset) -> list[Trouble]:
    """Count the failures and then the warnings in `results`, the most frequent first."""
    cells = Cells(results)
    troubles = _tally(cells, cells.status, cells.array(cells.results["message"].variable), None)
    for metric, message in cells.metric_messages.items():
        status = np.where(message > 0, np.int8(Status.EXCEPTION), np.int8(Status.SUCCESS))
        troubles += _tally(cells, status, message, metric)
    return sorted(troubles, key=lambda trouble: (not trouble.failed, -trouble.count))


def _tally(cells: Cells, status: Integers, message: Integers, metric: str | None) -> list[Trouble]:
    texts, replicates = messages(cells.results), cells.results["replicate"].values
    factors = {name: (tidied(f.levels), f.codes) for name, f in cells.conditions.factors.items()}
    where = np.nonzero((status > Status.SUCCESS) | (message > 0))
    kinds = np.ravel_multi_index(
        (where[1], status[where] - min(Status), message[where]),
        (len(cells.methods), len(Status), len(texts)),
    )
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    troubles = []
    for first, count in zip(firsts, counts, strict=True):
        condition, method, replicate = fit = tuple(axis[first] for axis in where)
        troubles.append(
            Trouble(
                method=cells.methods[method],
                status=Status(status[fit]),
                message=texts[message[fit]],
                count=int(count),
                condition={name: at[codes[condition]] for name, (at, codes) in factors.items()},
                replicate=int(replicates[replicate]),
                metric=metric,
            )
        )
    return troubles
