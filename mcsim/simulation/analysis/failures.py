"""Failures and warnings, counted by method and message."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from mcsim.simulation.analysis import cells
from mcsim.simulation.results.layout import Status, factor_names, messages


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
    """

    method: str
    status: Status
    message: str
    count: int
    condition: dict[str, Any]
    replicate: int

    @property
    def failed(self) -> bool:
        """Whether these are failures, not warnings."""
        return self.status > Status.SUCCESS

    @property
    def kind(self) -> str:
        """The status in words, such as "exception", "timed out" or "warning"."""
        return self.status.name.lower().replace("_", " ") if self.failed else "warning"


def tally(results: xr.Dataset) -> list[Trouble]:
    """Count the failures and then the warnings in `results`, the most frequent first."""
    results = cells.arranged(results)
    status, message = results["status"].values, results["message"].values
    texts = messages(results)
    levels = {name: results[name].values.tolist() for name in factor_names(results)}
    methods, replicates = cells.labels(results, "estimator"), results["replicate"].values

    where = np.nonzero((status > Status.SUCCESS) | ((status == Status.SUCCESS) & (message > 0)))
    kinds = np.ravel_multi_index(
        (where[-2], status[where], message[where]), (len(methods), max(Status) + 1, len(texts))
    )
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    troubles = []
    for first, count in zip(firsts, counts, strict=True):
        fit = tuple(axis[first] for axis in where)
        troubles.append(
            Trouble(
                method=methods[fit[-2]],
                status=Status(status[fit]),
                message=texts[message[fit]],
                count=int(count),
                condition={name: levels[name][i] for name, i in zip(levels, fit, strict=False)},
                replicate=int(replicates[fit[-1]]),
            )
        )
    return sorted(troubles, key=lambda trouble: (not trouble.failed, -trouble.count))
