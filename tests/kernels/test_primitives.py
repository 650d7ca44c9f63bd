"""Each kernel against a naive NumPy twin, with ties and awkward sizes."""

import numpy as np
import pytest
from numba import njit

from mcsim.kernels.bisection import propose_threshold
from mcsim.kernels.draws import draw_subsets, stream_from
from mcsim.kernels.eigen import small_eigen
from mcsim.kernels.lanes import WIDTH, store
from mcsim.kernels.moments import (
    cross_products,
    inverse_root,
    moments,
    squared_distances,
    weighted_mean,
)
from mcsim.kernels.products import accumulate, project
from mcsim.kernels.ranks import mark_smallest, median_and_spread
from mcsim.kernels.sorting import empty_block, order_lanes, sort_lanes
from mcsim.kernels.vectors import add_rows, row_products

SIZES = [1, 2, 3, 7, 8, 9, 17, 33, 100, 129, 257, 700, 1001, 1499, 5000]


def awkward_block(n):
    """Lanes that are continuous, tied, constant, sorted, periodic and wildly scaled."""
    rng = np.random.default_rng(n)
    lanes = [
        rng.normal(size=n),
        rng.integers(3, size=n),
        rng.normal(size=n).round(1),
        np.full(n, 0.1),
        np.arange(n),
        -np.arange(n),
        np.arange(n) % 13,
        rng.standard_cauchy(n) ** 9,
    ]
    return np.column_stack(lanes).astype(float)


def blocks(n):
    return [awkward_block(n), np.random.default_rng(n).normal(size=(n, WIDTH))]


def test_sorting_network_sorts_every_length():
    for n in [*range(1, 200), *SIZES]:
        block, out = awkward_block(n), empty_block(n + 1)
        sort_lanes(block, n, out)
        np.testing.assert_array_equal(out[:n], np.sort(block, axis=0))


@pytest.mark.parametrize("n", SIZES)
def test_the_order_of_lanes_is_a_permutation_that_sorts(n):
    values, block = awkward_block(n), empty_block(n + 1)
    block[:n] = values
    order = order_lanes(block, n)[:n]
    assert (np.arange(n) == np.sort(order, axis=0).T).all()
    np.testing.assert_array_equal(np.take_along_axis(values, order, 0), np.sort(values, axis=0))


@njit
def unpacked_median_and_spread(block, low, high):
    out = np.empty((2, WIDTH))
    median, spread = median_and_spread(block, len(block), low, high, empty_block(len(block) + 1))
    store(out, 0, median)
    store(out, 1, spread)
    return out


