"""Figures along the predictors, and along the number of components."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from mcsim.contracts import Floats
from mcsim.errors import InputError
from mcsim.fitting import inference
from mcsim.fitting.design.cells import Repair
from mcsim.fitting.model import Model
from mcsim.fitting.report.drawing import MOST_PANELS, along_predictors, panels
from mcsim.methods.pls.model import PLSFit
from mcsim.render import style

MOST_BARS = 30
_MOST_LOADINGS = 3
# The cell map merges neighbours until it has at most this many each way, or some would vanish.
_MOST_PIXELS = 300


def coefficients(model: Model, labels: Sequence[object]) -> style.Figure:
    """The slopes with their 95% intervals, which are the jackknife's in the PLS family."""
    found, responses = inference.coefficients(model), model.responses[:MOST_PANELS]
    figure, all_axes = _panels_along(model, len(responses))
    kind = "jackknife " if model.components else ""
    for j, axes in enumerate(all_axes):
        coef, reach = model.coef[:, j], (found.high - found.estimate)[1:, j]
        title = style.literal(f"coefficient for {responses[j]:.40}")
        if len(coef) > MOST_BARS:
            x = along_predictors(axes, model.predictors)
            axes.axhline(0, color=style.INK, linewidth=0.6)
            axes.plot(coef, color=style.colour(0))
            axes.fill_between(
                x, coef - reach, coef + reach, color=style.colour(0), alpha=0.25, lw=0
            )
            axes.set(ylabel=title, xlabel=f"with a 95% {kind}band")
        else:
            axes.axvline(0, color=style.INK, linewidth=0.6)
            axes.errorbar(coef, _down(axes, model), xerr=reach, fmt="o", color=style.colour(0))
            axes.set_xlabel(f"{title}, with 95% {kind}interval")
    return figure


def importance(model: Model, labels: Sequence[object]) -> style.Figure:
    """Each predictor's VIP, against the average of 1."""
    _components(model, "importance")
    return _profiles(model, {"VIP": inference.importance(model)}, "importance (VIP)", 1.0)


def loadings(model: Model, labels: Sequence[object]) -> style.Figure:
    """The first loadings, each of length 1, in the units that the components were made in."""
    fit = _components(model, "loadings")
    first = fit.loadings[:_MOST_LOADINGS] / (1.0 if fit.x_scale is None else fit.x_scale)
    named = {f"component {k}": own / np.linalg.norm(own) for k, own in enumerate(first, 1)}
    return _profiles(model, named, "loading", 0.0)


def _components(model: Model, kind: str) -> PLSFit:
    if model.components is None or not len(model.components.rotations):
        raise InputError(f'the "{kind}" figure needs a PLS fit with components')
    return model.components


def _profiles(model: Model, values: Mapping[str, Floats], title: str, mark: float) -> style.Figure:
    figure, (axes,) = _panels_along(model, 1)
    many, entries = len(model.coef) > MOST_BARS, {}
    (axes.axhline if many else axes.axvline)(mark, color=style.INK, linewidth=0.6)
    for k, (name, own) in enumerate(values.items()):
        if many:
            x = along_predictors(axes, model.predictors)
            (entries[name],) = axes.plot(x, own, **style.line_style(k, marker=""))
        else:
            look = style.line_style(k, linestyle="", markersize=5)
            (entries[name],) = axes.plot(own, _down(axes, model), **look)
    (axes.set_ylabel if many else axes.set_xlabel)(title)
    if len(entries) > 1:
        style.legend(figure, entries, loc="outside lower center", ncols=len(entries))
    return figure


def _panels_along(model: Model, count: int) -> tuple[style.Figure, list[Axes]]:
    p = len(model.coef)
    across = 1 if p > MOST_BARS else min(count, 2)
    height = (2.5 if p > MOST_BARS else 1.0 + 0.2 * p) * math.ceil(count / across)
    figure = style.Figure((5.2 if count == 1 and p <= MOST_BARS else 7.2, height))
    return figure, panels(figure, count, across)


def _down(axes: Axes, model: Model) -> range:
    """Name the predictors down the vertical axis, and give their positions."""
    positions = range(len(model.coef))
    axes.set_yticks(positions, [style.literal(f"{name:.36}") for name in model.predictors])
    axes.set_ylim(len(positions) - 0.5, -0.5)
    axes.grid(axis="y")
    return positions


@style.styled()
def cross_validation(
    model: Model, labels: Sequence[object], marks: Mapping[str, float] | None = None
) -> style.Figure:
    """The error that chose the components, with any further errors as `marks` at that choice."""
    if model.components is None or (errors := model.components.cv_errors) is None:
        raise InputError('the "cv" figure needs a PLS fit with n_components="cv"')
    figure = style.Figure((5.2, 3.2 if marks else 2.8))
    axes, chosen = figure.subplots(), max(len(model.components.rotations), 1)
    (curve,) = axes.plot(range(1, len(errors) + 1), errors, **style.line_style(0))
    axes.axvline(chosen, color=style.INK, linewidth=0.7, linestyle="--")
    entries = {f"while choosing: {errors[chosen - 1]:#.4g} with {chosen}": curve}
    for k, (name, value) in enumerate((marks or {}).items(), 1):
        look = style.line_style(k, linestyle="", markersize=6, fillstyle="none")
        (entries[f"{name}: {value:#.4g}"],) = axes.plot(chosen, value, **look)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="components", ylabel="cross-validated RMSE")
    highest = max(errors.max(), *(marks or {}).values(), 0)
    axes.set_xlim(0.5, len(errors) + 0.5)
    # The error on all rows includes the outliers', and would press the curve flat.
    if highest > 3 * errors.max() and errors.min() > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    else:
        axes.set_ylim(0, 1.1 * highest or 1)
    axes.grid(axis="y")
    style.legend(figure, entries, loc="outside lower center", ncols=2)
    return figure


@style.styled()
def cell_map(
    X: Floats, repair: Repair, names: Sequence[str], labels: Sequence[object]
) -> style.Figure:
    """Which cells of `X` were missing, too low and too high."""
    kinds = {
        "missing": (repair.filled, "#8C8C8C"),
        "too low": (repair.replaced & (X < repair.X), style.COLOURS[0]),
        "too high": (repair.replaced & (X > repair.X), style.ALERT),
    }
    (n, p), codes = X.shape, np.select([cells for cells, _ in kinds.values()], [1, 2, 3])
    for axis, size in enumerate(X.shape):
        codes = np.maximum.reduceat(codes, np.arange(0, size, size // _MOST_PIXELS + 1), axis)
    figure = style.Figure((7.2 if p > 7 else 5.2, min(1.6 + 0.04 * n, 4.5)))
    axes = figure.subplots()
    colours = ListedColormap(["#F7F7F7", *(colour for _, colour in kinds.values())])
    extent = (-0.5, p - 0.5, n - 0.5, -0.5)
    axes.imshow(codes, colours, vmin=0, vmax=3, extent=extent, aspect="auto", interpolation="none")
    along_predictors(axes, names)
    ticks = np.unique(np.linspace(0, n - 1, 8).round().astype(int))
    axes.set_yticks(ticks, [style.literal(f"{labels[i]!s:.20}") for i in ticks])
    entries = {
        f"{name} ({cells.sum():,})": Patch(color=colour)
        for name, (cells, colour) in kinds.items()
        if cells.any()
    }
    style.legend(figure, entries, loc="outside lower center", ncols=3)
    return figure
