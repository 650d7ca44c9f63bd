import warnings

import numpy as np
import pytest

from mcsim import InputError, Sample
from mcsim.errors import DataWarning
from mcsim.generators.bilinear import bilinear
from mcsim.methods.pls.classical import pls
from mcsim.methods.pls.oracle import oracle_pls
from mcsim.methods.pls.prm import prm
from mcsim.methods.robust_pls.method import robust_pls

WIDE = {"n": 50, "p": 500, "loadings": "dense"}


def fit(X, y, k=2, method=robust_pls):
    return method(Sample(X, y), np.random.default_rng(0), n_components=k)


def mean_errors(design, methods):
    samples = [bilinear(np.random.default_rng(seed), **design) for seed in range(20)]
    rng = np.random.default_rng(0)
    return [np.mean([np.sum((m(s, rng).coef - s.coef) ** 2) for s in samples]) for m in methods]


@pytest.mark.parametrize("design", [{}, {"q": 3}, WIDE, {"n": 1000}], ids=str)
@pytest.mark.parametrize(
    "contamination", ["none", "bad_leverage", "vertical", "concentrated", "scattered", "point_mass"]
)
def test_loses_little_to_the_oracle(design, contamination):
    design = design | {"contamination": contamination, "fraction": 0.35}
    robust, oracle = mean_errors(design, [robust_pls, oracle_pls])
    assert robust < 1.5 * oracle


def test_a_point_mass_never_captures_the_fit():
    for seed in range(100):
        sample = bilinear(np.random.default_rng(seed), contamination="point_mass", fraction=0.3)
        assert fit(sample.X, sample.y).outliers[sample.outliers].all(), seed


def test_removes_most_of_the_bias_from_near_bad_leverage():
    design = {"contamination": "bad_leverage", "fraction": 0.4, "shift": 2}
    robust, classical = mean_errors(design, [robust_pls, pls])
    assert robust < classical / 5


@pytest.mark.parametrize("design", [{}, {"q": 2}, WIDE | {"p": 120}, {"n": 700}], ids=str)
@pytest.mark.parametrize("contamination", ["none", "two_clusters", "orthogonal"])
def test_is_invariant_to_shifts_rotations_and_units(design, contamination):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        sample = bilinear(rng, **design, contamination=contamination, fraction=0.2, shift=4)
        p = sample.X.shape[1]
        rotation = np.linalg.qr(rng.normal(size=(p, p)))[0]
        first = fit(sample.X, sample.y)
        second = fit(
            (sample.X @ rotation + 100 * rng.normal(size=p)) * 1e-7, (sample.y - 50) * 1e-7
        )
        np.testing.assert_array_equal(second.outliers, first.outliers)
        np.testing.assert_allclose(rotation @ second.coef, first.coef, atol=1e-7)


# Each gives legitimate predictors, and slopes.
SPREADSHEETS = {
    "dummies": lambda z: (np.c_[z[:, :2], np.arange(120) < 8, z[:, 2] > 0], [1, 2, 8, 50]),
    "ratings": lambda z: ((z + 3).round().clip(1, 5), [1, 1, 1, 1]),
    "mixed units": lambda z: (z * [1e6, 1, 1e-4, 10] + 1e9, [1e-6, 1, 1e4, 0.1]),
    "skewed": lambda z: (np.exp(z), [1, 1, 1, 1]),
    "clustered": lambda z: (z + np.outer(np.arange(120) < 40, [9, -9, 5, 0]), [1, 1, 1, 1]),
    "good leverage": lambda z: (z * np.where(np.arange(120) < 6, 10, 1)[:, None], [1, 1, 1, 1]),
    "a shifted group": lambda z: (
        np.c_[z[:, :3] + 8 * (np.arange(120) < 25)[:, None], np.arange(120) < 25],
        [1, 1, 1, -20],
    ),
}


