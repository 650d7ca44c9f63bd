"""The PLS family, which also transforms rows to their scores."""

from typing import Any, cast

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from mcsim.contracts import Floats
from mcsim.estimators.base import FlagsOutliers, LinearEstimator, TakesWeights
from mcsim.fitting.inference import importance
from mcsim.methods.pls.classical import pls
from mcsim.methods.pls.fitting import Components
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.plug_in import pls_kursd, pls_sd
from mcsim.methods.pls.prm import prm
from mcsim.methods.pls.rsimpls import rsimpls
from mcsim.methods.robust_pls.method import robust_pls
from mcsim.methods.scatter.stahel_donoho import Directions, Weights


class _Components(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinearEstimator):
    """The scores of a row x are ``(x - x_center_) @ x_rotations_``, in the data's own units."""

    def transform(self, X: ArrayLike) -> Floats:
        """The (n, A) scores of the rows of `X`."""
        return self._fitted.transform(self._rows(X))

    @property
    def n_components_(self) -> int:
        """A, the number of components used: fewer than asked where the data support no more."""
        return len(self._fit.rotations)

    @property
    def x_scores_(self) -> Floats:
        """(n, A) array of the training rows' scores."""
        return cast(Floats, self._fitted.scores)

    @property
    def x_center_(self) -> Floats:
        """(p,) array."""
        return self._fit.center[: len(self._fit.coef)]

    @property
    def y_center_(self) -> Floats:
        """(q,) array, the prediction at `x_center_`."""
        return self._fit.center[len(self._fit.coef) :]

    @property
    def x_rotations_(self) -> Floats:
        """(p, A) array."""
        return self._fit.rotations.T

    @property
    def x_loadings_(self) -> Floats:
        """(p, A) array; ``scores @ x_loadings_.T`` approximates the centred predictors."""
        return self._fit.loadings.T

    @property
    def y_loadings_(self) -> Floats:
        """(q, A) array, the slopes of the responses on the scores."""
        return (self._fit.loadings @ self._fit.coef).T

    @property
    def vip_(self) -> Floats:
        """(p,) array of each predictor's variable importance in projection; above 1 is much."""
        return importance(self._fitted)

    @property
    def cv_errors_(self) -> Floats | None:
        """The cross-validated error for 1, 2, ... components, if `n_components` is "cv"."""
        return self._fit.cv_errors

    @property
    def _fit(self) -> PLSFit:
        return cast(PLSFit, self._fitted.components)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_


class _Robust(FlagsOutliers, _Components):
    def __init__(
        self, n_components: Components = 2, *, scale: bool = False, random_state: Any = 0
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state

    @property
    def weights_(self) -> Floats:
        """(n,) array of each row's weight in the fit."""
        return cast(Floats, self._fit.weights)


class PLS(TakesWeights, _Components):
    """Classical partial least squares (SIMPLS).

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by cross-validation
    scale : whether to divide each column by its standard deviation first
    """

    _method = pls

    def __init__(self, n_components: Components = 2, *, scale: bool = False) -> None:
        self.n_components = n_components
        self.scale = scale


class PLSSD(_Robust):
    """PLS from the Stahel-Donoho scatter. It needs over twice as many rows as columns.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    weights : "smooth" gives far rows no weight; "huber" resists much less
    directions : normals of hyperplanes through random rows, or Gaussian vectors
    n_directions : how many directions to project on
    scale : whether to divide each column by its median absolute deviation first
    random_state : a seed, a NumPy generator, or None for a fresh stream
    """

    _method = pls_sd

    def __init__(
        self,
        n_components: Components = 2,
        *,
        weights: Weights = "smooth",
        directions: Directions = "hyperplane",
        n_directions: int = 1000,
        scale: bool = False,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_components, scale=scale, random_state=random_state)
        self.weights = weights
        self.directions = directions
        self.n_directions = n_directions


class PLSKurSD(_Robust):
    """PLS on the rows that Peña and Prieto's search keeps. It needs over twice as many rows as
    columns.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    scale : whether to divide each column by its median absolute deviation first
    random_state : a seed, a NumPy generator, or None for a fresh stream
    """

    _method = pls_kursd


class RSIMPLS(_Robust):
    """SIMPLS from the ROBPCA scatter, then a reweighted regression. It allows p > n.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    alpha : about the share of rows assumed clean, from 0.5 to 1. The default is 0.5, or 0.75
        with fewer than 10 rows per component and response
    scale : whether to divide each column by its median absolute deviation first
    random_state : a seed, a NumPy generator, or None for a fresh stream
    """

    _method = rsimpls
    # The usual values. Unless a class has this attribute, scikit-learn's checks take `alpha` for
    # a penalty and set it to 0.01, which is no share of clean rows.
    alphas = (0.5, 0.75)

    def __init__(
        self,
        n_components: Components = 2,
        *,
        alpha: float | None = None,
        scale: bool = False,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_components, scale=scale, random_state=random_state)
        self.alpha = alpha


class PRM(_Robust):
    """Partial robust M-regression: PLS reweighted by residuals and scores. It allows p > n.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    scale : whether to divide each column by its median absolute deviation first
    random_state : has no effect, since the method draws nothing
    """

    _method = prm


class RobustPLS(_Robust):
    """mcsim's own robust PLS, which drops rows only on evidence. It allows p > n.

    It warns when it sets aside a large share of the rows, one end of a variable or a cluster.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by cross-validation
    scale : whether to divide each column by its standard deviation first. By default that is done
        where the predictors are in mixed units, and never for spectra
    random_state : has no effect, since the method draws nothing
    """

    _method = robust_pls
    _gives_account = True

    def __init__(
        self, n_components: Components = 2, *, scale: bool | None = None, random_state: Any = 0
    ) -> None:
        super().__init__(n_components, random_state=random_state)
        self.scale = scale  # type: ignore[assignment]
