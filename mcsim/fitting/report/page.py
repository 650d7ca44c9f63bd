"""One HTML page about a fit to a user's table."""

from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

import mcsim
from mcsim.datafile.columns import Columns
from mcsim.fitting.assessment import Assessment
from mcsim.fitting.holdout import Holdout
from mcsim.fitting.report import column_figures, row_figures, tables
from mcsim.fitting.report.figures import plot_fit
from mcsim.methods.columns import are_spectra
from mcsim.render import files, pages, style

MOST_LISTED = 200


def write_fit_report(found: Assessment, test: Holdout | None, source: str, path: Path) -> None:
    """Write a self-contained page about the fit to the file named `source`."""
    data, fit, labels = found.data, found.model.components, row_labels(found.data)
    figure = partial(plot_fit, found.model, labels=labels)
    settings = {**found.request.parameters, "seed": found.request.seed}
    cells, latent = tables.repaired_cells(found, MOST_LISTED), bool(fit and len(fit.rotations))
    html = pages.page(
        Path(__file__).with_suffix(".html"),
        title=f"{', '.join(data.responses)} in {source}",
        overview=tables.overview(found),
        account=found.account,
        notes=found.notes,
        errors=tables.prediction_errors(found),
        validated=_validated(found),
        curve=_curve(found) if fit and fit.cv_errors is not None else None,
        test=tables.test_scores(test),
        tested=test and _tested(test),
        components=fit is not None,
        maps=figure("outliers"),
        residuals=figure("residuals"),
        spectra=_spectra(found),
        flagged=tables.flagged_rows(found, MOST_LISTED),
        cells=cells,
        cell_map=cells and column_figures.cell_map(data.X, found.cells, data.predictors, labels),
        slopes=figure("coefficients"),
        coefficients=tables.coefficients(found),
        many_coefficients=len(data.predictors) > column_figures.MOST_BARS,
        latent={kind: figure(kind) for kind in ("importance", "scores", "loadings") if latent},
        settings=", ".join(f"{name} = {value}" for name, value in settings.items()),
        version=mcsim.__version__,
    )
    files.write(path, html)


def row_labels(data: Columns) -> list[str]:
    """What figures call the rows."""
    return data.labels or list(map(str, data.rows))


def _validated(found: Assessment) -> style.Figure | None:
    if (errors := found.errors.get(found.request.method)) is None:
        return None
    data, rows = found.data, found.validation.rows
    labels, classes = row_labels(data), found.model.diagnostics.classes[rows]
    values = data.Y[rows], data.Y[rows] - errors
    return row_figures.against_observed(
        data.responses, *values, "cross-validated prediction", classes, [labels[i] for i in rows]
    )


def _tested(test: Holdout) -> style.Figure:
    data, found, *_ = test.predictions
    values = data.Y, found.fitted
    return row_figures.against_observed(
        data.responses, *values, "prediction of the test rows", found.classes, row_labels(data)
    )


def _curve(found: Assessment) -> style.Figure:
    """The table's errors are marked on it, pooled over the responses as the curve is."""
    marks = {}
    if (errors := found.errors.get(found.request.method)) is not None:
        sizes = (float(np.sqrt(np.mean(size**2))) for size in found.rmse(errors))
        marks = dict(zip(("table, all rows", "table, unflagged rows"), sizes, strict=True))
    return column_figures.cross_validation(found.model, (), marks)


def _spectra(found: Assessment) -> list[style.Figure]:
    """The spectra as they were measured and as they were fitted, if the rows are spectra."""
    _, replace, steps, columns = found.preparation
    if not steps.steps and not are_spectra(np.ascontiguousarray(found.cells.X[:, columns].T)):
        return []
    stages = {"as measured": found.data.X}
    if steps.steps or replace:
        done = ["repair"] * replace + [str(steps)] * bool(steps.steps)
        stages[f"after {' and '.join(done)}"] = found.model.data.X
    names, classes = list(compress(found.data.predictors, columns)), found.model.diagnostics.classes
    return [row_figures.lines(X[:, columns], names, classes, name) for name, X in stages.items()]
