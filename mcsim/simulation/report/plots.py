"""The figures of a study."""

from dataclasses import replace

import xarray as xr

from mcsim.errors import InputError
from mcsim.render import style
from mcsim.simulation.analysis.cells import Cells, Names, arranged, chosen, chosen_methods, position
from mcsim.simulation.analysis.performance import Measures, replicates_of
from mcsim.simulation.analysis.request import Request
from mcsim.simulation.analysis.summary import is_proportion
from mcsim.simulation.report import distributions, heat, intervals, series, trends
from mcsim.simulation.results.layout import estimand_names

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
    if kind is not None:
        position(kind, KINDS, "kind")
    position(scale, SCALES, "scale")
    results = arranged(results)
    styles = chosen_methods(results, methods, baseline)
    cells = Cells(results.isel(estimator=styles) if methods else results)
    if x is not None and kind not in (None, "line", "heat"):
        raise InputError(f"x needs the kind 'line' or 'heat', not {kind!r}")
    for name, given in (
        ("a baseline", baseline),
        ("a worst case", worst_over),
        ("a measure", measure),
    ):
        if given and kind not in (None, *SERIES) and (kind, given) != ("zip", "coverage"):
            raise InputError(f"{name} needs one of the kinds {', '.join(SERIES)}, not {kind!r}")

    stored = estimand_names(cells.results)
    if kind == "zip" and (metric or not stored):
        raise InputError("a zip plot shows the intervals for an estimand, and not a metric")
    request = Request(metric, measure, estimand, baseline, level, worst_over, target=target)
    request.check_one_kind()
    metrics = [] if kind == "zip" else request.metric_names(cells)[:1]
    if stored and not metrics:
        estimand = chosen(estimand, stored, "estimand")[0]
        if kind == "zip":
            return intervals.zips(cells, estimand, replicates_of(cells, estimand, level))

    means = baseline is not None or worst_over is not None or x is not None
    many = len(cells.conditions) > FEW_CONDITIONS
    if kind in DISTRIBUTIONS or (kind is None and metrics and not (means or many)):
        if metrics:
            name, values = metrics[0], cells.values(metrics[0])
            aim = cells.results[name].attrs.get("target") if target is None else target
        else:
            name, values, aim = (
                f"error for {estimand}",
                replicates_of(cells, str(estimand)).error,
                0,
            )
        shown = distributions.Distribution(cells, name, values, aim, styles)
        if kind == "ecdf":
            return distributions.ecdfs(shown, scale)
        if not (metrics and is_proportion(values)):
            return distributions.boxes(shown, scale, violins=kind == "violin")
        kind = "lollipop"  # a box of zeros and ones hides the proportion

    if metrics and baseline is not None and worst_over is None:
        found = series.of_ratios(cells, metrics[0], baseline, styles)
    else:
        request = replace(request, metrics=metrics, measures=None if metrics else measure or "bias")
        quantity, *more = replace(request, estimands=estimand).of_one_kind(cells)
        if more:
            raise InputError("a figure shows one measure")
        found = series.of_quantity(cells, quantity, styles, worst_over)
    return draw_series(found, kind, scale, x)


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
