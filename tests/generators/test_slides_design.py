import numpy as np
import pytest

from mcsim.errors import ParameterError
from mcsim.generators.bilinear import bilinear


def draw(**parameters):
    return bilinear(np.random.default_rng(0), **parameters)


@pytest.mark.parametrize(
    ("contamination", "means", "variances"),
    [
        ("bad_leverage", [7, 7, 0, 0], [4.1, 2.1, 0.1, 7]),
        ("vertical", [0, 0, 0, 7], [4.1, 2.1, 0.1, 6.1]),
        ("orthogonal", [0, 0, 7, 0], [4.1, 2.1, 0.1, 7]),
        ("concentrated", [7, 7, 7, 0], [4, 2, 0.001, 7]),
        ("orthogonal_shifted", [7, 7, 7, 0], [4.1, 2.1, 0.1, 7]),
        ("concentrated_shifted", [14, 14, 7, 0], [4, 2, 0.001, 7]),
    ],
)
def test_only_the_planted_rows_change_and_as_stated(contamination, means, variances):
    clean = draw(n=100_000, p=3)
    sample = draw(n=100_000, p=3, contamination=contamination, fraction=0.3, shift=7)
    planted = sample.outliers
    assert (planted.sum(), clean.outliers.sum()) == (30_000, 0)
    np.testing.assert_array_equal(sample.X[~planted], clean.X[~planted])
    np.testing.assert_array_equal(sample.X_test, clean.X_test)
    assert (sample.y != clean.y).sum() == (30_000 if contamination == "vertical" else 0)
    rows = np.column_stack([sample.X, sample.y])[planted]
    np.testing.assert_allclose(rows.mean(axis=0), means, atol=0.06)
    np.testing.assert_allclose(rows.var(axis=0), variances, rtol=0.04)


def test_without_noise_the_truth_fits_exactly():
    sample = draw(q=3, latent_variances=[1, 2, 3], x_noise_variance=0, y_noise_variance=0, n_test=7)
    assert sample.y_test.shape == (7, 3)
    np.testing.assert_allclose(sample.X @ sample.coef + sample.intercept, sample.y)


def test_impossible_designs_name_their_parameter():
    with pytest.raises(ParameterError, match="latent_variances"):
        draw(p=1)
    with pytest.raises(ParameterError, match="contamination"):
        draw(p=2, contamination="orthogonal")
