import re

import numpy as np
import pytest
from scipy import optimize, stats

import mcsim
from mcsim.simulation.results.layout import Status
from tests.handmade import estimated, handmade, listed

pytestmark = pytest.mark.filterwarnings("error")
STUDIES = 300


def repeated(values, levels):
    return handmade(values, factors={"study": range(len(values)), "x": levels})


def noise(seed, levels, replicates, shared):
    """Standard normal errors, with this correlation between the levels of a replicate."""
    rng = np.random.default_rng(seed)
    common, own = (rng.normal(size=(STUDIES, count, 1, replicates)) for count in (1, levels))
    return np.sqrt(shared) * common + np.sqrt(1 - shared) * own


def covered(found, truth):
    return ((found["low"] <= truth) & (truth <= found["high"])).mean().item()


@pytest.mark.parametrize(
    ("better", "value", "at"), [("lower", 9, 2), ("higher", 1, 1), (None, 9, 2)]
)
def test_a_clear_worst_case_keeps_its_own_error(better, value, at):
    values = np.array([1, 9, 5])[:, None, None] + np.array([-0.1, 0, 0.1])
    found = mcsim.worst_case(handmade(values, factors={"x": [1, 2, 3]}, better=better), "x")
    assert (found["value"].item(), found["worst_at"].item()) == (value, at)
    assert found["mcse"].item() == pytest.approx(0.1 / np.sqrt(3))


def test_with_a_target_the_worst_is_the_furthest_from_it():
    errors = np.array([[1, -3, 2], [1, -3, 3.01]]).T[..., None] + np.linspace(-1, 1, 50)
    found = mcsim.worst_case(
        estimated(errors, None, {"x": [1, 2, 3]}), "x", measures="bias"
    ).squeeze()
    assert found["value"].values == pytest.approx([-3, 3.01])
    assert found["off_target"].all()
    assert found["high"][0] < 0
    # The second method's true worst may as well be the one on the other side.
    assert found["low"][1] < -3


def test_the_worst_case_allows_for_the_choice_where_the_plain_interval_fails():
    results = repeated(noise(1, 10, 100, 0), range(10))
    assert 0.93 <= covered(mcsim.worst_case(results, "x"), 0) <= 0.995
    assert (mcsim.summarize(results)["low"].max("x") <= 0).mean() < 0.85


def test_worst_case_and_crossing_hold_for_a_method_that_breaks_down():
    errors = noise(2, 4, 1000, 0.5)
    errors *= np.where(np.random.default_rng(3).random(errors.shape) < 0.02, 20, 1)
    x = np.array([1, 2, 3, 4])
    results = repeated(x[:, None, None] * errors**2 / (0.98 + 0.02 * 400), x)
    assert covered(mcsim.worst_case(results, "x"), 4) >= 0.92
    assert covered(mcsim.crossing(results, "x", 2.5), 2.5) >= 0.92


@pytest.mark.parametrize(("sizes", "shared"), [([20, 40, 60, 80], 0), ([160, 80, 40, 20], 0.8)])
def test_the_crossing_holds_the_exact_sample_size_of_a_t_test(sizes, shared):
    def power(n):
        return stats.nct.sf(stats.t.ppf(0.975, 2 * n - 2), 2 * n - 2, 0.5 * np.sqrt(n / 2))

    exact = optimize.brentq(lambda n: power(n) - 0.8, 10, 200)
    assert exact == pytest.approx(63.766, abs=1e-3)  # R's power.t.test(delta = 0.5, power = 0.8)
    rejected = noise(4, 4, 1000, shared) < stats.norm.ppf(power(np.array(sizes)))[:, None, None]
    found = mcsim.crossing(repeated(rejected, sizes), "x", 0.8)
    assert covered(found, exact) == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / STUDIES))
    assert found["value"].mean() == pytest.approx(exact, abs=0.5)


def curve(*means):
    values = np.array(means)[:, None, None] + np.linspace(-0.01, 0.01, 20)
    return handmade(values, factors={"x": range(len(means))})


@pytest.mark.parametrize("jump", [9, np.inf])
def test_a_jump_leaves_the_whole_step_open(jump):
    found = mcsim.crossing(curve(0, 0, jump, jump), "x", 2)
    assert (found["low"].item(), found["high"].item()) == pytest.approx((1, 2), abs=0.01)


def test_a_falling_curve_crosses_too_and_one_that_never_does_says_so():
    assert mcsim.crossing(curve(8, 6, 4, 2), "x", 4.5)["value"].item() == pytest.approx(1.75)
    found = mcsim.crossing(curve(1, 2, 3), "x", 5)
    np.testing.assert_equal([found["value"].item(), found["high"].item()], [np.nan, np.inf])
    assert mcsim.crossing(curve(1, 2, 3), "x", 0)["high"].item() == -np.inf
    assert "stays below" in mcsim.table(curve(1, 2, 3), crossing="x", target=5)
    assert "stays above" in mcsim.table(curve(1, 2, 3), crossing="x", target=0)


