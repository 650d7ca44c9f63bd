import numpy as np
import pytest

from mcsim import Fit, Sample
from mcsim.errors import ParameterError
from mcsim.metrics import bias, coverage, interval_length

SAMPLE = Sample(np.zeros((3, 2)), np.zeros(3), coef=np.array([1.0, 2.0]), intercept=5.0)


def fitted(**parts):
    return Fit(np.array([1.21, 1.0]), 4.5, standard_errors=np.array([1.0, 0.1, 0.2]), **parts)


def test_coefficients_count_from_the_intercept():
    errors = [bias(SAMPLE, fitted(), coefficient=j) for j in range(3)]
    assert errors == pytest.approx([-0.5, 0.21, -1])
    assert [coverage(SAMPLE, fitted(), coefficient=j) for j in range(3)] == [1, 0, 0]


def test_intervals_use_the_level_and_the_degrees_of_freedom():
    assert interval_length(SAMPLE, fitted()) == pytest.approx(0.2 * 1.959964)
    assert interval_length(SAMPLE, fitted(), level=0.9) == pytest.approx(0.2 * 1.644854)
    assert interval_length(SAMPLE, fitted(degrees_of_freedom=10)) == pytest.approx(0.2 * 2.228139)
    assert coverage(SAMPLE, fitted(degrees_of_freedom=10)) == 1


def test_intervals_do_not_apply_without_standard_errors():
    assert coverage(SAMPLE, Fit(np.ones(2))) is None
    assert interval_length(SAMPLE, Fit(np.ones(2))) is None


@pytest.mark.parametrize("score", [bias, coverage, interval_length])
def test_a_coefficient_that_does_not_exist_is_refused(score):
    with pytest.raises(ParameterError, match="from 0 to 2, not 3"):
        score(SAMPLE, fitted(), coefficient=3)


@pytest.mark.parametrize("count", [2, 4])
def test_standard_errors_of_the_wrong_length_are_refused(count):
    fit = Fit(np.ones(2), standard_errors=np.ones(count))
    with pytest.raises(ValueError, match=f"needs 3 values, the intercept's first, not {count}"):
        coverage(SAMPLE, fit)


def test_an_infinite_interval_covers_and_a_missing_one_is_no_miss():
    fit = Fit(np.ones(2), standard_errors=np.array([np.nan, np.inf, 1]))
    assert (interval_length(SAMPLE, fit), coverage(SAMPLE, fit)) == (np.inf, 1)
    assert np.isnan(coverage(SAMPLE, fit, coefficient=0))
