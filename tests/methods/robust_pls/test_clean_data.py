"""robust_pls on data that have no outliers but are not normal, and on calibrations."""

import numpy as np
import pandas as pd
import pytest

from mcsim import Sample
from mcsim.estimators import PLS, RobustPLS
from mcsim.generators.bilinear import bilinear
from mcsim.methods.robust_pls.method import robust_pls
from tests.folders import TEST_DATA

pytestmark = pytest.mark.filterwarnings("ignore::mcsim.DataWarning")


def read(name, response="y", folder=TEST_DATA / "field"):
    X = pd.read_csv(folder / f"{name}.csv").select_dtypes("number")
    return X, X.pop(response)


def flagged(model):
    return (np.flatnonzero(model.outliers_) + 1).tolist()


def uniform(rng, n=300):
    return rng.uniform(0, 10, (n, 3))


def two_clusters(rng):
    return rng.normal(size=(150, 3)) + np.outer(np.arange(150) < 45, [8, -6, 5])


def doses(_rng):
    return np.array([[i // 3**j % 3 for j in range(3)] for i in range(54)], float)


def noise(rng, X):
    return rng.normal(size=len(X))


# Each has its predictors, and the response from those.
CLEAN = {
    "gamma noise": (lambda r: uniform(r, 1000), lambda r, X: X.sum(1) * r.gamma(1, 1, len(X))),
    "lognormal noise": (uniform, lambda r, X: X.sum(1) * r.lognormal(0, 0.5, len(X))),
    "skewed noise": (uniform, lambda r, X: X.sum(1) + r.exponential(1, len(X))),
    "a fan": (uniform, lambda r, X: X.sum(1) + X[:, 0] * noise(r, X)),
    "a precise curve": (uniform, lambda r, X: X.sum(1) + X[:, 0] ** 2 / 10 + noise(r, X) / 10),
    "an interaction": (uniform, lambda r, X: X.sum(1) + X[:, 0] * X[:, 1] / 5 + noise(r, X) / 10),
    "a ceiling": (uniform, lambda r, X: (X.sum(1) / 3 + noise(r, X) / 2).round().clip(1, 5)),
    "some zeros": (uniform, lambda r, X: np.maximum(X.sum(1) - 12 + noise(r, X) / 10, 0)),
    "mostly zeros": (uniform, lambda r, X: np.maximum(X.sum(1) - 18 + noise(r, X), 0)),
    "a rare class": (uniform, lambda r, X: 1.0 * (X.sum(1) + 2 * noise(r, X) > 22)),
    "two clusters": (two_clusters, lambda r, X: X.sum(1) + 4 * (X[:, 0] > 4) + noise(r, X)),
    "a dose that levels off": (doses, lambda r, X: 6 * X[:, 0] ** 0.4 + X[:, 1] + noise(r, X) / 2),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_data_give_the_least_squares_fit(kind):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = CLEAN[kind][0](rng)
        y = CLEAN[kind][1](rng, X)
        fit, slopes = robust_pls(Sample(X, y), None, n_components=3), PLS(3).fit(X, y).coef_
        assert np.linalg.norm(fit.coef - slopes) < 0.15 * np.linalg.norm(slopes)
        assert fit.outliers.mean() < 0.1


@pytest.mark.parametrize("signal", [1, 30, 1e6])
def test_outliers_are_found_at_any_r_squared(signal):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 6))
    y = signal * X.sum(axis=1) + rng.normal(size=100) + 20 * (np.arange(100) % 5 == 0)
    assert flagged(RobustPLS().fit(X, y)) == list(range(1, 100, 5))


def test_calibrations_and_experiments():
    X = pd.read_csv(TEST_DATA / "field" / "standards.csv")
    assert flagged(RobustPLS("cv").fit(X[["conc"]], X.iloc[:, -1])) == [10]
    shifted = RobustPLS("cv").fit(*read("fifth_shifted", "mass"))
    assert flagged(shifted) == list(range(1, 80, 5))
    assert shifted.coef_ == pytest.approx([8.003, 2.996], abs=0.01)
    sites = RobustPLS("cv").fit(*read("many_levels"))
    assert (sites.coef_[:2], flagged(sites)) == (pytest.approx([1.97, -1.23], abs=0.1), [])
    zeros = RobustPLS("cv").fit(*read("many_zeros"))
    assert zeros.coef_ == pytest.approx(PLS("cv").fit(*read("many_zeros")).coef_, abs=0.03)
    X, classes = read("two_classes_new", "class")
    predicted = RobustPLS("cv").fit(*read("two_classes", "class")).predict(X)
    assert np.mean((predicted > 0.5) == classes) > 0.92


def test_mixed_units_are_scaled_by_default_and_spectra_are_not():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(200, 5))
    X, y = Z * [1e4, 100, 1, 1e-2, 1e-4], Z.sum(axis=1) + 0.01 * rng.normal(size=200)
    assert RobustPLS().fit(X, y).score(X, y) > 0.99
    assert RobustPLS().fit(Z * [40, 15, 5, 2, 1], y).score(Z * [40, 15, 5, 2, 1], y) > 0.99
    assert RobustPLS(scale=False).fit(X, y).score(X, y) < 0.6

    peaks = np.exp(-(((np.linspace(0, 1, 80) - [[0.3], [0.5], [0.7]]) / 0.1) ** 2))
    spectra = Z[:, :3] @ peaks + 1e-5 * rng.normal(size=(200, 80))
    assert spectra.std(axis=0).max() > 1000 * spectra.std(axis=0).min()
    default, unscaled = (RobustPLS(scale=scale).fit(spectra, y).coef_ for scale in (None, False))
    assert default.tolist() == unscaled.tolist()


@pytest.mark.parametrize("design", [{}, {"q": 2}, {"n": 40, "p": 90}, {"n": 2500}], ids=str)
def test_the_order_of_the_rows_changes_nothing(design):
    rng = np.random.default_rng(0)
    sample = bilinear(rng, contamination="bad_leverage", fraction=0.3, shift=3, **design)
    order = rng.permutation(len(sample.y))
    first = RobustPLS("cv").fit(sample.X, sample.y)
    second = RobustPLS("cv", random_state=1).fit(sample.X[order], sample.y[order])
    assert second.coef_ == pytest.approx(first.coef_, abs=1e-8)
    assert second.outliers_.tolist() == (first.weights_[order] < 0.5).tolist()


@pytest.mark.parametrize("named", [True, False], ids=["scans in groups", "identical rows"])
def test_copies_of_a_row_do_not_vouch_for_it(named):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 60)) * 0.8 ** np.arange(60)
    y = X[:, :3].sum(axis=1) + 0.2 * rng.normal(size=30) + 8 * (np.arange(30) < 2)
    samples = np.repeat(np.arange(30), 3)
    scans = X[samples] + 1e-4 * named * rng.normal(size=(90, 60))
    model = RobustPLS("cv").fit(scans, y[samples], groups=samples if named else None)
    assert flagged(model) == [1, 2, 3, 4, 5, 6]


def test_a_category_keeps_its_rows_however_far_off_their_predictors_lie():
    rng = np.random.default_rng(0)
    member = np.arange(100) < 12
    X = np.c_[rng.normal(size=(100, 6)) + 40 * np.outer(member, np.ones(6)), member]
    model = RobustPLS("cv").fit(X, X.sum(axis=1) + rng.normal(size=100))
    assert not model.outliers_[member].any()


@pytest.mark.parametrize(
    ("name", "predictor", "slope"),
    [("faithful", 0, 0.076), ("trees", 0, 4.65), ("tooth", "oj", 3.7), ("ozone", None, None)],
)
def test_real_tables_keep_their_rows(shared, name, predictor, slope):
    X, y = read(name, folder=shared / "real")
    model = RobustPLS("cv").fit(X, y)
    assert model.outliers_.mean() < 0.05
    if slope:
        column = X.columns.get_loc(predictor) if isinstance(predictor, str) else predictor
        assert model.coef_[column] == pytest.approx(slope, rel=0.03)


def test_both_clusters_of_real_spectra_stay(shared):
    model = RobustPLS("cv").fit(*read("mash_ethanol", folder=shared / "real"))
    assert model.outliers_.mean() < 0.12
    assert model.n_components_ > 9
