"""Prior weights. For the coefficients, a weight of 2 is the row taken twice, and 0 is no row."""

from collections.abc import Callable

import numpy as np

from mcsim.contracts import Floats, Sample
from mcsim.errors import InputError
from mcsim.methods.inputs import joint_columns, prior_weights
from mcsim.methods.regression.result import RegressionFit


def fit_weighted(
    method: Callable[[Sample, Floats | None], RegressionFit], sample: Sample
) -> RegressionFit:
    """Call `method` with the rows of positive weight, and their weights if there are any."""
    prior = prior_weights(sample)
    if prior is None or prior.all():
        return method(sample, prior)

    joint_columns(sample)  # names a faulty cell while the rows still have their own numbers
    X, y, kept = np.asarray(sample.X), np.asarray(sample.y), prior > 0
    try:
        fit = method(Sample(X[kept], y[kept], names=getattr(sample, "names", None)), prior[kept])
    except InputError as error:
        raise InputError(f"without the rows of weight 0, {error}") from None
    weights = np.zeros(len(y))
    weights[kept] = fit.weights
    fit.weights = weights
    if fit.outliers is not None:
        outliers = np.abs(y - fit.predict(X)).ravel() > fit.cutoff
        outliers[kept] = fit.outliers
        fit.outliers = outliers
    return fit
