"""The default intervals and flags: how often they are right, and what a fit holds of them."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import stdtrit

from mcsim import estimators
from tests.regression_methods import ALL, ROBUST, fit, with_ones

pytestmark = pytest.mark.filterwarnings("error")


def draw(design, rng):
    """Predictors, and a response whose true slopes are 0."""
    n, p = {"few rows": (15, 2), "many predictors": (30, 8)}.get(design, (60, 2))
    X, y = rng.standard_normal((n, p)), rng.standard_normal(n)
    if design == "three ones":
        X[:, 0] = np.arange(n) < 3
    elif design == "noisy group":
        X[:, 0] = np.arange(n) < 15
        y *= 1 + 2 * X[:, 0]
    elif design == "small noisy group":
        X[:, 0] = np.arange(n) < 5
        y *= 1 + 3 * X[:, 0]
    elif design == "fan":
        X[:, 0] = np.exp(X[:, 0])
        y *= X[:, 0]
    return X, y


def half_widths(fitted):
    return stdtrit(fitted.degrees_of_freedom, 0.975) * fitted.standard_errors


# The standard error of these shares is about 0.02. The published formulas reach 0.8 for `mm` with
# three ones, and under 0.6 for every method with the fan.
@pytest.mark.parametrize("method", ["huber", "mm", "lts", "krr"])
@pytest.mark.parametrize(
    ("design", "least"),
    [("few rows", 0.91), ("many predictors", 0.91), ("three ones", 0.91), ("noisy group", 0.88),
     ("small noisy group", 0.91), ("fan", 0.87)],
)  # fmt: skip
def test_intervals_cover(method, design, least):
    rng = np.random.default_rng(0)
    fits = [fit(method, *draw(design, rng)) for _ in range(200)]
    assert np.mean([abs(each.coef[0]) <= half_widths(each)[1] for each in fits]) >= least


@pytest.mark.parametrize("method", ["huber", "mm", "krr"])
def test_intervals_on_clean_data_are_hardly_longer_than_the_published_ones(method):
    rng = np.random.default_rng(1)
    samples = [(rng.standard_normal((200, 3)), rng.standard_normal(200)) for _ in range(20)]
    ours = [half_widths(fit(method, *sample)) for sample in samples]
    theirs = [half_widths(fit(method, *sample, covariance="published")) for sample in samples]
    assert 1 <= np.mean(ours) / np.mean(theirs) <= 1.06


@pytest.mark.parametrize("method", ["mm", "krr"])
def test_with_many_rows_the_slopes_errors_are_the_published_ones(method):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((50_000, 2))
    y = np.exp(X[:, 0] / 2) * rng.standard_t(3, len(X))
    ours, theirs = fit(method, X, y), fit(method, X, y, covariance="published")
    assert_allclose(ours.standard_errors, theirs.standard_errors, rtol=0.02)


def test_group_means_get_their_own_variances_and_degrees_of_freedom():
    groups = np.repeat([0, 1], [4, 30])
    # No residual is large enough for Huber to clip it.
    y = np.resize([1.0, -1.0], 34) * np.linspace(0.8, 1.2, 34)
    fitted = fit("huber", groups[:, None], y)
    hc3 = fit("ols", groups[:, None], y, covariance="hc3")
    assert fitted.degrees_of_freedom[0] == pytest.approx(3, rel=0.01)
    assert_allclose(fitted.covariance, hc3.covariance * 32 / 34, rtol=0.02)


@pytest.mark.parametrize("method", ROBUST)
def test_a_level_of_one_row_is_as_uncertain_as_one_error(method):
    rng = np.random.default_rng(3)
    X = np.column_stack([np.arange(200) == 0, rng.standard_normal(200)])
    fitted = fit(method, X, rng.standard_normal(200))
    assert half_widths(fitted)[1] == pytest.approx(1.96, rel=0.25)


@pytest.mark.parametrize("method", ["mm", "lts", "krr"])
def test_far_bad_leverage_does_not_widen_the_intervals(method):
    rng = np.random.default_rng(4)
    X, y = rng.standard_normal((125, 2)), rng.standard_normal(125)
    X[:25, 0], y[:25] = X[:25, 0] + 20, y[:25] + 50
    clean = fit("ols", X[25:], y[25:])
    assert_allclose(half_widths(fit(method, X, y)), half_widths(clean), rtol=0.3)


@pytest.mark.parametrize("method", ["mm", "lts", "krr"])
@pytest.mark.parametrize(("count", "leverage"), [(20, 0), (1, 10)])
def test_plain_outliers_do_not_widen_the_intervals(method, count, leverage):
    rng, ratios = np.random.default_rng(9), []
    for _ in range(20):
        X, y = rng.standard_normal((100, 3)), rng.standard_normal(100)
        X[:count, 0], y[:count] = X[:count, 0] + leverage, y[:count] + 10
        clean = fit(method, X[count:], y[count:])
        ratios.append(half_widths(fit(method, X, y))[1] / half_widths(clean)[1])
    assert np.mean(ratios) < 1.2


@pytest.mark.parametrize("method", ALL)
def test_the_covariance_gives_the_error_of_any_contrast(method):
    rng = np.random.default_rng(5)
    X, y = rng.normal([5, -300], [1, 100], (50, 2)), rng.standard_normal(50)
    fitted, point = fit(method, X, y), np.array([7.0, 40.0])
    assert_allclose(fitted.covariance.diagonal(), fitted.standard_errors**2)
    contrast = with_ones(point[None])[0]
    moved = fit(method, X - point, y)
    assert contrast @ fitted.covariance @ contrast == pytest.approx(moved.covariance[0, 0])


@pytest.mark.parametrize("method", ALL)
def test_copies_of_a_fit_hold_its_uncertainty_and_not_its_data(method):
    X, y = draw("plain", np.random.default_rng(6))
    expected = fit(method, X, y)
    assert b"Design" not in pickle.dumps(fit(method, X, y))
    for duplicate in (copy.copy, replace, lambda each: pickle.loads(pickle.dumps(each))):
        assert_array_equal(half_widths(duplicate(fit(method, X, y))), half_widths(expected))
    changed = fit(method, X, y)
    changed.degrees_of_freedom = 7
    assert_array_equal(changed.standard_errors, expected.standard_errors)
    assert changed.degrees_of_freedom == 7


def test_the_classes_degrees_of_freedom_fit_their_standard_errors():
    X, y = draw("three ones", np.random.default_rng(7))
    model = estimators.MM().fit(X, np.column_stack([y, -y]))
    assert model.covariance_.shape == (2, 3, 3)
    assert_allclose(model.degrees_of_freedom_, [fit("mm", X, y).degrees_of_freedom] * 2, rtol=1e-6)
    assert estimators.MM(covariance="published").fit(X, y).degrees_of_freedom_ == 57
    assert estimators.OLS().fit(X, y).degrees_of_freedom_ == 57


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize(("n", "p", "most"), [(30, 8, 0.1), (100, 10, 0.05)])
def test_one_cutoff_flags_few_clean_rows(method, n, p, most):
    rng, shares = np.random.default_rng(8), []
    for _ in range(3000 // n):
        X, y = rng.standard_normal((n, p)), rng.standard_normal(n)
        fitted = fit(method, X, y)
        assert_array_equal(fitted.outliers, abs(y - fitted.predict(X)) > fitted.cutoff)
        shares.append(fitted.outliers.mean())
    assert 0.005 < np.mean(shares) < most
