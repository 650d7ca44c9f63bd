"""The figures of a study."""

import math
from collections.abc import Iterable

import xarray as xr

from mcsim.errors import InputError
from mcsim.render import style
from mcsim.simulation.analysis import cells
from mcsim.simulation.report import distributions, trends

DISTRIBUTIONS = ("box", "violin", "ecdf")
KINDS = (*DISTRIBUTIONS, "line", "nested")
SCALES = ("auto", "linear", "log")
# Beyond this many conditions, the default is one nested-loop plot and not a panel for each.
FEW_CONDITIONS = 20


@style.styled()
def plot(
    results: xr.Dataset,
    metric: str | None = None,
    kind: str | None = None,
    *,
    x: str | None = None,
    baseline: str | None = None,
    methods: str | Iterable[str] | None = None,
    scale: str = "auto",
) -> style.Figure:
    """Draw one metric.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    metric : its name, or "seconds"; by default the study's first
    kind : "box", "violin" or "ecdf" for distributions by condition; "line" for means against a
        numeric factor; "nested" for means over the whole grid. By default "line" if `x` is
        given, "nested" with a baseline or over 20 conditions, and otherwise "box".
    x : the factor of a line plot; by default the numeric one with the most levels
    baseline : a method's label; "line" and "nested" then show ratios of means to its mean
    methods : the labels to draw, which keep the colours that they have among all methods
    scale : "linear", "log", or "auto" for a log axis where values span decades or are ratios

    Returns
    -------
    matplotlib.figure.Figure
    """
    results = cells.arranged(results)
    metric = cells.chosen_metrics(results, metric)[0]
    if kind is None:
        many = math.prod(results["status"].shape[:-2]) > FEW_CONDITIONS
        kind = "line" if x is not None else "nested" if many or baseline is not None else "box"
    cells.position(kind, KINDS, "kind")
    cells.position(scale, SCALES, "scale")
    if baseline is not None and kind in DISTRIBUTIONS:
        raise InputError(f"a baseline needs the kind 'line' or 'nested', not {kind!r}")
    if x is not None and kind != "line":
        raise InputError(f"x needs the kind 'line', not {kind!r}")

    styles = cells.chosen_methods(results, methods, baseline)
    results = results[[metric, "status"]].isel(estimator=styles)
    if kind == "line":
        return trends.lines(results, metric, styles, scale, baseline, x)
    if kind == "nested":
        return trends.nested_loop(results, metric, styles, scale, baseline)
    if kind == "ecdf":
        return distributions.ecdfs(results, metric, styles, scale)
    return distributions.boxes(results, metric, styles, scale, violins=kind == "violin")
