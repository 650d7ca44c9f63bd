"""A fit to a user's table, as paragraphs and grids for people to read."""

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.fitting.assessment import Assessment
from mcsim.fitting.holdout import Holdout
from mcsim.fitting.report.predictions import counted, dropped_rows, repaired, summed_up, tally
from mcsim.fitting.report.summary import coefficient_tables, factor_tables, numbers
from mcsim.render.grid import Grid
from mcsim.render.numbers import significant

UNREPAIRED = "without repair"
_FLAGGED_SHOWN, _CELLS_SHOWN, _COEFFICIENTS_SHOWN = 20, 10, 30


def for_terminal(found: Assessment, test: Holdout | None) -> list[Grid | str]:
    """What matters most comes first, and long lists are cut short."""
    return [
        overview(found),
        *([f"Take care: {found.account}."] if found.account else []),
        *prediction_errors(found),
        *test_scores(test),
        *flagged_rows(found, _FLAGGED_SHOWN),
        *repaired_cells(found, _CELLS_SHOWN),
        *coefficients(found, _COEFFICIENTS_SHOWN),
    ]


def overview(found: Assessment) -> str:
    """What was fitted to what."""
    data, model, steps = found.data, found.model, found.preparation.preprocessing
    text = (
        f"{found.request.method} fit of {', '.join(data.responses)} on "
        f"{counted(len(data.predictors), 'predictor')} and {counted(len(data.rows), 'row')}"
    )
    if data.groups is not None:
        text += f" in {counted(len(np.unique(data.groups)), 'group')}"
    if fit := model.components:
        text += f", with {counted(len(fit.rotations), 'component')}"
        text += " chosen by cross-validation" if fit.cv_errors is not None else ""
    sentences = [f"{text}."]
    if steps.steps:
        first, *_, last = np.flatnonzero(found.preparation.spectrum)
        names = f"{data.predictors[first]} to {data.predictors[last]}"
        sentences.append(f"The columns {names} were preprocessed by {steps}.")
    if fit and fit.x_scale is not None:
        sentences.append("Each column was divided by its spread; the slopes are in its own unit.")
    if model.overruled:
        sentences.append(
            "--keep-rows overruled a flag, so this is the classical fit of the kept and the "
            "unflagged rows."
        )
    return " ".join([*sentences, dropped_rows(data)]).strip()


def coefficients(found: Assessment, most: int | None = None) -> list[Grid | str]:
    """The coefficients beside the classical ones, and the tests of any factors."""
    others = {name: model for name, model in found.models.items() if model is not found.model}
    tables = coefficient_tables(found.model, others, most=most)
    return tables + factor_tables(found.model, found.design)


def prediction_errors(found: Assessment) -> list[Grid]:
    """The cross-validated errors, unless there are none."""
    labels, components = ["response", "method"], bool(found.model.components)
    header = [*labels, *["components"] * components, "all rows", "unflagged rows"]
    compared = found.errors | ({} if found.unrepaired is None else {UNREPAIRED: found.unrepaired})
    rows = []
    for j, response in enumerate(found.data.responses):
        for name, errors in compared.items():
            model = found.models.get(name)
            count = str(len(model.components.rotations)) if model and model.components else ""
            sizes = numbers([size[j] for size in found.rmse(errors)], 4)
            shown = name if model else f"{found.request.method} {name}"
            rows.append([response, shown, *[count] * components, *sizes])
    folds, n = found.validation.count, len(found.validation.rows)
    scheme = "leave-one-out" if folds == n else f"{folds} folds"
    if n < len(found.data.rows):
        scheme += f" of {n:,} rows"
    if found.data.groups is not None:
        scheme += ", each group kept together"
    return [Grid(f"Cross-validated RMSE ({scheme})", header, rows, len(labels))] if rows else []


