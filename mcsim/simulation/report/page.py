"""One HTML page with all of a study: design, tables, figures, failures, timings and versions."""

import json
from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr

from mcsim.render import files, numbers, pages, style
from mcsim.render.grid import Grid
from mcsim.simulation.analysis import cells
from mcsim.simulation.analysis.contrasts import compare
from mcsim.simulation.analysis.failures import Trouble, tally
from mcsim.simulation.analysis.summary import summarize
from mcsim.simulation.report import plots, tables, trends
from mcsim.simulation.report.shortfall import shortfall
from mcsim.simulation.results.layout import factor_names
from mcsim.simulation.statistics import moments

MOST_TROUBLES = 100


def write_report(
    results: xr.Dataset, path: str | PathLike[str], *, baseline: str | None = None
) -> None:
    """Write a self-contained HTML page about a study.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    path : the page's file, whose name ends in .html
    baseline : a method's label, to add paired contrasts with it
    """
    pages.check_name(path)
    results = cells.arranged(results)
    troubles = tally(results)
    versions = json.loads(results.attrs.get("versions", "{}"))
    html = pages.page(
        Path(__file__).with_suffix(".html"),
        title=results.attrs.get("title") or "Monte Carlo study",
        fits=results["status"].size,
        shortfall=shortfall(cells.shortfalls(results["status"].values.ravel())),
        design=_design(results),
        study=results.attrs.get("study", ""),
        sections=[_section(results, m, baseline) for m in cells.chosen_metrics(results, None)],
        troubles=_troubles(troubles) if troubles else None,
        timings=_timings(results),
        versions=Grid("", ["software", "version"], [(k, str(v)) for k, v in versions.items()], 2),
    )
    files.write(path, html)


def _design(results: xr.Dataset) -> Grid:
    rows = [(name, ", ".join(cells.labels(results, name))) for name in factor_names(results)]
    rows.append(("method", ", ".join(cells.labels(results, "estimator"))))
    rows.append(("replicates", str(results.sizes["replicate"])))
    return Grid("", ["dimension", "levels"], rows, 2)


def _section(results: xr.Dataset, metric: str, baseline: str | None) -> dict[str, object]:
    summary = summarize(results, metrics=metric)
    means, spreads = (tables.summary_grids(results, summary, each) for each in ("mcse", "sd"))
    if baseline is not None:
        means += tables.contrast_grids(results, compare(results, baseline, metrics=metric))
    figures = _figures(results, metric, baseline)
    return {"metric": metric, "means": means, "spreads": spreads, "figures": figures}


def _figures(results: xr.Dataset, metric: str, baseline: str | None) -> list[style.Figure]:
    count = len(cells.conditions(results))
    many = count > plots.FEW_CONDITIONS
    figures = [plots.plot(results, metric, baseline=baseline if many else None)]
    levels = max((results.sizes[name] for name in trends.numeric_factors(results)), default=0)
    if levels > 2 and count / levels <= plots.FEW_CONDITIONS:
        figures.append(plots.plot(results, metric, "line", baseline=baseline))
    return figures


def _troubles(troubles: list[Trouble]) -> Grid:
    rows = []
    for trouble in troubles[:MOST_TROUBLES]:
        place = {**trouble.condition, "replicate": trouble.replicate}
        first = ", ".join(f"{name} = {cells.label(level)}" for name, level in place.items())
        rows.append((trouble.method, trouble.kind, trouble.message, first, str(trouble.count)))
    note = "A warning leaves the fit's values in the tables; any other outcome takes them out."
    if rest := troubles[MOST_TROUBLES:]:
        fits = sum(trouble.count for trouble in rest)
        note += f" Another {fits} fits gave {len(rest)} further messages."
    return Grid("", ["method", "outcome", "message", "first seen at", "fits"], rows, 4, note)


def _timings(results: xr.Dataset) -> Grid:
    seconds = np.moveaxis(cells.valid_values(results, "seconds"), -2, 0)
    seconds = seconds.reshape(len(seconds), -1)
    found = moments.moments(seconds)._asdict()
    median, slowest = moments.quantiles(seconds, [0.5, 1]).T
    times = [median * 1e3, found["mean"] * 1e3, slowest * 1e3, np.nansum(seconds, axis=1)]
    columns = [[numbers.significant(time, 3) for time in column.tolist()] for column in times]
    rows = list(
        zip(cells.labels(results, "estimator"), *columns, map(str, found["valid"]), strict=True)
    )
    header = ["method", "median (ms)", "mean (ms)", "slowest (ms)", "total (s)", "fits"]
    return Grid("", header, rows, 1, "The time of the successful fits, over all conditions.")
