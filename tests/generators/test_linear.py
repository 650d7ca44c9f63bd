import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from mcsim.errors import ParameterError
from mcsim.generators.linear import linear


def draw(**parameters):
    return linear(np.random.default_rng(1), **parameters)


def errors_of(sample):
    return sample.y - sample.intercept - sample.X @ sample.coef


def test_correlations_fall_with_distance():
    X = draw(n=40_000, p=4, correlation=-0.6).X
    assert_allclose(np.cov(X.T), (-0.6) ** np.abs(np.subtract.outer(range(4), range(4))), atol=0.03)


@pytest.mark.parametrize(
    ("errors", "law"),
    [
        ("normal", stats.norm(scale=2)),
        ("t", stats.t(5, scale=2)),
        ("skewed", stats.chi2(5, loc=-10 / 10**0.5, scale=2 / 10**0.5)),
    ],
)
def test_errors_follow_their_law(errors, law):
    sample = draw(
        n=20_000,
        n_test=20_000,
        slopes=[1, -2, 0],
        errors=errors,
        degrees_of_freedom=5,
        noise_variance=4,
    )
    test_errors = sample.y_test - 1 - sample.X_test @ [1, -2, 0]
    assert stats.kstest(errors_of(sample), law.cdf).pvalue > 0.001
    assert stats.kstest(test_errors, law.cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("contamination", "moved", "shifted"),
    [("vertical", 0, -7), ("good_leverage", 4, 0), ("bad_leverage", 4, -7)],
)
def test_contamination_changes_only_its_rows_of_the_clean_sample(contamination, moved, shifted):
    clean = draw()
    spoiled = draw(contamination=contamination, fraction=0.2, shift=-7, leverage=4)
    rows = spoiled.y != clean.y
    assert rows.sum() == 20
    assert_allclose(spoiled.X - clean.X, np.outer(rows, [moved, 0, 0]), atol=1e-12)
    assert_allclose(errors_of(spoiled) - errors_of(clean), shifted * rows, atol=1e-12)
    assert_array_equal(spoiled.outliers, rows & bool(shifted))
    assert_array_equal(spoiled.y_test, clean.y_test)
    assert not clean.outliers.any()


def test_slopes_must_match_the_predictors():
    with pytest.raises(ParameterError, match="slopes: has 2 entries, but p is 3"):
        draw(slopes=[1, 2])


def test_scattered_rows_move_along_one_line_and_off_the_plane_in_proportion():
    clean = draw(n=400)
    spoiled = draw(n=400, contamination="scattered_leverage", direction="random", shift=-7)
    moved, times = spoiled.X - clean.X, (errors_of(spoiled) - errors_of(clean)) / -7
    assert np.linalg.matrix_rank(moved, tol=1e-9) == 1
    assert_allclose(np.linalg.norm(moved, axis=1), 10 * abs(times), atol=1e-12)
    assert_array_equal(abs(times) > 0.999, spoiled.outliers)
    assert -3 <= times.min() < -2 < 2 < times.max() <= 3


def test_the_first_predictor_can_be_a_dummy_or_skewed_and_set_the_spread():
    plain = draw()
    group = draw(first_predictor="dummy", ones=20, spread_slope=2)
    assert_array_equal(np.sort(group.X[:, 0]), [0] * 80 + [1] * 20)
    assert_allclose(errors_of(group), errors_of(plain) * np.where(group.X[:, 0], 3, 1))
    fan = draw(first_predictor="lognormal", spread_at_zero=0, spread_slope=1)
    assert_allclose(errors_of(fan), errors_of(plain) * np.exp(plain.X[:, 0]))
    with pytest.raises(ParameterError, match="ones: must be fewer than the 100 rows"):
        draw(first_predictor="dummy", ones=100)
