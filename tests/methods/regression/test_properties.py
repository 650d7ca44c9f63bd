"""Equivariance, breakdown, coverage, and the contract of a method."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mcsim import InputError
from mcsim.errors import ParameterError
from mcsim.generators.linear import linear
from mcsim.methods.regression import l1, standardising
from tests.regression_methods import ALL, HIGH_BREAKDOWN, ROBUST, fit, line

pytestmark = pytest.mark.filterwarnings("error")

# The rules on pairs grow with the signal, so they are not regression equivariant.
VARIANTS = [(method, {}) for method in ALL] + [
    ("krr", {"width": rule}) for rule in ("residual_quantile", "s3", "pair_quantile", "s2")
]


def draw(seed, n=60, p=3, **parameters):
    return linear(np.random.default_rng(seed), n=n, p=p, **parameters)


@pytest.mark.parametrize(("method", "parameters"), VARIANTS)
@pytest.mark.parametrize(("n", "p"), [(25, 1), (60, 3), (203, 6), (901, 2), (4500, 4)])
def test_regression_scale_and_affine_equivariance(method, parameters, n, p):
    for seed in range(3):
        sample, rng = draw(seed, n, p, contamination="vertical"), np.random.default_rng(seed)
        X, y = sample.X, sample.y
        mixing = rng.standard_normal((p, p)) * 10.0 ** rng.integers(-6, 7, p)
        moved = (X + 50 * rng.standard_normal(p)) @ mixing
        factor = rng.choice([-1, 1]) * 10.0 ** rng.integers(-9, 10)
        on_pairs = parameters.get("width") in ("pair_quantile", "s2")
        trend = 7 + X @ rng.normal(0, 0 if on_pairs else 20, p)

        before = fit(method, X, y, **parameters)
        after = fit(method, moved, factor * (y + trend), **parameters)
        assert_allclose(after.predict(moved) / factor - trend, before.predict(X), atol=1e-6)
        assert_allclose(after.scale / abs(factor), before.scale, rtol=1e-6)
        assert_allclose(after.weights, before.weights, rtol=1e-5, atol=1e-6)
        assert_array_equal(after.outliers, before.outliers)


@pytest.mark.parametrize("n", [2000, 20_000])
def test_l1_standard_errors_approach_the_asymptotic_ones(n):
    sample = draw(0, n)
    errors = fit("l1", sample.X, sample.y).standard_errors
    assert errors.mean() == pytest.approx((n * 2 / np.pi) ** -0.5, rel=0.15)


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("n", [100, 5000])
@pytest.mark.parametrize("size", [1e3, 1e12, 1e40])
def test_outliers_of_any_size_leave_the_fit_alone(method, n, size):
    sample = draw(1, n, slopes=5)
    X, y = sample.X.copy(), sample.y.copy()
    spoiled = np.arange(n) < n * (0.4 if method in HIGH_BREAKDOWN else 0.1)
    y[spoiled] = size
    if method in HIGH_BREAKDOWN:
        X[spoiled] = size * (1 + np.abs(X[spoiled]))
    fitted = fit(method, X, y)
    assert_allclose(line(fitted), [1, 5, 5, 5], atol=7 / np.sqrt(n) + 0.2 * (method in ROBUST[:2]))
    assert fitted.outliers[spoiled].all()


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize(("n", "levels", "size"), [(200, 10, 12), (400, 19, 20), (20_000, 3, 8)])
def test_no_level_of_a_factor_is_lost(method, n, levels, size):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        dummies = np.arange(n)[:, None] // size == np.arange(levels)
        X = np.column_stack([rng.standard_normal(n), dummies])
        signal, spoiled = X @ rng.normal(0, 20, levels + 1), np.arange(n) % 7 == 1
        fitted = fit(method, X, signal + rng.standard_normal(n) + 30 * spoiled)
        assert_allclose(fitted.predict(X), signal, atol=4)


@pytest.mark.parametrize("method", ALL)
def test_any_layout_gives_the_same_fit_from_the_same_compiled_code(method):
    sample = draw(2)
    X, y = (100 * sample.X).round(), (100 * sample.y).round()
    expected, frozen = line(fit(method, X, y)), (X.copy(), y.copy())
    assert_array_equal(np.column_stack([X, y]), np.column_stack(frozen))
    for values in frozen:
        values.setflags(write=False)
    for given in (
        frozen,
        (np.asfortranarray(X), y),
        (X.astype(int), y.astype(np.int16)),
        (X.astype(np.float32), y[::-1].copy()[::-1]),
        (np.repeat(X, 2, axis=1)[:, ::2], y),
        (np.asfortranarray(np.repeat(X, 2, axis=0))[::2], y),
    ):
        assert_array_equal(line(fit(method, *given)), expected)
    assert fit(method, X, y[:, None]).predict(X).shape == (len(y), 1)
    assert len(standardising.standardise.signatures) == 1


def test_the_bootstrap_runs_once_and_only_when_read(monkeypatch):
    sample, calls, solve = draw(3), [], l1.refits
    monkeypatch.setattr(l1, "refits", lambda *given: calls.append(1) or solve(*given))
    fitted = fit("l1", sample.X, sample.y)
    assert not calls
    assert fitted.standard_errors is fitted.standard_errors
    assert len(calls) == 1
    copy = pickle.loads(pickle.dumps(fit("l1", sample.X, sample.y)))
    assert_array_equal(copy.standard_errors, fitted.standard_errors)


@pytest.mark.parametrize(
    ("method", "parameters", "message"),
    [
        ("krr", {"width": "robost"}, "Did you mean 'robust'"),
        ("krr", {"width": -1.0}, "positive number"),
        ("krr", {"width": np.nan}, "positive number"),
        ("mm", {"starts": 0}, "starts: must be from 1"),
        ("huber", {"stopping": "never"}, "stopping: unknown"),
        ("ols", {"covariance": "hc1"}, "covariance: unknown"),
    ],
)
def test_impossible_parameters_are_refused(method, parameters, message):
    sample = draw(4)
    with pytest.raises(ParameterError, match=message):
        fit(method, sample.X, sample.y, **parameters)


def test_refusals_name_their_cause():
    X, y = draw(5).X, draw(5).y
    with pytest.raises(InputError, match="one response, but y has 2 columns"):
        fit("mm", X, X[:, :2])
    with pytest.raises(InputError, match="use a larger width"):
        fit("krr", X, y, width=1e-9)
    with pytest.raises(InputError, match="row 60 alone"):
        fit("ols", np.column_stack([X, np.arange(60) == 59]), y, covariance="hc3")
    X[8] = 1e15
    with pytest.raises(InputError, match="predictors of row 9 are so large"):
        fit("ols", X, y)
