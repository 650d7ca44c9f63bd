"""The whole of robust_pls against its plain twin, on data that reach each of its steps."""

import numpy as np
import pytest

from mcsim import Sample
from mcsim.generators.bilinear import bilinear
from mcsim.methods.robust_pls.method import robust_pls
from tests.methods.robust_pls import naive


def latent(**design):
    def draw(rng):
        sample = bilinear(rng, **{"n": 60, "fraction": 0.3, **design})
        return sample.X, sample.y

    return draw


def curved(rng):
    X = rng.uniform(0, 10, (70, 2))
    return X, X.sum(axis=1) + 0.1 * X[:, 0] ** 2 + 0.1 * rng.normal(size=70)


def skewed_fan(rng):
    X = rng.uniform(0, 10, (150, 2))
    return X, (1 + X @ [2, 1]) * rng.gamma(2, 0.5, 150)


def coded(rng):
    """A dose, a dummy and a typing error, with ratings piled at their ceiling."""
    X = np.c_[rng.normal(size=(60, 2)), np.arange(60) % 3, np.arange(60) < 15]
    y = (4 + X.sum(axis=1) + 0.5 * rng.normal(size=60)).round().clip(1, 5)
    X[-1, 0], y[-2] = 1e6, -9
    return X, y


DATA = {
    "clean": latent(),
    "near leverage": latent(contamination="bad_leverage", shift=3),
    "two clusters": latent(contamination="two_clusters"),
    "orthogonal": latent(contamination="orthogonal"),
    "several responses": latent(contamination="scattered", fraction=0.15, q=2, x_noise_ratio=30),
    "wide": latent(contamination="vertical", n=30, p=50, loadings="dense"),
    "curved": curved,
    "skewed fan": skewed_fan,
    "coded": coded,
}


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.filterwarnings("ignore::mcsim.DataWarning")
def test_weights_and_slopes_are_the_twins(kind):
    X, y = DATA[kind](np.random.default_rng(1))
    Y = y.reshape(len(y), -1)
    fit = robust_pls(Sample(X, Y), None, n_components=2, scale=False)
    weights, slopes = naive.robust_pls(X, Y, 2)
    np.testing.assert_allclose(fit.weights, weights, atol=1e-5)
    np.testing.assert_allclose(fit.coef, slopes, atol=1e-5)