def test_listed_conditions_are_reduced_among_those_that_are_otherwise_alike():
    values = np.array([1, 7, 3, 5, 9.0])[:, None, None] + np.array([-0.01, 0, 0.01])
    results = listed(values, n=[10, 20, 10, 20, 30], p=[2, 2, 4, 4, 4])
    assert mcsim.worst_case(results, "n")["value"].sel(p=[2, 4]).values.ravel().tolist() == [7, 9]
    both = mcsim.crossing(results, "p", 8, worst_over="n")
    assert both["value"].item() == pytest.approx(3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"crossing": "x"}, "needs a target"),
        ({"crossing": "law", "target": 0.5}, "levels are numbers"),
        ({"crossing": "x", "target": 80}, "between 0 and 1"),
        ({"target": 95}, "is a share"),
        ({"worst_over": "y"}, "unknown factor"),
        ({"worst_over": "x"}, "a size at some levels"),
    ],
)
def test_mistakes_are_named(options, words):
    factors = {"law": ["t"], "x": [0, 1]}
    results = estimated(np.ones((1, 2, 1, 3)), None, factors, se=1, truth=[[[0]], [[1]]])
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.table(results, measures="rejection", **options)


def test_a_level_curve_may_cross_on_either_side():
    power = repeated(np.ones((1, 3, 1, 50)), [10, 20, 40])
    for found in (mcsim.crossing(power, "x", 0.8), mcsim.crossing(curve(1, 2, 0.999), "x", 5)):
        assert (found["low"].item(), found["high"].item()) == (-np.inf, np.inf)


def test_an_open_interval_gives_its_level_no_spurious_digits():
    results = handmade(
        np.array([0, 9, 10.123])[:, None, None] + np.linspace(-1, 1, 20), None, {"x": [0, 90, 100]}
    )
    assert re.search(r" 99 \(9\d to inf\)", mcsim.table(results, crossing="x", target=10))


def test_parameters_that_only_change_with_a_factor_go_with_it():
    values = np.array([1, 7, 3, 5.0])[:, None, None] + np.array([-0.01, 0, 0.01])
    results = listed(values, n=[10, 10, 20, 20], law=["normal", "t"] * 2, nu=[99, 2] * 2)
    assert mcsim.worst_case(results, "law")["value"].values.ravel().tolist() == [7, 5]
    assert "worst over law (with nu)" in mcsim.table(results, worst_over="law")
    with pytest.raises(mcsim.InputError, match=r"nu \(with law\) is not"):
        mcsim.crossing(results, "nu", 4)
    growing = listed(values[[0, 2, 3]], n=[10, 20, 30], p=[1, 2, 3])
    assert mcsim.crossing(growing, "n", 4)["value"].item() == pytest.approx(25)
    assert mcsim.plot(growing, x="n").axes[0].get_xlabel() == "n (with p)"
    # Each law has its own sizes here, and n also changes alone.
    apart = listed(values, n=[10, 20, 30, 60], law=["normal", "normal", "t", "t"])
    assert mcsim.worst_case(apart, "n")["value"].values.ravel().tolist() == [7, 5]
    with pytest.raises(mcsim.InputError, match="otherwise alike"):
        mcsim.worst_case(listed(values[:3], n=[10, 10, 20], p=[1, 2, 3]), "n")


@pytest.mark.parametrize("levels", [[1, 2], ["near", "far"]])
@pytest.mark.parametrize(
    ("why", "words"),
    [(Status.EXCEPTION, "failed"), (Status.NOT_RUN, "not run"), (Status.EXCLUDED, "not run")],
)
def test_a_method_without_a_value_at_some_level_has_no_worst_case(levels, why, words):
    values = np.array([[1, 1], [9, np.nan]])[..., None] + np.array([-0.01, 0, 0.01])
    status = np.where(np.isnan(values), why, Status.SUCCESS)
    results = handmade(values, factors={"x": levels}, status=status)
    found = mcsim.worst_case(results, "x")
    np.testing.assert_allclose(found["value"].values.ravel(), [9, np.nan])
    assert found["worst_at"].values.ravel().tolist() == [levels[1]] * 2
    assert f"no value at {levels[1]} [3 {words}]" in mcsim.table(results, worst_over="x")
    assert f"B,error,,,,,{levels[1]},0," in mcsim.table(results, "csv", worst_over="x")


def test_a_level_where_the_metric_does_not_apply_is_passed_over():
    results = curve(np.nan, 1, 2)
    results["status"][0, 0, 1:] = Status.SUCCESS
    assert mcsim.worst_case(results, "x")["value"].item() == pytest.approx(2)


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ((1, 2, np.nan), "[20 failed]"),
        ((1, 2, np.nan, 9), "[20 failed]"),
        ((1, 9, np.nan), "0.5 (0.0 to 1.0) [20 failed]"),
        ((np.nan, 1, 9), "1.5 (1.0 to 2.0) [20 failed]"),
    ],
)
def test_a_curve_is_not_followed_past_a_level_that_failed(means, expected):
    table = mcsim.table(curve(*means), crossing="x", target=5, digits=1)
    assert re.search(rf"^A +{re.escape(expected)}$", table, re.MULTILINE)


def test_a_worst_case_that_is_unknown_ends_the_curve():
    values = np.array([[1, 1], [2, 2], [3, np.nan]])[..., None, None] + np.array([-0.01, 0, 0.01])
    results = handmade(values, factors={"x": [1, 2, 3], "z": [1, 2]})
    table = mcsim.table(results, crossing="x", target=5, worst_over="z")
    assert re.search(r"^A +\[3 failed\]$", table, re.MULTILINE)


def test_the_crossing_allows_for_a_bend_that_the_noise_hides():
    sizes = np.array([25, 50, 100, 200, 400])
    errors = noise(5, 5, 200, 0) * 2 / np.sqrt(sizes)[:, None, None]
    results = estimated(errors, None, {"study": range(STUDIES), "x": sizes})
    assert covered(mcsim.crossing(results, "x", 0.12, measures="rmse"), (2 / 0.12) ** 2) >= 0.93
