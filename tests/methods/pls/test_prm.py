import json

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.cross_decomposition import PLSRegression

from mcsim import Sample
from mcsim.methods.pls.prm import prm
from tests.folders import TEST_DATA

DATA = TEST_DATA / "pls"
DIREPACK = json.loads((DATA / "direpack.json").read_text(encoding="utf-8"))


def read(name):
    table = np.loadtxt(DATA / f"{name}.csv", delimiter=",", skiprows=1)
    return Sample(table[:, 1:], table[:, 0])


def fair(distances):
    return (1 + distances / np.median(distances) / 4) ** -2


def from_spatial_median(rows):
    def distances(center):
        return np.linalg.norm(rows - center, axis=1)

    return distances(minimize(lambda center: distances(center).sum(), rows.mean(axis=0)).x)


def naive_prm(X, y):
    weights = fair(from_spatial_median(X)) * fair(abs(y - np.median(y)))
    for _ in range(25):
        x, root = X - np.average(X, 0, weights), np.sqrt(weights)
        weighted = np.c_[x, y - np.average(y, 0, weights)] * root[:, None]
        # Mirrored rows have mean 0, so scikit-learn's own centring changes nothing.
        mirrored = np.r_[weighted, -weighted]
        model = PLSRegression(2, scale=False).fit(mirrored[:, :-1], mirrored[:, -1])
        errors = y - X @ model.coef_.ravel()
        scores = x @ model.x_rotations_ / model.x_scores_.std(axis=0)
        weights = fair(from_spatial_median(scores)) * fair(abs(errors - np.median(errors)))
    return model.coef_.ravel(), np.median(errors)


@pytest.mark.parametrize("name", ["clean", "bad_leverage_10", "vertical_10", "wide_10"])
def test_agrees_with_a_naive_twin(name):
    sample = read(name)
    fit, (coef, intercept) = prm(sample, None), naive_prm(sample.X, sample.y)
    assert fit.converged
    assert np.linalg.norm(fit.coef - coef) < 0.01 * np.linalg.norm(coef)
    assert fit.intercept == pytest.approx(intercept, abs=0.02)


@pytest.mark.parametrize(
    ("version", "name"),
    [
        (version, name)
        for version in ("as_released", "plain_residuals")
        for name in DIREPACK[version]
    ],
)
def test_is_near_direpack_which_centres_and_scales_differently(version, name):
    coef = DIREPACK[version][name]
    assert np.linalg.norm(prm(read(name), None).coef - coef) < 0.1 * np.linalg.norm(coef)
