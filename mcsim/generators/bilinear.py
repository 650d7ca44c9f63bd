"""The latent-variable model of González, Peña and Romera's slides, and its contaminations."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Ge, Gt, MinLen

from mcsim.contracts import Floats, Sample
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
    "scattered",
    "two_clusters",
    "point_mass",
    "good_leverage",
    "cellwise",
]
Law = Literal["normal", "heavy_tailed", "skewed"]

_VERTICAL_VARIANCE = 0.1
_CONCENTRATED_VARIANCE = 0.001


def bilinear(
    rng: np.random.Generator,
    *,
    n: Count = 100,
    p: Count = 5,
    q: Count = 1,
    latent_variances: Annotated[Sequence[Annotated[float, Gt(0)]], MinLen(1)] = (4.0, 2.0),
    loadings: Literal["axes", "dense"] = "axes",
    distribution: Law = "normal",
    x_noise_variance: Variance = 0.1,
    x_noise_ratio: Annotated[float, Ge(1)] = 1.0,
    y_noise_variance: Variance = 1.0,
    n_test: Count = 50,
    contamination: Contamination = "none",
    fraction: Fraction = 0.1,
    shift: float = 10.0,
) -> Sample:
    """Predictors and responses driven by a few latent variables, with planted outliers.

    Clean rows have independent scores t, predictors x = t P + noise, and responses that each equal
    the sum of the scores plus noise. The true slopes are the shortest that give that sum from t P.
    By default x = (t, 0, ..., 0) + noise, so they are 1 where x carries a score and 0 elsewhere.

    Parameters
    ----------
    n, p, q : the numbers of rows, predictors and responses
    latent_variances : one variance for each latent variable
    loadings : P is the first rows of the identity ("axes"), or standard normal ("dense")
    distribution : of the clean scores and noise, always with the stated variances: "normal";
        "heavy_tailed", Student's t with 3 degrees of freedom; or "skewed", a centred exponential
    x_noise_variance, y_noise_variance : of the noise in each predictor and response
    x_noise_ratio : the noise variance grows by this factor from the first predictor to the last,
        in equal ratios, and `x_noise_variance` is its mean
    n_test : the number of clean test rows
    contamination : what happens to the spoiled rows; where x changes, y keeps its clean value

        - "bad_leverage": x is built from new scores with mean `shift`
        - "vertical": the noise in y has mean `shift` and variance 0.1
        - "orthogonal": `shift` is added to the predictors that carry no score; with dense
          loadings, x moves equally far at right angles to them
        - "concentrated": the noise in x has mean `shift` and variance 0.001
        - "orthogonal_shifted", "concentrated_shifted": those two, with the new scores as well
        - "scattered": normal noise with standard deviation `shift` is added to all of x and y
        - "two_clusters": half of the rows are "vertical" and half "bad_leverage"
        - "point_mass": all rows are one point, whose scores are `shift` and whose y is 0
        - "good_leverage": x and y are both built from new scores with mean `shift`; these rows
          do not count as outliers
        - "cellwise": single cells of x move up or down by `shift`; a row with such a cell counts
          as an outlier
    fraction : the share of rows spoiled, or with "cellwise" the share of cells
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
    deviations, x_deviations = _deviations(
        tuple(latent_variances), p, x_noise_variance, x_noise_ratio
    )
    scores = _draw(rng, distribution, n + n_test, latent) * deviations
    signal = scores.sum(axis=1, keepdims=True)
    X = _draw(rng, distribution, n + n_test, p) * x_deviations
    y = _draw(rng, distribution, n + n_test, q) * y_noise_variance**0.5 + signal
    plane = _dense(rng, latent, p) if loadings == "dense" else _axes(latent, p)

    spoiled = choose_outliers(rng, n, 0.0 if contamination in ("none", "cellwise") else fraction)
    rows = moved = lifted = spoiled.nonzero()[0]
    if contamination == "two_clusters":
        moved, lifted = rows[::2], rows[1::2]
    if contamination.endswith(("_leverage", "_shifted", "two_clusters")):
        scores[moved] = rng.standard_normal((len(moved), latent)) * deviations + shift
    if contamination in ("vertical", "two_clusters"):
        y[lifted] = signal[lifted] + rng.normal(shift, _VERTICAL_VARIANCE**0.5, (len(lifted), q))
    elif contamination == "good_leverage":
        y[rows] += scores[rows].sum(axis=1, keepdims=True) - signal[rows]
        spoiled[:] = False
    elif contamination.startswith("orthogonal"):
        X[rows] += plane.away * (shift * math.sqrt((p - latent) / plane.away.dot(plane.away)))
    elif contamination.startswith("concentrated"):
        X[rows] = rng.normal(shift, _CONCENTRATED_VARIANCE**0.5, (len(rows), p))
    elif contamination == "scattered":
        X[rows] += shift * rng.standard_normal((len(rows), p))
        y[rows] += shift * rng.standard_normal((len(rows), q))
    elif contamination == "point_mass":
        scores[rows], X[rows], y[rows] = shift, 0.0, 0.0
    elif contamination == "cellwise":
        cells = choose_outliers(rng, n * p, fraction).reshape(n, p)
        # Every cell gets a sign, so that a larger fraction moves the same cells the same way.
        X[:n] += cells * rng.choice([-shift, shift], (n, p))
        spoiled[:] = cells.any(axis=1)
    X += scores.dot(plane.loadings)

    coef = plane.slopes.repeat(q, axis=1)
    if q == 1:
        y, coef = y[:, 0], coef[:, 0]
    return Sample(X[:n], y[:n], X[n:], y[n:], coef, 0.0 if q == 1 else np.zeros(q), spoiled)


class _Plane(NamedTuple):
    """The `loadings` P, the true `slopes` (p, 1), and a direction at right angles to P."""

    loadings: Floats
    slopes: Floats
    away: Floats


def _plane(loadings: Floats, inverse: np.ndarray) -> _Plane:
    """Multiplying by `inverse` takes x without noise back to its scores."""
    slopes = inverse @ np.ones((len(loadings), 1))
    return _Plane(loadings, slopes, 1 - inverse @ loadings.sum(axis=1))


def _dense(rng: np.random.Generator, latent: int, p: int) -> _Plane:
    loadings = rng.standard_normal((latent, p))
    return _plane(loadings, np.linalg.pinv(loadings))


@lru_cache(maxsize=64)
def _axes(latent: int, p: int) -> _Plane:
    return _plane(np.eye(latent, p), np.eye(p, latent))


@lru_cache(maxsize=64)
def _deviations(
    latent_variances: tuple[float, ...], p: int, x_noise_variance: float, x_noise_ratio: float
) -> tuple[Floats, Floats]:
    """The standard deviations of the scores, and of the noise in the predictors."""
    x_variances = x_noise_ratio ** (np.arange(p) / max(p - 1, 1))
    x_variances *= x_noise_variance * p / x_variances.sum()
    return np.sqrt(latent_variances), np.sqrt(x_variances)


def _draw(rng: np.random.Generator, law: Law, rows: int, columns: int) -> Floats:
    """Independent values with mean 0 and variance 1."""
    if law == "heavy_tailed":
        return rng.standard_t(3, (rows, columns)) / 3**0.5
    if law == "skewed":
        return rng.standard_exponential((rows, columns)) - 1
    return rng.standard_normal((rows, columns))