@pytest.mark.parametrize("n", SIZES)
def test_median_and_spread(n):
    for block in blocks(n):
        for low, high in [((n - 1) // 2, n // 2), (3 * n // 4, 3 * n // 4), (0, 0), (n - 1, n - 1)]:
            median, spread = unpacked_median_and_spread(block.copy(), low, high)
            deviations = np.sort(abs(block - np.median(block, axis=0)), axis=0)
            np.testing.assert_array_equal(median, np.median(block, axis=0))
            np.testing.assert_array_equal(spread, (deviations[low] + deviations[high]) / 2)


@pytest.mark.parametrize("n", SIZES)
def test_mark_smallest(n):
    for block in blocks(n):
        ranks = block.argsort(axis=0, kind="stable").argsort(axis=0)
        for count in {1, (n + 1) // 2, n - n // 4, n}:
            marked = block.copy()
            mark_smallest(marked, n, count, empty_block(n + 1))
            np.testing.assert_array_equal(marked, ranks < count)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("d", [1, 3, 4, 6])
def test_products(n, d):
    rng = np.random.default_rng([n, d])
    columns, directions = rng.normal(size=(d + 1, n)), rng.normal(size=(d, WIDTH))
    projections, sums = np.empty((n, WIDTH)), np.empty((d, WIDTH))
    project(columns, d, directions, projections)
    np.testing.assert_allclose(projections, columns[:d].T @ directions, atol=1e-12)
    accumulate(columns, d, projections, sums)
    np.testing.assert_allclose(sums, columns[:d] @ projections, atol=1e-9)

    vector, products = rng.normal(size=n), np.empty(d)
    row_products(columns, d, vector, products)
    np.testing.assert_allclose(products, columns[:d] @ vector, atol=1e-10)
    expected = vector - products @ columns[:d]
    add_rows(columns, d, products, -1.0, vector)
    np.testing.assert_allclose(vector, expected, atol=1e-10)


@pytest.mark.parametrize("n", [21, 100, 257, 1499])
def test_moments_and_distances(n):
    rng = np.random.default_rng(n)
    columns = rng.normal(size=(5, 5)) @ rng.normal(size=(5, n)) + 1000
    weights = rng.random(n)
    mean = weighted_mean(columns, weights)
    np.testing.assert_allclose(mean, np.average(columns, axis=1, weights=weights))
    scatter = cross_products(columns, mean, weights) / weights.sum()
    np.testing.assert_allclose(scatter, np.cov(columns, aweights=weights, ddof=0), atol=1e-10)
    rows = weights > 0.2
    np.testing.assert_allclose(moments(columns, rows)[1], np.cov(columns[:, rows]))

    centred = columns - mean[:, None]
    expected = (centred * np.linalg.solve(scatter, centred)).sum(axis=0)
    np.testing.assert_allclose(squared_distances(columns, mean, scatter, 1.0), expected)
    log_determinant = inverse_root(scatter, 1.0, np.empty((5, 5)), np.empty(5))
    assert log_determinant == pytest.approx(np.linalg.slogdet(scatter)[1])


def test_rows_off_a_singular_scatter_are_far_away():
    columns = np.random.default_rng(0).normal(size=(3, 30))
    columns[1] = 2 * columns[0]
    columns[1, 0] += 0.01
    distances = squared_distances(columns, *moments(columns, np.arange(30) > 0), 1.0)
    reduced = columns[::2].copy()
    expected = squared_distances(reduced, *moments(reduced, np.arange(30) > 0), 1.0)
    np.testing.assert_allclose(distances[1:], expected[1:])
    assert distances[0] > 1e6


def test_draws_are_uniform_and_without_replacement():
    pairs = draw_subsets(stream_from(np.random.default_rng(0)), np.arange(5)[None], 4000, 2)
    counts = np.bincount(pairs @ [5, 1], minlength=25).reshape(5, 5)
    assert not counts.diagonal().any()
    assert abs(counts[~np.eye(5, dtype=bool)] - 200).max() < 4 * 200**0.5


@njit
def threshold_of(block, count):
    out = np.empty((1, WIDTH))
    store(out, 0, propose_threshold(block, len(block), count, empty_block(len(block) + 1)))
    return out[0]


@pytest.mark.parametrize("n", [2, 7, 100, 257])
def test_thresholds_among_distances_need_no_sort_and_near_ties_are_told_apart(n):
    rng = np.random.default_rng(n)
    block = rng.chisquare(3, (n, WIDTH)) * np.logspace(-20, 20, WIDTH)
    count = (n + 1) // 2
    assert ((block <= threshold_of(block, count)).sum(axis=0) == count).all()
    for values in block, 1 + 1e-12 * rng.random((n, WIDTH)), block * 1e100, block * 1e-100:
        marked = values.copy()
        mark_smallest(marked, n, count, empty_block(n + 1))
        ranks = values.argsort(axis=0, kind="stable").argsort(axis=0)
        np.testing.assert_array_equal(marked, ranks < count)


def test_sorting_into_short_integers_rounds():
    for n in range(1, 300, 7):
        block = np.random.default_rng(n).uniform(-32_000, 32_000, (n, 2 * WIDTH)).astype(np.float32)
        out = np.empty((n + 1, 2 * WIDTH), np.int16)
        sort_lanes(block, n, out)
        np.testing.assert_array_equal(out[:n], np.sort(block, axis=0).round())


@pytest.mark.parametrize("d", [1, 2, 3, 6, 19, 40])
def test_small_eigen(d):
    rng = np.random.default_rng(d)
    square, thin = rng.normal(size=(d, d)), rng.normal(size=(d, 2))
    graded = square * np.logspace(-12, 12, d)[:, None]
    for matrix in (
        *(scale * (square + square.T) for scale in (1e-200, 1, 1e200)),
        thin @ thin.T,
        graded @ graded.T,
        np.diag(rng.integers(3, size=d) * 1.0),
        np.eye(d, k=1) + np.eye(d, k=-1),
        np.ones((d, d)),
        np.zeros((d, d)),
    ):
        values, vectors = small_eigen(matrix)
        rounding = 1e-14 * d * abs(matrix).max()
        np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix), rtol=0, atol=rounding)
        np.testing.assert_allclose(vectors.T * values @ vectors, matrix, rtol=0, atol=rounding)
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(d), atol=1e-13)
