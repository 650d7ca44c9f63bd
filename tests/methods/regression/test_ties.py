"""Many equal responses, which a flat plane meets whatever the trend."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.stats import norm

from mcsim import DataWarning, Sample
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.s_estimate import s_estimate
from mcsim.methods.regression.search import FAST_LTS
from tests.regression_methods import HIGH_BREAKDOWN, fit, line, with_ones

pytestmark = pytest.mark.filterwarnings("ignore::mcsim.DataWarning")
high_breakdown = pytest.mark.parametrize("method", HIGH_BREAKDOWN)


def censored(n, share, p=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    latent = X.sum(axis=1) + rng.standard_normal(n)
    return X, np.maximum(latent - np.sort(latent)[int(share * n) - 1], 0)


@high_breakdown
@pytest.mark.parametrize("n", [200, 4000])
@pytest.mark.parametrize(
    ("share", "shape"),
    [(0.47, np.positive), (0.6, np.sqrt), (0.7, lambda y: 7 - np.ceil(y)), (0.93, np.sign)],
)
def test_zeros_ceilings_and_rare_classes_keep_their_trend(method, n, share, shape):
    X, y = censored(n, share)
    with pytest.warns(DataWarning, match="responses are equal, which would flatten"):
        fitted = fit(method, X, shape(y))
    # The relation is bent, and a robust fit leans to the side of the bend that has most rows.
    assert 0.4 < fitted.coef.sum() / fit("ols", X, shape(y)).coef.sum() < 1.1
    assert fitted.outliers.mean() < (1 - share) / 3


@high_breakdown
def test_the_trend_still_resists_outliers(method):
    X, y = censored(200, 0.6)
    spoiled = np.arange(200) < 20
    clean = fit(method, X[~spoiled], y[~spoiled])
    X[:10] -= 10
    y[spoiled] += 50
    fitted = fit(method, X, y)
    assert fitted.outliers[spoiled].all()
    assert (abs(line(fitted) - line(clean)) < 2 * fitted.standard_errors).all()


@high_breakdown
def test_a_group_beside_one_that_is_all_zeros_gets_its_own_mean(method):
    treated = np.arange(60) < 20
    y = treated * np.random.default_rng(0).normal(5, 1, 60)
    fitted = fit(method, treated[:, None], y)
    assert fitted.coef[0] == pytest.approx(y[treated].mean(), abs=fitted.standard_errors[1])
    assert fitted.standard_errors[1] == pytest.approx(20**-0.5, rel=0.5)


@high_breakdown
@pytest.mark.parametrize("leverage", [0, 20])
def test_a_constant_response_with_outliers_stays_exact(method, leverage):
    for seed in range(5):
        rng, spoiled = np.random.default_rng(seed), np.arange(100) < 30
        X = rng.standard_normal((100, 3)) + leverage * spoiled[:, None]
        with pytest.warns(DataWarning, match="over half the responses are equal"):
            fitted = fit(method, X, 5 + spoiled * rng.normal(30, 5, 100))
        assert_array_equal([*line(fitted), fitted.scale], [5, 0, 0, 0, 0])
        assert_array_equal(fitted.outliers, spoiled)


@high_breakdown
def test_a_flat_fit_to_counts_that_flags_both_ends_of_a_curve_warns(method):
    x = np.linspace(-1, 1, 100)
    y = np.round(12 * abs(x)) * (abs(x) > 0.72)
    y[20:80:5] = 1
    with pytest.warns(DataWarning, match="60 of the 72 rows that are not flagged have the same"):
        fitted = fit(method, x[:, None], y)
    assert_array_equal(fitted.outliers, y > 1)


@high_breakdown
def test_an_exact_trend_through_the_ties_stays_exact(method):
    rng, spoiled = np.random.default_rng(0), np.arange(100) < 10
    doses = rng.random((100, 2)) * (np.arange(100) < 35)[:, None]
    fitted = fit(method, doses, 1 + doses @ [2, 3] + spoiled * rng.normal(0, 10, 100))
    assert_allclose([*line(fitted), fitted.scale], [1, 2, 3, 0], atol=1e-12)
    assert_array_equal(fitted.outliers, spoiled)


def test_the_s_estimate_is_that_of_the_breakdown_point_that_the_ties_leave():
    def loss(scaled):
        return 1 - np.maximum(1 - scaled**2, 0) ** 3

    def normal_loss(cutoff):
        return 2 * (quad(lambda z: loss(z / cutoff) * norm.pdf(z), 0, cutoff)[0] + norm.sf(cutoff))

    design = Design(Sample(*censored(100, 0.55)), "rows")
    found, breakdown = s_estimate(design, np.random.default_rng(0), 500), 45 / 2 / 96
    cutoff = brentq(lambda cutoff: normal_loss(cutoff) - breakdown, 1, 10)
    assert loss(design.residuals / found.scale / cutoff).sum() / 96 == pytest.approx(breakdown)


def test_lts_covers_as_many_rows_as_tie_and_half_of_the_others():
    X, y = censored(12, 0.5, p=1)
    design, subsets = Design(Sample(X, y), "rows"), itertools.combinations(range(12), 9)
    least = min(np.linalg.lstsq(with_ones(X[r]), y[r])[1].item() for r in map(list, subsets))
    found = FAST_LTS.minimise(design, np.random.default_rng(0), 500, tie=0.0)
    assert found.scale * design.unit == pytest.approx((least / 9) ** 0.5)


@pytest.mark.parametrize("jitter", [0, 0.001])
def test_published_errors_take_the_scale_as_known_where_ratings_leave_it_open(jitter):
    ratios = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        X = rng.integers(3, size=(30, 1)) + rng.normal(0, jitter, (30, 1))
        y = np.round(X[:, 0] + rng.normal(0, 0.7, 30))
        published, adjusted = (fit("mm", X, y, covariance=c) for c in ("published", "adjusted"))
        ratios.append(published.standard_errors / adjusted.standard_errors)
    assert np.max(ratios) < 3
