"""Rows' predictions as CSV, and the sentences that sum them up."""

from collections import Counter
from pathlib import Path

import numpy as np

from mcsim.datafile.columns import Columns
from mcsim.fitting.design.cells import Repair
from mcsim.fitting.diagnostics.classes import LEVERAGE, Diagnostics
from mcsim.fitting.saved import Predictions
from mcsim.render import files
from mcsim.render.formats import as_csv

_ROWS_NAMED = 20


def predictions_csv(predictions: Predictions) -> str:
    """Each row's predictions and diagnostics. A row that was left out has only its number."""
    data, found, intervals, repair = predictions
    columns: list[tuple[str, np.ndarray]] = [("row", data.rows)]
    if data.label:
        columns.append((data.label, np.array(data.labels, dtype=object)))
    for j, response in enumerate(data.responses):
        columns.append((f"{response}_predicted", found.fitted[:, j]))
        columns += zip((f"{response}_low", f"{response}_high"), intervals[:, j].T, strict=True)
        if not np.isnan(found.observed[:, j]).all():
            columns.append((f"{response}_observed", found.observed[:, j]))
    if repair:
        columns.append(("cells_filled", repair.filled.sum(axis=1)))
        columns.append(("cells_replaced", repair.replaced.sum(axis=1)))
    columns += found.columns().items()
    records = list(zip(*(column.tolist() for _, column in columns), strict=True))
    records += [(row, *[""] * (len(columns) - 1)) for row in data.dropped.tolist()]
    records.sort(key=lambda record: record[0])
    return as_csv([name for name, _ in columns], records) + "\n"


def write_predictions(predictions: Predictions, path: Path) -> None:
    """Write the `predictions_csv`."""
    text = predictions_csv(predictions)
    # The byte order mark tells Excel that the labels are UTF-8.
    files.write(path, text if text.isascii() else text.encode("utf-8-sig"))


def summed_up(predictions: Predictions) -> str:
    """How many rows are flagged, repaired and left out."""
    data, found, _, repair = predictions
    return " ".join(filter(None, [tally(found), repair and repaired(repair), dropped_rows(data)]))


def tally(diagnostics: Diagnostics) -> str:
    """How many rows are flagged, and as what."""
    classes = diagnostics.classes
    counts = Counter(classes[diagnostics.outliers].tolist())
    kinds = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    rows = counted(len(classes), "row")
    text = f"Flagged {counts.total():,} of {rows}{': ' if kinds else ''}{kinds}."
    if far := int(np.count_nonzero(classes == LEVERAGE)):
        text += f" The model extrapolates for {counted(far, 'row')} of class {LEVERAGE}."
    return text


def repaired(repair: Repair) -> str:
    """How many cells were filled and replaced, if any."""
    kinds = (
        ("Filled", "missing cell", repair.filled),
        ("Replaced", "deviating cell", repair.replaced),
    )
    return " ".join(
        f"{verb} {counted(cells.sum(), noun)} in {counted(cells.any(axis=1).sum(), 'row')}."
        for verb, noun, cells in kinds
        if cells.any()
    )


def dropped_rows(data: Columns) -> str:
    """The sentence that names the rows left out, if any were."""
    count = len(data.dropped)
    named = ", ".join(map(str, data.dropped[:_ROWS_NAMED])) + ", ..." * (count > _ROWS_NAMED)
    return f"Left out for missing cells ({counted(count, 'row')}): row {named}." if count else ""


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
