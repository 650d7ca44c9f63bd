"""The choice of components, and the rule by which rows are flagged."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from mcsim import Sample, estimators
from mcsim.generators.bilinear import bilinear
from mcsim.methods.pls.classical import classical_fit, pls
from mcsim.methods.pls.ridge import best_ridge
from mcsim.methods.pls.robust import fit_robustly
from mcsim.methods.pls.rows import Rows
from tests.folders import TEST_DATA

pytestmark = pytest.mark.filterwarnings("ignore::mcsim.DataWarning")


@pytest.mark.parametrize("name", ["PLS", "RobustPLS"])
@pytest.mark.parametrize("n", [80, 60], ids=["tall", "wide"])
def test_the_search_passes_a_false_minimum(name, n):
    X, new = (
        pd.read_csv(TEST_DATA / "field" / f"many_components{end}.csv") for end in ("", "_new")
    )
    y, truth = X.pop("analyte"), new.pop("analyte")
    X, new = X.select_dtypes("number"), new.select_dtypes("number")
    model = getattr(estimators, name)("cv").fit(X[:n], y[:n])
    # R's plsr takes 15 components and errs by 0.188 on all 80 rows. With 9 the error is 2.07.
    assert 14 <= model.n_components_ <= 18
    assert np.sqrt(np.mean((model.predict(new) - truth) ** 2)) < 0.3


@pytest.mark.parametrize("heavy", [1, 3])
def test_a_few_heavier_rows_do_not_end_the_search_early(heavy):
    X = pd.read_csv(TEST_DATA / "field" / "many_components.csv", nrows=60).select_dtypes("number")
    y, weights = X.pop("analyte"), np.ones(len(X))
    weights[:heavy] = 2
    assert 14 <= estimators.PLS("cv").fit(X, y, sample_weight=weights).n_components_ <= 18


def test_thousands_of_light_rows_do_not_end_the_search_early():
    X = pd.read_csv(TEST_DATA / "field" / "many_components.csv").select_dtypes("number")
    y, X = X.pop("analyte").to_numpy(), X.to_numpy()
    weights = np.repeat([1, 1e-3], [len(y), 5000])
    for seed in range(6):
        rng = np.random.default_rng(seed)
        rows = rng.integers(len(y), size=5000)
        noisy = y[rows] + rng.normal(0, 10, 5000)
        sample = Sample(np.r_[X, X[rows]], np.r_[y, noisy], weights=weights)
        assert pls(sample, rng, n_components="cv").n_components >= 12


@pytest.mark.parametrize("spread", [0, 1, 4])
def test_ridge_errors_on_some_rows_estimate_those_on_all(spread):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(3, 20_000)), rng.lognormal(0, spread, 20_000)
    noise = rng.choice([-1, 1], 20_000) * np.where(weights > np.quantile(weights, 0.99), 1, 2)
    y = 100 * X.sum(axis=0) + noise
    whole = np.average(noise**2, weights=weights)
    found = best_ridge(Rows(np.vstack([X, y]), 3, weights=weights))
    assert found.squares == pytest.approx([whole], rel=0.15)


@pytest.mark.parametrize("p", [3, 30], ids=["tall", "wide"])
def test_weighted_ridge_errors_are_those_of_leaving_each_row_out(p):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(20, p)), rng.exponential(size=20)
    y, shares = X[:, 0] + rng.normal(size=20), weights / weights.sum()
    X -= shares @ X
    X /= np.sqrt(shares @ X**2)
    largest = np.linalg.eigvalsh(X.T * shares @ X)[-1]

    def error(row, penalty):
        rest = np.arange(20) != row
        ridge = Ridge(penalty, solver="svd").fit(X[rest], y[rest], sample_weight=shares[rest])
        return y[row] - ridge.predict(X[[row]])[0]

    penalties = largest * np.logspace(-11, 0, 23)
    squares = [shares @ [error(row, each) ** 2 for row in range(20)] for each in penalties]
    found = best_ridge(Rows(np.vstack([X.T, y]), p, weights=weights))
    assert found.squares == pytest.approx([min(squares)], rel=1e-4)


def test_ridge_regression_promises_nothing_from_a_single_group():
    columns = np.random.default_rng(0).normal(size=(13, 30))
    assert best_ridge(Rows(columns, 12, np.zeros(30, int), np.ones(30))).freedom == 0


def test_the_search_of_a_published_robust_method_passes_it_too():
    X, new = (
        pd.read_csv(TEST_DATA / "field" / f"many_components{end}.csv") for end in ("", "_new")
    )
    y, truth = X.pop("analyte"), new.pop("analyte")
    model = estimators.RSIMPLS("cv").fit(X.select_dtypes("number"), y)
    errors = model.predict(new.select_dtypes("number")) - truth
    assert np.sqrt(np.mean(errors**2)) < 0.5
    assert model.n_components_ > 9


def test_components_that_gain_nothing_are_left_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    model = estimators.PLS("cv").fit(X, X.sum(axis=1) + 3 * rng.normal(size=2000))
    assert model.n_components_ == 2
    assert model.cv_errors_[1] < 1.01 * model.cv_errors_.min()


@pytest.mark.parametrize("name", ["PLSSD", "PLSKurSD", "RSIMPLS", "PRM", "RobustPLS"])
@pytest.mark.parametrize(("n", "most"), [(30, 0.1), (100, 0.05)])
def test_few_clean_rows_are_flagged_and_a_study_flags_the_same(name, n, most):
    kind, shares = getattr(estimators, name), []
    for seed in range(40):
        sample = bilinear(np.random.default_rng(seed), n=n)
        in_study = kind._method(sample, np.random.default_rng(0)).outliers
        assert in_study.tolist() == kind().fit(sample.X, sample.y).diagnose().outliers.tolist()
        shares.append(in_study.mean())
    assert np.mean(shares) < most


def test_a_chance_dip_at_nearly_full_rank_is_not_chosen():
    """With one or two degrees of freedom left, every row's error is small in a few samples."""
    n, p, dips = 20, 17, 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, p)) / np.arange(1, p + 1)
        fit = pls(Sample(X, X[:, 0] + rng.normal(size=n)), rng, n_components="cv")
        errors = fit.cv_errors / fit.cv_errors[:5].min()
        is_beyond_a_rise = errors.argmin() >= p - 2 and errors[5:].max() > 2
        if is_beyond_a_rise and errors.min() > 2 / 3:
            dips += 1
            assert fit.n_components < 9
    assert dips


