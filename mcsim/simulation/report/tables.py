"""The tables of a study: its summary, and its paired contrasts with a baseline."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import xarray as xr

from mcsim.render import numbers
from mcsim.render.formats import as_csv, render
from mcsim.render.grid import Grid, Marked
from mcsim.simulation.analysis import cells
from mcsim.simulation.analysis.contrasts import compare
from mcsim.simulation.analysis.summary import summarize
from mcsim.simulation.report.shortfall import REASONS, shortfall
from mcsim.simulation.results.layout import factor_names

FORMATS = ("text", "markdown", "latex", "csv")
BRACKETS = {"sd": "standard deviation", "mcse": "Monte Carlo standard error"}

_SUMMARY_COLUMNS = ("mean", "sd", "mcse")
_CONTRAST_COLUMNS = ("difference", "mcse", "low", "high", "p_value", "p_holm")
_RATIO_COLUMNS = ("ratio", "ratio_mcse", "ratio_low", "ratio_high")


def table(
    results: xr.Dataset,
    format: str = "text",
    *,
    baseline: str | None = None,
    metrics: str | Iterable[str] | None = None,
    brackets: str = "sd",
) -> str:
    """Tabulate each metric by condition and method.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    format : "text", "markdown", "latex" (booktabs) or "csv" (long, and unrounded)
    baseline : a method's label, to give paired contrasts with it in place of means
    metrics : names, among which "seconds" may be; by default all of the study's
    brackets : what follows each mean, "sd" or "mcse"
    """
    cells.position(format, FORMATS, "format")
    cells.position(brackets, list(BRACKETS), "choice of brackets")
    results = cells.arranged(results)
    if baseline is None:
        summary = summarize(results, metrics=metrics)
        if format == "csv":
            return _long_csv(results, summary, _SUMMARY_COLUMNS, "valid")
        mark = "* marks" if format == "text" else "Bold marks"
        return render(summary_grids(results, summary, brackets, mark), format)
    contrasts = compare(results, baseline, metrics=metrics)
    if format == "csv":
        return _long_csv(results, contrasts, _CONTRAST_COLUMNS + _RATIO_COLUMNS, "pairs")
    return render(contrast_grids(results, contrasts), format)


def summary_grids(
    results: xr.Dataset, summary: xr.Dataset, brackets: str, mark: str = "Bold marks"
) -> list[Grid]:
    """One grid per metric, conditions by methods; with no factor, one of methods by metrics."""
    factors, methods = factor_names(results), cells.labels(summary, "estimator")
    note = (
        f"Mean ({BRACKETS[brackets]}) over {_replicates(results)}, with each mean rounded at the "
        "first digit of its Monte Carlo standard error."
    )
    if summary["best"].values.any():
        note += (
            f" {mark} the best method and those that a paired t test cannot tell from it "
            "(5% level, Holm's correction)."
        )
    if any(summary[reason].values.any() for reason in REASONS):
        note += " Square brackets count the replicates left out."
    if summary["not_applicable"].values.any():
        note += " n/a: the metric does not apply."

    texts = {
        metric: [_summary_cell(cell, brackets) for cell in _records(summary, metric)]
        for metric in cells.labels(summary, "metric")
    }
    if not factors:
        rows = list(zip(methods, *texts.values(), strict=True))
        return [Grid(results.attrs.get("title", ""), ["method", *texts], rows, 1, note)]
    return [
        Grid(
            _title(results, metric),
            [*factors, *methods],
            [
                (*condition, *column[index * len(methods) : (index + 1) * len(methods)])
                for index, condition in enumerate(cells.conditions(results))
            ],
            len(factors),
            note,
        )
        for metric, column in texts.items()
    ]


def contrast_grids(results: xr.Dataset, contrasts: xr.Dataset) -> list[Grid]:
    """One grid per metric, with a row for each condition and method."""
    baseline, labels = contrasts.attrs["baseline"], [*factor_names(results), "method"]
    interval = f"{contrasts.attrs['level']:.0%} interval"
    header = [*labels, "difference", interval, "ratio", "p", "pairs"]
    note = (
        f"Each method's mean minus, and divided by, that of {baseline}, with paired Monte Carlo "
        f"standard errors in brackets. Of {_replicates(results)}, the pairs are those where both "
        "have a value. The interval is the difference's; p is the paired t test's, with Holm's "
        "correction over the methods of a condition."
    )
    places = list(product(cells.conditions(results), cells.labels(contrasts, "estimator")))
    grids = []
    for metric in cells.labels(contrasts, "metric"):
        rows = [
            (*condition, method, *_contrast_cells(cell))
            for (condition, method), cell in zip(places, _records(contrasts, metric), strict=True)
        ]
        title = f"{_title(results, metric)} against {baseline}"
        grids.append(Grid(title, header, rows, len(labels), note))
    return grids


def _records(statistics: xr.Dataset, metric: str) -> Iterator[dict[str, Any]]:
    """One metric's statistics for each condition and method, the method varying fastest."""
    index = cells.labels(statistics, "metric").index(metric)
    columns = {
        str(name): variable.values[..., index].ravel().tolist()
        for name, variable in statistics.data_vars.items()
        if variable.dims[-1] == "metric"
    }
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _summary_cell(cell: dict[str, Any], brackets: str) -> str:
    if not cell["valid"]:
        return f"[{shortfall(cell)}]" if cell["failed"] or cell["not_run"] else "n/a"
    text = _with_shortfall(_estimate(cell["mean"], cell["mcse"], cell[brackets]), cell)
    return Marked(text) if cell["best"] else text


def _contrast_cells(cell: dict[str, Any]) -> list[str]:
    low, high = (numbers.to_error(cell[end], cell["mcse"]) for end in ("low", "high"))
    return [
        _with_shortfall(_estimate(cell["difference"], cell["mcse"], cell["mcse"]), cell),
        "n/a" if math.isnan(cell["low"]) else f"{low} to {high}",
        _estimate(cell["ratio"], cell["ratio_mcse"], cell["ratio_mcse"]),
        numbers.p_value(cell["p_holm"]),
        str(cell["pairs"]),
    ]


def _estimate(value: float, mcse: float, spread: float) -> str:
    text = numbers.to_error(value, mcse)
    if math.isnan(spread):
        return text
    return f"{text} ({numbers.significant(spread, 1 if spread == mcse else 2)})"


def _with_shortfall(text: str, cell: dict[str, Any]) -> str:
    lost = shortfall(cell)
    return f"{text} [{lost}]" if lost else text


def _title(results: xr.Dataset, metric: str) -> str:
    better = cells.direction(results, metric)
    return f"{metric} ({better} is better)" if better else metric


def _replicates(results: xr.Dataset) -> str:
    count = results.sizes["replicate"]
    return f"{count} replicate{'s' * (count != 1)}"


def _long_csv(
    results: xr.Dataset, statistics: xr.Dataset, columns: tuple[str, ...], count: str
) -> str:
    names = [*columns, count, "failed"]
    if statistics["not_run"].values.any():
        names.append("not_run")
    fixed = ["method", "metric", *("n" if name == count else name for name in names)]
    header = [*(cells.distinct(name, fixed) for name in factor_names(results)), *fixed]
    places = product(*(cells.labels(statistics, name) for name in statistics["failed"].dims))
    values = zip(*(statistics[name].values.ravel().tolist() for name in names), strict=True)
    return as_csv(header, (place + row for place, row in zip(places, values, strict=True)))
