"""Any built-in method fitted to one or several responses, behind one interface."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, TypeAlias, cast

import numpy as np

from mcsim.catalogue import METHODS
from mcsim.contracts import Fit, Flags, Floats, Sample
from mcsim.errors import DataWarning, InputError
from mcsim.fitting.diagnostics import distances
from mcsim.fitting.diagnostics.classes import Diagnostics
from mcsim.fitting.diagnostics.new_rows import error_law, new_cutoffs
from mcsim.fitting.diagnostics.refits import Refits, refit
from mcsim.fitting.diagnostics.ruler import Ruler
from mcsim.fitting.predictor import Predictor
from mcsim.fitting.training import Training
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.traits import traits_of
from mcsim.methods.validation import MOST_LEFT_OUT_SINGLY, fold_numbers, left_out

Method: TypeAlias = Callable[..., Fit]


class Model:
    """A method's fit. Its diagnostics are computed when first read, since they cost as much.

    Parameters
    ----------
    method, parameters : a built-in method, and a valid value for each of its parameters
    data : the rows to fit
    rng : the method's random stream

    Attributes
    ----------
    traits : what the method can do, with these parameters
    fits : one fit of all responses for the PLS family, and one for each response otherwise
    coef, intercept : (p, q) and (q,) arrays
    overruled : whether the method flagged rows that are `kept`, so that the fit is the classical
        one of those and the unflagged rows
    """

    def __init__(
        self,
        method: Method,
        parameters: Mapping[str, Any],
        data: Training,
        rng: np.random.Generator,
    ) -> None:
        self._method, self._parameters = method, parameters
        self.traits, self.data = traits_of(method, parameters), data
        X, Y = data.X, data.Y
        self.coef, self.intercept = np.empty((X.shape[1], Y.shape[1])), np.empty(Y.shape[1])
        self.fits: list[Fit] = []
        self.overruled = False
        for j in [slice(None)] if self.traits.several_responses else range(Y.shape[1]):
            try:
                fit = method(_sample(data, j), rng, **parameters)
                if (
                    data.kept is not None
                    and fit.outliers is not None
                    and fit.outliers[data.kept].any()
                ):
                    fit, self.overruled = _with_kept_rows(fit, data, j, rng), True
            except InputError as error:
                if isinstance(j, slice) or Y.shape[1] == 1:
                    raise
                raise InputError(f"with {self.responses[j]!r} as y: {error}") from None
            self.fits.append(fit)
            self.coef[:, j], self.intercept[j] = fit.coef, fit.intercept
        # The caller may change the data before the diagnostics are read. Made only now, the
        # copy can take the memory that the method has just freed.
        weights = None if data.weights is None else np.array(data.weights, float)
        self.data = data._replace(X=X.copy("K"), Y=Y.copy(), weights=weights)

    @property
    def predictors(self) -> Sequence[str]:
        """The predictors' names."""
        return self.data.predictors or [f"x{j + 1}" for j in range(len(self.coef))]

    @property
    def responses(self) -> Sequence[str]:
        """The responses' names."""
        q = len(self.intercept)
        return self.data.responses or (["y"] if q == 1 else [f"y{j + 1}" for j in range(q)])

    @property
    def components(self) -> PLSFit | None:
        """The fit, if it is of the PLS family."""
        return cast(PLSFit, self.fits[0]) if self.traits.components else None

    @property
    def robust(self) -> bool:
        """Whether the method resists outliers."""
        return self.traits.robust

    @property
    def converged(self) -> bool:
        """Whether every iteration met its tolerance."""
        return all(fit.converged for fit in self.fits)

    @property
    def outliers(self) -> Flags:
        """The training rows that are flagged: for any response, if each has its own fit."""
        if not self.robust:
            return self.diagnostics.outliers
        return np.logical_or.reduce(np.array([fit.outliers for fit in self.fits]))

    @property
    def counterpart(self) -> tuple[str, dict[str, Any]]:
        """The name and parameters of the classical method that this one is compared with."""
        return _classical(self.fits[0], self._parameters.get("n_components"))

    @cached_property
    def standard_errors(self) -> Floats | None:
        """The (p + 1, q) standard errors, the intercept's first, if the method has them."""
        errors = [e for fit in self.fits if (e := fit.standard_errors) is not None]
        return np.column_stack(errors) if errors else None

    @cached_property
    def scores(self) -> Floats | None:
        """The training rows' (n, A) scores, in the PLS family."""
        return self.transform(self.data.X) if self.components else None

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The diagnostics of the training rows."""
        X, Y, kept = self.data.X, self.data.Y, self.data.kept
        ruler, dimensions = self._ruler
        found, flags = ruler.distances(X, Y), self.outliers if self.robust else None
        if self.components:
            cutoffs = distances.component_cutoffs(self.components, found)
        else:
            if (weights := self.data.weights) is not None and not self.robust:
                found.residual[:] *= np.sqrt(weights / weights[weights > 0].mean())
            passed = np.zeros(len(X), bool) if flags is None else ~flags
            passed = passed if kept is None else passed & ~kept
            cutoffs = distances.regression_cutoffs(
                self.fits, ruler, dimensions, found.residual[passed]
            )
        if flags is None and kept is not None:
            flags = Diagnostics(Y, Y, *found, cutoffs).outliers & ~kept
        return Diagnostics(Y, self.predict(X), *found, cutoffs, flags)

    @cached_property
    def used(self) -> Flags:
        """The rows that the fit rests on."""
        used = np.ones(len(self.data.Y), bool)
        if self.robust:
            rejected = self.components.rejected if self.components and not self.overruled else None
            used = ~(self.outliers if rejected is None else rejected)
        return used if self.data.weights is None else used & (self.data.weights > 0)

    @cached_property
    def refits(self) -> Refits:
        """What changes when rows are left out."""
        return refit(self.data, self.used, self.components)

    @property
    def choice_matters(self) -> bool:
        """Whether the components were chosen on so few rows that the choice flatters the errors."""
        groups = self.data.groups
        units = len(self.data.Y) if groups is None else len(np.unique(groups))
        return self._parameters.get("n_components") == "cv" and units <= MOST_LEFT_OUT_SINGLY

    @cached_property
    def errors_when_new(self) -> Floats:
        """The (n, q) errors of the rows when left out: of the whole fit, if `choice_matters`."""
        data = self.data

        def when_new(held_out: Flags) -> Floats:
            rest, rng = data.only(~held_out), np.random.default_rng(0)
            model = Model(self._method, self._parameters, rest, rng)
            return (data.Y[held_out] - model.predict(data.X[held_out])).T

        if self.choice_matters:
            # The rest may be too few to choose from.
            with (
                suppress(InputError),
                warnings.catch_warnings(action="ignore", category=DataWarning),
            ):
                folds = fold_numbers(np.hstack([data.X, data.Y]).T, data.groups, costly=True)
                return left_out(folds, when_new).T
        return data.Y - self.diagnostics.fitted + self.refits.errors

    @cached_property
    def predictor(self) -> Predictor:
        """The model for new rows."""
        own, (ruler, _) = self.diagnostics, self._ruler
        rows = self.data.counted
        errors = self.errors_when_new[rows]
        orthogonal = (own.orthogonal_distance + self.refits.orthogonal)[rows]
        kinds = ~own.outliers[rows], None if self.data.groups is None else self.data.groups[rows]
        cutoffs = new_cutoffs(own.cutoffs, orthogonal, ruler.standardised(errors), *kinds)
        law = error_law(errors, own.score_distance[rows], *kinds)
        return Predictor(self.intercept, ruler, cutoffs, law)

    def predict(self, X: Floats) -> Floats:
        """The (n, q) fitted responses for the rows of `X`."""
        return X @ self.coef + self.intercept

    def transform(self, X: Floats) -> Floats:
        """The (n, A) scores of the rows of `X`, in the PLS family."""
        assert self.components
        return (X - self.components.center[: X.shape[1]]) @ self.components.rotations.T

    @cached_property
    def _ruler(self) -> tuple[Ruler, int]:
        if fit := self.components:
            return distances.component_ruler(fit), len(fit.rotations)
        return distances.regression_ruler(self.fits, self.data.X, self.data.Y, self.robust)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what was computed from the training predictors, but not them."""
        names = "diagnostics", "scores", "standard_errors", "predictor"
        derived = {name: getattr(self, name) for name in names}
        return {**vars(self), **derived, "data": self.data._replace(X=self.data.X[:0].copy())}


def _sample(data: Training, response: int | slice) -> Sample:
    y = data.Y[:, response]
    return Sample(data.X, y, names=data.predictors, groups=data.groups, weights=data.weights)


def _classical(fit: Fit, n_components: object) -> tuple[str, dict[str, Any]]:
    if isinstance(fit, PLSFit):
        return "pls", {"n_components": n_components, "scale": fit.x_scale is not None}
    return "ols", {}


def _with_kept_rows(
    robust: Fit, data: Training, response: int | slice, rng: np.random.Generator
) -> Fit:
    """The classical fit of the rows that are kept, or that the `robust` fit does not flag."""
    assert robust.outliers is not None and data.kept is not None
    flags = robust.outliers & ~data.kept
    name, parameters = _classical(robust, max(robust.n_components or 0, 1))
    fit = resolve_name(METHODS[name])(_sample(data.only(~flags), response), rng, **parameters)
    if isinstance(robust, PLSFit):
        # The cutoffs move out past the rows that are not rejected, and a kept one may be far.
        fit.rejected, fit.cv_errors = robust.outliers, robust.cv_errors
    fit.outliers, fit.weights = flags, 1.0 - flags
    return fit
