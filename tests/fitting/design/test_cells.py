import json
import subprocess
import sys

import numpy as np
import pytest

from mcsim.fitting.design.cells import CellModel
from mcsim.fitting.design.cells_factors import Factors, fit_factors
from mcsim.fitting.design.cells_learning import learn_cells, worth_repairing

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def latent(rng, n, p, noise=0.1):
    return rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + noise * rng.normal(size=(n, p))


def spoiled(rng, X, share=0.03):
    """The table with cells moved by 3 to 10 standard deviations, and which they are."""
    hit = rng.random(X.shape) < share
    return X + hit * rng.uniform(3, 10, X.shape) * rng.choice([-1, 1], X.shape) * X.std(axis=0), hit


def test_predictions_are_those_of_the_normal_distribution(rng):
    factors = Factors(rng.normal(size=(6, 2)), rng.uniform(0.1, 1, 6))
    covariance = factors.loadings @ factors.loadings.T + np.diag(factors.noise)
    Z, trusted = rng.normal(size=(8, 6)), rng.random((8, 6)) < 0.7
    trusted[2], trusted[5] = True, False
    found = factors.predict(Z, trusted)
    for i, j in np.ndindex(Z.shape):
        rest = trusted[i] & (np.arange(6) != j)
        slopes = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, j])
        variance = covariance[j, j] - slopes @ covariance[rest, j]
        assert found.expected[i, j] == pytest.approx(slopes @ Z[i, rest])
        assert found.spread[i, j] ** 2 == pytest.approx(variance)


def test_all_factors_give_the_sample_covariance(rng):
    Z = latent(rng, 50, 5)
    loadings, noise = fit_factors(Z, 4, np.zeros(5))
    np.testing.assert_allclose(loadings @ loadings.T + np.diag(noise), Z.T @ Z / 50)


@pytest.mark.parametrize(
    ("n", "p", "noise", "share"),
    [(200, 12, 0.1, 0.03), (25, 150, 0.1, 0.03), (80, 60, 0.0, 0.03), (100, 80, 0.1, 0.1)],
)
def test_bad_and_missing_cells_of_old_and_new_rows_are_restored(rng, n, p, noise, share):
    clean = latent(rng, 2 * n, p, noise)
    X, hit = spoiled(rng, clean, share)
    missing = (rng.random(X.shape) < 0.05) & ~hit
    X[missing] = np.nan
    repair = learn_cells(X[:n]).repair(X)
    np.testing.assert_array_equal(repair.filled, missing)
    assert repair.replaced[hit].mean() > 0.95
    assert repair.replaced[~hit].mean() < 0.005
    changed = repair.replaced | missing
    np.testing.assert_array_equal(repair.X[~changed], X[~changed])
    # The noise of a lost cell cannot be restored, and its median size is 0.67 deviations.
    assert np.median(abs(repair.X - clean)[changed]) < noise + 0.01


def test_a_cell_within_its_columns_range_is_found_from_its_row(rng):
    X = rng.normal(size=(100, 1)) + 0.1 * rng.normal(size=(100, 4))
    repair = learn_cells(X).repair(np.array([[1.5, 1.5, -1.0, 1.5]]))
    assert repair.replaced.tolist() == [[False, False, True, False]]
    assert repair.X[0, 2] == pytest.approx(1.5, abs=0.1)


def test_filling_alone_keeps_a_bad_cell_but_does_not_believe_it(rng):
    X = latent(rng, 100, 10)
    row = X[:1].copy()
    row[0, :2] = np.nan, 1e6
    repair = learn_cells(X).repair(row, replace=False)
    assert repair.X[0, 1] == 1e6
    assert not repair.replaced.any()
    assert repair.X[0, 0] == pytest.approx(X[0, 0], abs=0.4)


@pytest.mark.parametrize(("n", "p"), [(60, 1), (60, 6), (30, 80), (1200, 110)])
def test_origin_unit_and_row_order_change_nothing(rng, n, p):
    X, _ = spoiled(rng, latent(rng, n, p), 0.05)
    X[rng.random(X.shape) < 0.03] = np.nan
    unit = 10 ** rng.uniform(-9, 9, p)
    origin, order = unit * rng.normal(0, 100, p), rng.permutation(n)
    moved = X[order] * unit + origin
    first, second = learn_cells(X).repair(X), learn_cells(moved).repair(moved)
    assert first.replaced.any()
    np.testing.assert_array_equal(second.replaced, first.replaced[order])
    np.testing.assert_allclose((second.X - origin) / unit, first.X[order], atol=1e-7)


