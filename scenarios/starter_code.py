"""The generator, method and metric of a study. Draw every random number from `rng`."""

import numpy as np

import mcsim


def correlated_regression(
    rng: np.random.Generator, n: int, p: int, correlation: float
) -> mcsim.Sample:
    """A generator returns one sample, with the truth that the metrics need."""
    rows = n + 50  # the last 50 are test rows, for metrics such as test_rmse
    common = rng.standard_normal((rows, 1))
    X = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * rng.standard_normal((rows, p))
    coef = np.linspace(1, 0, p)
    y = X @ coef + rng.standard_normal(rows)
    return mcsim.Sample(X[:n], y[:n], X_test=X[n:], y_test=y[n:], coef=coef)


def ridge(sample: mcsim.Sample, rng: np.random.Generator, penalty: float) -> mcsim.Fit:
    """A method returns its estimate from one sample."""
    centre = sample.X.mean(axis=0)
    X = sample.X - centre
    coef = np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ sample.y)
    return mcsim.Fit(coef, sample.y.mean() - centre @ coef)


@mcsim.metric(better="lower")
def largest_error(sample: mcsim.Sample, fit: mcsim.Fit) -> float:
    """A metric scores one estimate."""
    return np.abs(fit.coef - sample.coef).max()
