"""Figures with one mark for each row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import FixedLocator, StrMethodFormatter

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError
from mcsim.fitting.model import Model
from mcsim.fitting.report.drawing import (
    LOOKS,
    along_predictors,
    class_legend,
    panels,
    panels_by_response,
    scatter,
)
from mcsim.render import style

# Past this many cutoffs, a linear axis would squeeze the regular rows into a line.
_LOGARITHMIC_PAST = 12
_MOST_SPECTRA = 150


def outlier_maps(model: Model, labels: Sequence[object]) -> style.Figure:
    """The residual and the orthogonal distance against the score distance."""
    found, cutoffs = model.diagnostics, model.diagnostics.cutoffs
    signed = len(model.responses) == 1
    name = "standardised residual" if signed else "residual distance"
    maps = [(name, found.residual_distance, [cutoffs.residual, -cutoffs.residual][: 1 + signed])]
    if found.orthogonal_distance.any():
        maps.append(("orthogonal distance", found.orthogonal_distance, [cutoffs.orthogonal]))
    leverage = "robust distance" if model.robust else "Mahalanobis distance"
    figure = style.Figure((7.2 if len(maps) > 1 else 5.2, 3.6))
    for axes, (name, distances, limits) in zip(panels(figure, len(maps), 2), maps, strict=True):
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
        scatter(axes, found.classes, found.score_distance, distances, abs(distances) * past, labels)
    class_legend(figure, found.classes)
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


def fitted(model: Model, labels: Sequence[object]) -> style.Figure:
    """The fitted against the observed values."""
    found = model.diagnostics
    return against_observed(
        model.responses, found.observed, found.fitted, "fitted", found.classes, labels
    )


@style.styled()
def against_observed(
    responses: Sequence[str],
    observed: Floats,
    predicted: Floats,
    name: str,
    classes: np.ndarray,
    labels: Sequence[object],
) -> style.Figure:
    """Any (n, q) predictions, which have this `name`, against the observed values."""
    figure, all_axes = panels_by_response(len(responses))
    flagged = ~np.isin(classes, list(LOOKS)[:2])
    for j, axes in enumerate(all_axes):
        x, y = observed[:, j], predicted[:, j]
        axes.set(xlabel=style.literal(f"observed {responses[j]:.40}"), ylabel=name)
        middle = float(np.median(x))
        axes.axline((middle, middle), slope=1, color=style.INK, linewidth=0.7)
        scatter(axes, classes, x, y, abs(x - y) * flagged, labels)
    class_legend(figure, classes)
    return figure


def residuals(model: Model, labels: Sequence[object]) -> style.Figure:
    """The residuals against the fitted values."""
    found = model.diagnostics
    figure, all_axes = panels_by_response(len(model.responses))
    for j, axes in enumerate(all_axes):
        x, errors = found.fitted[:, j], found.observed[:, j] - found.fitted[:, j]
        axes.set(xlabel=style.literal(f"fitted {model.responses[j]:.40}"), ylabel="residual")
        _distance_axis(axes.set_yscale, axes.yaxis, errors, _usual_reach(errors, found.outliers))
        axes.axhline(0, color=style.INK, linewidth=0.7)
        scatter(axes, found.classes, x, errors, abs(errors) * found.outliers, labels)
    class_legend(figure, found.classes)
    return figure


def _usual_reach(errors: Floats, flagged: Flags) -> float:
    """The largest error of the unflagged rows; 0 if that is only rounding, as in an exact fit."""
    reach = float(abs(errors[~flagged]).max(initial=0))
    return reach if reach > 1e-6 * abs(errors).max() else 0.0


def scores(model: Model, labels: Sequence[object]) -> style.Figure:
    """The second and third scores against the first, or the first alone by row."""
    if model.scores is None or not model.scores.size:
        raise InputError('the "scores" figure needs a PLS fit with components')
    found, (first, *others) = model.diagnostics, model.scores.T[:3]
    pairs = [(first, y, "score 1", f"score {k}") for k, y in enumerate(others, 2)]
    pairs = pairs or [(np.arange(1.0, len(first) + 1), first, "row, in order", "score 1")]
    figure = style.Figure((7.2 if len(pairs) > 1 else 5.2, 3.4))
    for axes, (x, y, across, up) in zip(panels(figure, len(pairs), 2), pairs, strict=True):
        axes.set(xlabel=across, ylabel=up)
        scatter(axes, found.classes, x, y, found.score_distance * found.outliers, labels)
    class_legend(figure, found.classes)
    return figure


def spectra(model: Model, labels: Sequence[object]) -> style.Figure:
    """Each row's predictors as a line, with the flagged ones on top."""
    if not len(model.data.X):
        raise InputError('a pickle holds no predictors, so it has no "spectra" figure')
    return lines(model.data.X, model.predictors, model.diagnostics.classes, "value")


@style.styled()
def lines(X: Floats, names: Sequence[str], classes: np.ndarray, title: str) -> style.Figure:
    """The rows of `X` by class; of a large class, some that are evenly spaced."""
    figure = style.Figure((7.2, 3.2))
    axes = figure.subplots()
    x = along_predictors(axes, names)
    for position, (name, (colour, _)) in enumerate(LOOKS.items()):
        own = X[classes == name]
        points = [np.column_stack([x, row]) for row in own[:: len(own) // _MOST_SPECTRA + 1]]
        look: dict[str, Any] = {"linewidth": 0.7, "alpha": 0.9 if position > 1 else 0.4}
        axes.add_collection(LineCollection(points, color=colour, rasterized=True, **look))
    axes.autoscale_view()
    axes.set_ylabel(style.literal(title))
    class_legend(figure, classes)
    return figure
