"""Any built-in method fitted to one or several responses, behind one interface."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from mcsim.contracts import Fit, Flags, Floats, Sample
from mcsim.errors import InputError
from mcsim.fitting.diagnostics.classes import Cutoffs, Diagnostics
from mcsim.fitting.diagnostics.distances import ComponentRuler, Distances, RegressionRuler
from mcsim.fitting.diagnostics.optimism import optimism
from mcsim.methods.pls.model import PLSFit

Method: TypeAlias = Callable[..., Fit]

# A row that sets a cutoff must stay inside it, however a later sum is rounded.
_MARGIN = 1 + 1e-9


class Model:
    """A method's fit. Its diagnostics are computed when first read, since they cost as much.

    Parameters
    ----------
    method, parameters : a built-in method, and a valid value for each of its parameters
    X, Y : (n, p) and (n, q) arrays of floats
    rng : the method's random stream
    predictors, responses : the columns' names, if they have any

    Attributes
    ----------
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
    ) -> None:
        self._predictors, self._responses = predictors, responses
        self.coef, self.intercept = np.empty((X.shape[1], Y.shape[1])), np.empty(Y.shape[1])
        self.fits = []
        together = "n_components" in parameters
        for j in [slice(None)] if together else range(Y.shape[1]):
            try:
                fit = method(Sample(X, Y[:, j], names=predictors), rng, **parameters)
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
        return self.fits[0] if isinstance(self.fits[0], PLSFit) else None

    @property
    def robust(self) -> bool:
        """Whether the method resists outliers."""
        return self.fits[0].outliers is not None

    @property
    def converged(self) -> bool:
        """Whether every iteration met its tolerance."""
        return all(fit.converged for fit in self.fits)

    @property
    def outliers(self) -> Flags:
        """The training rows that the `diagnostics` flag."""
        # A robust regression flags by the same rule, and needs no distances to do it.
        return self._rejected if self.robust and not self.components else self.diagnostics.outliers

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
        return Diagnostics(self._Y, self.predict(self._X), *distances, self._cutoffs(distances))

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
        orthogonal, residual = optimism(self.components, self._X[kept], self._Y[kept])
        return Cutoffs(cutoffs.score, cutoffs.orthogonal * orthogonal, cutoffs.residual * residual)

    @property
    def _rejected(self) -> Flags:
        return np.logical_or.reduce(np.array([fit.outliers for fit in self.fits]))

    @cached_property
    def _ruler(self) -> ComponentRuler | RegressionRuler:
        fit = self.components
        return ComponentRuler(fit) if fit else RegressionRuler(self.fits, self._X, self._Y)

    def _cutoffs(self, distances: Distances) -> Cutoffs:
        """The usual cutoffs, moved out past any row that the method itself takes for clean.

        So the cutoffs alone class the rows, and flag no row that the method keeps.
        """
        _, orthogonal, residual = distances
        usual = self._ruler.cutoffs(orthogonal)
        if not self.robust:
            return usual
        kept = ~self._rejected
        return Cutoffs(
            usual.score,
            max(usual.orthogonal, _MARGIN * float(orthogonal[kept].max(initial=0))),
            max(usual.residual, _MARGIN * float(abs(residual[kept]).max(initial=0))),
        )

    def __getstate__(self) -> dict[str, Any]:
        """A saved model holds what was computed from the training predictors, but not them."""
        names = "diagnostics", "scores", "standard_errors", "_new_cutoffs"
        derived = {name: getattr(self, name) for name in names}
        return {**vars(self), **derived, "_X": None}
