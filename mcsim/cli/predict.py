"""`mcsim predict`: a saved model applied to new rows."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mcsim.cli import fit_options as options
from mcsim.cli.fit_outputs import check_outputs
from mcsim.datafile.options import CELL_SETTINGS, FILE_SETTINGS, ROW_SETTINGS, Options
from mcsim.errors import InputError


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="Written by `mcsim fit --save`.")],
    data: options.Data,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file.", show_default="standard output")
    ] = None,
    level: Annotated[float, Option(metavar="P", help="Of the prediction intervals.")] = 0.95,
    label: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column that names the rows.", show_default="the fit's"),
    ] = None,
    drop_missing: options.DropMissing = False,
    fill_missing: options.FillMissing = False,
    drop_rows: options.DropRows = None,
    keep_rows: Annotated[
        list[str] | None, Option(metavar="ROWS", help="Rows to take as they stand.")
    ] = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "UTF-8",
) -> None:
    """Predict new rows from a saved model, with intervals."""
    check_outputs([model, data], out=out)

    from mcsim.fitting.design.reading import read_new_rows
    from mcsim.fitting.report import predictions
    from mcsim.fitting.saved import open_model
    from mcsim.render import escape

    saved = open_model(model)
    if fill_missing and saved.preparation.cells is None:
        raise InputError(f"{model} cannot fill cells; fit it again with --fill-missing")
    rows = read_new_rows(
        data,
        saved.design,
        label=label or saved.label,
        drop_missing=drop_missing,
        fill_missing=fill_missing or saved.fills,
        drop_rows=drop_rows or (),
        keep_rows=keep_rows or (),
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
        options=Options.flags(*FILE_SETTINGS, *CELL_SETTINGS, *ROW_SETTINGS),
    )
    if label and not rows.label:
        raise InputError(f"{data}: there is no column {label!r}")
    found = saved.apply(rows, level)
    if out:
        predictions.write_predictions(found, out)
    else:
        print(predictions.predictions_csv(found), end="", flush=True)
    closing = f"{f'Wrote {out}. ' if out else ''}{predictions.summed_up(found)}"
    for line in [*(f"warning: {note}" for note in rows.notes), closing]:
        print(escape.plain(line), file=sys.stderr)
