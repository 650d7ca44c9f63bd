"""Any built-in method fitted to one or several responses, behind one interface."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias, cast

import numpy as np

from mcsim.contracts import Fit, Flags, Floats, Integers, Sample
from mcsim.errors import InputError
from mcsim.fitting.diagnostics.classes import Cutoffs, Diagnostics
from mcsim.fitting.diagnostics.distances import ComponentRuler, RegressionRuler
from mcsim.fitting.diagnostics.optimism import optimism
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.traits import traits_of

Method: TypeAlias = Callable[..., Fit]


class Model:
    """A method's fit. Its diagnostics are computed when first read, since they cost as much.

    Parameters
    ----------
    method, parameters : a built-in method, and a valid value for each of its parameters
    X, Y : (n, p) and (n, q) arrays of floats
    rng : the method's random stream
    predictors, responses : the columns' names, if they have any
    groups, weights : as in `Sample`

    Attributes
    ----------
    traits : what the method can do, with these parameters
    fits : one fit of all responses for the PLS family, and one for each response otherwise
    coef, intercept : (p, q) and (q,) arrays
    """

    def __init__(
        self,
        method: Method,
        parameters: Mapping[str, Any],
        X: Floats,
        Y: Floats,
        rng: np.random.Generator,
        predictors: tuple[str, ...] | None = None,
        responses: tuple[str, ...] | None = None,
        groups: Integers | None = None,
        weights: Floats | None = None,
    ) -> None:
        self._predictors, self._responses, self._groups = predictors, responses, groups
        self._parameters, self.traits = parameters, traits_of(method, parameters)
        self.coef, self.intercept = np.empty((X.shape[1], Y.shape[1])), np.empty(Y.shape[1])
        self.fits = []
        for j in [slice(None)] if self.traits.several_responses else range(Y.shape[1]):
            try:
                sample = Sample(X, Y[:, j], names=predictors, groups=groups, weights=weights)
                fit = method(sample, rng, **parameters)
            except InputError as error:
                if isinstance(j, slice) or Y.shape[1] == 1:
                    raise
                raise InputError(f"with {self.responses[j]!r} as y: {error}") from None
            self.fits.append(fit)
            self.coef[:, j], self.intercept[j] = fit.coef, fit.intercept
        # The caller may change the data before the diagnostics are read. Made only now, the
        # copy can take the memory that the method has just freed.
        self._X, self._Y = X.copy("K"), Y.copy()

    @property
    def predictors(self) -> Sequence[str]:
        """The predictors' names."""
        return self._predictors or [f"x{j + 1}" for j in range(len(self.coef))]

    @property
    def responses(self) -> Sequence[str]:
        """The responses' names."""
        q = len(self.intercept)
        return self._responses or (["y"] if q == 1 else [f"y{j + 1}" for j in range(q)])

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
        if (fit := self.components) is None:
            return "ols", {}
        count = self._parameters["n_components"]
        return "pls", {"n_components": count, "scale": fit.x_scale is not None}

    @cached_property
    def standard_errors(self) -> Floats | None:
        """The (p + 1, q) standard errors, the intercept's first, if the method has them."""
        errors = [e for fit in self.fits if (e := fit.standard_errors) is not None]
        return np.column_stack(errors) if errors else None

    @cached_property
    def scores(self) -> Floats | None:
        """The training rows' (n, A) scores, in the PLS family."""
        return self.transform(self._X) if self.components else None

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The diagnostics of the training rows."""
        distances = self._ruler.distances(self._X, self._Y)
        cutoffs, flags = self._ruler.cutoffs(distances), self.outliers if self.robust else None
        return Diagnostics(self._Y, self.predict(self._X), *distances, cutoffs, flags)

    def predict(self, X: Floats) -> Floats:
        """The (n, q) fitted responses for the rows of `X`."""
        return X @ self.coef + self.intercept

    def transform(self, X: Floats) -> Floats:
        """The (n, A) scores of the rows of `X`, in the PLS family."""
        assert isinstance(self._ruler, ComponentRuler)
        return self._ruler.scores(X)

    def diagnose(self, X: Floats, Y: Floats) -> Diagnostics:
        """The diagnostics of new rows. `Y` is NaN where it is unknown."""
        distances = self._ruler.distances(X, Y)
        return Diagnostics(Y, self.predict(X), *distances, self._new_cutoffs)

    @cached_property
    def _new_cutoffs(self) -> Cutoffs:
        """Components bend towards their own rows, so most new spectra would pass those cutoffs."""
        cutoffs, kept = self.diagnostics.cutoffs, ~self.diagnostics.outliers
        if not self.components:
            return cutoffs
        groups = None if self._groups is None else self._groups[kept]
        orthogonal, residual = optimism(self.components, self._X[kept], self._Y[kept], groups)
        return Cutoffs(cutoffs.score, cutoffs.orthogonal * orthogonal, cutoffs.residual * residual)

    @cached_property
    def _ruler(self) -> ComponentRuler | RegressionRuler:
        if fit := self.components:
            return ComponentRuler(fit)
        return RegressionRuler(self.fits, self._X, self._Y, self.robust)

    def __getstate__(self) -> dict[str, Any]:
        """A saved model holds what was computed from the training predictors, but not them."""
        names = "diagnostics", "scores", "standard_errors", "_new_cutoffs"
        derived = {name: getattr(self, name) for name in names}
        return {**vars(self), **derived, "_X": None}
