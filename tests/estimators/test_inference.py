"""Intervals, tests and importance, against R, scikit-learn and their definitions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression

from mcsim import InputError
from mcsim.estimators import MM, OLS, PLS, WLS, Huber, RobustPLS
from mcsim.fitting.inference import factor_tests


@pytest.fixture
def frame():
    rng = np.random.default_rng(8)
    X = pd.DataFrame({"x": rng.normal(size=45), "site": ["south", "east", "north"] * 15})
    return X, 2 * X["x"] + (X["site"] == "north") + rng.normal(size=45)


def test_least_squares_inference_is_scipys(frame):
    X, y = frame
    model, theirs = OLS().fit(X[["x"]], y), stats.linregress(X["x"], y)
    slope = model.summary().to_frame().loc["x"]
    assert slope[["estimate", "standard_error", "p"]].tolist() == pytest.approx(
        [theirs.slope, theirs.stderr, theirs.pvalue]
    )
    assert model.conf_int(0.9)[1] == pytest.approx(
        stats.t.interval(0.9, 43, theirs.slope, theirs.stderr)
    )
    assert f"R² {theirs.rvalue**2:.4f}" in model.summary()
    assert OLS().fit(X, np.column_stack([y, -y])).conf_int().shape == (2, 4, 2)
    with pytest.raises(InputError, match="level"):
        model.conf_int(95)


@pytest.mark.parametrize("model", [OLS(), PLS(1)])
def test_a_factors_test_is_the_analysis_of_variance(frame, model):
    X, y = frame
    model.fit(X[["site"]], y)
    (test,) = factor_tests(model.model_, {"site": model.coef_names_}).tests["site"]
    theirs = stats.f_oneway(*(group for _, group in y.groupby(X["site"])))
    assert test == pytest.approx((theirs.statistic, 2, 42, theirs.pvalue))
    assert "Reference levels: 'east' for site" in model.summary()


def test_copies_of_a_row_are_no_further_evidence(frame):
    X, y = frame
    once = OLS(covariance="hc3").fit(X, y).standard_errors_
    copies = np.repeat(X.index, 4)
    grouped = OLS().fit(X.loc[copies], y[copies], groups=copies)
    # HC3 is the jackknife about the estimate, but for its factor (n - 1) / n.
    assert grouped.standard_errors_ == pytest.approx(once * np.sqrt(44 / 45), 1e-3)
    assert grouped.degrees_of_freedom_ == 44


def test_categories_in_a_data_frame(frame):
    X, y = frame
    dummies = pd.get_dummies(X, drop_first=True)
    model = pickle.loads(pickle.dumps(RobustPLS(2).fit(X, y)))
    assert model.coef_names_ == ["x", "site[north]", "site[south]"]
    assert model.predict(X[:2]) == pytest.approx(RobustPLS(2).fit(dummies, y).predict(dummies[:2]))
    assert (len(model.x_center_), model.feature_names_in_.tolist()) == (3, ["x", "site"])
    assert "site[north]" in model.summary()
    ordered = X.assign(site=pd.Categorical(X["site"], ["south", "north", "east", "unused"]))
    assert MM().fit(ordered, y).coef_names_[1:] == ["site[north]", "site[east]"]
    with pytest.raises(InputError, match="'site' in row 2 is 'west'"):
        model.predict(X.replace("east", "west"))
    with pytest.raises(InputError, match="'x' holds numbers, but '1o' in row 4"):
        MM().fit(X.assign(x=["1", "2", "3", "1o", "2"] * 9), y)
    with pytest.raises(InputError, match=r"'site\[north\]' is missing .* row 1"):
        MM().fit(X.assign(site=X["site"].drop(0)), y)


def test_penguins_equal_r(shared):
    birds = pd.read_csv(shared / "real" / "penguins_raw.csv").dropna()
    X, y = birds[["species", "sex", "flipper_length_mm"]], birds["body_mass_g"]
    lm = [-365.81745, -87.63448, 836.26001, 530.38109, 20.024915]
    lmrob = [-332.440, -77.864, 842.739, 519.872, 19.8512]
    for model, expected, tolerance in (OLS(), lm, 1e-6), (MM(), lmrob, 1e-3):
        model.fit(X, y)
        assert [model.intercept_, *model.coef_] == pytest.approx(expected, tolerance)


def test_importance_and_the_jackknife_follow_scikit_learns_fits():
    rng = np.random.default_rng(9)
    X = rng.normal(size=(25, 6)) * np.arange(1, 7)
    y = X[:, 0] + X[:, 3] + rng.normal(size=25)
    theirs = PLSRegression(2).fit(X, y)
    explained = (theirs.x_scores_**2).sum(axis=0) * theirs.y_loadings_[0] ** 2
    vip = np.sqrt(6 * theirs.x_weights_**2 @ explained / explained.sum())
    assert PLS(2, scale=True).fit(X, y).vip_ == pytest.approx(vip)
    others = ~np.eye(25, dtype=bool)
    slopes = [PLSRegression(2, scale=False).fit(X[rows], y[rows]).coef_[0] for rows in others]
    reach = stats.t.ppf(0.975, 24) * np.sqrt(24 * np.var(slopes, axis=0))
    assert np.ptp(PLS(2).fit(X, y).conf_int()[1:], axis=1) == pytest.approx(2 * reach)


@pytest.mark.parametrize("model", [OLS(), MM(), RobustPLS(2)])
def test_prediction_intervals_miss_evenly_under_skewed_errors(model):
    rng = np.random.default_rng(10)
    X = rng.normal(size=(9000, 2))
    y = X.sum(axis=1) + rng.lognormal(0, 0.8, 9000)
    low, high = model.fit(X[:2000], y[:2000]).predict_interval(X[2000:]).T
    # A share of 2.5% among 2,000 rows has a standard error of 0.35%.
    assert [np.mean(y[2000:] < low), np.mean(y[2000:] > high)] == pytest.approx(
        [0.025] * 2, abs=0.01
    )


def test_faults_do_not_widen_a_robust_interval_but_extrapolation_does():
    rng = np.random.default_rng(11)
    X = rng.normal(size=(400, 2))
    y = X.sum(axis=1) + rng.normal(size=400) + 15 * (np.arange(400) < 60)
    near, far = np.ptp(MM().fit(X, y).predict_interval([[0, 0], [40, 0]]), axis=1)
    assert near == pytest.approx(2 * 1.96, 0.12)
    assert far / near == pytest.approx(np.sqrt(1 + 40**2 / 340), 0.12)


def test_the_summary_counts_no_row_of_weight_zero():
    rng = np.random.default_rng(11)
    X, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    weighted = OLS().fit(X, y, sample_weight=np.arange(40) >= 8)
    assert weighted.summary() == OLS().fit(X[8:], y[8:]).summary()


@pytest.mark.parametrize("kind", [OLS, PLS, WLS, Huber])
def test_the_unit_of_the_weights_changes_nothing_or_is_refused(kind):
    rng = np.random.default_rng(12)
    X, y, weights = rng.normal(size=(40, 3)), rng.normal(size=40), rng.uniform(0.1, 1, 40)
    intervals = kind().fit(X, y, sample_weight=weights).conf_int()
    for unit in 1e-59, 1e59:
        model = kind().fit(X, y, sample_weight=unit * weights)
        np.testing.assert_allclose(model.conf_int(), intervals, rtol=1e-6)
    for unit in 1e-170, 1e200:
        with pytest.raises(InputError, match="the largest weight"):
            kind().fit(X, y, sample_weight=unit * weights)
