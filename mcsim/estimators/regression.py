"""The estimators without components. Several responses get one fit each."""

from typing import Any, Literal

import numpy as np

from mcsim.contracts import Floats
from mcsim.estimators.base import FlagsOutliers, LinearEstimator, TakesWeights
from mcsim.methods.regression.classical import ols, wls
from mcsim.methods.regression.huber import huber
from mcsim.methods.regression.krr import Rule, krr
from mcsim.methods.regression.l1 import l1
from mcsim.methods.regression.lts import lts
from mcsim.methods.regression.mm import mm
from mcsim.methods.regression.reweighting import Stopping
from mcsim.methods.regression.sandwich import Covariance


class _Regression(LinearEstimator):
    """With a 2-D y, the scale, weights and standard errors gain a first axis of responses."""

    @property
    def scale_(self) -> float | Floats:
        """The residuals' standard deviation, as the method estimates it."""
        return self._by_response("scale")

    @property
    def weights_(self) -> Floats:
        """(n,) array of each row's weight in the fit."""
        return self._by_response("weights")

    @property
    def standard_errors_(self) -> Floats:
        """(p + 1,) array, the intercept's first."""
        return self._by_response("standard_errors")

    @property
    def covariance_(self) -> Floats:
        """(p + 1, p + 1) array of the coefficients, the intercept's first."""
        return self._by_response("covariance")

    @property
    def degrees_of_freedom_(self) -> float | Floats:
        """Of the t quantile for intervals; infinite means normal.

        Where they differ by coefficient, they have the shape of `standard_errors_`.
        """
        each = [fit.degrees_of_freedom for fit in self._fitted.fits]
        if not any(map(np.ndim, each)):
            return min(each)
        shape = self.standard_errors_.shape
        return np.array([np.broadcast_to(values, shape[-1]) for values in each]).reshape(shape)

    @property
    def converged_(self) -> bool:
        """Whether the iteration met its tolerance."""
        return self._fitted.converged

    def _by_response(self, name: str) -> Any:
        values = [getattr(fit, name) for fit in self._fitted.fits]
        return values[0] if self.coef_.ndim == 1 else np.array(values)


class OLS(TakesWeights, _Regression):
    """Ordinary least squares.

    Parameters
    ----------
    covariance : the standard errors; "hc3" allows the errors unequal variances
    """

    _method = ols

    def __init__(self, *, covariance: Literal["classical", "hc3"] = "classical") -> None:
        self.covariance = covariance


class WLS(TakesWeights, _Regression):
    """Least squares with weights 1 / leverage. It does not resist outlying responses."""

    _method = wls


class Huber(FlagsOutliers, TakesWeights, _Regression):
    """Huber's M-estimator. It resists outlying responses, but not leverage points.

    Parameters
    ----------
    stopping : "published" stops by the defaults of MASS::rlm
    covariance : "published" gives the standard errors of MASS::rlm, which assume equal variances
    """

    _method = huber

    def __init__(
        self, *, stopping: Stopping = "converged", covariance: Covariance = "adjusted"
    ) -> None:
        self.stopping = stopping
        self.covariance = covariance


class L1(FlagsOutliers, _Regression):
    """Least absolute deviations. It resists outlying responses, but not leverage points.

    Parameters
    ----------
    random_state : seeds the bootstrap, which runs when `standard_errors_` is first read
    """

    _method = l1

    def __init__(self, *, random_state: Any = 0) -> None:
        self.random_state = random_state


class MM(FlagsOutliers, _Regression):
    """The MM-estimator, with 50% breakdown and 95% efficiency at the normal.

    Parameters
    ----------
    starts : the number of random starts in the search for the S-estimate
    covariance : "published" gives the standard errors of R's lmrob, which need many rows
    random_state : a seed, a NumPy generator, or None for a fresh stream
    """

    _method = mm

    def __init__(
        self, *, starts: int = 500, covariance: Covariance = "adjusted", random_state: Any = 0
    ) -> None:
        self.starts = starts
        self.covariance = covariance
        self.random_state = random_state


class LTS(FlagsOutliers, _Regression):
    """Reweighted least trimmed squares, with 50% breakdown.

    Parameters
    ----------
    starts : the number of random starts in the search
    correction : whether the scales get their small-sample factors, as in R's ltsReg
    covariance : "published" gives the standard errors of R's ltsReg, which are too small
    random_state : a seed, a NumPy generator, or None for a fresh stream
    """

    _method = lts

    def __init__(
        self,
        *,
        starts: int = 500,
        correction: bool = True,
        covariance: Covariance = "adjusted",
        random_state: Any = 0,
    ) -> None:
        self.starts = starts
        self.correction = correction
        self.covariance = covariance
        self.random_state = random_state


class KRR(FlagsOutliers, _Regression):
    """Kernel robust regression: least squares reweighted by a Gaussian kernel of the residuals.

    Parameters
    ----------
    width : a number in squared units of y, or a rule. Only "robust" resists leverage points
    starts : the number of random starts in the search for the S-estimate
    stopping : "published" stops by the rule of the method's authors
    covariance : "published" gives their standard errors, which need many rows
    random_state : a seed, a NumPy generator, or None for a fresh stream
    """

    _method = krr

    def __init__(
        self,
        *,
        width: Rule | float = "robust",
        starts: int = 500,
        stopping: Stopping = "converged",
        covariance: Covariance = "adjusted",
        random_state: Any = 0,
    ) -> None:
        self.width = width
        self.starts = starts
        self.stopping = stopping
        self.covariance = covariance
        self.random_state = random_state