@pytest.mark.parametrize("kind", SPREADSHEETS)
def test_spreadsheets_lose_their_typos_and_keep_their_legitimate_rows(kind):
    gaps, false_alarms = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, slopes = SPREADSHEETS[kind](rng.normal(size=(120, 4)))
        centred = X - X.mean(axis=0)
        y = centred @ slopes + rng.normal(size=120)
        design = np.c_[np.ones(110), centred[:110] / centred.std(axis=0)]
        clean_fit = design @ np.linalg.lstsq(design, y[:110])[0]
        y[110:117] += 15
        X[117, 0], X[118, 3], y[119] = 1e12, -99999, 1e12
        found = fit(X, y, 4)
        assert found.outliers[110:].all()
        assert fit(X, y, 1).outliers[110:].all()
        gaps.append(np.sqrt(np.mean((found.predict(X[:110]) - clean_fit) ** 2)))
        false_alarms.append(found.outliers[:110].mean())
    assert np.mean(gaps) < 0.25
    assert np.mean(false_alarms) < 0.03


def test_small_clean_calibrations_with_many_components_keep_their_rows():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, 200) - rng.random((6, 1))) / 0.1) ** 2))
    squares = []
    for _ in range(30):
        shares = rng.dirichlet(np.ones(7), 121)[:, :6]
        X, y = shares @ peaks + rng.normal(0, 0.002, (121, 200)), rng.normal(shares[:, 0], 0.005)
        fits = (fit(X[:21], y[:21], 6, method) for method in (robust_pls, pls))
        squares.append([np.mean((each.predict(X[21:]) - y[21:]) ** 2) for each in fits])
    robust, classical = np.sqrt(np.mean(squares, axis=0))
    assert robust < 1.25 * classical


@pytest.mark.parametrize("k", range(1, 10))
def test_real_spectra(shared, k):
    octane = np.loadtxt(shared / "field" / "octane.csv", delimiter=",", skiprows=1)
    flagged = np.flatnonzero(fit(octane[:, 1:], octane[:, 0], k).outliers) + 1
    assert flagged.tolist() == [25, 26, 36, 37, 38, 39]
    gasoline = np.loadtxt(shared / "field" / "gasoline.csv", delimiter=",", skiprows=1)
    X, y = gasoline[:, 1:], gasoline[:, 0]
    robust, classical = (
        np.linalg.norm(fit(X[:50], y[:50], k, method).predict(X[50:]) - y[50:])
        for method in (robust_pls, pls)
    )
    assert robust < 1.1 * classical


@pytest.mark.parametrize("method", [robust_pls, prm])
def test_degenerate_data_give_a_finite_fit_or_a_named_refusal(method):
    fitted = 0
    for seed in range(120):
        rng = np.random.default_rng(seed)
        n, p, q = rng.choice([2, 4, 9, 20, 400]), rng.choice([1, 3, 50]), rng.choice([1, 4])
        X = rng.normal(size=(n, p))
        rounded, collinear, repeated, exact, signs, mixed_units, typo = rng.random(7) < 0.25
        X = X.round() if rounded else X
        X[:, -1] = 2 * X[:, 0] if collinear else X[:, -1]
        X[: 2 * n // 5 * repeated] = X[0]
        y = X @ rng.normal(size=(p, q)) + rng.normal(size=(n, q)) * ~exact
        y = np.sign(y) if signs else y
        X *= 10.0 ** (rng.integers(-9, 9, p) * mixed_units)
        X[-1, 0] += 1e50 * typo
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", DataWarning)
            try:
                found = fit(X, y, int(rng.integers(1, min(p, n - 1) + 1)), method)
            except InputError:
                continue
        assert np.isfinite(found.predict(X)).all()
        fitted += 1
    assert fitted > 100


def test_the_oracle_is_pls_on_the_clean_rows():
    sample = bilinear(np.random.default_rng(0), contamination="vertical")
    clean = ~sample.outliers
    expected = fit(sample.X[clean], sample.y[clean], 2, pls)
    np.testing.assert_array_equal(oracle_pls(sample, None).coef, expected.coef)
    with pytest.raises(InputError, match="simulated sample"):
        fit(sample.X, sample.y, 2, oracle_pls)


def test_typos_go_even_when_a_cluster_leaves_a_bare_majority():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3)) + np.outer(np.arange(100) < 48, [40, 0, 0])
    y = X.sum(axis=1) + 0.1 * rng.normal(size=100)
    X[95:, 1] = [1e12, 1e12, 1e9, 1e9, 1e6]
    found = fit(X, y, 3)
    assert found.outliers[95:].all()
    np.testing.assert_allclose(found.coef, 1, atol=0.05)
