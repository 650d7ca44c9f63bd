"""The published PLS methods on degenerate data: the right fit, or a refusal that says why."""

import warnings

import numpy as np
import pandas as pd
import pytest

from mcsim import DataWarning, InputError, Sample
from mcsim.generators.bilinear import bilinear
from mcsim.methods.pls.classical import pls
from mcsim.methods.pls.model import orthogonal_distances
from mcsim.methods.pls.plug_in import pls_kursd, pls_sd
from mcsim.methods.pls.rsimpls import rsimpls
from tests.folders import TEST_DATA

FIELD = TEST_DATA / "field"
robust = pytest.mark.parametrize("method", [pls_sd, pls_kursd, rsimpls])
every = pytest.mark.parametrize("method", [pls, pls_sd, pls_kursd, rsimpls])


def read(name, folder=FIELD, response="y"):
    table = pd.read_csv(folder / f"{name}.csv")
    y = table.pop(response)
    return Sample(table.to_numpy(), y.to_numpy(), names=tuple(table))


def fit(method, sample, k=2, seed=0, **parameters):
    return method(sample, np.random.default_rng(seed), n_components=k, **parameters)


def plane(found):
    return [found.intercept, *found.coef]


def flagged(found):
    return set(np.flatnonzero(found.outliers) + 1)


def without(sample, rows):
    kept = ~np.isin(np.arange(len(sample.y)) + 1, list(rows))
    return Sample(sample.X[kept], sample.y[kept])


def rmse(found, sample):
    return np.sqrt(np.mean((found.predict(sample.X) - sample.y) ** 2))


@robust
def test_exact_fit(method):
    with pytest.warns(DataWarning, match="exactly"):
        found = fit(method, read("exact_fit_outliers"))
    assert plane(found) == pytest.approx([3, 2, -1], abs=1e-10)
    assert flagged(found) == {4, 9, 13, 20, 24, 29}
    assert found.scale == 0


@robust
def test_tied_response(method):
    with pytest.warns(DataWarning, match="over half of the responses are equal"):
        found = fit(method, read("tied_response"))
    assert plane(found) == pytest.approx([1, 0, 0], abs=1e-10)


@every
@pytest.mark.parametrize("k", [2, 3])
def test_constant_column(method, k):
    with pytest.warns(DataWarning) as caught:
        found = fit(method, read("constant_column"), k)
    assert "'x2'" in str(caught[0].message)
    assert (found.coef[1], found.n_components, len(caught)) == (0, 2, k - 1)
    expected = [0.968728, 1.938908, 0, -1.005625]
    assert plane(found) == pytest.approx(expected, abs=1e-6 if method is pls else 0.2)


@every
def test_collinear_columns(method):
    with pytest.warns(DataWarning, match="only 2 of the 3"):
        found = fit(method, read("collinear_columns"), 3)
    expected = [0.948133, 1.663182, -1.319879, 0.343302]
    assert plane(found) == pytest.approx(expected, abs=1e-6 if method is pls else 0.2)


@robust
def test_rare_dummy_is_refused_by_name(method):
    with pytest.raises(InputError, match="'group'"):
        fit(method, read("rare_dummy"), 3)


def test_wide_data():
    sample = read("wide")
    clean = without(sample, [6, 15])
    assert rmse(fit(pls, sample), clean) == pytest.approx(3.949419, abs=1e-6)
    assert rmse(fit(rsimpls, sample), clean) < 1.25 * 0.170714
    for method in (pls_sd, pls_kursd):
        with pytest.raises(InputError, match="at least 83 rows"):
            fit(method, sample)


@robust
@pytest.mark.parametrize(
    ("name", "planted"), [("huge_offset", {7, 18, 31}), ("unit_scale", {3, 12, 27, 36})]
)
def test_close_to_the_clean_fit(method, name, planted):
    sample = read(name)
    clean = without(sample, planted)
    target = Sample(clean.X, fit(pls, clean).predict(clean.X))
    fits = [fit(method, sample, seed=seed) for seed in range(9)]
    assert np.median([rmse(found, target) for found in fits]) <= 0.15
    assert all(flagged(found) >= planted for found in fits)


@every
def test_offsets_and_tiny_units_change_nothing(method):
    timed, unit = read("huge_offset"), read("unit_scale")
    shifted = Sample(timed.X - [1.7e12, 0], timed.y + 100)
    for first, second in (timed, shifted), (unit, read("tiny_scale")):
        first, second = fit(method, first), fit(method, second)
        np.testing.assert_allclose(first.coef, second.coef, rtol=1e-7)
        np.testing.assert_array_equal(first.outliers, second.outliers)


@every
def test_missing_cell_is_named(method):
    with pytest.raises(InputError, match="'x2' is missing or infinite in row 7"):
        fit(method, read("missing_cells"))


def test_tiny_n():
    sample = read("tiny_n")
    expected = [0.990105, 2.041539, -1.157799, 0.957856]
    assert plane(fit(pls, sample, 3)) == pytest.approx(expected, abs=1e-6)
    assert np.isfinite(plane(fit(rsimpls, sample, 3))).all()
    with pytest.raises(InputError, match="at least 9 rows"):
        fit(pls_kursd, sample, 3)


@every
def test_constant_response(method):
    with pytest.warns(DataWarning, match="response y: constant"):
        assert plane(fit(method, read("constant_response"))) == [4.2, 0, 0]


