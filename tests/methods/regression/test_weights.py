"""Prior weights: as repeated rows for the fit, and as in R's lm for its errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mcsim import DataWarning, InputError
from mcsim.generators.linear import linear
from tests.regression_methods import fit, line, with_ones

weighted = pytest.mark.parametrize("method", ["ols", "wls", "huber"])


def draw(seed):
    rng = np.random.default_rng(seed)
    sample = linear(rng, n=40, contamination="vertical")
    return sample.X, sample.y, rng.integers(0, 4, 40)


@weighted
def test_whole_weights_repeat_or_remove_rows(method):
    for seed in range(20):
        X, y, counts = draw(seed)
        y = y.round() if seed % 2 else y
        repeated = fit(method, X.repeat(counts, axis=0), y.repeat(counts))
        assert_allclose(line(fit(method, X, y, weights=counts)), line(repeated), rtol=1e-7)


@weighted
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_unit_of_the_weights_changes_no_interval(method, factor):
    X, y, counts = draw(0)
    plain, scaled = fit(method, X, y, weights=counts), fit(method, X, y, weights=factor * counts)
    assert_allclose(line(scaled), line(plain))
    assert_allclose(scaled.covariance, plain.covariance)
    assert_allclose(scaled.degrees_of_freedom, plain.degrees_of_freedom)


def test_weighted_least_squares_has_the_textbook_errors():
    X, y, counts = draw(1)
    A, root, freedom = with_ones(X), np.sqrt(counts), np.count_nonzero(counts) - 4
    coef, (squares,), *_ = np.linalg.lstsq(A * root[:, None], y * root)
    inverse = np.linalg.inv(A.T * counts @ A)
    fitted = fit("ols", X, y, weights=counts)
    assert_allclose(fitted.covariance, squares / freedom * inverse)
    assert fitted.degrees_of_freedom == freedom
    assert_array_equal(fitted.weights, counts)
    scores = counts * (y - A @ coef) / (1 - counts * (A @ inverse * A).sum(axis=1))
    hc3 = fit("ols", X, y, weights=counts, covariance="hc3")
    assert_allclose(hc3.covariance, inverse @ (A.T * scores**2 @ A) @ inverse)


def test_a_row_without_weight_is_still_flagged_by_its_residual():
    X, y, counts = draw(2)
    counts[0], y[0] = 0, 1e30
    fitted = fit("huber", X, y, weights=counts)
    assert fitted.outliers[0]
    assert_array_equal(fitted.outliers, abs(y - fitted.predict(X)) > fitted.cutoff)


@weighted
def test_a_column_that_varies_only_in_rows_without_weight_is_constant(method):
    X, y, counts = draw(3)
    X[:, 1] = counts == 0
    with pytest.warns(DataWarning, match="x2 is constant"):
        assert fit(method, X, y, weights=counts).coef[1] == 0


def test_refusals_count_the_rows_that_have_weight():
    X, y, _ = draw(4)
    with pytest.raises(InputError, match=r"without the rows of weight 0, .* there are 3"):
        fit("ols", X, y, weights=np.arange(40) < 3)
    y[30] = np.nan
    with pytest.raises(InputError, match="row 31"):
        fit("ols", X, y, weights=np.arange(40) > 3)
