"""The rows that a model is fitted to, and what is known of them."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats, Integers


class Training(NamedTuple):
    """Data for a `Model`.

    Attributes
    ----------
    X, Y : (n, p) and (n, q) arrays of floats
    predictors, responses : the columns' names, if they have any
    groups, weights : as in `Sample`
    kept : (n,) boolean array of the rows that the user vouches for
    """

    X: Floats
    Y: Floats
    predictors: tuple[str, ...] | None = None
    responses: tuple[str, ...] | None = None
    groups: Integers | None = None
    weights: Floats | None = None
    kept: Flags | None = None

    @property
    def counted(self) -> Integers:
        """The positions of the rows whose weight is not 0."""
        return np.arange(len(self.Y)) if self.weights is None else np.flatnonzero(self.weights)

    def only(self, rows: Flags | Integers) -> "Training":
        """These rows."""
        X, Y, predictors, responses, groups, weights, kept = self
        return Training(
            X[rows],
            Y[rows],
            predictors,
            responses,
            None if groups is None else groups[rows],
            None if weights is None else weights[rows],
            None if kept is None else kept[rows],
        )
