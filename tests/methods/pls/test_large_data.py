"""The short cuts for long and wide data, against the same methods without them."""

import numpy as np
import pytest

from mcsim import DataWarning, InputError, Sample
from mcsim.generators.bilinear import bilinear
from mcsim.methods.pls.classical import pls
from mcsim.methods.pls.plug_in import pls_kursd
from mcsim.methods.pls.prm import prm
from mcsim.methods.pls.rsimpls import rsimpls
from mcsim.methods.pls.uncopied import uncopied_fit
from mcsim.methods.scatter import subsample


@pytest.mark.parametrize("method", [pls_kursd, rsimpls])
@pytest.mark.parametrize("contamination", ["bad_leverage", "concentrated"])
def test_a_search_on_a_subsample_ends_where_one_on_all_rows_does(
    method, contamination, monkeypatch
):
    n = 12_000
    sample = bilinear(np.random.default_rng(0), n=n, contamination=contamination, fraction=0.3)
    order = np.argsort(~sample.outliers)  # the first rows would make a poor subsample
    sample = Sample(sample.X[order], sample.y[order], outliers=sample.outliers[order])
    quick = method(sample, np.random.default_rng(1))
    monkeypatch.setattr(subsample, "_MOST_ROWS_SEARCHED_WHOLE", n)
    whole = method(sample, np.random.default_rng(1))
    assert quick.rejected[sample.outliers].mean() > 0.99
    assert (quick.rejected != whole.rejected).mean() < 0.002
    # A slope's standard error is about 0.007, and another seed alone moves it by a third of that.
    np.testing.assert_allclose(quick.coef, whole.coef, atol=0.007 / 2)


def table(n, p, q):
    rng = np.random.default_rng([n, p])
    X = rng.normal(size=(n, 3)) @ rng.uniform(1, 2, (3, p)) + rng.normal(size=(n, p))
    return X, X[:, :q] + rng.normal(size=(n, q))


@pytest.mark.parametrize(
    ("n", "p", "q"), [(41, 501, 1), (1302, 16, 1), (703, 43, 3), (125_003, 8, 2)]
)
@pytest.mark.parametrize("offset", [0, 1e9])
def test_pls_is_the_same_without_a_copy(n, p, q, offset):
    X, Y = table(n, p, q)
    X += offset
    found = uncopied_fit(Sample(X, Y), 6)
    copied = pls(Sample(np.asfortranarray(X), Y), None, n_components=6)
    for name in "coef", "center", "rotations", "loadings", "score_scatter", "residual_scatter":
        np.testing.assert_allclose(getattr(found, name), getattr(copied, name), 1e-8, 1e-10)


def test_a_tall_table_keeps_the_digits_of_an_exact_fit():
    X, _ = table(340_001, 3, 1)
    X[:, 2] = X[:, 0] + 1e-5 * X[:, 2]
    fit = uncopied_fit(Sample(X, X @ [1.0, 2, 3] + 4), 3)
    np.testing.assert_allclose([*fit.coef[:, 0], *fit.intercept], [1, 2, 3, 4], rtol=1e-8)
    assert fit.scale == 0


@pytest.mark.parametrize(("n", "p"), [(1302, 18), (170_000, 6)])
def test_a_large_table_gets_the_same_messages_as_a_small_one(n, p):
    X, y = table(n, p, 1)
    for value, message in (np.nan, "missing or infinite in row 8"), (1e70, "past the limit"):
        for spoilt in X[:, -1], y[:, 0]:
            before, spoilt[7] = spoilt[7], value
            with pytest.raises(InputError, match=message):
                pls(Sample(X, y), None)
            spoilt[7] = before
    with pytest.warns(DataWarning, match=f"x{p}: constant"):
        pls(Sample(np.column_stack([X[:, :-1], np.full(n, 0.1)]), y), None)
    with pytest.warns(DataWarning, match=f"x{p} varies over"):
        pls(Sample(X * np.r_[np.ones(p - 1), 1000], y), None)
    with pytest.warns(DataWarning, match="only 2 of the 4"):
        pls(Sample(np.tile(X[:, :2], p // 2), y), None, n_components=4)


def test_prm_of_wide_data_is_that_of_their_coordinates():
    X, y = table(30, 12, 1)
    y[:3] += 20
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(80, 12)))[0]
    narrow, wide = prm(Sample(X, y), None), prm(Sample(X @ axes.T, y), None)
    # Both stop at a tolerance of 1% in the weights, from starts that differ.
    np.testing.assert_allclose(wide.weights, narrow.weights, rtol=0.05)
    np.testing.assert_allclose(wide.coef, axes @ narrow.coef, atol=0.002)
