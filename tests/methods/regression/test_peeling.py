"""Breakdown with so many predictors that no random start is clean."""

import numpy as np
import pytest

from mcsim import Sample
from mcsim.generators.linear import linear
from tests.regression_methods import HIGH_BREAKDOWN, fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def spoiled(seed, n, p, contamination="bad_leverage", **parameters):
    return linear(
        np.random.default_rng(seed), n=n, p=p, contamination=contamination, direction="random",
        fraction=0.3, **{"shift": -100} | parameters,
    )  # fmt: skip


def assert_resists(fitted, X, sample):
    """A fit through the leverage points misses the clean rows by about 10 standard deviations."""
    errors = (sample.y - fitted.predict(X))[~sample.outliers]
    assert errors.std() < 1.2
    assert fitted.outliers[sample.outliers].all()


@pytest.mark.parametrize("method", HIGH_BREAKDOWN)
@pytest.mark.parametrize("contamination", ["bad_leverage", "scattered_leverage"])
@pytest.mark.parametrize(("n", "p"), [(250, 25), (2500, 25)])
def test_far_leverage_is_resisted_in_any_orientation_and_units(method, contamination, n, p):
    for seed in range(2):
        sample, rng = spoiled(seed, n, p, contamination), np.random.default_rng(seed)
        X = sample.X @ rng.standard_normal((p, p)) * 10.0 ** rng.integers(-6, 7, p)
        assert_resists(fit(method, X, sample.y), X, sample)


@pytest.mark.parametrize(("clusters", "spread"), [(1, 1.0), (3, 1.0), (3, 0.1), (6, 0.5)])
def test_clusters_that_show_in_no_column_are_resisted(clusters, spread):
    n, p = 400, 40
    mixing = np.linalg.cholesky(0.98 ** abs(np.subtract.outer(range(p), range(p))))
    for seed in range(4):
        rng = np.random.default_rng(seed)
        Z, centres = rng.standard_normal((n, p)), rng.standard_normal((clusters, p))
        centres *= 10 / np.linalg.norm(centres, axis=1, keepdims=True)
        bad = np.arange(n) < 0.3 * n
        Z[bad] = spread * Z[bad] + centres[np.arange(bad.sum()) % clusters]
        # The signal is so strong that the shift does not show in y either.
        y = Z @ rng.normal(0, 100, p) + rng.standard_normal(n) - 50 * bad
        X = Z @ mixing.T
        assert_resists(fit("mm", X, y), X, Sample(X, y, outliers=bad))


@pytest.mark.parametrize("size", [1e6, 1e40])
def test_leverage_of_any_size_is_resisted(size):
    sample = spoiled(0, 250, 25, leverage=size, shift=-10 * size)
    assert_resists(fit("mm", sample.X, sample.y), sample.X, sample)


@pytest.mark.filterwarnings("ignore:.*is a linear function")
@pytest.mark.parametrize("method", ["mm", "lts"])
def test_a_factor_of_many_levels_does_not_hide_leverage(method):
    sample, levels = spoiled(0, 400, 3), np.arange(400)[:, None] % 25 == np.arange(25)
    sample.y[:] += levels @ np.linspace(-20, 20, 25)
    X = np.column_stack([sample.X, levels])
    assert_resists(fit(method, X, sample.y), X, sample)


@pytest.mark.filterwarnings("ignore::mcsim.DataWarning")
def test_a_table_with_nothing_to_peel_is_fitted():
    X = np.arange(60)[:, None] % 20 == np.arange(19)
    assert fit("mm", X, np.arange(60) % 20 < 7).predict(X).round(9).sum() == 21
