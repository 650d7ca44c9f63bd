"""The compiled steps of the robust scatters against plain NumPy versions of their definitions."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import chi2

from mcsim import Sample
from mcsim.kernels.draws import draw_subsets, stream_from
from mcsim.methods.columns import median_and_unit
from mcsim.methods.inputs import joint_columns
from mcsim.methods.scatter.decisive import decisive_directions
from mcsim.methods.scatter.kurtosis import kurtosis_directions
from mcsim.methods.scatter.mcd import concentrate, random_starts, reweighted_mcd
from mcsim.methods.scatter.outlyingness import add_normals, outlyingness
from mcsim.methods.scatter.pena_prieto import stratified_subsets
from mcsim.methods.scatter.robpca import pair_directions
from mcsim.methods.scatter.univariate_mcd import mcd_outlyingness, univariate_mcd


@pytest.fixture(params=[(1, 12), (2, 31), (3, 50), (6, 101), (9, 803)], ids=str)
def shape(request):
    return request.param


@pytest.fixture
def rng(shape):
    return np.random.default_rng(shape)


@pytest.fixture(params=["continuous", "tied"])
def columns(request, shape, rng):
    values = rng.standard_t(4, shape)
    return values.round(1) if request.param == "tied" else values


def unit_vectors(rng, count, d):
    vectors = rng.normal(size=(count, d))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def hyperplane_normals(columns, subsets):
    normals = np.empty(subsets.shape)
    return normals[: add_normals(columns, subsets, normals, 0)]


def test_median_and_unit(columns):
    median, unit = median_and_unit(columns)
    np.testing.assert_array_equal(median, np.median(columns, axis=1))
    np.testing.assert_array_equal(unit, np.median(abs(columns - median[:, None]), axis=1))


def test_outlyingness(columns, rng):
    d, n = columns.shape
    directions = unit_vectors(rng, 21, d)
    projections = directions @ columns
    deviations = abs(projections - np.median(projections, axis=1, keepdims=True))
    expected = (deviations / np.median(deviations, axis=1, keepdims=True)).max(axis=0)
    found = outlyingness(columns, d - 1, directions, (n - 1) // 2, n // 2)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_hyperplane_normals_skip_degenerate_subsets(columns, rng):
    d, n = columns.shape
    subsets = draw_subsets(stream_from(rng), np.arange(n)[None], 19, d)
    subsets[4, 0] = subsets[4, -1]
    spaces = [null_space((columns[:, rows] - columns[:, rows[:1]]).T) for rows in subsets]
    expected = np.array([space[:, 0] for space in spaces if space.shape[1] == 1])
    normals = hyperplane_normals(columns, subsets)
    np.testing.assert_allclose(abs((normals * expected).sum(axis=1)), 1)

    few = np.zeros((6, d))
    assert add_normals(columns, subsets, few[:5], 2) == 5
    np.testing.assert_array_equal(few, [*np.zeros((2, d)), *normals[:3], np.zeros(d)])


def naive_kurtosis_direction(rows, sign):
    def kurtosis(v):
        return np.mean((rows @ v) ** 4)

    axes = np.linalg.eigh(np.cov((rows / np.linalg.norm(rows, axis=1)[:, None]).T))[1].T
    v = max(axes, key=lambda axis: sign * kurtosis(axis))
    v = np.linalg.eigh(rows.T * (rows @ v) ** 2 @ rows)[1][:, -1 if sign > 0 else 0]
    for _ in range(30):
        gradient = 4 * ((rows @ v) ** 3 @ rows / len(rows) - kurtosis(v) * v)
        if np.linalg.norm(gradient) < 1e-6:
            break
        tangent = null_space(v[None])
        hessian = 12 * rows.T * (rows @ v) ** 2 @ rows / len(rows)
        hessian -= 4 * kurtosis(v) * np.eye(len(v))
        values, vectors = np.linalg.eigh(tangent.T @ hessian @ tangent)
        basis = tangent @ vectors
        step = sign * basis @ (basis.T @ gradient / np.maximum(abs(values), 1e-6))
        trials = [(v + step / 2**k) / np.linalg.norm(v + step / 2**k) for k in range(21)]
        v = next((trial for trial in trials if sign * (kurtosis(trial) - kurtosis(v)) > 0), v)
    return v


@pytest.mark.parametrize("shape", [(2, 31), (3, 50), (6, 101), (9, 803)], ids=str)
def test_kurtosis_directions(columns):
    centred = columns - columns.mean(axis=1, keepdims=True)
    white = np.linalg.solve(np.linalg.cholesky(np.cov(columns)), centred)
    for found, sign in zip(kurtosis_directions(white), (1, -1), strict=True):
        assert abs(found @ naive_kurtosis_direction(white.T, sign)) == pytest.approx(1, abs=1e-8)


def test_stratified_subsets_come_from_neighbouring_rows():
    places = np.random.default_rng(0).permutation(24)
    on_a_line = np.outer([1.0, 2.0], places)
    subsets = stratified_subsets(on_a_line, 20, stream_from(np.random.default_rng(1)))
    strata = places[subsets] // 4
    assert (subsets[:, 0] != subsets[:, 1]).all()
    assert (strata[:, 0] == strata[:, 1]).all()
    assert sorted(strata[:6, 0]) == list(range(6))


def naive_univariate_mcd(values, h):
    if h < len(values):
        runs = np.lib.stride_tricks.sliding_window_view(np.sort(values), h)
        squares = (values - runs[runs.var(axis=1).argmin()].mean()) ** 2
        squares *= chi2.ppf(h / len(values), 1) / np.sort(squares)[h - 1]
        values = values[squares <= chi2.ppf(0.975, 1)]
    return values.mean(), values.std(ddof=1)


@pytest.mark.parametrize("share", [0.51, 0.75, 1])
def test_univariate_mcd_and_its_outlyingness(columns, rng, share):
    d, n = columns.shape
    h = int(np.ceil(share * n))
    if h < n:
        columns[:, 0] = -1e14
    assert univariate_mcd(columns[0], h) == pytest.approx(naive_univariate_mcd(columns[0], h))
    directions = unit_vectors(rng, 11, d)
    estimates = np.array([naive_univariate_mcd(values, h) for values in directions @ columns])
    expected = (abs(directions @ columns - estimates[:, :1]) / estimates[:, 1:]).max(axis=0)
    np.testing.assert_allclose(mcd_outlyingness(columns, directions, h), expected)


@pytest.mark.parametrize("steps", [2, 100])
def test_concentration_steps(shape, rng, steps):
    columns = rng.standard_t(4, shape)
    columns[:, 1] = columns[:, 0]
    h = 3 * shape[1] // 4
    centers, scatters = random_starts(columns, h, 11, stream_from(rng))
    assert (np.linalg.eigvalsh(scatters) > 1e-14).all()
    expected = []
    for center, scatter in zip(centers, scatters, strict=True):
        for _ in range(steps):
            centred = columns - center[:, None]
            nearest = (centred * np.linalg.solve(scatter, centred)).sum(axis=0).argsort()[:h]
            center = columns[:, nearest].mean(axis=1)
            scatter = np.atleast_2d(np.cov(columns[:, nearest], ddof=0))
        expected.append([np.linalg.slogdet(scatter)[1], *center])
    determinants = concentrate(columns, h, centers, scatters, steps)
    np.testing.assert_allclose(np.column_stack([determinants, centers]), expected, atol=1e-9)


@pytest.mark.parametrize("n", [2, 5, 6, 22, 23, 40])
def test_pair_directions_are_distinct_pairs(n):
    differences = abs(pair_directions(np.eye(n), np.random.default_rng(n)))
    assert (differences.sum(axis=1) == 2).all()
    assert len(np.unique(differences, axis=0)) == len(differences) == min(250, n * (n - 1) // 2)


def test_mcd_of_long_data_rejects_a_tight_cluster():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 4000))
    scores[:, :1200] = rng.normal(6, 0.5, (3, 1200))
    kept = reweighted_mcd(scores, 2002, rng)
    assert not kept[:1200].any()
    assert kept[1200:].mean() > 0.95


@pytest.mark.parametrize("shape", [(8, 8), (9, 131), (300, 17), (7, 20)], ids=str)
def test_joint_columns_are_the_transposed_data(shape, rng):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    np.testing.assert_array_equal(joint_columns(Sample(X, y))[0], np.vstack([X.T, y]))


@pytest.mark.parametrize("kind", ["plain", "tied", "dummy", "exact fit", "far rows", "wild row"])
@pytest.mark.parametrize("shape", [(2, 31), (6, 100)], ids=str)
def test_decisive_directions_give_the_outlyingness_of_all(shape, rng, kind):
    (d, n), columns = shape, rng.standard_t(4, shape)
    if kind == "tied":
        columns = columns.round()
    elif kind == "dummy":
        columns[0] = np.arange(n) < n // 4
    elif kind == "exact fit":
        columns[-1, n // 4 :] = columns[0, n // 4 :]
    elif kind != "plain":
        columns[:, :3] += 500 if kind == "far rows" else 1e40
    normals = hyperplane_normals(
        columns, draw_subsets(stream_from(rng), np.arange(n)[None], 300, d)
    )
    directions = np.concatenate([rng.normal(size=(701, d)), normals])
    for ranks in ((n - 1) // 2, n // 2), (n // 2 + d, n // 2 + d + 1):
        decisive = decisive_directions(columns, directions, *ranks)
        np.testing.assert_array_equal(
            outlyingness(columns, d - 1, decisive, *ranks),
            outlyingness(columns, d - 1, directions, *ranks),
        )
        assert kind != "plain" or d == 2 or len(decisive) < n