def test_a_count_is_chosen_though_no_row_fits_well_with_every_count():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) * [3, 1, 0.01]
    y = X[:, 0] + 3 * X[:, 1] + 0.1 * rng.normal(size=60)

    def path(rows, counts):
        fits = [classical_fit(rows.only(np.arange(len(rows.columns.T))), k, False) for k in counts]
        for fit in fits:
            fit.residual_scatter *= 1e-12 if fit.n_components == 1 else 1.0
        return fits

    fit = fit_robustly(Sample(X, y), path, "cv", False)
    assert fit.cv_errors[fit.n_components - 1] == pytest.approx(0.1, rel=0.3)


@pytest.mark.filterwarnings("ignore:.*did not converge")
@pytest.mark.parametrize("name", ["PLSSD", "PLSKurSD", "RSIMPLS", "PRM"])
def test_the_order_of_the_rows_changes_no_cross_validated_error(name):
    rng, kind = np.random.default_rng(0), getattr(estimators, name)
    X = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 40 if name == "PRM" else 5))
    X, y = X + 0.02 * rng.normal(size=X.shape), X[:, 0] + 0.05 * rng.normal(size=30)
    forwards, backwards = (kind("cv").fit(X[::step], y[::step]) for step in (1, -1))
    assert forwards.cv_errors_.tolist() == backwards.cv_errors_.tolist()


def test_repeated_scans_do_not_prolong_the_search():
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(3)
    latent = rng.normal(size=(40, 2))
    X = (latent @ rng.normal(size=(2, 150)) + 0.1 * rng.normal(size=(40, 150)))[groups]
    y = (latent.sum(axis=1) + 0.5 * rng.normal(size=40))[groups]
    model = estimators.PLS("cv").fit(X + 0.01 * rng.normal(size=X.shape), y, groups=groups)
    assert len(model.cv_errors_) == 9
