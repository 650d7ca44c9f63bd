"""`mcsim fit`: a regression on a user's table."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from mcsim.cli.assignments import assignments
from mcsim.cli.fit_outputs import check_outputs
from mcsim.errors import InputError

_FLAGGED_SHOWN = 50


def fit(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV or TSV file, or a workbook.")],
    response: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="What to predict. Repeat it, or use commas."),
    ] = None,
    predictors: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="What to predict from.", show_default="all the others"),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Columns that are not predictors.")
    ] = None,
    formula: Annotated[
        str | None,
        Option(metavar="TEXT", help='Such as "log(y) ~ a * b", in place of --response.'),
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
    drop_rows: Annotated[
        list[str] | None,
        Option(metavar="ROWS", help="Rows to leave out, by number or label: 3,7-9,b12."),
    ] = None,
    keep_rows: Annotated[
        list[str] | None,
        Option(metavar="ROWS", help="Rows that are sound, however they look."),
    ] = None,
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
    check_outputs([data, predict], out=out, report=report, plot=plot)
    if predict and not out:
        raise InputError("--predict needs --out FILE.csv, where the predictions will go")

    from mcsim.fitting.assessment import assess, method_parameters
    from mcsim.fitting.design.reading import read_new_rows, read_training
    from mcsim.fitting.report import records, tables
    from mcsim.render import escape, files, formats

    parameters = method_parameters(method, _given(setting or [], components, scale))
    reading: dict[str, Any] = {"drop_missing": drop_missing, "decimal": decimal}
    reading["encoding"] = encoding
    table, design = read_training(
        data,
        formula,
        response or (),
        predictors or (),
        exclude=exclude or (),
        label=label,
        drop_rows=drop_rows or (),
        keep_rows=keep_rows or (),
        sheet=sheet,
        **reading,
    )
    rows = table
    if predict:
        rows = read_new_rows(predict, design, label=table.label, sheet=predict_sheet, **reading)
    found = assess(table, method, parameters, seed)
    found.notes[:0] = [*table.notes, *(rows.notes if predict else ())]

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
