"""A study's statistics as long, unrounded CSV."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from mcsim.render.formats import as_csv
from mcsim.simulation.analysis.cells import Cells
from mcsim.simulation.analysis.conditions import Conditions, distinct
from mcsim.simulation.analysis.contrasts import contrast, rivals
from mcsim.simulation.analysis.quantity import Quantity
from mcsim.simulation.analysis.request import Request
from mcsim.simulation.report.entries import is_level
from mcsim.simulation.results.levels import label

_CONTRASTS = ("difference", "mcse", "low", "high", "p_value", "p_holm")
_RATIOS = ("ratio", "ratio_mcse", "ratio_low", "ratio_high")
# These have a column only where some cell has any.
_RARE_COUNTS = ("not_run", "not_converged")

Columns = Mapping[str, Any]


def long_csv(cells: Cells, request: Request) -> str:
    """What `request` asks for, with a row for each condition, method and metric or measure."""
    request.check_one_kind()
    metrics = request.metric_names(cells)
    if metrics and request.baseline is not None and not request.reduces:
        found = {(metric,): contrast(cells, metric, request.baseline) for metric in metrics}
        methods = [cells.methods[index] for index in rivals(cells, request.baseline)[1]]
        blocks = {key: {**arrays, "n": arrays["pairs"]} for key, arrays in found.items()}
        return _csv(cells.conditions, methods, ["metric"], [*_CONTRASTS, *_RATIOS], blocks)

    quantities = request.of_one_kind(cells)
    first = quantities[0]
    keys = ["metric"] if metrics else ["estimand", "measure"]
    if request.reduces:
        names = ["value", "mcse", "low", "high"] + ["worst_at"] * (first.worst_at is not None)
    else:
        names = ["mean", "sd", "mcse"] if metrics else ["value", "mcse"]
    named = {(each.estimand or "", each.name)[-len(keys) :]: _columns(each) for each in quantities}
    return _csv(first.conditions, first.methods, keys, names, named)


def _columns(quantity: Quantity) -> Columns:
    counts = quantity.counts | {"n": quantity.counts["valid"], "excluded": quantity.excluded}
    columns = vars(quantity) | counts | {"mean": quantity.value}
    if quantity.worst_at is not None:  # written as the factors' own columns are
        texts = np.vectorize(label, otypes=[object])(quantity.worst_at)
        columns["worst_at"] = np.where(np.vectorize(is_level)(quantity.worst_at), texts, "")
    return columns


def _csv(
    conditions: Conditions,
    methods: Sequence[str],
    keys: list[str],
    names: list[str],
    blocks: Mapping[Any, Columns],
) -> str:
    names = [*names, "n", "failed"]
    names += [name for name in _RARE_COUNTS if any(b[name].any() for b in blocks.values())]
    fixed = ["method", *keys, *names]
    header = [*(distinct(name, fixed) for name in conditions.factors), *fixed]

    def column(name: str) -> list[Any]:
        return np.stack([block[name] for block in blocks.values()], axis=-1).ravel().tolist()

    def rows() -> Iterator[tuple[Any, ...]]:
        places = product(conditions.rows(in_full=True), methods, blocks)
        values = zip(*map(column, ["excluded", *names]), strict=True)
        for (condition, method, key), (excluded, *row) in zip(places, values, strict=True):
            if not excluded:
                yield (*condition, method, *key, *row)

    return as_csv(header, rows())
