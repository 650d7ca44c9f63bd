"""A model in use, and its file: plain JSON with no code and no training rows.

Every release opens the files of all earlier ones. So a change of the layout needs a new `FORMAT`,
a migration in `open_model`, and a stored file of the old one in the tests.
"""

import json
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mcsim
from mcsim.contracts import Floats
from mcsim.datafile.columns import Columns
from mcsim.errors import InputError
from mcsim.fitting.design.cells import CellModel, Repair
from mcsim.fitting.design.expressions import Call, Dummy, Expression, columns_in
from mcsim.fitting.design.matrix import Design
from mcsim.fitting.design.preparation import Preparation
from mcsim.fitting.design.preprocessing import Preprocessing
from mcsim.fitting.diagnostics.classes import Cutoffs, Diagnostics
from mcsim.fitting.diagnostics.ruler import Ruler, Subspace
from mcsim.fitting.predictor import ErrorLaw, Predictor

FORMAT = 1
MOST_BYTES = 500_000_000

# What a part of the wrong type or size raises.
_DAMAGE = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError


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
        repair = self.preparation.repair(data.X, data.kept)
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
    record = record if isinstance(record, dict) else {}
    if type(version := record.get("mcsim_model")) is not int or version < 1:
        raise InputError(f"{path}: it is no saved model; `mcsim fit --save` writes one")
    if version > FORMAT:
        raise InputError(f"{path}: it has format {version}, so needs a later mcsim")
    try:
        model = _from_format_1(record)
        _check(model)
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}: the saved model is damaged ({cause:.200})") from None
    return model


def _from_format_1(record: dict[str, Any]) -> SavedModel:
    stored = record["design"]
    levels = {name: tuple(map(str, each)) for name, each in stored["levels"].items()}
    design = Design(
        {name: _expression(each, {}) for name, each in stored["responses"].items()},
        {name: _expression(each, levels) for name, each in stored["predictors"].items()},
        levels,
        {name: tuple(map(str, each)) for name, each in stored["factors"].items()},
        {name: str(each) for name, each in stored["symbols"].items()},
    )
    p, q = len(design.predictors), len(design.responses)
    distances, errors = record["distances"], record["errors"]
    if space := distances["subspace"]:
        axes, loadings = (_array(space[name], -1, p) for name in ("axes", "loadings"))
        sizes = _number(space["extent"]), _number(space["rounding"])
        space = Subspace(_array(space["unit"], p), axes, loadings, *sizes)
    ruler = Ruler(
        _array(distances["x_center"], p),
        _array(distances["y_center"], q),
        _array(record["coefficients"], p, q),
        _array(distances["whitening"], len(distances["offset"]), p),
        _array(distances["offset"], -1),
        space,
        _array(distances["residual_whitening"], q, q),
        _flag(distances["joint"]),
    )
    law = ErrorLaw(
        _array(errors["probabilities"], -1), _array(errors["quantiles"], -1, q), int(errors["size"])
    )
    cutoffs = Cutoffs(*(_number(record["cutoffs"][name]) for name in Cutoffs._fields))
    preparation = Preparation(
        None if record["cells"] is None else CellModel.from_data(record["cells"]),
        _flag(record["replaces_cells"]),
        Preprocessing.from_data(record["preprocessing"]),
        np.isin(np.arange(p), record["preprocessing"]["columns"]),
    )
    return SavedModel(
        dict(record["about"]),
        None if record["label"] is None else str(record["label"]),
        _flag(record["fills_cells"]),
        design,
        preparation,
        Predictor(_array(record["intercept"], q), ruler, cutoffs, law),
    )


def _expression(stored: Any, levels: Mapping[str, tuple[str, ...]]) -> Expression:
    if not isinstance(stored, dict):
        return stored if isinstance(stored, str) else _number(stored)
    if "level" in stored:
        dummy = Dummy(stored["column"], stored["level"])
        if dummy.level not in levels.get(dummy.column, ()):
            raise ValueError(f"{dummy.column!r} has no level {dummy.level!r}")
        return dummy
    arguments = tuple(_expression(each, levels) for each in stored["arguments"])
    return Call(stored["function"], arguments)


def _flag(stored: Any) -> bool:
    if not isinstance(stored, bool):
        raise ValueError(f"{stored!r} is neither true nor false")
    return stored


def _number(stored: Any) -> float:
    return float(_array(stored))


def _array(stored: Any, *shape: int) -> Floats:
    array = np.array(stored, float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def _check(model: SavedModel) -> None:
    """Refuse parts that do not fit together, or that would give numbers without a meaning."""
    design, (cells, replace, preprocessing, _) = model.design, model.preparation
    intercept, ruler, cutoffs, errors = model.predictor
    columns = [*design.responses.values(), *design.predictors.values()]
    sound = {
        "design": all([*columns_in(each)] for each in columns)
        and design.levels.keys() <= set(design.predictor_columns),
        "cells": cells.is_sound(len(ruler.coef)) if cells else not (model.fills or replace),
        "preprocessing": all(np.isfinite(each).all() for each in preprocessing.arrays),
        "distances": ruler.subspace is None or (ruler.subspace.unit > 0).all(),
        "cutoffs": min(cutoffs.score, cutoffs.residual) > 0 and cutoffs.orthogonal >= 0,
        "errors": errors.size > 0
        and (np.diff(errors.probabilities) > 0).all()
        and (np.diff(errors.quantiles, axis=0) >= -1e-9 * abs(errors.quantiles).max()).all(),
    }
    for key in sound:
        if not sound[key]:
            raise ValueError(f"the values of {key!r} are impossible")
    X = np.cos(np.arange(len(design.predictors)) ** 2.0)[None]
    with warnings.catch_warnings(action="ignore"):
        X = model.preparation.apply(X, np.array([1]))
        model.predictor.interval(model.predictor.diagnose(X, intercept[None]))
