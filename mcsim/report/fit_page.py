"""One HTML page about a fit to a user's table."""

from functools import partial
from pathlib import Path

import mcsim
from mcsim.models.assessment import Assessment
from mcsim.report import files, fit_tables, pages
from mcsim.report.fit_figures import plot_fit

MOST_FLAGGED = 200


def write_fit_report(found: Assessment, source: str, path: Path) -> None:
    """Write a self-contained page about the fit to the file named `source`."""
    data, fit = found.data, found.model.components
    figure = partial(plot_fit, found.model, labels=data.labels or data.rows.tolist())
    settings = {**found.parameters, "seed": found.seed}
    html = pages.page(
        "fit.html",
        title=f"{', '.join(data.responses)} in {source}",
        overview=fit_tables.overview(found),
        notes=found.notes,
        components=fit is not None,
        flagged=fit_tables.flagged_rows(found, MOST_FLAGGED),
        maps=figure("outliers"),
        errors=fit_tables.prediction_errors(found),
        curve=figure("cv") if fit and fit.cv_errors is not None else None,
        fitted=figure("fitted"),
        coefficients=fit_tables.coefficients(found),
        many_coefficients=found.model.coef.size > 40,
        slopes=figure("coefficients"),
        settings=", ".join(f"{name} = {value}" for name, value in settings.items()),
        version=mcsim.__version__,
    )
    files.write(path, html)
