"""How well a fit predicts a separate table."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.datafile.columns import Columns
from mcsim.fitting.assessment import Assessment
from mcsim.fitting.saved import Predictions


class Scores(NamedTuple):
    """For each response, how well a separate table is predicted.

    Attributes
    ----------
    rmsep : the root mean squared error
    bias : the mean of predicted minus observed
    slope : of the predictions on the observations
    r2 : 1 minus the squared error over the observations' variance
    """

    rmsep: Floats
    bias: Floats
    slope: Floats
    r2: Floats

    @classmethod
    def of(cls, observed: Floats, predicted: Floats) -> "Scores":
        """From (n, q) arrays."""
        errors, centred = predicted - observed, observed - observed.mean(axis=0)
        variance = np.where(np.ptp(observed, axis=0) > 0, np.mean(centred**2, axis=0), np.nan)
        squares = np.mean(errors**2, axis=0)
        slope = 1 + np.mean(centred * errors, axis=0) / variance
        return cls(np.sqrt(squares), errors.mean(axis=0), slope, 1 - squares / variance)


class Holdout(NamedTuple):
    """The chosen model's `predictions` of the table in `source`, and each method's `scores`."""

    source: str
    predictions: Predictions
    scores: dict[str, Scores]

    @property
    def coverage(self) -> Floats:
        """For each response, the share of rows inside their 95% prediction intervals."""
        observed, limits = self.predictions.data.Y, self.predictions.intervals
        return np.mean((limits[..., 0] <= observed) & (observed <= limits[..., 1]), axis=0)


def hold_out(found: Assessment, data: Columns, source: str) -> Holdout:
    """Score every model on these rows, which have all their responses."""
    X = found.preparation.apply(data.X, data.rows)
    scores = {name: Scores.of(data.Y, model.predict(X)) for name, model in found.models.items()}
    return Holdout(source, found.saved().apply(data), scores)
