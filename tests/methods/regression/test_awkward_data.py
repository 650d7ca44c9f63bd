"""Seeded random mixtures of the features that break regression code, against naive twins."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, linprog

from mcsim import InputError, Sample
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.scales import S_TUNING
from mcsim.methods.regression.search import FAST_LTS, FAST_S
from mcsim.methods.regression.simplex import least_absolute, refits
from mcsim.methods.regression.widths import width_by
from tests.regression_methods import ALL, HIGH_BREAKDOWN, fit, line, with_ones

pytestmark = pytest.mark.filterwarnings("error", "ignore::mcsim.DataWarning")

SIZES = (5, 8, 13, 24, 41, 64, 150, 650, 3100)


def awkward(seed):
    """Predictors in ordinary units, the same with offsets and wild units, and a response."""
    rng = np.random.default_rng(seed)
    n = SIZES[seed % len(SIZES)]
    X = rng.standard_normal((n, rng.integers(1, min(n // 2, 9))))
    for j in range(X.shape[1]):
        X[:, j] = rng.choice(
            [
                X[:, j],
                X[:, j],
                np.exp(2 * X[:, j]),
                rng.integers(1, 6, n),
                rng.random(n) < 0.4,
                rng.permutation(n) < rng.integers(1, 4),
                np.full(n, 0.1),
                X[:, :j] @ rng.integers(-2, 3, j),
            ]
        )
    signal = 1 + X @ rng.integers(-2, 3, X.shape[1])
    noisy = signal + rng.standard_normal(n)
    y = rng.choice(
        [noisy, signal, noisy.round().clip(1, 5), np.where(rng.random(n) < 0.6, 1, noisy)]
    )
    y += (rng.random(n) < 0.15) * rng.choice([0, 10, 1e4])
    rows = rng.integers(0, n // 2, n) if rng.random() < 0.25 else np.arange(n)
    whole = (X.round() == X).all(axis=0)
    wild = np.where(whole, X + 1e12, X * 10.0 ** rng.integers(-20, 21, X.shape[1]))
    return X[rows], wild[rows], y[rows]


@pytest.mark.parametrize(
    ("method", "parameters"),
    [(method, {}) for method in ALL] + [("krr", {"width": w}) for w in ("s2", "pair_quantile")],
)
def test_every_fit_is_finite_and_refusals_are_rare(method, parameters):
    refused = 0
    for seed in range(270):
        _, X, y = awkward(seed)
        try:
            fitted = fit(method, X, y, **parameters)
        except InputError:
            refused += 1
            continue
        errors = fitted.standard_errors if method != "l1" or seed < 27 else 0
        assert np.isfinite(np.hstack([line(fitted), fitted.scale, fitted.weights, errors])).all()
    assert refused <= (15 if parameters else 0)


def test_least_squares_equals_a_singular_value_decomposition():
    for seed in range(270):
        X, wild, y = awkward(seed)
        A = with_ones(X)
        fitted = fit("ols", X, y)
        assert_allclose(fitted.predict(X), A @ np.linalg.lstsq(A, y, rcond=1e-11)[0], atol=1e-7)
        assert fit("ols", wild, y).scale == pytest.approx(fitted.scale, abs=1e-7)


def test_l1_reaches_the_minimum_of_a_linear_program():
    for seed in range(135):
        X, _, y = awkward(seed)
        A = with_ones(X)
        dual = linprog(-y, A_eq=A.T, b_eq=np.zeros(A.shape[1]), bounds=(-1, 1))
        fitted = fit("l1", X, y)
        assert fitted.converged
        assert np.abs(y - fitted.predict(X)).sum() == pytest.approx(-dual.fun, rel=1e-8, abs=1e-6)


def test_l1_refits_of_resamples_reach_the_minimum_of_the_repeated_rows():
    for seed in range(45):
        X, _, y = awkward(seed)
        design, rng = Design(Sample(X, y), "responses"), np.random.default_rng(seed)
        table, n = design.table, design.n
        coef, counts = least_absolute(table, n, design.coef)[0], rng.poisson(size=n)
        (found,) = refits(table, n, coef, design.inverse, [counts])
        A, b = table[: design.p, :n].repeat(counts, 1), table[-1, :n].repeat(counts)
        dual = linprog(-b, A_eq=A, b_eq=np.zeros(len(A)), bounds=(-1, 1))
        assert np.abs(b - found @ A).sum() == pytest.approx(-dual.fun, rel=1e-8, abs=1e-6)


def test_nearly_collinear_powers_are_fitted_accurately():
    year = np.arange(1950.0, 2021)
    X, y = year[:, None] ** [1, 2, 3], np.random.default_rng(0).standard_normal(len(year))
    expected = np.polynomial.Polynomial.fit(year, y, 3)(year)
    assert_allclose(fit("ols", X, y).predict(X), expected, atol=1e-7)
    centred = (year[:, None] - 1985) ** [1, 2, 3]
    for method in ALL:
        ours, twin = fit(method, X, y), fit(method, centred, y)
        assert_allclose(ours.predict(X), twin.predict(centred), atol=1e-6)
        assert_allclose(ours.standard_errors[3], twin.standard_errors[3], rtol=1e-3)


@pytest.mark.parametrize("method", HIGH_BREAKDOWN)
@pytest.mark.parametrize(("n", "p", "share"), [(15, 1, 0.3), (200, 12, 0.15), (2500, 4, 0.4)])
def test_exact_fits_are_exact(method, n, p, share):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((n, p)) + 1e4 * (seed % 2)
        coef, spoiled = rng.standard_normal(p), rng.permutation(n) < share * n
        fitted = fit(method, X, 3 + X @ coef + spoiled * rng.normal(0, 10, n))
        assert_allclose(fitted.coef, coef, atol=1e-10)
        assert fitted.scale == 0
        assert (fitted.outliers == spoiled).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_searches_agree_with_their_definitions(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(9, 13), rng.integers(2, 4)
    X, y = rng.standard_normal((n, p - 1)), rng.standard_cauchy(n)
    design, A, h = Design(Sample(X, y), "rows"), with_ones(X), (n + p + 1) // 2

    subsets = map(list, itertools.combinations(range(n), h))
    least = min(np.linalg.lstsq(A[rows], y[rows])[1].item() for rows in subsets)
    assert FAST_LTS.minimise(design, rng, 500).scale * design.unit == pytest.approx(
        (least / h) ** 0.5
    )

    def excess(scale):
        return np.sum(1 - np.maximum(1 - (residuals / scale / S_TUNING) ** 2, 0) ** 3) - (n - p) / 2

    scale, residuals = FAST_S.minimise(design, rng, 500).scale, design.residuals
    assert scale == pytest.approx(brentq(excess, 1e-6, 1e6))


def test_pair_quantiles_equal_those_of_all_the_pairs():
    for seed in range(90):
        X, _, y = awkward(seed)
        design = Design(Sample(X, y), "responses")
        if len(y) > 200 or not design.unit:
            continue
        squares = np.subtract.outer(y, fit("ols", X, y).predict(X)) ** 2
        expected = {
            "s2": np.median(squares[~np.eye(len(y), dtype=bool)]),
            "pair_quantile": np.quantile(squares[squares > 1e-18], [0.1, 0.9]).mean(),
        }
        for rule, width in expected.items():
            assert width_by(rule, design) * design.unit**2 == pytest.approx(width, 1e-9, 1e-12)
