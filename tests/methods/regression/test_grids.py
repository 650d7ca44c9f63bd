"""Responses on a grid, where many rows fit exactly by chance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mcsim import DataWarning
from tests.regression_methods import ROBUST, fit, line

robust = pytest.mark.parametrize("method", ROBUST)


def ratings(seed, n=300):
    """Four items and an overall score from 1 to 7. A third give one score throughout."""
    rng = np.random.default_rng(seed)
    opinion = rng.normal(4, 1.2, (n, 1))
    scores = (opinion + rng.normal(0, 0.6, (n, 5))).round().clip(1, 7)
    scores[: n // 3] = opinion[: n // 3].round().clip(1, 7)
    return scores[:, :4], scores[:, 4]


@robust
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1, 0.1])
def test_rows_that_fit_by_chance_do_not_take_the_scale(method, unit):
    for seed in range(3):
        X, y = ratings(seed)
        fitted, classical = fit(method, X, unit * y), fit("ols", X, unit * y)
        assert fitted.scale == pytest.approx(classical.scale, rel=0.25)
        assert fitted.outliers.mean() < 0.06
        assert (fitted.standard_errors > 0.7 * classical.standard_errors).all()
        assert (abs(line(fitted) - line(classical)) < 3 * fitted.standard_errors).all()


def test_lts_leaves_the_plane_that_half_of_the_ratings_meet_by_chance():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.integers(1, 6, (200, 3))
        y = (X.mean(axis=1) + rng.normal(0, 0.6, 200)).round().clip(1, 5)
        X[:70] = y[:70, None]
        classical = fit("ols", X, y)
        assert (abs(line(fit("lts", X, y)) - line(classical)) < 2 * classical.standard_errors).all()


@robust
def test_a_true_exact_fit_on_a_grid_stays_exact(method):
    X = ratings(0)[0]
    y, errors = X.sum(axis=1), np.zeros(len(X))
    errors[::10] = np.resize([1, -3, 5, -9, 2], 30)
    with pytest.warns(DataWarning, match="270 of the 300 rows are fitted exactly"):
        fitted = fit(method, X, y + errors)
    assert_allclose(line(fitted), [0, 1, 1, 1, 1], atol=1e-12)
    assert fitted.scale == 0
    assert_array_equal(fitted.outliers, errors != 0)


@robust
def test_a_level_whose_ratings_agree_is_still_uncertain(method):
    y = ratings(1, 90)[1]
    y[:3] = 6
    fitted = fit(method, (np.arange(90) >= 3)[:, None], y)
    rounding_error_of_their_mean = (1 / 12 / 3) ** 0.5
    assert fitted.standard_errors[0] > rounding_error_of_their_mean / 2
