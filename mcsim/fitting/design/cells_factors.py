"""The factor model behind cell repair, and its prediction of each cell from the rest of its row.

Rows are taken as normal with mean 0 and covariance ``loadings @ loadings.T + diag(noise)``. With
one factor fewer than columns, that is any covariance matrix.
"""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats

# In a standardised column. It keeps exactly collinear columns from making the model singular.
LEAST_NOISE = 1e-6
_TINY = 1e-12


class Prediction(NamedTuple):
    """For each cell, given the other trusted cells of its row; all are (n, p).

    Attributes
    ----------
    expected, spread : the conditional mean and standard deviation
    odds : the variance that comes from not knowing the row's scores, over the column's noise
    """

    expected: Floats
    spread: Floats
    odds: Floats


class Factors(NamedTuple):
    """The (p, k) loadings and (p,) noise variances of standardised columns."""

    loadings: Floats
    noise: Floats

    def predict(self, Z: Floats, trusted: Flags) -> Prediction:
        """Predict every cell of `Z` from the trusted cells of its row, leaving itself out."""
        p, k = self.loadings.shape
        deviations = np.sqrt(self.noise)
        whitened = self.loadings / deviations[:, None]
        outer = (whitened[:, :, None] * whitened[:, None, :]).reshape(p, k * k)

        # Rows that are trusted whole share pattern 0, and so one inverse.
        partial = ~trusted.all(axis=1)
        patterns = np.vstack([np.ones(p), trusted[partial]])
        pattern_of = partial.cumsum() * partial
        covariances = np.linalg.inv((patterns @ outer).reshape(len(patterns), k, k) + np.eye(k))
        leverage = covariances.reshape(len(patterns), k * k) @ outer.T
        odds = (leverage / np.maximum(1 - leverage * patterns, _TINY))[pattern_of]

        known = np.where(trusted, Z, 0.0)
        evidence = known @ (whitened / deviations[:, None])
        fitted = np.matvec(covariances[pattern_of], evidence) @ self.loadings.T
        # As in regression, leaving a cell out divides its residual by 1 - leverage.
        expected = fitted - (known - fitted) * odds * trusted
        return Prediction(expected, deviations * np.sqrt(1 + odds), odds)


def fit_factors(centred: Floats, k: int, unseen_variance: Floats) -> Factors:
    """Probabilistic PCA with `k` < p components, where each column keeps its own variance.

    `unseen_variance` is what each column lacks because some of its cells are predictions.
    """
    n, p = centred.shape
    wide = p > n
    values, vectors = np.linalg.eigh((centred @ centred.T if wide else centred.T @ centred) / n)
    values, vectors = values[::-1][:k], vectors[:, ::-1][:, :k]
    if wide:
        vectors = centred.T @ vectors / np.sqrt(n * np.maximum(values, _TINY))
    variances = (centred**2).mean(axis=0)
    mean_noise = (variances.sum() - values.sum()) / (p - k)
    loadings = vectors * np.sqrt(np.maximum(values - mean_noise, 0))
    noise = variances - (loadings**2).sum(axis=1) + unseen_variance
    return Factors(loadings, np.maximum(noise, LEAST_NOISE))