def test_scores(test: Holdout | None) -> list[Grid]:
    """How well each method predicts the separate table, if there is one."""
    if test is None:
        return []
    rows = [
        [response, name, *numbers([score[j] for score in scores], 4)]
        for j, response in enumerate(test.predictions.data.responses)
        for name, scores in test.scores.items()
    ]
    inside = " and ".join(f"{share:.0%}" for share in test.coverage)
    note = (
        f"Bias is predicted minus observed. The 95% prediction intervals hold {inside} of the "
        f"rows. {summed_up(test.predictions)}"
    )
    header = ["response", "method", "RMSEP", "bias", "slope", "R²"]
    return [Grid(f"Test on {test.source}", header, rows, 2, note)]


def moves(found: Assessment) -> Floats:
    """How many of its column's scales each cell lay above its repair; NaN if it was missing."""
    cells = found.preparation.cells
    assert cells is not None
    return (found.data.X - found.cells.X) / cells.scale


def repaired_cells(found: Assessment, most: int) -> list[Grid | str]:
    """How many cells were repaired, and the `most` that moved furthest."""
    data, repair = found.data, found.cells
    if not (text := repaired(repair)):
        return []
    if found.unrepaired is not None:
        text += " Cross-validation shows that this helps; --no-repair-cells turns it off."
    rows, columns = np.nonzero(repair.filled | repair.replaced)
    order = np.argsort(-np.nan_to_num(abs(moves(found)[rows, columns])), kind="stable")[:most]
    rows, columns = rows[order], columns[order]
    labels = _row_names(found, rows) | {"column": [data.predictors[j] for j in columns]}
    was = [text.replace("n/a", "missing") for text in numbers(data.X[rows, columns], 5)]
    body = list(zip(*labels.values(), was, numbers(repair.X[rows, columns], 5), strict=True))
    others = int(repair.filled.sum() + repair.replaced.sum()) - len(body)
    note = f"--json lists the other {counted(others, 'cell')}." if others else ""
    title = "Repaired cells, the most deviating first"
    return [text, Grid(title, [*labels, "was", "now"], body, len(labels), note)]


def _row_names(found: Assessment, rows: Integers) -> dict[str, list[str]]:
    data = found.data
    names = {"row": [str(row) for row in data.rows[rows]]}
    if data.labels:  # the space keeps this heading apart from the table's own
        names[f"{data.label} "] = [f"{data.labels[i]:.40}" for i in rows]
    return names


def flagged_rows(found: Assessment, most: int) -> list[Grid | str]:
    """How many rows each class has, and the `most` outlying rows."""
    diagnostics, method = found.model.diagnostics, found.request.method
    summary = tally(diagnostics)
    if not found.model.robust:
        summary += f" {method} is not robust, so outliers can pull its fit and go unflagged."
    flagged = np.flatnonzero(diagnostics.outliers)
    if not flagged.size:
        return [summary]
    shown = flagged[np.argsort(-diagnostics.severity[flagged], kind="stable")[:most]]
    labels = _row_names(found, shown)
    labels["class"] = diagnostics.classes[shown].tolist()

    cutoffs = diagnostics.cutoffs
    leverage = "score" if found.model.components else "leverage"
    distances = {
        "residual": (diagnostics.residual_distance, cutoffs.residual),
        leverage: (diagnostics.score_distance, cutoffs.score),
    }
    if diagnostics.orthogonal_distance.any():
        distances["orthogonal"] = (diagnostics.orthogonal_distance, cutoffs.orthogonal)
    columns = [numbers(values[shown], 3) for values, _ in distances.values()]
    limits = ", ".join(f"{name} {significant(cut, 3)}" for name, (_, cut) in distances.items())
    note = f"The distances' cutoffs: {limits}."
    if len(flagged) > most:
        note += f" --json and --out list the other {len(flagged) - most:,} flagged rows."
    rows = list(zip(*labels.values(), *columns, strict=True))
    title = "Flagged rows, the most outlying first"
    return [summary, Grid(title, [*labels, *distances], rows, len(labels), note)]
