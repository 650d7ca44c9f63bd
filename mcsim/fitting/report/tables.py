"""A fit to a user's table, as paragraphs and grids for people to read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mcsim.datafile.columns import Columns
from mcsim.fitting.assessment import Assessment
from mcsim.fitting.diagnostics.classes import LEVERAGE, Diagnostics
from mcsim.render.grid import Grid
from mcsim.render.numbers import significant

_ROWS_NAMED = 20


def overview(found: Assessment) -> str:
    """What was fitted to what."""
    data, fit = found.data, found.model.components
    text = (
        f"{found.method} fit of {', '.join(data.responses)} on "
        f"{_count(len(data.predictors), 'predictor')} and {_count(len(data.rows), 'row')}"
    )
    if fit:
        text += f", with {_count(len(fit.rotations), 'component')}"
        text += " chosen by cross-validation" if fit.cv_errors is not None else ""
    return f"{text}. {dropped_rows(data)}".strip()


def dropped_rows(data: Columns) -> str:
    """The sentence that names the rows left out, if any were."""
    count = len(data.dropped)
    named = ", ".join(map(str, data.dropped[:_ROWS_NAMED])) + ", ..." * (count > _ROWS_NAMED)
    return f"Left out for missing cells ({_count(count, 'row')}): row {named}." if count else ""


def coefficients(found: Assessment) -> list[Grid]:
    """For each response, the coefficients with any standard errors, beside the classical ones."""
    terms = ["(intercept)", *found.data.predictors]
    grids = []
    for j, response in enumerate(found.data.responses):
        columns = {}
        for name, model in found.models.items():
            columns[name] = _numbers([model.intercept[j], *model.coef[:, j]], 6)
            if model is found.model and model.standard_errors is not None:
                columns["std. error"] = _numbers(model.standard_errors[:, j], 3)
        rows = list(zip(terms, *columns.values(), strict=True))
        grids.append(Grid(f"Coefficients for {response}", ["term", *columns], rows))
    return grids


def prediction_errors(found: Assessment) -> list[Grid]:
    """The cross-validated errors, unless there are none."""
    labels = ["response", "method"]
    header = [*labels, *["components"] * bool(found.model.components), "all rows", "unflagged rows"]
    rows = []
    for j, response in enumerate(found.data.responses):
        for name in found.errors:
            fit = found.models[name].components
            errors = _numbers([error[j] for error in found.rmse(name)], 4)
            rows.append([response, name, *([str(len(fit.rotations))] if fit else []), *errors])
    scheme = "leave-one-out" if found.folds == len(found.data.rows) else f"{found.folds} folds"
    if len(found.validated) < len(found.data.rows):
        scheme += f" of {len(found.validated):,} rows"
    return [Grid(f"Cross-validated RMSE ({scheme})", header, rows, len(labels))] if rows else []


def flagged_rows(found: Assessment, most: int) -> list[Grid | str]:
    """How many rows each class has, and the `most` outlying rows."""
    data, diagnostics = found.data, found.model.diagnostics
    summary = tally(diagnostics)
    if not found.model.robust:
        summary += f" {found.method} is not robust, so outliers can pull its fit and go unflagged."
    flagged = np.flatnonzero(diagnostics.outliers)
    if not flagged.size:
        return [summary]
    shown = flagged[np.argsort(-diagnostics.severity[flagged], kind="stable")[:most]]
    labels = {"row": [str(row) for row in data.rows[shown]]}
    if data.labels:
        labels[f"{data.label} "] = [f"{data.labels[i]:.40}" for i in shown]
    labels["class"] = diagnostics.classes[shown].tolist()

    cutoffs = diagnostics.cutoffs
    leverage = "score" if found.model.components else "leverage"
    distances = {
        "residual": (diagnostics.residual_distance, cutoffs.residual),
        leverage: (diagnostics.score_distance, cutoffs.score),
    }
    if diagnostics.orthogonal_distance.any():
        distances["orthogonal"] = (diagnostics.orthogonal_distance, cutoffs.orthogonal)
    columns = [_numbers(values[shown], 3) for values, _ in distances.values()]
    limits = ", ".join(f"{name} {significant(cut, 3)}" for name, (_, cut) in distances.items())
    note = f"The distances' cutoffs: {limits}."
    if len(flagged) > most:
        note += f" --json and --out list the other {len(flagged) - most:,} flagged rows."
    rows = list(zip(*labels.values(), *columns, strict=True))
    title = "Flagged rows, the most outlying first"
    return [summary, Grid(title, [*labels, *distances], rows, len(labels), note)]


def tally(diagnostics: Diagnostics) -> str:
    """How many rows are flagged, and as what."""
    counts = Counter(diagnostics.classes[diagnostics.outliers].tolist())
    kinds = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    rows = _count(len(diagnostics.fitted), "row")
    text = f"Flagged {counts.total():,} of {rows}{': ' if kinds else ''}{kinds}."
    if far := int(np.count_nonzero(diagnostics.classes == LEVERAGE)):
        text += f" The model extrapolates for {_count(far, 'row')} of class {LEVERAGE}."
    return text


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _numbers(values: Sequence[float] | np.ndarray, digits: int) -> list[str]:
    return [significant(float(value), digits) for value in values]