CLEAN = {
    "normal": lambda rng, n: rng.normal(size=(n, 5)),
    "lognormal": lambda rng, n: rng.lognormal(size=(n, 5)),
    "sparse": lambda rng, n: rng.exponential(size=(n, 5)) * (rng.random((n, 5)) < 0.1),
    "counts": lambda rng, n: rng.poisson(0.3, (n, 5)).astype(float),
    "ratings": lambda rng, n: np.rint(latent(rng, n, 8) + 3).clip(1, 5),
    "noiseless": lambda rng, n: latent(rng, n, 40, 1e-10),
    "two clusters": lambda rng, n: latent(rng, n, 8) + 30 * (rng.random((n, 1)) < 0.25),
    "cluster in one column": lambda rng, n: (
        rng.normal(size=(n, 3)) + np.outer(rng.random(n) < 0.2, [40, 0, 0])
    ),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_tables_are_left_nearly_alone(rng, kind):
    X = CLEAN[kind](rng, 800)
    assert learn_cells(X[:400]).repair(X).replaced.mean() < 0.002
    assert not worth_repairing(X)


@pytest.mark.parametrize("labels", [[0] * 12, range(12), [5] + [0] * 11, [0, 1, 2] * 4])
def test_any_groups_give_a_model_that_ignores_the_rows_order(rng, labels):
    X, groups, order = latent(rng, 12, 6), np.array(labels), rng.permutation(12)
    model = learn_cells(X, groups=groups)
    assert model.is_sound(6)
    np.testing.assert_allclose(learn_cells(X[order], groups=groups[order]).cutoffs, model.cutoffs)


def test_spoiled_tables_are_worth_repairing(rng):
    assert worth_repairing(spoiled(rng, latent(rng, 5000, 10))[0])
    assert worth_repairing(spoiled(rng, latent(rng, 100, 600), 0.002)[0])


@pytest.mark.parametrize("p", [12, 100])
@pytest.mark.parametrize("shift", [10, 1e9])
def test_rows_that_are_outlying_as_a_whole_are_not_disguised(rng, p, shift):
    X = latent(rng, 100, p)
    X[:10] += shift * rng.choice([-1, 1], (10, p))
    X[10, 0] += 20
    replaced = learn_cells(X).repair(X).replaced
    assert not replaced[:10].any()
    assert replaced[10, 0]


def test_octanes_alcohol_samples_keep_their_bands(shared):
    X = np.genfromtxt(shared / "field" / "octane.csv", delimiter=",", names=True)
    X = np.column_stack([X[name] for name in X.dtype.names if name != "octane"])
    alcohol = np.isin(np.arange(1, 40), [25, 26, 36, 37, 38, 39])
    for training in (X, X[~alcohol]):
        assert not learn_cells(training).repair(X).replaced[alcohol].any()


def test_dummies_and_exempt_columns_inform_and_are_filled_but_never_replaced(rng):
    group = rng.random(100) < 0.3
    X = np.column_stack([group, 10 * group + rng.normal(size=100), rng.random(100), np.ones(100)])
    model = learn_cells(X, exempt=np.array([False, False, True, False]))
    rows = np.array([[0, 10, 0.5, 1], [1, np.nan, 99, 7], [np.nan, 12, 0.5, np.nan]])
    repair = model.repair(rows)
    assert not repair.replaced[:, [0, 2, 3]].any()
    assert repair.X[1, 1] == pytest.approx(10, abs=1)
    assert repair.X[2].tolist() == [1, 12, 0.5, 1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (2, 3), (3, 1), (4, 50), (30, 1), (30, 5)])
def test_a_stored_model_of_any_shape_repairs_alike(rng, shape):
    model = learn_cells(rng.normal(size=shape))
    stored = CellModel.from_data(json.loads(json.dumps(model.to_data(), allow_nan=False)))
    rows = rng.normal(size=(3, shape[1]))
    rows[0], rows[1, 0] = np.nan, 1e300
    np.testing.assert_allclose(stored.repair(rows).X, model.repair(rows).X, rtol=1e-12)
    assert np.isfinite(model.repair(rows).X).all()


def test_applying_a_stored_model_imports_nothing_slow():
    program = (
        "import sys, mcsim.fitting.design.cells, mcsim.fitting.design.preprocessing;"
        "assert not {'scipy', 'numba', 'sklearn', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
