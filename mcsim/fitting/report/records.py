"""A fit to a user's table, as JSON and CSV for programs to read."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcsim.contracts import Floats
from mcsim.datafile.columns import Columns
from mcsim.fitting.assessment import Assessment
from mcsim.fitting.diagnostics.classes import Diagnostics
from mcsim.render.formats import as_csv


def fit_json(found: Assessment) -> str:
    """One JSON object. With several responses, each number becomes an object by response."""
    data, model, fit = found.data, found.model, found.model.components
    flagged, errors = model.diagnostics.outliers, model.standard_errors

    def by_response(values: Floats) -> Any:
        numbers = [value if np.isfinite(value) else None for value in values.tolist()]
        return numbers[0] if len(numbers) == 1 else dict(zip(data.responses, numbers, strict=True))

    def terms(intercept: Floats, slopes: Floats) -> dict[str, Any]:
        named = dict(zip(data.predictors, map(by_response, slopes), strict=True))
        return {"intercept": by_response(intercept), "coefficients": named}

    record = {
        "method": found.method,
        "n_components": len(fit.rotations) if fit else None,
        **terms(model.intercept, model.coef),
        "standard_errors": None if errors is None else terms(errors[0], errors[1:]),
        "outlier_rows": data.rows[flagged].tolist(),
        "outlier_classes": model.diagnostics.classes[flagged].tolist(),
        "outlier_labels": data.labels and [data.labels[i] for i in np.flatnonzero(flagged)],
        "cv_rmse": {
            name: dict(zip(("all", "unflagged"), map(by_response, found.rmse(name)), strict=True))
            for name in found.errors
        },
        "responses": data.responses,
        "n_rows": len(data.rows),
        "dropped_rows": data.dropped.tolist(),
        "parameters": found.parameters,
        "seed": found.seed,
        "warnings": found.notes,
    }
    return json.dumps(record, indent=2)


def predictions_csv(data: Columns, responses: Sequence[str], diagnostics: Diagnostics) -> str:
    """Each row's predictions and diagnostics. A row that was left out has only its number."""
    columns: list[tuple[str, np.ndarray]] = [("row", data.rows)]
    if data.label:
        columns.append((data.label, np.array(data.labels, dtype=object)))
    for j, response in enumerate(responses):
        columns.append((f"{response}_predicted", diagnostics.fitted[:, j]))
        if not np.isnan(diagnostics.observed[:, j]).all():
            columns.append((f"{response}_observed", diagnostics.observed[:, j]))
    columns += diagnostics.columns().items()
    records = list(zip(*(column.tolist() for _, column in columns), strict=True))
    records += [(row, *[""] * (len(columns) - 1)) for row in data.dropped.tolist()]
    records.sort(key=lambda record: record[0])
    return as_csv([name for name, _ in columns], records) + "\n"
