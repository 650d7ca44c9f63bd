import numpy as np
import pytest

from mcsim.kernels.quickselect import median, select_by_weight, select_pair


def vectors(seed):
    rng = np.random.default_rng(seed)
    for n in (1, 2, 3, 8, 31, 100, 1001):
        values = rng.standard_normal(n)
        yield from (values, np.sort(values), np.sort(values)[::-1], values.round(), np.ones(n))


@pytest.mark.parametrize("seed", range(5))
def test_order_statistics_equal_those_of_a_sort(seed):
    for values in vectors(seed):
        ordered, n = [*np.sort(values), np.inf], len(values)
        assert median(values.copy()) == np.median(values)
        for rank in {0, n // 7, n // 2, n - 1}:
            assert select_pair(values.copy(), rank) == (ordered[rank], ordered[rank + 1])


@pytest.mark.parametrize("seed", range(5))
def test_selection_by_weight_equals_a_cumulative_sum(seed):
    rng = np.random.default_rng(seed)
    for values in vectors(seed):
        weights, order = rng.random(len(values)), np.argsort(values)
        for share in (0, 0.01, 0.5, 0.99, 2):
            needed = share * weights.sum()
            place = min(np.searchsorted(weights[order].cumsum(), needed), len(values) - 1)
            label = select_by_weight(values.copy(), weights.copy(), np.arange(len(values)), needed)
            assert values[label] == values[order[place]]


def test_a_nan_cannot_cause_a_hang():
    assert np.isnan(median(np.full(50, np.nan)))
    assert select_by_weight(np.full(50, np.nan), np.ones(50), np.arange(50), 3.0) == -1
