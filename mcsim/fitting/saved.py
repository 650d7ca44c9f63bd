"""A model in use, and its file: plain JSON with no code and no training rows.

Every release opens the files of all earlier ones. So a change of the layout needs a new `FORMAT`,
a migration in `open_model`, and a stored file of the old one in the tests.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mcsim
from mcsim.contracts import Floats
from mcsim.datafile.columns import Columns
from mcsim.errors import InputError
from mcsim.fitting.design.cells import CellModel, Repair
from mcsim.fitting.design.expressions import Call, Dummy, Expression
from mcsim.fitting.design.matrix import Design
from mcsim.fitting.design.preparation import Preparation
from mcsim.fitting.design.preprocessing import Preprocessing
from mcsim.fitting.diagnostics.classes import Cutoffs, Diagnostics
from mcsim.fitting.diagnostics.ruler import Ruler, Subspace
from mcsim.fitting.predictor import ErrorLaw, Predictor

FORMAT = 1
MOST_BYTES = 500_000_000


class Predictions(NamedTuple):
    """Some rows, their diagnostics and (n, q, 2) prediction intervals, and any repair of cells."""

    data: Columns
    diagnostics: Diagnostics
    intervals: Floats
    repair: Repair | None


@dataclass(frozen=True)
class SavedModel:
    """From a table's columns to predictions.

    Attributes
    ----------
    about : what was fitted, for people to read
    label : the column that named the rows
    fills : whether the fit was asked to fill missing cells
    """

    about: dict[str, Any]
    label: str | None
    fills: bool
    design: Design
    preparation: Preparation
    predictor: Predictor

    def apply(self, data: Columns, level: float = 0.95) -> Predictions:
        """Predict new rows, to which the design has been applied."""
        repair = self.preparation.repair(data.X)
        found = self.predictor.diagnose(self.preparation.preprocess(repair.X, data.rows), data.Y)
        intervals = self.predictor.interval(found, level)
        return Predictions(data, found, intervals, repair if self.preparation.cells else None)

    def to_json(self) -> str:
        """The file's text, with one line for each key."""
        intercept, ruler, cutoffs, errors = self.predictor
        cells, replace, preprocessing, spectrum = self.preparation
        distances = ruler._asdict() | {"subspace": ruler.subspace and ruler.subspace._asdict()}
        record = {
            "mcsim_model": FORMAT,
            "written_by": mcsim.__version__,
            "about": self.about,
            "label": self.label,
            "design": asdict(self.design),
            "fills_cells": self.fills,
            "replaces_cells": replace,
            "cells": cells and cells.to_data(),
            "preprocessing": {**preprocessing.to_data(), "columns": np.flatnonzero(spectrum)},
            "intercept": intercept,
            "coefficients": distances.pop("coef"),
            "distances": distances,
            "cutoffs": cutoffs._asdict(),
            "errors": errors._asdict(),
        }
        options: dict[str, Any] = {"default": lambda array: array.tolist(), "allow_nan": False}
        lines = (f'  "{key}": {json.dumps(value, **options)}' for key, value in record.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"


def open_model(path: Path) -> SavedModel:
    """Read a saved model, or raise `InputError` with the reason why it is none."""
    try:
        record = json.loads(path.read_bytes()) if path.stat().st_size <= MOST_BYTES else None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: it is not whole JSON, so no saved model ({error})") from None
    if not isinstance(record, dict) or not isinstance(record.get("mcsim_model"), int):
        raise InputError(f"{path}: it is no saved model; `mcsim fit --save` writes one")
    if record["mcsim_model"] > FORMAT:
        raise InputError(f"{path}: it has format {record['mcsim_model']}, so needs a later mcsim")
    try:
        model = _from_format_1(record)
        _try_out(model)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}: the saved model is damaged ({cause:.200})") from None
    return model


def _from_format_1(record: dict[str, Any]) -> SavedModel:
    stored = record["design"]
    design = Design(
        {name: _expression(each) for name, each in stored["responses"].items()},
        {name: _expression(each) for name, each in stored["predictors"].items()},
        {name: tuple(map(str, each)) for name, each in stored["levels"].items()},
        {name: tuple(map(str, each)) for name, each in stored["factors"].items()},
    )
    p, q = len(design.predictors), len(design.responses)
    distances, errors = record["distances"], record["errors"]
    if space := distances["subspace"]:
        axes, loadings = (_array(space[name], -1, p) for name in ("axes", "loadings"))
        sizes = float(space["extent"]), float(space["rounding"])
        space = Subspace(_array(space["unit"], p), axes, loadings, *sizes)
    ruler = Ruler(
        _array(distances["x_center"], p),
        _array(distances["y_center"], q),
        _array(record["coefficients"], p, q),
        _array(distances["whitening"], len(distances["offset"]), p),
        _array(distances["offset"], -1),
        space,
        _array(distances["residual_whitening"], q, q),
        bool(distances["joint"]),
    )
    law = ErrorLaw(
        _array(errors["probabilities"], -1), _array(errors["quantiles"], -1, q), int(errors["size"])
    )
    cutoffs = Cutoffs(*(float(record["cutoffs"][name]) for name in Cutoffs._fields))
    preparation = Preparation(
        record["cells"] and CellModel.from_data(record["cells"]),
        bool(record["replaces_cells"]),
        Preprocessing.from_data(record["preprocessing"]),
        np.isin(np.arange(p), record["preprocessing"]["columns"]),
    )
    return SavedModel(
        dict(record["about"]),
        record["label"] and str(record["label"]),
        bool(record["fills_cells"]),
        design,
        preparation,
        Predictor(_array(record["intercept"], q), ruler, cutoffs, law),
    )


def _expression(stored: Any) -> Expression:
    if not isinstance(stored, dict):
        return stored if isinstance(stored, str) else float(stored)
    if "level" in stored:
        return Dummy(str(stored["column"]), str(stored["level"]))
    return Call(stored["function"], tuple(map(_expression, stored["arguments"])))


def _array(stored: Any, *shape: int) -> Floats:
    array = np.array(stored, float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def _try_out(model: SavedModel) -> None:
    """Predict one row, so that parts which do not fit together fail on opening."""
    X = np.cos(np.arange(len(model.design.predictors)) ** 2.0)[None]
    found = model.predictor.diagnose(
        model.preparation.apply(X, np.array([1])), model.predictor.intercept[None]
    )
    model.predictor.interval(found)
