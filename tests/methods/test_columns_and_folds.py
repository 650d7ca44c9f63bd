"""Kinds of column against counting, and the folds of cross-validation."""

from itertools import combinations

import numpy as np
import pytest

from mcsim import InputError
from mcsim.methods.columns import Kind, grid_step, ties_of
from mcsim.methods.validation import fold_numbers, left_out, one_of_each_group, spread_rows


def test_kinds_follow_from_counting():
    rng = np.random.default_rng(0)
    for _ in range(300):
        column = (rng.normal(size=rng.integers(2, 20)) * rng.choice([0.2, 0.6, 9])).round()
        values, counts = np.unique(column, return_counts=True)
        tied = Kind.DISCRETE if 2 * counts.max() >= len(column) else Kind.CONTINUOUS
        ties = ties_of(column[None])
        assert ties.kinds[0] == {1: Kind.CONSTANT, 2: Kind.DUMMY}.get(len(values), tied)
        if 3 * counts.max() > len(column):
            assert ties.filled[0] == counts.max() == np.count_nonzero(column == ties.commonest[0])


@pytest.mark.parametrize("n", range(2, 14))
def test_a_value_that_fills_a_third_is_found_wherever_it_lies(n):
    places = np.array(list(combinations(range(n), max(n // 3 + 1, 2))))
    columns = np.tile(np.arange(1.0, n + 1), (len(places), 1))
    np.put_along_axis(columns, places, 0.0, axis=1)
    ties = ties_of(columns)
    assert (ties.commonest == 0).all()
    assert (ties.filled == places.shape[1]).all()


def test_only_repeated_values_have_a_step():
    assert grid_step(np.tile([1.0, 1.5, 2, 3.5], 3)) == 0.5
    assert grid_step(np.arange(12.0)) == 0


@pytest.mark.parametrize(("n", "count"), [(30, 30), (201, 10), (10_000, 5)])
def test_folds_follow_the_values_and_not_the_order(n, count):
    rng = np.random.default_rng(0)
    columns, order = rng.normal(size=(3, n)), rng.permutation(n)
    columns[-1] = columns[-1].round(1)
    folds = fold_numbers(columns, None)
    assert np.ptp(np.bincount(folds)) <= 1
    assert folds.max() + 1 == count
    assert fold_numbers(columns[:, order], None).tolist() == folds[order].tolist()
    assert set(order[spread_rows(columns[:, order], 7)]) == set(spread_rows(columns, 7))


def test_a_group_is_left_out_whole():
    rng = np.random.default_rng(0)
    columns, groups = rng.normal(size=(2, 90)), rng.integers(25, size=90)

    def leak_and_row(held_out):
        return np.array([np.isin(groups[held_out], groups[~held_out]), held_out.nonzero()[0]])

    leaks, rows = left_out(fold_numbers(columns, groups, costly=True), leak_and_row)
    assert (leaks.any(), rows.tolist()) == (False, list(range(90)))
    with pytest.raises(InputError, match="one group"):
        fold_numbers(columns, np.zeros(90, int))


def test_one_row_of_each_group_is_a_fair_sample_in_any_order():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(900) // 3)
    columns = rng.normal(size=(1, 900))
    rows = one_of_each_group(columns, groups)
    assert sorted(groups[rows]) == list(range(300))
    assert abs(columns[0, rows].mean()) < 0.2  # the lowest of three would average -0.85
    assert set(899 - one_of_each_group(columns[:, ::-1], 299 - groups[::-1])) == set(rows)
