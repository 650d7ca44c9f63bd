"""A fit to a user's table, as JSON for programs to read."""

import json
from typing import Any

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.fitting import inference
from mcsim.fitting.assessment import Assessment
from mcsim.fitting.holdout import Holdout


def fit_json(found: Assessment, test: Holdout | None) -> str:
    """One JSON object. With several responses, each number becomes an object by response."""
    data, model, fit = found.data, found.model, found.model.components
    flagged, table = model.diagnostics.outliers, inference.coefficients(model)

    def by_response(values: Floats | list[Any]) -> Any:
        values = list(map(_finite, values))
        return values[0] if len(values) == 1 else dict(zip(data.responses, values, strict=True))

    def terms(values: Floats) -> dict[str, Any]:
        named = dict(zip(data.predictors, map(by_response, values[1:].tolist()), strict=True))
        return {"intercept": by_response(values[0]), "coefficients": named}

    def sizes(errors: Floats) -> dict[str, Any]:
        return dict(zip(("all", "unflagged"), map(by_response, found.rmse(errors)), strict=True))

    factors = inference.factor_tests(model, found.design.factors)
    record = {
        "method": found.request.method,
        "n_components": len(fit.rotations) if fit else None,
        **terms(table.estimate),
        "standard_errors": None if fit else terms(table.standard_error),
        "jackknife_errors": terms(table.standard_error) if fit else None,
        "degrees_of_freedom": terms(table.degrees_of_freedom),
        "t_values": terms(table.t),
        "p_values": terms(table.p),
        "conf_low": terms(table.low),
        "conf_high": terms(table.high),
        "scale": by_response(inference.scales(model)),
        "r_squared": by_response(inference.r_squared(model)),
        "vip": fit and dict(zip(data.predictors, inference.importance(model), strict=True)),
        "reference_levels": {name: levels[0] for name, levels in found.design.levels.items()},
        "factor_tests": {
            name: by_response([each._asdict() for each in tests])
            for name, tests in (factors.tests if factors else {}).items()
        },
        "outlier_rows": data.rows[flagged].tolist(),
        "outlier_classes": model.diagnostics.classes[flagged].tolist(),
        "outlier_labels": data.labels and [data.labels[i] for i in np.flatnonzero(flagged)],
        "cv_rmse": {name: sizes(errors) for name, errors in found.errors.items()},
        "cv_rmse_without_repair": None if found.unrepaired is None else sizes(found.unrepaired),
        "test": test
        and {
            **{k: by_response(v) for k, v in test.scores[found.request.method]._asdict().items()},
            "coverage": by_response(test.coverage),
            "n_rows": len(test.predictions.data.rows),
            "outlier_rows": test.predictions.data.rows[
                test.predictions.diagnostics.outliers
            ].tolist(),
        },
        "filled_cells": _cells(found, found.cells.filled),
        "replaced_cells": _cells(found, found.cells.replaced),
        "responses": data.responses,
        "n_rows": len(data.rows),
        "n_groups": None if data.groups is None else len(np.unique(data.groups)),
        "dropped_rows": data.dropped.tolist(),
        "preprocess": str(found.preparation.preprocessing) or None,
        "scaled": bool(fit and fit.x_scale is not None),
        "parameters": found.request.parameters,
        "seed": found.request.seed,
        "warnings": found.warnings,
    }
    return json.dumps(record, indent=2)


def _cells(found: Assessment, cells: Flags) -> list[dict[str, Any]]:
    data = found.data
    return [
        {
            "row": int(data.rows[i]),
            "column": data.predictors[j],
            "was": _finite(data.X[i, j]),
            "now": found.cells.X[i, j],
        }
        for i, j in np.argwhere(cells)
    ]


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are null."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    return value if np.isfinite(value) else None
