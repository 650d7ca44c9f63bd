"""One HTML page with all of a study: design, tables, figures, failures, timings and versions."""

import json
import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from mcsim.render import files, numbers, pages, style
from mcsim.render.grid import Grid
from mcsim.simulation.analysis.cells import Cells, count_outcomes
from mcsim.simulation.analysis.failures import Trouble, tally
from mcsim.simulation.analysis.performance import Measures, replicates_of
from mcsim.simulation.analysis.request import Request
from mcsim.simulation.report import intervals, plots, series, tables, trends
from mcsim.simulation.report.entries import Look
from mcsim.simulation.report.shortfall import sampling_note, shortfall
from mcsim.simulation.results.layout import Status, estimand_names
from mcsim.simulation.results.levels import label
from mcsim.simulation.statistics.moments import moments, quantiles

MOST_TROUBLES = 100
MOST_ZIPS = 30
# The measures of each table about an estimand, and those that also get a figure.
_TABLES = {
    "Accuracy": ("bias", "relative_bias", "mse", "rmse"),
    "Precision": ("empirical_se", "relative_precision", "model_se", "model_se_error"),
    "Intervals and tests": ("coverage", "bias_eliminated_coverage", "rejection"),
}
_DRAWN = ("bias", "rmse", "coverage", "rejection")


class Section(NamedTuple):
    """What the page says of one metric or estimand. `spreads` are tables that start folded."""

    name: str
    tables: list[Grid]
    spreads: list[Grid]
    figures: list[style.Figure]


@style.styled()
def write_report(
    results: xr.Dataset,
    path: str | PathLike[str],
    *,
    baseline: str | None = None,
    measures: Measures = None,
    level: float = 0.95,
) -> None:
    """Write a self-contained HTML page about a study.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    path : the page's file, whose name ends in .html
    baseline : a method's label, to add paired contrasts with it and the relative precision
    measures : functions of your own, as for `mcsim.performance`, to add a table of them
    level : the nominal level of the methods' intervals
    """
    pages.check_name(path)
    cells = Cells(results)
    request = Request(baseline=baseline, level=level)
    sections = [_of_estimand(cells, name, request) for name in estimand_names(cells.results)]
    sections += [_of_metric(cells, name, baseline) for name in request.metric_names(cells)]
    if measures:
        own = tables.grids(cells, replace(request, measures=measures), Look())
        sections.append(Section("Further measures", own, [], []))
    troubles, status = tally(cells.results), cells.status.ravel()
    outcomes = count_outcomes(status, np.array(np.count_nonzero(status == Status.SUCCESS)))
    versions = [(k, str(v)) for k, v in json.loads(results.attrs.get("versions", "{}")).items()]
    html = pages.page(
        Path(__file__).with_suffix(".html"),
        title=cells.title or "Monte Carlo study",
        fits=status.size - outcomes["excluded"],
        shortfall=shortfall(outcomes),
        sampling=sampling_note(cells.sampling),
        design=_design(cells),
        study=results.attrs.get("study", ""),
        sections=sections,
        troubles=_troubles(troubles) if troubles else None,
        timings=_timings(cells),
        versions=Grid("", ["software", "version"], versions, 2) if versions else None,
    )
    files.write(path, html)


def _design(cells: Cells) -> Grid:
    rows = [(name, ", ".join(each.labels)) for name, each in cells.conditions.factors.items()]
    rows += [("conditions", str(len(cells.conditions)))] * (len(rows) > 1)
    rows += [("method", ", ".join(cells.methods)), ("replicates", str(cells.replicates))]
    return Grid("", ["dimension", "levels"], rows, 2)


def _of_metric(cells: Cells, metric: str, baseline: str | None) -> Section:
    request = Request(metrics=metric)
    (mean,) = request.means(cells)
    means = tables.quantity_grids(cells, [mean], request, Look("mcse"))
    spreads = [] if mean.proportion else tables.quantity_grids(cells, [mean], request, Look("sd"))
    if baseline is not None:
        means += tables.grids(cells, replace(request, baseline=baseline), Look())
    many = len(cells.conditions) > plots.FEW_CONDITIONS
    figures = [plots.plot(cells.results, metric, baseline=baseline if many else None)]
    if _has_trend(cells):
        figures.append(plots.plot(cells.results, metric, "line", baseline=baseline))
    return Section(metric, means, spreads, figures)


def _of_estimand(cells: Cells, estimand: str, request: Request) -> Section:
    request = replace(request, measures="all", estimands=estimand)
    found = {
        each.name: each
        for each in request.performance(cells)
        if each.counts["valid"].any() or each.name == "bias"
    }
    grids = []
    for title, names in _TABLES.items():
        if shown := [found[name] for name in names if name in found]:
            (grid,) = tables.quantity_grids(cells, shown, request, Look(across=["measure"]))
            grids.append(replace(grid, title=title))
    kind, styles = "line" if _has_trend(cells) else None, range(len(cells.methods))
    drawn = (series.of_quantity(cells, found[name], styles) for name in _DRAWN if name in found)
    figures = [plots.draw_series(each, kind) for each in drawn]
    if "coverage" in found and len(cells.conditions) * len(cells.methods) <= MOST_ZIPS:
        figures.append(
            intervals.zips(cells, estimand, replicates_of(cells, estimand, request.level))
        )
    return Section(f"Estimand {estimand}", grids, [], figures)


def _has_trend(cells: Cells) -> bool:
    """Whether a line plot would have few panels, of more than two points each."""
    numeric = trends.numeric_factors(cells.conditions)
    lines = len(cells.conditions.without(numeric[0])[0]) if numeric else math.inf
    return 2 * lines < len(cells.conditions) and lines <= plots.FEW_CONDITIONS


def _troubles(troubles: list[Trouble]) -> Grid:
    rows = []
    for trouble in troubles[:MOST_TROUBLES]:
        place = {**trouble.condition, "replicate": trouble.replicate}
        first = ", ".join(f"{name} = {label(level)}" for name, level in place.items())
        rows.append((trouble.method, trouble.kind, trouble.message, first, str(trouble.count)))
    note = "A warning leaves the fit's values in the tables; any other outcome takes them out."
    if rest := troubles[MOST_TROUBLES:]:
        fits = sum(trouble.count for trouble in rest)
        note += f" Another {fits} fits gave {len(rest)} further messages."
    return Grid("", ["method", "outcome", "message", "first seen at", "fits"], rows, 4, note)


def _timings(cells: Cells) -> Grid | None:
    if "seconds" not in cells.results:
        return None
    seconds = np.moveaxis(cells.values("seconds"), 1, 0).reshape(len(cells.methods), -1)
    found = moments(seconds)
    if not found.valid.any():
        return None
    median, slowest = quantiles(seconds, [0.5, 1]).T
    times = [median * 1e3, found.mean * 1e3, slowest * 1e3, np.nansum(seconds, axis=1)]
    columns = [[numbers.significant(time, 3) for time in column.tolist()] for column in times]
    rows = list(zip(cells.methods, *columns, map(str, found.valid), strict=True))
    header = ["method", "median (ms)", "mean (ms)", "slowest (ms)", "total (s)", "fits"]
    return Grid("", header, rows, 1, "The time of the successful fits, over all conditions.")
