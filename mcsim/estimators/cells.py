"""Cell repair as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError, ParameterError
from mcsim.estimators.inputs import group_numbers, refuse_text
from mcsim.fitting.design.cells import Repair
from mcsim.fitting.design.cells_learning import learn_cells


class CellRepair(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills missing cells and replaces deviating ones, each from the rest of its row.

    Columns with two values are only filled, and a row that is outlying as a whole is left for the
    estimator to flag. Fitted to a data frame, it returns data frames, and their columns that are
    not numbers pass through unused.

    Parameters
    ----------
    replace : whether to replace deviating cells; missing ones (NaN) are always filled

    Attributes
    ----------
    filled_, replaced_ : (n, p) boolean arrays of the training cells that are missing, and that
        deviate; `repair` gives the same for other rows
    numeric_ : (p,) boolean array of the columns that the model covers
    model_ : what was learned
    """

    def __init__(self, *, replace: bool = True) -> None:
        self.replace = replace

    def fit(self, X: ArrayLike, y: object = None, groups: ArrayLike | None = None) -> Self:
        """Learn how the columns of (n, p) `X` go together. `y` is not used.

        Rows with the same label in `groups`, such as the scans of one sample, are left out together
        to learn how well a new row is predicted.
        """
        self._fit(X, groups)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None, groups: ArrayLike | None = None) -> Any:
        """`fit` and then `transform`, in one pass."""
        return self._fit(X, groups).X

    def transform(self, X: ArrayLike) -> Any:
        """A repaired copy of `X`."""
        return self.repair(X).X

    def repair(self, X: ArrayLike) -> Repair:
        """The repaired copy `X`, with the boolean arrays `filled` and `replaced`."""
        check_is_fitted(self)
        return self._repair(X, self._numbers(X, reset=False))

    def _fit(self, X: ArrayLike, groups: ArrayLike | None) -> Repair:
        if not isinstance(self.replace, bool | np.bool_):
            raise ParameterError("replace", f"should be True or False, not {self.replace!r}")
        # A fit that fails must not leave the last one in place, under the new columns' names.
        self.__dict__.pop("model_", None)
        self._keeps_frames = isinstance(X, pd.DataFrame)
        numbers = self._numbers(X, reset=True)
        self._refuse(np.isnan(numbers).all(axis=0), "has no values to estimate its cells from")
        self.model_ = learn_cells(numbers, groups=group_numbers(groups, len(numbers)))
        repair = self._repair(X, numbers)
        self.filled_, self.replaced_ = repair.filled, repair.replaced
        return repair

    def _numbers(self, X: Any, *, reset: bool) -> Floats:
        options: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if reset:
                self.numeric_ = np.array([t.kind in "fiu" for t in X.infer_objects().dtypes], bool)
            if not self.numeric_.any():
                raise InputError("the table has no column of numbers")
            refuse_text(X.iloc[:, self.numeric_])
            numbers = check_array(X.iloc[:, self.numeric_], **options)
        else:
            numbers = validate_data(self, X, reset=reset, **options)
            if reset:
                self.numeric_ = np.ones(numbers.shape[1], bool)
            if not self.numeric_.all():
                raise InputError("the repair was fitted to a data frame with text, and needs one")
        self._refuse(np.isinf(numbers).any(axis=0), "has an infinite cell; NaN marks a missing one")
        return numbers

    def _refuse(self, faulty: Flags | np.bool_, problem: str) -> None:
        if faulty.any():
            place = np.flatnonzero(self.numeric_)[faulty.argmax()]
            names = getattr(self, "feature_names_in_", None)
            name = f"x{place + 1}" if names is None else repr(names[place])
            raise InputError(f"the column {name} {problem}")

    def _repair(self, X: Any, numbers: Floats) -> Repair:
        repair = self.model_.repair(numbers, replace=self.replace)
        if not (self._keeps_frames and isinstance(X, pd.DataFrame)):
            return repair
        filled, replaced = np.zeros((2, *X.shape), bool)
        filled[:, self.numeric_], replaced[:, self.numeric_] = repair.filled, repair.replaced
        # By position, since names and row labels may repeat.
        parts = [pd.DataFrame(repair.X), X.iloc[:, ~self.numeric_].reset_index(drop=True)]
        places = np.argsort(~self.numeric_, kind="stable").argsort()
        frame = pd.concat(parts, axis=1).iloc[:, places]
        return Repair(frame.set_axis(X.index).set_axis(X.columns, axis=1), filled, replaced)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