@robust
def test_survey(method):
    sample = read("survey")
    found = fit(method, sample, 1)
    assert found.coef.sum() == pytest.approx(0.988226, abs=0.01)
    assert fit(pls, sample, 1).coef.sum() == pytest.approx(0.833305, abs=1e-6)
    assert 45 <= found.outliers.sum() <= 45 + 0.05 * 1499


def test_real_spectra_and_pulp(shared):
    octane, alcohol = read("octane", shared / "field", "octane"), {25, 26, 36, 37, 38, 39}
    found = fit(rsimpls, octane)
    assert set(orthogonal_distances(found, octane.X.T).argsort()[-6:] + 1) == alcohol
    # Classical PLS has 0.756 on all rows and 0.274 on the clean ones. Trimming half costs a little.
    clean = without(octane, alcohol)
    assert rmse(found, clean) < 1.25 * 0.273758
    assert rmse(fit(rsimpls, octane, alpha=0.75), clean) < 1.05 * 0.273758

    gasoline = read("gasoline", shared / "field", "octane")
    assert rmse(fit(pls, gasoline, 3), gasoline) == pytest.approx(0.229794, abs=1e-6)
    assert fit(pls, gasoline, "cv").cv_errors[2] == pytest.approx(0.2579, abs=1e-4)

    pulp = pd.read_csv(shared / "field" / "pulpfiber.csv").to_numpy()
    for method in (pls_sd, pls_kursd, rsimpls):
        assert flagged(fit(method, Sample(pulp[:, :4], pulp[:, 4:]))) >= {51, 52, 60, 61}


@robust
@pytest.mark.parametrize("typo", [1e6, 1e12, 9.97e36])
@pytest.mark.parametrize("cells", [[0], [5], [0, 1, 2, 3, 4, 5]], ids=["x", "y", "row"])
def test_one_wild_row_does_no_harm(method, typo, cells):
    sample = bilinear(np.random.default_rng(1))
    table = np.column_stack([sample.X, sample.y])
    table[0, cells] = typo
    found = fit(method, Sample(table[:, :5], table[:, 5]))
    assert found.outliers[0]
    assert plane(found) == pytest.approx(plane(fit(pls, sample)), abs=0.25)


@every
@pytest.mark.parametrize("ratio", [1e4, 1e9])
def test_mixed_units_with_all_components_recover_the_slopes(method, ratio):
    rng = np.random.default_rng(2)
    X, units = rng.normal(size=(200, 3)), np.array([ratio, 1, ratio**0.5])
    found = fit(method, Sample(X * units, X.sum(axis=1) + rng.normal(0, 0.1, 200)), 3)
    np.testing.assert_allclose(found.coef * units, 1, atol=0.05)


@every
def test_scaling_makes_the_fit_independent_of_units(method):
    sample, units = bilinear(np.random.default_rng(3), q=2), np.array([1e3, 1, 1e-4, 7, 1])
    first = fit(method, sample, scale=True)
    second = fit(method, Sample(sample.X * units, sample.y * 50), scale=True)
    np.testing.assert_allclose(second.predict(sample.X * units), 50 * first.predict(sample.X))
    np.testing.assert_allclose(
        orthogonal_distances(second, (sample.X * units).T), orthogonal_distances(first, sample.X.T)
    )


def awkward_sample(rng):
    n, p, q = rng.choice([3, 6, 12, 25, 60]), rng.choice([1, 2, 4, 9, 30]), rng.choice([1, 1, 3])
    makers = [
        lambda: rng.normal(size=n),
        lambda: rng.integers(5, size=n),
        lambda: rng.random(n) < 0.2,
        lambda: np.full(n, 0.1),
        lambda: 1.7e12 + 1000 * np.arange(n),
        lambda: rng.standard_cauchy(n) * 1e-9,
    ]
    kinds = rng.choice(len(makers), 2)
    X = np.column_stack([makers[rng.choice(kinds)]() for _ in range(p)]).astype(float)
    if rng.random() < 0.3:
        X[:, -1] = X[:, 0] + X[:, p // 2]
    y = (X - X[0]) @ rng.normal(size=(p, q)) + rng.choice([0, 1]) * rng.normal(size=(n, q))
    y = y.round() if rng.random() < 0.3 else y
    rows = rng.integers(max(n // 3, 1), size=n) if rng.random() < 0.2 else np.arange(n)
    return Sample(X[rows], y[rows])


@every
def test_awkward_data_give_a_finite_fit_or_a_refusal(method):
    fitted = 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        sample = awkward_sample(rng)
        k = "cv" if seed % 20 == 0 else int(rng.integers(1, min(4, sample.X.shape[1]) + 1))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", DataWarning)
            try:
                found = fit(method, sample, k, scale=seed % 3 == 0)
            except InputError:
                continue
        assert np.isfinite(found.predict(sample.X)).all(), seed
        fitted += 1
    assert fitted > 75


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        (pls_sd, "weights", "Huber"),
        (pls_sd, "directions", "gauss"),
        (rsimpls, "alpha", 0.25),
        (rsimpls, "alpha", 75),
    ],
)
def test_a_direct_call_refuses_an_impossible_option(method, name, value):
    with pytest.raises(InputError, match=f"^{name}: "):
        fit(method, read("unit_scale"), **{name: value})
