"""A fitted model's measure of any row: its score, orthogonal and residual distances.

This needs NumPy alone, so that a saved model answers without loading a compiler.
"""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats


class Distances(NamedTuple):
    """Each row's three distances; see `Diagnostics`."""

    score: Floats
    orthogonal: Floats
    residual: Floats


class Subspace(NamedTuple):
    """The space of A components, in which a centred row z over `unit` is ``z @ axes.T @ loadings``.

    A distance from it is rounding error below `rounding` times the row's length, or its `extent`.
    """

    unit: Floats
    axes: Floats
    loadings: Floats
    extent: float
    rounding: float

    def distances(self, centred: Floats) -> Floats:
        """How far each row lies from the space."""
        scaled = centred / self.unit
        explained = scaled @ self.axes.T @ self.loadings
        gaps = np.linalg.norm(scaled - explained, axis=1)
        size = np.hypot(np.linalg.norm(explained, axis=1), self.extent)
        return np.where(gaps > self.rounding * size, gaps, 0.0)


class Ruler(NamedTuple):
    """RSIMPLS's distances for a PLS fit, and otherwise Rousseeuw and van Zomeren's (1990).

    Attributes
    ----------
    x_center, y_center : a point on the fitted plane, about which offsets cost no digits
    coef : (p, q) array
    whitening, offset : the score distance is the length of ``whitening @ centred - offset``
    subspace : unless there are no components, or they span all predictors
    residual_whitening : (q, q) array that standardises a row's errors
    joint : whether the responses were fitted together. If not, the largest error counts
    """

    x_center: Floats
    y_center: Floats
    coef: Floats
    whitening: Floats
    offset: Floats
    subspace: Subspace | None
    residual_whitening: Floats
    joint: bool

    def distances(self, X: Floats, Y: Floats) -> Distances:
        """The distances of these rows. The residual one is NaN where `Y` is."""
        centred = X - self.x_center
        return Distances(
            np.linalg.norm(centred @ self.whitening.T - self.offset, axis=1),
            self.subspace.distances(centred) if self.subspace else np.zeros(len(X)),
            self.standardised(Y - self.y_center - centred @ self.coef),
        )

    def standardised(self, errors: Floats) -> Floats:
        """The residual distance of each row's (q,) errors, signed if there is one response."""
        white = errors @ self.residual_whitening.T
        if white.shape[1] == 1:
            return white[:, 0]
        return np.linalg.norm(white, axis=1) if self.joint else abs(white).max(axis=1)
