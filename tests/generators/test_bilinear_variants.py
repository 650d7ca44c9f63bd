import numpy as np
import pytest
from scipy import stats

from mcsim.generators.bilinear import bilinear


def draw(**parameters):
    return bilinear(np.random.default_rng(0), **parameters)


def test_dense_loadings_have_the_shortest_exact_slopes():
    sample = draw(p=30, q=2, loadings="dense", x_noise_variance=0, y_noise_variance=0)
    assert np.linalg.matrix_rank(sample.X) == 2
    assert sample.coef.all()
    np.testing.assert_allclose(np.linalg.lstsq(sample.X, sample.y, rcond=1e-9)[0], sample.coef)


def test_orthogonal_outliers_leave_dense_loadings_at_right_angles():
    design = {"p": 11, "loadings": "dense", "x_noise_variance": 0}
    clean, sample = draw(**design), draw(**design, contamination="orthogonal", shift=2)
    moves = (sample.X - clean.X)[sample.outliers]
    np.testing.assert_allclose(moves @ clean.X.T, 0, atol=1e-10)
    np.testing.assert_allclose(np.linalg.norm(moves, axis=1), 2 * 9**0.5)


def test_unequal_noise_has_the_stated_mean_and_ratio():
    sample = draw(n=50_000, p=3, latent_variances=[1e-12], x_noise_variance=7, x_noise_ratio=16)
    np.testing.assert_allclose(sample.X.var(axis=0), [1, 4, 16], rtol=0.03)


@pytest.mark.parametrize(
    ("distribution", "law"),
    [("heavy_tailed", stats.t(3, scale=3**-0.5)), ("skewed", stats.expon(loc=-1))],
)
def test_scores_and_noise_follow_the_law(distribution, law):
    sample = draw(n=20_000, p=2, latent_variances=[4], distribution=distribution)
    exact = draw(n=20_000, p=2, latent_variances=[4], distribution=distribution, x_noise_variance=0)
    scores = exact.X[:, 0]
    for values in (scores / 2, sample.X[:, 1] / 0.1**0.5, sample.y - scores):
        assert stats.kstest(values, law.cdf).statistic < 0.015


@pytest.mark.parametrize(
    ("contamination", "means", "variances"),
    [
        ("scattered", [0, 0, 0, 0], [13.1, 11.1, 9.1, 16]),
        ("two_clusters", [1.5, 1.5, 0, 1.5], [6.35, 4.35, 0.1, 8.8]),
        ("point_mass", [3, 3, 0, 0], [0, 0, 0, 0]),
        ("good_leverage", [3, 3, 0, 6], [4.1, 2.1, 0.1, 7]),
    ],
)
def test_further_contaminations(contamination, means, variances):
    clean = draw(n=100_000, p=3)
    sample = draw(n=100_000, p=3, contamination=contamination, fraction=0.3, shift=3)
    changed = (sample.X != clean.X).any(axis=1) | (sample.y != clean.y)
    assert changed.sum() == 30_000
    np.testing.assert_array_equal(sample.outliers, changed & (contamination != "good_leverage"))
    rows = np.column_stack([sample.X, sample.y])[changed]
    np.testing.assert_allclose(rows.mean(axis=0), means, atol=0.08)
    np.testing.assert_allclose(rows.var(axis=0), variances, rtol=0.04)


def test_cellwise_moves_a_share_of_the_cells_either_way():
    clean = draw(p=20)
    few, many = (draw(p=20, contamination="cellwise", fraction=f, shift=4) for f in (0.02, 0.1))
    moves, more_moves = (few.X - clean.X).round(9), (many.X - clean.X).round(9)
    assert (np.count_nonzero(moves), np.count_nonzero(more_moves)) == (40, 200)
    assert set(moves.flat) == {-4, 0, 4}
    np.testing.assert_array_equal(more_moves[moves != 0], moves[moves != 0])
    np.testing.assert_array_equal(few.outliers, moves.any(axis=1))
    np.testing.assert_array_equal(few.y, clean.y)
    np.testing.assert_array_equal(few.X_test, clean.X_test)
