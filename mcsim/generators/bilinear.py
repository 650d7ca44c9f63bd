"""The latent-variable model of González, Peña and Romera's slides, and its contaminations."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, MinLen

from mcsim.contracts import Sample
from mcsim.errors import ParameterError
from mcsim.generators.contamination import Count, Fraction, Variance, check_size, choose_outliers

Contamination = Literal[
    "none",
    "bad_leverage",
    "vertical",
    "orthogonal",
    "concentrated",
    "orthogonal_shifted",
    "concentrated_shifted",
]

_VERTICAL_VARIANCE = 0.1
_CONCENTRATED_VARIANCE = 0.001


def bilinear(
    rng: np.random.Generator,
    *,
    n: Count = 100,
    p: Count = 5,
    q: Count = 1,
    latent_variances: Annotated[Sequence[Annotated[float, Gt(0)]], MinLen(1)] = (4.0, 2.0),
    x_noise_variance: Variance = 0.1,
    y_noise_variance: Variance = 1.0,
    n_test: Count = 50,
    contamination: Contamination = "none",
    fraction: Fraction = 0.1,
    shift: float = 10.0,
) -> Sample:
    """Predictors and responses driven by a few latent variables, with planted outliers.

    Clean rows have independent normal scores t, predictors x = (t, 0, ..., 0) + noise, and
    responses that each equal the sum of the scores plus noise. The true slope is 1 for the
    predictors that carry a score and 0 for the rest.

    Parameters
    ----------
    n, p, q : the numbers of rows, predictors and responses
    latent_variances : one variance for each latent variable
    x_noise_variance, y_noise_variance : of the noise in each predictor and response
    n_test : the number of clean test rows
    contamination : what happens to the spoiled rows; where x changes, y keeps its clean value

        - "bad_leverage": x is built from new scores with mean `shift`
        - "vertical": the noise in y has mean `shift` and variance 0.1
        - "orthogonal": `shift` is added to the predictors that carry no score
        - "concentrated": the noise in x has mean `shift` and variance 0.001
        - "orthogonal_shifted", "concentrated_shifted": those two, with the new scores as well
    fraction : the share of rows spoiled
    shift : how far they are moved
    """
    latent = len(latent_variances)
    if latent > p:
        raise ParameterError("latent_variances", f"has {latent} entries, but p is only {p}")
    if latent == p and contamination.startswith("orthogonal"):
        raise ParameterError(
            "contamination", f"{contamination!r} needs more predictors than latent variables"
        )
    check_size(n + n_test, p + q)

    # Everything clean is drawn first, so that all contaminations share it.
    deviations = np.sqrt(latent_variances)
    scores = rng.standard_normal((n + n_test, latent)) * deviations
    signal = scores.sum(axis=1, keepdims=True)
    X = rng.normal(0.0, x_noise_variance**0.5, (n + n_test, p))
    y = rng.normal(0.0, y_noise_variance**0.5, (n + n_test, q)) + signal

    outliers = choose_outliers(rng, n, 0.0 if contamination == "none" else fraction)
    rows = outliers.nonzero()[0]
    if contamination == "bad_leverage" or contamination.endswith("_shifted"):
        scores[rows] = rng.standard_normal((len(rows), latent)) * deviations + shift
    if contamination == "vertical":
        y[rows] = signal[rows] + rng.normal(shift, _VERTICAL_VARIANCE**0.5, (len(rows), q))
    elif contamination.startswith("orthogonal"):
        X[rows, latent:] += shift
    elif contamination.startswith("concentrated"):
        X[rows] = rng.normal(shift, _CONCENTRATED_VARIANCE**0.5, (len(rows), p))
    X[:, :latent] += scores

    coef = np.zeros((p, q))
    coef[:latent] = 1.0
    if q == 1:
        y, coef = y[:, 0], coef[:, 0]
    return Sample(X[:n], y[:n], X[n:], y[n:], coef, 0.0 if q == 1 else np.zeros(q), outliers)
