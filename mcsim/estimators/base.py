"""What all the estimators do: validate, call their method, and show its fit as attributes."""

import warnings
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from mcsim.catalogue import METHODS
from mcsim.contracts import Flags, Floats
from mcsim.errors import DataWarning, InputError
from mcsim.estimators.categories import coded_rows
from mcsim.estimators.inputs import (
    column_names,
    group_numbers,
    random_stream,
    refuse_text,
    training_data,
)
from mcsim.fitting import inference
from mcsim.fitting.diagnostics.account import account
from mcsim.fitting.diagnostics.classes import Diagnostics
from mcsim.fitting.model import Method, Model
from mcsim.fitting.training import Training
from mcsim.methods.inputs import refuse_missing
from mcsim.methods.traits import traits_of
from mcsim.parameters import bind_parameters

if TYPE_CHECKING:
    from mcsim.fitting.report.summary import Summary

# For the methods that draw nothing: making a stream takes as long as their fit.
_UNUSED_STREAM = np.random.default_rng(0)


class LinearEstimator(RegressorMixin, BaseEstimator):
    """A subclass names its `_method`, and takes that function's parameters in `__init__`.

    Attributes
    ----------
    coef_ : (p,) array for a 1-D y, else (q, p)
    intercept_ : float for a 1-D y, else (q,) array
    model_ : the fit that the other attributes are read from
    """

    _method: ClassVar[Method]
    _gives_account: ClassVar[bool] = False

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the (n, p) predictors `X` to the (n,) or (n, q) responses `y`.

        Rows with the same label in `groups`, such as the scans of one sample, stay together
        wherever rows are left out, and the standard errors allow for them.
        """
        return self._fit_rows(X, y, groups)

    def _fit_rows(self, X: ArrayLike, y: ArrayLike, groups: Any, weights: Any = None) -> Self:
        kind: Any = type(self)
        parameters = bind_parameters(kind._method, {n: getattr(self, n) for n in _passed_on(kind)})
        rng = random_stream(self.random_state) if "random_state" in vars(self) else _UNUSED_STREAM
        # A fit that fails must not leave the last one in place, under the new columns' names.
        self.__dict__.pop("model_", None)
        X, y, predictors, responses, self._design = training_data(self, X, y)
        if y.shape[1:] == (1,) and not traits_of(kind._method).wide_data:
            message = "A column-vector y was passed when a 1d array was expected"
            warnings.warn(f"{message}, so predictions are a column too", DataConversionWarning, 3)
        Y = y.reshape(len(y), -1)
        data = Training(X, Y, predictors, responses, group_numbers(groups, len(Y)), weights)
        self.model_ = model = Model(kind._method, parameters, data, rng)
        if groups is not None:
            inference.allow_for_groups(model)
        self.coef_ = model.coef[:, 0] if y.ndim == 1 else model.coef.T
        self.intercept_ = model.intercept.item() if y.ndim == 1 else model.intercept
        if not model.converged:
            warnings.warn(f"{kind.__name__} did not converge", ConvergenceWarning, 3)
        if self._gives_account:
            _warn_of_rows_set_aside(model)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted responses for the rows of `X`: ``X @ coef_.T + intercept_``."""
        return self._rows(X) @ self.coef_.T + self.intercept_

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> Floats:
        """The limits between which a new row's response lies with the chance `level`.

        They follow the errors of rows that were left out, so need not be symmetric. The shape is
        (n, 2) for a 1-D y, else (n, q, 2).
        """
        limits = self._fitted.predictor.interval(self.diagnose(X), level)
        return limits[:, 0] if self.coef_.ndim == 1 else limits

    def conf_int(self, level: float = 0.95) -> Floats:
        """The coefficients' confidence limits, the intercept's first; for PLS, by the jackknife.

        The shape is (p + 1, 2) for a 1-D y, else (q, p + 1, 2).
        """
        found = inference.coefficients(self._fitted, level)
        limits = np.stack([found.low.T, found.high.T], axis=-1)
        return limits[0] if self.coef_.ndim == 1 else limits

    def summary(self, level: float = 0.95) -> "Summary":
        """Each coefficient's estimate, error, t, p and interval, and a test of each category."""
        from mcsim.fitting.report.summary import Summary

        return Summary.of(self._fitted, self._design, level)

    @property
    def coef_names_(self) -> list[str]:
        """What each of `coef_` belongs to: a column, or a category's level as "name[level]"."""
        return list(self._fitted.predictors)

    def diagnose(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Diagnostics:
        """The distances and class of each training row, or of the rows of `X`.

        The rows of `X` are taken to be new, so the cutoffs are wider for them. Where
        `y` is not given or is NaN, so is the residual distance.
        """
        if X is None:
            if y is not None:
                raise InputError("y was given without X")
            return self._fitted.diagnostics
        rows = self._rows(X)
        Y = np.full((len(rows), len(self.model_.intercept)), np.nan)
        if y is not None:
            given = check_array(y, ensure_2d=False, dtype=float, ensure_all_finite="allow-nan")
            if given.reshape(len(given), -1).shape != Y.shape:
                raise InputError(f"y should have shape {Y.shape}, not {given.shape}")
            names, responses = column_names(y), list(self.model_.responses)
            if names and list(names) != responses and sorted(names) == sorted(responses):
                raise InputError(f"the columns of y should be in the order {responses}")
            Y[:] = given.reshape(Y.shape)
        return self.model_.predictor.diagnose(rows, Y)

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        if self._design is None:
            refuse_text(X)
            rows = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite=False)
        else:
            validate_data(self, X, reset=False, skip_check_array=True)
            rows = coded_rows(self._design, X)
        if not np.isfinite(rows.sum()):
            refuse_missing(rows.T, lambda column: repr(self.model_.predictors[column]))
        return rows

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Every estimator fits several responses, but the tag promises that on data with fewer
        # rows than columns. Without the tag, scikit-learn wants a warning for a one-column y.
        tags.target_tags.multi_output = traits_of(type(self)._method).wide_data
        return tags


class TakesWeights(LinearEstimator):
    """An estimator whose method declares `prior_weights`."""

    def fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """As `LinearEstimator.fit`; each row counts in proportion to its `sample_weight`."""
        return self._fit_rows(X, y, groups, sample_weight)


class FlagsOutliers:
    """The attribute of the robust estimators."""

    _fitted: Any

    @property
    def outliers_(self) -> Flags:
        """(n,) boolean array: the training rows that are bad leverage, vertical or orthogonal."""
        return self._fitted.outliers


def _warn_of_rows_set_aside(model: Model) -> None:
    def classical() -> Model:
        name, parameters = model.counterpart
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return Model(resolve_name(METHODS[name]), parameters, model.data, _UNUSED_STREAM)

    if text := account(model, classical):
        warnings.warn(text, DataWarning, 4)


@cache
def _passed_on(kind: type[LinearEstimator]) -> list[str]:
    return [name for name in kind._get_param_names() if name != "random_state"]
