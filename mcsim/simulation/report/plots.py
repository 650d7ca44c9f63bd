"""The figures of a study."""

from dataclasses import replace

import xarray as xr

from mcsim.errors import InputError
from mcsim.render import style
from mcsim.simulation.analysis.cells import Cells, Names, arranged, chosen, chosen_methods, position
from mcsim.simulation.analysis.performance import Measures, replicates_of
from mcsim.simulation.analysis.request import Request
from mcsim.simulation.report import distributions, heat, intervals, series, trends
from mcsim.simulation.report.distributions import Distribution
from mcsim.simulation.results.layout import estimand_names
from mcsim.simulation.statistics.measured import is_proportion

DISTRIBUTIONS = ("box", "violin", "ecdf")
SERIES = ("line", "nested", "lollipop", "heat")
KINDS = (*DISTRIBUTIONS, *SERIES, "zip")
SCALES = ("auto", "linear", "log")
# Beyond this many conditions, the default is one nested-loop plot and not a panel for each.
FEW_CONDITIONS = 20


@style.styled()
def plot(
    results: xr.Dataset,
    metric: str | None = None,
    kind: str | None = None,
    *,
    measure: Measures = None,
    estimand: str | None = None,
    x: str | None = None,
    baseline: str | None = None,
    methods: Names = None,
    scale: str = "auto",
    level: float = 0.95,
    worst_over: str | None = None,
    target: float | None = None,
) -> style.Figure:
    """Draw one metric or measure.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    metric : its name, or "seconds"; by default the study's first
    kind : "box", "violin" or "ecdf" for distributions by condition, of a metric or of an
        estimand's errors; "line" against a numeric factor, "nested" over the whole grid, "lollipop"
        or "heat" for means and measures; "zip" for an estimand's intervals. By default "line" if
        `x` is given, "nested" for ratios or over 20 conditions, "lollipop" for a measure or a
        proportion, and otherwise "box".
    measure : a performance measure, or a function as for `mcsim.performance`; by default "bias"
    estimand : by default the study's first
    x : the factor across a line or heat plot; for lines, by default the one with the most levels
    baseline : a method's label; a metric's means are then shown as ratios to its mean
    methods : the labels to draw, which keep the colours that they have among all methods
    scale : "linear", "log", or "auto" for a log axis where values span decades or are ratios
    level, worst_over, target : as for `mcsim.table`

    Returns
    -------
    matplotlib.figure.Figure
    """
    request = Request(metric, measure, estimand, baseline, level, worst_over, target=target)
    _check_options(request, kind, x, scale)
    results = arranged(results)
    styles = chosen_methods(results, methods, baseline)
    cells = Cells(results.isel(estimator=styles) if methods else results)
    stored = estimand_names(cells.results)
    if kind == "zip" and (metric or not stored):
        raise InputError("a zip plot shows the intervals for an estimand, and not a metric")
    if kind != "zip" and (metrics := request.metric_names(cells)):
        return _plot_metric(cells, metrics[0], request, kind, x, styles, scale)

    estimand = chosen(estimand, stored, "estimand")[0] if stored else estimand
    if estimand and kind == "zip":
        return intervals.zips(cells, estimand, replicates_of(cells, estimand, level))
    if estimand and stored and kind in DISTRIBUTIONS:
        errors = replicates_of(cells, estimand).error
        shown = Distribution(cells, f"error for {estimand}", errors, 0.0, styles)
        return _draw_distribution(shown, kind, scale)
    request = replace(request, measures=measure or "bias", estimands=estimand)
    quantity, *more = request.performance(cells)
    if more:
        raise InputError("a figure shows one measure")
    return draw_series(series.of_quantity(cells, quantity, styles), kind, scale, x)


def _check_options(request: Request, kind: str | None, x: str | None, scale: str) -> None:
    position(scale, SCALES, "scale")
    request.check_one_kind()
    if kind is None:
        return
    position(kind, KINDS, "kind")
    if x is not None and kind not in ("line", "heat"):
        raise InputError(f"x needs the kind 'line' or 'heat', not {kind!r}")
    only_in_series = {
        "a baseline": request.baseline,
        "a worst case": request.worst_over,
        "a measure": request.measures and (kind, request.measures) != ("zip", "coverage"),
    }
    for name, given in only_in_series.items():
        if given and kind not in SERIES:
            raise InputError(f"{name} needs one of the kinds {', '.join(SERIES)}, not {kind!r}")


def _plot_metric(
    cells: Cells,
    metric: str,
    request: Request,
    kind: str | None,
    x: str | None,
    styles: list[int],
    scale: str,
) -> style.Figure:
    asks_for_means = request.baseline is not None or request.reduces or x is not None
    if kind is None and not asks_for_means and len(cells.conditions) <= FEW_CONDITIONS:
        kind = "box"
    if kind in DISTRIBUTIONS:
        values, target = cells.values(metric), request.target
        if kind == "ecdf" or not is_proportion(values):
            target = cells.results[metric].attrs.get("target") if target is None else target
            return _draw_distribution(
                Distribution(cells, metric, values, target, styles), kind, scale
            )
        kind = "lollipop"  # a box of zeros and ones hides the proportion
    if request.baseline is not None and not request.reduces:
        found = series.of_ratios(cells, metric, request.baseline, styles)
    else:
        (mean,) = replace(request, metrics=metric).means(cells)
        found = series.of_quantity(cells, mean, styles)
    return draw_series(found, kind, scale, x)


def _draw_distribution(shown: Distribution, kind: str, scale: str) -> style.Figure:
    if kind == "ecdf":
        return distributions.ecdfs(shown, scale)
    return distributions.boxes(shown, scale, violins=kind == "violin")


def draw_series(
    found: series.Series, kind: str | None, scale: str = "auto", x: str | None = None
) -> style.Figure:
    """Draw means or measures as one of the kinds in `SERIES`, or else as suits their number."""
    if kind == "heat":
        return heat.heat(found, scale, x)
    if kind == "line" or x is not None:
        return trends.lines(found, scale, x)
    crowded = len(found.conditions) > (1 if found.baseline_colour else FEW_CONDITIONS)
    if kind == "nested" or (kind is None and crowded):
        return trends.nested_loop(found, scale)
    return intervals.lollipops(found, scale)
