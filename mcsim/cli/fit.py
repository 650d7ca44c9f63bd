"""`mcsim fit`: a regression on a user's table."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from mcsim.cli.assignments import assignments
from mcsim.errors import InputError

_FLAGGED_SHOWN = 50


def fit(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV, TSV or xlsx file.")],
    response: Annotated[
        list[str], Option(metavar="COLUMN", help="What to predict. Repeat it, or use commas.")
    ],
    predictors: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="What to predict from.", show_default="all the others"),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Columns that are not predictors.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names the rows.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="See `mcsim list`.")] = "robust_pls",
    components: Annotated[
        str | None,
        Option(metavar="N", help="For the PLS methods.", show_default="by cross-validation"),
    ] = None,
    scale: Annotated[
        bool, Option("--scale", help="For the PLS methods, when predictors differ in unit.")
    ] = False,
    setting: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Another parameter of the method."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="For the method's random draws.")] = 0,
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Leave out the rows that have missing cells.")
    ] = False,
    sheet: Annotated[str | None, Option(metavar="NAME", help="DATA's sheet.")] = None,
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, where it is in doubt.")
    ] = None,
    encoding: Annotated[
        str, Option(metavar="NAME", help="Of the text files, such as cp1252 or utf-16.")
    ] = "UTF-8",
    as_json: Annotated[bool, Option("--json", help="Print the fit as JSON.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write an HTML page with the figures.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Write the outlier map: .png, .svg or .pdf.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's prediction and class as CSV.")
    ] = None,
    predict: Annotated[
        Path | None, Option(metavar="FILE", help="Take the rows for --out from this table.")
    ] = None,
    predict_sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of --predict's workbook.")
    ] = None,
) -> None:
    """Fit a robust regression to your own table, and show its outliers."""
    _check_outputs([data, predict], out, report, plot)
    if predict and not out:
        raise InputError("--predict needs --out FILE.csv, where the predictions will go")

    from mcsim.datafile.columns import read_columns
    from mcsim.fitting.assessment import assess, method_parameters
    from mcsim.fitting.report import records, tables
    from mcsim.render import escape, files, formats

    parameters = method_parameters(method, _given(setting or [], components, scale))
    reading: dict[str, Any] = {"label": label, "drop_missing": drop_missing, "decimal": decimal}
    reading["encoding"] = encoding
    table = read_columns(
        data, response, predictors or (), exclude=exclude or (), sheet=sheet, **reading
    )
    rows = table
    if predict:
        reading |= {"sheet": predict_sheet, "to_predict": True}
        rows = read_columns(predict, table.responses, table.predictors, **reading)
    found = assess(table, method, parameters, seed)

    written = []
    if out:
        diagnostics = found.model.diagnose(rows.X, rows.Y) if predict else found.model.diagnostics
        # The byte order mark tells Excel that the labels are UTF-8.
        text = records.predictions_csv(rows, table.responses, diagnostics)
        files.write(out, text if text.isascii() else text.encode("utf-8-sig"))
        written.append(f"{out}. {tables.tally(diagnostics)} {tables.dropped_rows(rows)}")
    if report:
        from mcsim.fitting.report.page import write_fit_report

        write_fit_report(found, data.name, report)
        written.append(str(report))
    if plot:
        from mcsim.fitting.report import figures
        from mcsim.render import style

        labels = table.labels or table.rows.tolist()
        style.save(figures.plot_fit(found.model, labels=labels), plot)
        written.append(str(plot))

    if as_json:
        print(records.fit_json(found))
    else:
        grids = [*tables.coefficients(found), *tables.prediction_errors(found)]
        flagged = tables.flagged_rows(found, _FLAGGED_SHOWN)
        print(formats.render([tables.overview(found), *grids, *flagged]))
    sys.stdout.flush()
    for line in [*(f"warning: {note}" for note in found.notes), *(f"Wrote {w}" for w in written)]:
        print(escape.plain(line).rstrip(), file=sys.stderr)


def _check_outputs(
    inputs: list[Path | None], out: Path | None, report: Path | None, plot: Path | None
) -> None:
    """Refuse, before any work, a file of the wrong kind or one that would replace the data."""
    for path in filter(None, (out, report, plot)):
        for source in filter(None, inputs):
            with suppress(OSError):
                if path.samefile(source):
                    raise InputError(f"{path} is an input, and would be lost; choose another name")
    if out and out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the name of --out must end in .csv")
    if out and _holds_other_data(out):
        raise InputError(f"{out} exists and does not hold predictions; delete it, or rename --out")
    if report or plot:
        from mcsim.render import pages, style

        if report:
            pages.check_name(report)
        if plot:
            style.format_of(plot)


def _holds_other_data(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        header = file.readline().rstrip()
        return bool(header) and not header.endswith(b",residual_distance,class,outlier")
    return False


def _given(settings: list[str], components: str | None, scale: bool) -> dict[str, Any]:
    given: dict[str, Any] = {"scale": True} if scale else {}
    if components is not None:
        settings = [*settings, f"n_components={components}"]
    for name, text in assignments("--set", "NAME", settings):
        try:
            given[name] = json.loads(text.lower())
        except ValueError:
            given[name] = text
    return given
