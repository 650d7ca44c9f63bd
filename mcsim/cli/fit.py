"""`mcsim fit`: a regression on a user's table."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mcsim.cli import fit_options as options
from mcsim.cli.assignments import assignments
from mcsim.cli.collector import collecting_seldom
from mcsim.cli.fit_outputs import check_outputs
from mcsim.datafile.options import CELL_SETTINGS, FILE_SETTINGS, Options
from mcsim.errors import InputError


@collecting_seldom()
def fit(
    data: options.Data,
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
    group: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Rows that share its value belong together, as one sample's scans do.",
            show_default="the label",
        ),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="See `mcsim list`.")] = "robust_pls",
    components: Annotated[
        str | None,
        Option(metavar="N", help="For the PLS methods.", show_default="by cross-validation"),
    ] = None,
    scale: Annotated[
        bool | None,
        Option(
            "--scale/--no-scale",
            help="For the PLS methods: divide each column by its spread.",
            show_default="robust_pls decides; the others do not",
        ),
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Another parameter of the method."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="For the method's random draws.")] = 0,
    preprocess: Annotated[
        str | None,
        Option(metavar="STEPS", help="For spectra, in order: snv, msc, savgol:WINDOW:ORDER:DERIV."),
    ] = None,
    repair_cells: Annotated[
        bool | None,
        Option(
            "--repair-cells/--no-repair-cells",
            help="Replace the cells that the rest of their row belies.",
            show_default="for the PLS methods, if cross-validation shows that it helps",
        ),
    ] = None,
    drop_missing: options.DropMissing = False,
    fill_missing: options.FillMissing = False,
    drop_rows: options.DropRows = None,
    keep_rows: Annotated[
        list[str] | None,
        Option(metavar="ROWS", help="Rows that are sound, however they look."),
    ] = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "UTF-8",
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Score the fit on this separate table.")
    ] = None,
    test_sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of --test's workbook.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL.json", help="Write the model, for `mcsim predict`.")
    ] = None,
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
    """Fit a robust regression to your table, and show its outliers."""
    check_outputs([data, predict, test], out=out, report=report, plot=plot, save=save)
    if predict and not out:
        raise InputError("--predict needs --out FILE.csv, where the predictions will go")

    from mcsim.fitting.assessment import Request, assess, method_parameters
    from mcsim.fitting.design.preprocessing import parse_steps
    from mcsim.fitting.design.reading import read_new_rows, read_training
    from mcsim.fitting.holdout import hold_out
    from mcsim.fitting.report import predictions, records, tables
    from mcsim.kernels.ahead import compiling_ahead
    from mcsim.render import escape, files, formats

    parameters = method_parameters(method, _given(setting or [], components, scale))
    steps = () if preprocess is None else parse_steps(preprocess)
    reading: dict[str, Any] = {"drop_missing": drop_missing, "fill_missing": fill_missing}
    reading |= {"decimal": decimal, "encoding": encoding}
    table, design = read_training(
        data,
        formula,
        response or (),
        predictors or (),
        exclude=exclude or (),
        label=label,
        group=group,
        drop_rows=drop_rows or (),
        keep_rows=keep_rows or (),
        sheet=sheet,
        **reading,
    )
    reading["label"] = table.label
    new = predict and read_new_rows(predict, design, **reading, **_sheet("predict", predict_sheet))
    known = test and read_new_rows(
        test, design, with_responses=True, **reading, **_sheet("test", test_sheet)
    )
    request = Request(method, parameters, seed, steps, fill_missing, repair_cells)
    with compiling_ahead([f"fit:{method}"]):
        found = assess(table, design, request)
    found.notes.extend(note for rows in (new, known) if rows for note in rows.notes)
    scored = hold_out(found, known, test.name) if test and known else None

    written = []
    if out:
        rows = found.saved().apply(new) if new else found.predictions()
        predictions.write_predictions(rows, out)
        written.append(f"{out}. {predictions.summed_up(rows)}")
    if save:
        files.write(save, found.saved().to_json())
        written.append(str(save))
    if report or plot:
        from mcsim.fitting.report import figures, page
        from mcsim.render import style

        if report:
            page.write_fit_report(found, scored, data.name, report)
        if plot:
            style.save(figures.plot_fit(found.model, labels=page.row_labels(table)), plot)
        written += map(str, filter(None, [report, plot]))

    if as_json:
        print(records.fit_json(found, scored), flush=True)
    else:
        print(formats.render(tables.for_terminal(found, scored)), flush=True)
    notes = found.warnings if as_json else found.notes
    for line in [*(f"warning: {note}" for note in notes), *(f"Wrote {w}" for w in written)]:
        print(escape.plain(line), file=sys.stderr)


def _sheet(option: str, sheet: str | None) -> dict[str, Any]:
    """How to read a further table. The options that name rows or columns do not apply to it."""
    offered = Options.flags(*FILE_SETTINGS, *CELL_SETTINGS, sheet=f"--{option}-sheet")
    return {"sheet": sheet, "options": offered}


def _given(settings: list[str], components: str | None, scale: bool | None) -> dict[str, Any]:
    given: dict[str, Any] = {} if scale is None else {"scale": scale}
    if components is not None:
        settings = [*settings, f"n_components={components}"]
    for name, text in assignments("--set", "NAME", settings):
        try:
            given[name] = json.loads(text.lower())
        except ValueError:
            given[name] = text
    return given
