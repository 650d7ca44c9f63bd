"""Figures of one fitted model: outlier maps, cross-validation, fitted values, coefficients."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator, StrMethodFormatter
from scipy.special import stdtrit

from mcsim.contracts import Floats
from mcsim.errors import InputError, suggestion
from mcsim.fitting.diagnostics import classes as rows
from mcsim.fitting.model import Model
from mcsim.render import style

_LOOKS = {
    rows.REGULAR: ("#8C8C8C", "o"),
    rows.GOOD_LEVERAGE: (style.COLOURS[0], "s"),
    rows.ORTHOGONAL: (style.COLOURS[2], "D"),
    rows.VERTICAL: (style.COLOURS[1], "^"),
    rows.BAD_LEVERAGE: (style.ALERT, "v"),
}
_ROWS_NAMED = 10
_MOST_BARS = 30
_MOST_PANELS = 12
# Past this many cutoffs, a linear axis would squeeze the regular rows into a line.
_LOGARITHMIC_PAST = 12


@style.styled()
def plot_fit(
    estimator: Any, kind: str = "outliers", *, labels: Sequence[object] | None = None
) -> style.Figure:
    """A figure of a fitted estimator of `mcsim.estimators`.

    Parameters
    ----------
    kind : "outliers" (the outlier maps), "fitted" (against observed), "coefficients", or "cv"
        (the error by number of components, after a fit with ``n_components="cv"``)
    labels : a name for each training row; by default its number, from 1
    """
    model = getattr(estimator, "model_", estimator)
    if not isinstance(model, Model):
        raise InputError("plot_fit needs an estimator of mcsim.estimators that has been fitted")
    if kind not in _KINDS:
        raise InputError(f"unknown kind {kind!r}. {suggestion(kind, _KINDS)}")
    n = len(model.diagnostics.fitted)
    names = list(range(1, n + 1) if labels is None else labels)
    if len(names) != n:
        raise InputError(f"there are {len(names)} labels for {n} rows")
    return _KINDS[kind](model, names)


def _outlier_maps(model: Model, labels: Sequence[object]) -> style.Figure:
    found, cutoffs = model.diagnostics, model.diagnostics.cutoffs
    signed = len(model.responses) == 1
    name = "standardised residual" if signed else "residual distance"
    maps = [(name, found.residual_distance, [cutoffs.residual, -cutoffs.residual][: 1 + signed])]
    if found.orthogonal_distance.any():
        maps.append(("orthogonal distance", found.orthogonal_distance, [cutoffs.orthogonal]))
    leverage = "robust distance" if model.robust else "Mahalanobis distance"
    figure = style.Figure((7.2 if len(maps) > 1 else 5.2, 3.6))
    for axes, (name, distances, limits) in zip(_panels(figure, len(maps), 2), maps, strict=True):
        axes.set_xlabel("score distance" if model.components else f"{leverage} of the predictors")
        axes.set_ylabel(name)
        # An exact fit puts the other rows at no meaningful distance.
        if 0 < (cap := 1e6 * limits[0]) < abs(distances).max():
            distances = distances.clip(-cap, cap)
            axes.set_ylabel(f"{name}, capped")
        _distance_axis(axes.set_xscale, axes.xaxis, found.score_distance, cutoffs.score)
        _distance_axis(axes.set_yscale, axes.yaxis, distances, limits[0])
        line: dict[str, Any] = {"color": style.INK, "linewidth": 0.7, "linestyle": "--"}
        axes.axvline(cutoffs.score, **line)
        for limit in limits:
            axes.axhline(limit, **line)
        axes.update_datalim([(0, 0)])
        past = abs(distances) > limits[0]
        _scatter(axes, model, found.score_distance, distances, abs(distances) * past, labels)
    _finish(figure, model)
    return figure


def _distance_axis(set_scale: Any, axis: Any, distances: Floats, cutoff: float) -> None:
    largest = abs(distances).max()
    if 0 < _LOGARITHMIC_PAST * cutoff < largest:
        edge = 10.0 ** math.ceil(math.log10(cutoff))
        set_scale("symlog", linthresh=edge, linscale=1.5)
        steps = [1, 3] if largest < 100 * edge else [1]
        ticks = [edge / 2, *np.outer(edge * 10.0 ** np.arange(8), steps).flat]
        axis.set_major_locator(FixedLocator([0, *ticks, *np.negative(ticks)]))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_label_text(f"{axis.get_label_text()} (log far out)")


def _fitted(model: Model, labels: Sequence[object]) -> style.Figure:
    found, responses = model.diagnostics, model.responses[:_MOST_PANELS]
    across = 2 if len(responses) in (2, 4) else min(len(responses), 3)
    height = 3.8 if across == 1 else 6.6 / across * math.ceil(len(responses) / across)
    figure = style.Figure((5.2 if across == 1 else 7.2, height))
    for j, axes in enumerate(_panels(figure, len(responses), across)):
        observed, fitted = found.observed[:, j], found.fitted[:, j]
        axes.set_xlabel(style.literal(f"observed {responses[j]:.40}"))
        axes.set_ylabel("fitted")
        middle = float(np.median(observed))
        axes.axline((middle, middle), slope=1, color=style.INK, linewidth=0.7)
        _scatter(axes, model, observed, fitted, abs(observed - fitted) * found.outliers, labels)
    _finish(figure, model)
    return figure


def _scatter(
    axes: Axes, model: Model, x: Floats, y: Floats, priority: Floats, labels: Sequence[object]
) -> None:
    """Draw the rows by class, and label those of the highest positive `priority`."""
    classes = model.diagnostics.classes
    for name, (colour, marker) in _LOOKS.items():
        own = classes == name
        many = bool(np.count_nonzero(own) > 300)
        look: dict[str, Any] = {"color": colour, "marker": marker, "ms": 2.5 if many else 5}
        axes.plot(x[own], y[own], ls="", mew=0, alpha=0.6 if many else 0.9, rasterized=many, **look)
    axes.margins(0.07)
    axes.autoscale_view()
    named = np.argsort(-priority, kind="stable")[: min(np.count_nonzero(priority), _ROWS_NAMED)]
    _label(axes, [((x[i], y[i]), f"{labels[i]!s:.20}") for i in named])


def _label(axes: Axes, points: list[tuple[tuple[float, float], str]]) -> None:
    """Write each text to the right or left of its point, unless it would cover another."""
    taken: list[tuple[float, float, float]] = []
    for point, text in points:
        across, up = (axes.transScale + axes.transLimits).transform(point)
        width = 0.018 * (len(text) + 1)
        for offset, align, start in [(3.5, "left", across), (-3.5, "right", across - width)]:
            end = start + width
            clear = all(abs(up - y) > 0.04 or start >= x1 or end <= x0 for x0, x1, y in taken)
            if clear and start > 0 and end < 1:
                taken.append((start, end, up))
                look: dict[str, Any] = {"textcoords": "offset points", "ha": align, "fontsize": 7}
                axes.annotate(style.literal(text), point, (offset, 2), **look)
                break


def _finish(figure: style.Figure, model: Model) -> None:
    classes = model.diagnostics.classes
    entries = {
        f"{name} ({count:,})": Line2D([], [], color=colour, marker=marker, linestyle="")
        for name, (colour, marker) in _LOOKS.items()
        if (count := np.count_nonzero(classes == name))
    }
    spacing = {"handletextpad": 0.1, "columnspacing": 0.8}
    across = 5 if figure.get_figwidth() > 6 else 3
    style.legend(figure, entries, loc="outside lower center", ncols=across, **spacing)


def _coefficients(model: Model, labels: Sequence[object]) -> style.Figure:
    responses, p = model.responses[:_MOST_PANELS], len(model.predictors)
    names = [style.literal(f"{name:.24}") for name in model.predictors]
    across = 1 if p > _MOST_BARS else min(len(responses), 2)
    height = (2.4 if p > _MOST_BARS else 0.9 + 0.2 * p) * math.ceil(len(responses) / across)
    figure = style.Figure((5.2 if len(responses) == 1 and p <= _MOST_BARS else 7.2, height))
    for j, axes in enumerate(_panels(figure, len(responses), across)):
        title, coef = style.literal(f"coefficient for {responses[j]:.40}"), model.coef[:, j]
        if p > _MOST_BARS:
            axes.axhline(0, color=style.INK, linewidth=0.6)
            axes.plot(coef, color=style.colour(0))
            ticks = np.linspace(0, p - 1, 7).round().astype(int)
            axes.set_xticks(ticks, [names[tick] for tick in ticks])
            axes.set_ylabel(title)
            continue
        reach = None
        if model.standard_errors is not None:
            reach = stdtrit(model.fits[j].degrees_of_freedom, 0.975) * model.standard_errors[:, j]
            reach, title = reach[1:], f"{title}, with 95% interval"
        axes.axvline(0, color=style.INK, linewidth=0.6)
        axes.errorbar(coef, range(p), xerr=reach, fmt="o", color=style.colour(0))
        axes.set_yticks(range(p), names)
        axes.set(xlabel=title, ylim=(p - 0.5, -0.5))
        axes.grid(axis="y")
    return figure


def _cross_validation(model: Model, labels: Sequence[object]) -> style.Figure:
    if model.components is None or (errors := model.components.cv_errors) is None:
        raise InputError('the "cv" figure needs a PLS fit with n_components="cv"')
    figure = style.Figure((5.2, 2.8))
    axes, chosen = figure.subplots(), max(len(model.components.rotations), 1)
    axes.plot(range(1, len(errors) + 1), errors, **style.line_style(0))
    point = (chosen, errors[chosen - 1])
    axes.plot(*point, marker="o", markersize=9, fillstyle="none", color=style.ALERT)
    axes.annotate("chosen", point, (0, -14), textcoords="offset points", ha="center")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="components", ylabel="robust RMSECV" if model.robust else "RMSECV")
    axes.set(xlim=(0.5, len(errors) + 0.5), ylim=(0, 1.1 * errors.max() or 1))
    axes.grid(axis="y")
    return figure


def _panels(figure: style.Figure, count: int, across: int) -> list[Axes]:
    across = min(count, across)
    return [figure.add_subplot(math.ceil(count / across), across, i + 1) for i in range(count)]


_KINDS: dict[str, Callable[[Model, Sequence[object]], style.Figure]] = {
    "outliers": _outlier_maps,
    "fitted": _fitted,
    "coefficients": _coefficients,
    "cv": _cross_validation,
}
