"""The figures of one fitted model, by name."""

from collections.abc import Callable, Sequence
from typing import Any

from mcsim.errors import InputError, suggestion
from mcsim.fitting.model import Model
from mcsim.fitting.report import column_figures, row_figures
from mcsim.render import style

_KINDS: dict[str, Callable[[Model, Sequence[object]], style.Figure]] = {
    "outliers": row_figures.outlier_maps,
    "fitted": row_figures.fitted,
    "residuals": row_figures.residuals,
    "spectra": row_figures.spectra,
    "scores": row_figures.scores,
    "coefficients": column_figures.coefficients,
    "loadings": column_figures.loadings,
    "importance": column_figures.importance,
    "cv": column_figures.cross_validation,
}


@style.styled()
def plot_fit(
    estimator: Any, kind: str = "outliers", *, labels: Sequence[object] | None = None
) -> style.Figure:
    """A figure of a fitted estimator of `mcsim.estimators`.

    Parameters
    ----------
    kind : "outliers" (the outlier maps), "fitted" (against observed), "residuals", "spectra"
        or "coefficients". In the PLS family also "scores", "loadings", "importance", or "cv" (the
        error by number of components, after a fit with ``n_components="cv"``)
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
