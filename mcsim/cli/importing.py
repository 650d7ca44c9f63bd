"""`mcsim import`: a result file from the table of a study that was run elsewhere."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any
from unicodedata import normalize

import typer

from mcsim.cli.collector import collecting_seldom
from mcsim.datafile.options import FILE_SETTINGS, Options
from mcsim.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from mcsim.contracts import Floats
    from mcsim.datafile.table import Table

_INFINITIES = {"inf": 1, "+inf": 1, "-inf": -1, "infinity": 1, "-infinity": -1}


def _column(name: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(f"--{name}", metavar="COL", help=help)


@collecting_seldom()
def import_table(
    file: Annotated[
        Path, typer.Argument(metavar="TABLE", help="CSV or xlsx, with a row for each estimate.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The result file, ending in .nc.")],
    method: Annotated[str, _column("method", "The method's label.")],
    replicate: Annotated[str, _column("replicate", "Which sample the estimate came from.")],
    estimate: Annotated[str, _column("estimate", "The estimate.")],
    truth: Annotated[str, typer.Option(metavar="VALUE|COL", help="The true value.")],
    se: Annotated[str | None, _column("se", "The standard error.")] = None,
    by: Annotated[list[str] | None, _column("by", "A factor. May be repeated.")] = None,
    estimand: Annotated[str | None, _column("estimand", "Which estimand, if several.")] = None,
    df: Annotated[str | None, _column("df", "Degrees of freedom, for t intervals.")] = None,
    low: Annotated[str | None, _column("low", "The method's own lower limit.")] = None,
    high: Annotated[str | None, _column("high", "The method's own upper limit.")] = None,
    p: Annotated[str | None, _column("p", "The method's own p-value.")] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="For tables and figures.")] = "",
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")] = None,
    decimal: Annotated[str | None, typer.Option(metavar=".|,", help="The decimal mark.")] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of a text file.")] = "UTF-8",
) -> None:
    """Make a result file from a study that was run elsewhere."""
    import pandas as pd

    from mcsim.datafile.table import read_table
    from mcsim.render.escape import plain
    from mcsim.simulation.results.files import write_results
    from mcsim.simulation.results.frames import from_frame

    _check_out(out)
    keys = {"method": method, "replicate": replicate, "estimand": estimand}
    numbers = {"estimate": estimate, "se": se, "df": df, "low": low, "high": high, "p": p}
    try:
        expected = [name for name in (*keys.values(), *numbers.values(), *(by or ())) if name]
        table = read_table(file, expected, sheet, encoding, Options.flags(*FILE_SETTINGS))
        true_value = None if table.has(truth) else _true_value(truth)
        numbers["truth"] = truth if true_value is None else None
        labelled, numeric = _spelled(table, keys), _spelled(table, numbers)
        factors = [table.names[table.find(name)] for name in by or ()]
        columns = {name: _labels(table, name, decimal) for name in (*labelled.values(), *factors)}
        columns |= _numbers(table, list(numeric.values()), decimal)
        roles: dict[str, Any] = {"truth": true_value, **labelled, **numeric}
        results = from_frame(pd.DataFrame(columns), by=factors, title=title, **roles)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    for note in table.notes:
        print(f"note: {plain(note)}", file=sys.stderr)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_results(results, out)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"{out}: cannot be written ({getattr(error, 'strerror', error)})"
        ) from None
    _describe(results, out)


def _describe(results: "xr.Dataset", out: Path) -> None:
    """Say what the table was taken to hold, so that a mistyped label is seen."""
    from mcsim.render.escape import plain
    from mcsim.simulation.analysis.cells import Cells, count_outcomes
    from mcsim.simulation.report.shortfall import shortfall

    cells = Cells(results)
    sizes = zip(cells.shape, ("condition", "method", "replicate"), strict=True)
    design = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in sizes)
    lost = shortfall(count_outcomes(cells.status.ravel(), (cells.status == 0).sum()))
    print(f"Wrote {out}: {design}" + f" ({lost})" * bool(lost))
    levels = {name: factor.labels for name, factor in cells.conditions.factors.items()}
    for name, labels in (levels | {"method": cells.methods}).items():
        print(shorten(plain(f"{name}: {', '.join(labels)}"), 400, placeholder=" ..."))
        spellings: dict[str, str] = {}
        for label in labels:
            first = spellings.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
            if first != label:
                print(f"warning: {first!r} and {label!r} were kept apart", file=sys.stderr)


def _check_out(out: Path) -> None:
    """Only an earlier import may be replaced: anything else could be days of computing."""
    from mcsim.simulation.results.files import open_results
    from mcsim.simulation.results.layout import IMPORTED

    if out.suffix.lower() != ".nc":
        raise InputError(f"{out}: a result file's name must end in .nc")
    if out.exists() and open_results(out).attrs["study"] != IMPORTED:
        raise InputError(f"{out} holds a study that was run here; choose another --out")


def _true_value(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _spelled(table: "Table", roles: Mapping[str, str | None]) -> dict[str, str]:
    """The roles that have a column, with its name as the file spells it."""
    return {role: table.names[table.find(name)] for role, name in roles.items() if name}


def _labels(table: "Table", name: str, decimal: str | None) -> Any:
    """A column of numbers if all its cells are, and otherwise of text; a blank cell is missing."""
    import numpy as np

    from mcsim.datafile.numbers import parse_numbers

    distinct, codes = table.distinct(table.find(name))
    values, texts = parse_numbers(distinct, [0], decimal).values[:, 0], distinct.cells[0].tolist()
    if np.isfinite(values).all() and len(texts) == len(np.unique(values)):
        return values[codes]
    return np.array([normalize("NFC", text) or None for text in texts], dtype=object)[codes]


def _numbers(table: "Table", names: Sequence[str], decimal: str | None) -> dict[str, "Floats"]:
    """Columns of numbers. Unlike data, limits and degrees of freedom may be infinite."""
    import numpy as np

    from mcsim.datafile.numbers import check_numbers, parse_numbers

    columns = [table.find(name) for name in names]
    parsed = parse_numbers(table, columns, decimal)
    for position, column in enumerate(columns):
        numbers = parsed.values[:, position]
        finite = np.ones(len(numbers), dtype=bool)
        for row in np.flatnonzero(np.isinf(numbers)).tolist():
            if sign := _INFINITIES.get(table.cells[column, row].lower()):
                numbers[row], finite[row] = sign * np.inf, False
        if unit := check_numbers(table, column, parsed, position, finite):
            raise InputError(f"{table.names[column]!r} is written with {unit}; give plain numbers")
    return dict(zip(names, parsed.values.T, strict=True))
