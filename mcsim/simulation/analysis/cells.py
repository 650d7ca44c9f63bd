"""Results as cells: one per condition and method, each holding its replicates."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import InputError, suggestion
from mcsim.simulation.analysis.conditions import Conditions
from mcsim.simulation.results import layout
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, Status
from mcsim.simulation.results.levels import label
from mcsim.simulation.results.subclasses import Dataset

Names = str | Iterable[str] | None


class Cells:
    """Results, or any selection from them, as (condition, method, replicate) arrays."""

    def __init__(self, results: xr.Dataset) -> None:
        self.results = results = arranged(results)
        self.conditions = Conditions.of(results)
        self.methods = [label(name) for name in results["estimator"].values.tolist()]
        self.replicates = results.sizes["replicate"]
        self.shape = (len(self.conditions), len(self.methods), self.replicates)
        self.status = self.array(results["status"].variable)
        self.title = results.attrs.get("title", "")

    def array(self, variable: xr.Variable) -> Any:
        """A variable over all or some of the fits' dimensions, in the cells' shape."""
        return variable.set_dims(dict(self.results["status"].sizes)).values.reshape(self.shape)

    def metrics(self, names: Names) -> list[str]:
        """The metrics asked for, among which `seconds` may be; by default all of the study's."""
        own = layout.metric_names(self.results)
        known = own + ["seconds"] * ("seconds" in self.results)
        if names:
            return chosen(names, known, "metric")
        if not own and layout.estimand_names(self.results):
            raise InputError("the results hold estimands and no metric; ask for a measure")
        if not known:
            raise InputError("the results hold no metric")
        return own or known

    def values(self, metric: str) -> Floats:
        """A metric, NaN unless the fit succeeded."""
        values = self.array(self.results[metric].variable)
        return np.where(self.status == Status.SUCCESS, values, np.nan)

    def of_estimand(self, name: str, estimand: str) -> Floats:
        """One of the `ESTIMAND_VARIABLES`. Only `estimate` is sure to be NaN for a failed fit."""
        if name not in self.results:
            return np.broadcast_to(np.nan, self.shape)
        variable = self.results[name].variable
        index = layout.estimand_names(self.results).index(estimand)
        values = self.array(variable.isel({"estimand": index}, missing_dims="ignore"))
        if name == "estimate":
            return np.where(self.status == Status.SUCCESS, values, np.nan)
        return np.ascontiguousarray(values, dtype=float)

    @cached_property
    def metric_messages(self) -> dict[str, Integers]:
        """For each metric that itself failed somewhere, the positions of its messages."""
        if "failed_metric" not in self.results.dims or "metric_message" not in self.results:
            return {}
        variable = self.results["metric_message"].variable
        names = self.results["failed_metric"].values.tolist()
        return {name: self.array(variable[{"failed_metric": i}]) for i, name in enumerate(names)}

    def outcomes(self, *metrics: str) -> Integers:
        """The status, in which a failure of one of these metrics counts as the fit's."""
        status = self.status
        for metric in self.metric_messages.keys() & metrics:
            failed = (status == Status.SUCCESS) & (self.metric_messages[metric] > 0)
            status = np.where(failed, np.int8(Status.EXCEPTION), status)
        return status

    @cached_property
    def not_converged(self) -> Flags:
        """The successful fits that did not converge."""
        texts = layout.messages(self.results)
        codes = [code for code, text in enumerate(texts) if layout.NOT_CONVERGED in text]
        if not codes or "message" not in self.results:
            return np.broadcast_to(False, self.shape)
        message = self.array(self.results["message"].variable)
        return np.isin(message, codes) & (self.status == Status.SUCCESS)

    def counts(self, valid: Integers, *metrics: str) -> dict[str, Integers]:
        """What became of each cell's replicates, of which `valid` gave a value."""
        found = count_outcomes(self.outcomes(*metrics), valid)
        return found | {"not_converged": np.count_nonzero(self.not_converged, axis=-1)}

    @cached_property
    def sampling(self) -> Integers:
        """Each condition's `Sampling`, as a column."""
        if "sampling_fault" not in self.results:
            return np.zeros((self.shape[0], 1), dtype=np.int64)
        return self.array(self.results["sampling_fault"].variable)[:, :1, 0]


def arranged(results: xr.Dataset) -> xr.Dataset:
    """`results` with the dimensions that a selection may have dropped or moved."""
    if not isinstance(results, xr.Dataset) or "status" not in results:
        raise InputError(
            "expected the dataset that mcsim.run or mcsim.open_results returns, with its `status`"
        )
    if "method" in results.dims and "estimator" not in results.variables:
        raise InputError("these results have format 1; open them with mcsim.open_results")
    if "estimate" in results and "estimand" in results.coords and not results["estimand"].ndim:
        stored = [name for name in ESTIMAND_VARIABLES if name in results]
        expanded = results[stored].expand_dims("estimand", axis=-1)
        results = results.drop_vars([*stored, "estimand"]).assign(expanded.data_vars)
    for name in ("estimator", "replicate"):
        if name not in results.dims:
            results = results.expand_dims(name)
    if results["status"].size == 0:
        raise InputError("the results hold no fits")
    if results["status"].dims[-2:] == ("estimator", "replicate"):
        return results
    return results.transpose(..., "estimator", "replicate")


def count_outcomes(status: Integers, valid: Integers) -> dict[str, Integers]:
    """Counts that add up to the replicates."""
    counts = {
        "valid": valid,
        "failed": np.count_nonzero(status > Status.SUCCESS, axis=-1),
        "not_run": np.count_nonzero(status == Status.NOT_RUN, axis=-1),
        "excluded": np.count_nonzero(status == Status.EXCLUDED, axis=-1),
    }
    return counts | {"not_applicable": status.shape[-1] - sum(counts.values())}


def position(name: object, known: Sequence[str], what: str) -> int:
    """Where `name` stands among the `known` choices, which a mistake's message offers."""
    if label(name) not in known:
        raise InputError(f"unknown {what} {name!r}. {suggestion(name, known)}")
    return known.index(label(name))


def chosen(names: Names, known: Sequence[str], what: str) -> list[str]:
    """The `known` choices that `names` asks for, each once; by default all."""
    wanted = [names] if isinstance(names, str) else names or known
    return list(dict.fromkeys(known[position(name, known, what)] for name in wanted))


def chosen_methods(results: xr.Dataset, names: Names, baseline: str | None) -> list[int]:
    """The positions of the methods asked for, and of the baseline; by default of all."""
    known = [label(name) for name in results["estimator"].values.tolist()]
    wanted = chosen(names, known, "method") + ([] if baseline is None else [baseline])
    return list(dict.fromkeys(position(name, known, "method") for name in wanted))


def labelled(
    conditions: Conditions, arrays: Mapping[str, Any], **further: Sequence[Any]
) -> xr.Dataset:
    """Arrays over (condition, *further) as a dataset. One may lack the last of those dimensions."""
    dimensions, coords = conditions.coordinates([*arrays, *further])
    dimensions += further
    coords.update({name: list(levels) for name, levels in further.items()})
    shaped = {name: x.reshape(conditions.shape + x.shape[1:]) for name, x in arrays.items()}
    return Dataset({name: (dimensions[: x.ndim], x) for name, x in shaped.items()}, coords)


def stacked(each: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Like sets of (condition, method, ...) arrays, joined along a new third axis."""
    return {name: np.stack([arrays[name] for arrays in each], axis=2) for name in each[0]}
