"""One HTML page about a fit to a user's table."""

from functools import partial
from pathlib import Path

import mcsim
from mcsim.fitting.assessment import Assessment
from mcsim.fitting.report import tables
from mcsim.fitting.report.figures import plot_fit
from mcsim.render import files, pages

MOST_FLAGGED = 200


def write_fit_report(found: Assessment, source: str, path: Path) -> None:
    """Write a self-contained page about the fit to the file named `source`."""
    data, fit = found.data, found.model.components
    figure = partial(plot_fit, found.model, labels=data.labels or data.rows.tolist())
    settings = {**found.parameters, "seed": found.seed}
    html = pages.page(
        Path(__file__).with_suffix(".html"),
        title=f"{', '.join(data.responses)} in {source}",
        overview=tables.overview(found),
        notes=found.notes,
        components=fit is not None,
        flagged=tables.flagged_rows(found, MOST_FLAGGED),
        maps=figure("outliers"),
        errors=tables.prediction_errors(found),
        curve=figure("cv") if fit and fit.cv_errors is not None else None,
        fitted=figure("fitted"),
        coefficients=tables.coefficients(found),
        many_coefficients=found.model.coef.size > 40,
        slopes=figure("coefficients"),
        settings=", ".join(f"{name} = {value}" for name, value in settings.items()),
        version=mcsim.__version__,
    )
    files.write(path, html)
