"""What a user hands an estimator, as arrays and a random stream."""

import sys
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from mcsim.contracts import Floats, Integers
from mcsim.errors import InputError, ParameterError
from mcsim.estimators.categories import coded_rows, has_categories, learn_categories
from mcsim.fitting.design.matrix import Design


class Inputs(NamedTuple):
    """The data as floats, their columns' names if any, and the coding of any categories."""

    X: Floats
    y: Floats
    predictors: tuple[str, ...] | None
    responses: tuple[str, ...] | None
    design: Design | None


def training_data(estimator: BaseEstimator, X: Any, y: Any) -> Inputs:
    """Check the shapes and types of the data, and note the predictors in `estimator`.

    Missing and infinite values are left for the method to refuse, since it names the cells.
    """
    predictors, responses = column_names(X), column_names(y)
    rows, targets, design = _numbers(X), _numbers(y), None
    if _is_pandas(X) and X.ndim == 2 and has_categories(X):
        refuse_text(y)
        validate_data(estimator, X, y, skip_check_array=True)
        design = learn_categories(X)
        rows, predictors = coded_rows(design, X), tuple(design.predictors)
        targets = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
        check_consistent_length(rows, targets)
    # scikit-learn's validation takes longer than a small robust fit, so plain data go round it.
    elif (
        rows is not None
        and targets is not None
        and rows.ndim == 2
        and targets.ndim in (1, 2)
        and len(rows) == len(targets) > 1
        and rows.size
        and targets.size
        and (predictors or isinstance(X, np.ndarray))
    ):
        estimator.n_features_in_ = rows.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        if predictors:
            estimator.feature_names_in_ = np.array(predictors, dtype=object)
    else:
        refuse_text(X)
        refuse_text(y)
        options = {"dtype": np.float64, "ensure_all_finite": False}
        separately = {**options, "ensure_min_samples": 2}, {**options, "ensure_2d": False}
        rows, targets = validate_data(estimator, X, y, validate_separately=separately)
        check_consistent_length(rows, targets)
    return Inputs(
        np.asarray(rows, float), np.asarray(targets, float), predictors, responses, design
    )


def _is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def _numbers(data: Any) -> np.ndarray | None:
    """The values of an array, data frame or series that holds only real numbers."""
    if type(data) is not np.ndarray:
        if not _is_pandas(data):
            return None
        data = data.to_numpy()
    return data if data.dtype.kind in "fiub" else None


def column_names(data: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns or of a series, if they are distinct strings."""
    if type(data) is np.ndarray or not _is_pandas(data):
        return None
    names = tuple(data.columns.tolist()) if data.ndim == 2 else (data.name,)
    return names if set(map(type, names)) == {str} and len(set(names)) == len(names) else None


def refuse_text(data: Any) -> None:
    """Refuse a pandas column of text or times, which scikit-learn would turn into numbers."""
    if not _is_pandas(data):
        return
    frame = data if data.ndim == 2 else data.to_frame(data.name or "y")
    for position, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind in "Mm":
            raise InputError(f"the column {name!r} holds times; make them numbers, such as days")
        if dtype.kind == "O" and any(isinstance(cell, str) for cell in frame.iloc[:, position]):
            raise InputError(f"the column {name!r} holds text; code it as numbers, or drop it")


def group_numbers(groups: Any, n: int) -> Integers | None:
    """The rows' labels as whole numbers from 0."""
    if groups is None:
        return None
    from pandas import factorize

    labels = np.asarray(groups, dtype=object)
    if labels.shape != (n,):
        raise InputError(f"groups should have shape {(n,)}, not {labels.shape}")
    numbers = factorize(labels)[0].astype(np.int64)
    if numbers.min() < 0:
        raise InputError(f"the group of row {numbers.argmin() + 1} is missing (counting from 1)")
    return numbers


def random_stream(random_state: Any) -> np.random.Generator:
    """The stream of a seed, of a NumPy generator of either kind, or with None a fresh one."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ParameterError(
            "random_state", f"should be a whole number from 0 or a generator, not {random_state!r}"
        ) from None
