import numpy as np
import pytest
from scipy import stats

import mcsim
from mcsim.simulation.analysis.failures import tally
from mcsim.simulation.results.layout import Sampling, Status
from tests.handmade import handmade


def test_every_statistic_equals_its_naive_twin():
    rng = np.random.default_rng(1)
    values = rng.lognormal(size=(2, 3, 4, 31)).round(1)
    values[rng.random(values.shape) < 0.2] = np.nan
    summary = mcsim.summarize(handmade(values, factors={"a": ["x", "y"], "b": [1, 2, 4]}))
    assert summary["mean"].dims == ("a", "b", "estimator", "metric")
    for place in np.ndindex(values.shape[:-1]):
        kept = values[place][~np.isnan(values[place])]
        low, high = stats.ttest_1samp(kept, 0).confidence_interval()
        expected = {
            "mean": kept.mean(),
            "sd": kept.std(ddof=1),
            "mcse": stats.sem(kept),
            "low": low,
            "high": high,
            "median": np.median(kept),
            "quantiles": np.quantile(kept, [0.05, 0.25, 0.75, 0.95]),
            "valid": len(kept),
            "failed": 31 - len(kept),
        }
        for name, value in expected.items():
            assert summary[name].values[place][0] == pytest.approx(value), name


@pytest.mark.parametrize(("replicates", "level"), [(5, 0.95), (100, 0.8)])
def test_intervals_cover_the_true_mean_at_their_nominal_rate(replicates, level):
    studies = 10_000
    values = np.random.default_rng(2).normal(3.0, 2.0, (studies, 1, replicates))
    summary = mcsim.summarize(handmade(values, factors={"study": range(studies)}), level=level)
    covered = ((summary["low"] <= 3) & (summary["high"] >= 3)).mean().item()
    assert covered == pytest.approx(level, abs=3.5 * np.sqrt(level * (1 - level) / studies))


def test_each_replicate_is_counted_once_and_only_successes_are_averaged():
    status = [[0, 0, Status.CRASHED, Status.NOT_RUN, Status.NOT_RUN, 0]]
    summary = mcsim.summarize(handmade([[1, 3, 99, 99, np.nan, np.nan]], status=status))
    names = ("mean", "valid", "failed", "not_run", "not_applicable")
    assert [summary[name].item() for name in names] == [2, 2, 1, 2, 1]


@pytest.mark.filterwarnings("error")
def test_too_few_values_give_nan_and_no_mark():
    summary = mcsim.summarize(handmade([[np.nan, np.nan], [np.nan, 4], [5, 7]])).squeeze("metric")
    np.testing.assert_equal(summary["mean"].values, [np.nan, 4, 6])
    np.testing.assert_equal(summary["median"].values, [np.nan, 4, 6])
    np.testing.assert_equal(summary["mcse"].values, [np.nan, np.nan, 1])
    assert not summary["best"].any()


def test_a_large_offset_or_a_constant_loses_no_precision():
    summary = mcsim.summarize(handmade([1e12 + np.array([1, 2, 3]), [0.1, 0.1, 0.1]]))
    assert summary["sd"].values.ravel().tolist() == [1, 0]
    assert summary["mean"].values.ravel().tolist() == [1e12 + 2, 0.1]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_neither_overflow_nor_vanish(unit):
    summary = mcsim.summarize(handmade([unit * np.array([1, 2, 3])]))
    assert summary["sd"].item() / unit == pytest.approx(1)


@pytest.mark.parametrize(
    ("better", "expected"),
    [("lower", [1, 1, 0, 0]), ("higher", [0, 0, 0, 1]), (None, [0, 0, 0, 0])],
)
def test_the_best_and_its_equals_are_marked_by_a_paired_test(better, expected):
    common = np.random.default_rng(3).normal(size=50)
    wobble = np.tile([1.0, -1.0], 25)
    # The third is within a tenth of an unpaired standard error of the first, but always above.
    values = [common, common + 0.1 + wobble, common + 0.01 + wobble / 1000, common + 5]
    best = mcsim.summarize(handmade(values, better=better))["best"]
    assert best.values.ravel().tolist() == expected


def test_failing_on_the_hard_samples_does_not_take_the_mark_from_a_better_method():
    good = np.arange(20.0)
    quitter = np.where(good < 10, good + 1, np.nan)
    assert mcsim.summarize(handmade([good, quitter]))["best"].values.ravel().tolist() == [1, 0]


def test_equally_good_methods_rarely_lose_their_mark():
    values = np.random.default_rng(4).normal(size=(4000, 5, 30))
    best = mcsim.summarize(handmade(values, factors={"study": range(4000)}))["best"]
    assert best.mean() > 0.95


def test_a_factor_may_share_its_name_with_a_statistic():
    results = handmade(np.ones((2, 2, 1, 3)), factors={"n": [10, 20], "sd": [1, 2]})
    assert mcsim.summarize(results)["sd"].dims == ("n", "vary_sd", "estimator", "metric")


def test_selections_and_transposed_results_give_the_same_figures():
    results = handmade(np.random.default_rng(5).random((2, 3, 9)), factors={"n": [10, 20]})
    whole = mcsim.summarize(results)
    assert mcsim.summarize(results.transpose())["mean"].equals(whole["mean"])
    one = mcsim.summarize(results.sel({"n": 20, "estimator": "B"}))
    assert one["mean"].item() == whole["mean"].sel(n=20, estimator="B").item()


@pytest.mark.parametrize(
    ("options", "words"),
    [({"metrics": "eror"}, "'error'"), ({"level": 95}, "level"), ({"quantiles": [5]}, "quantiles")],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.summarize(handmade([[1, 2]]), **options)


def test_failures_and_warnings_are_tallied_with_a_first_example():
    status = np.zeros((2, 2, 4))
    status[1, 1, 2:], status[0, 0, 3] = Status.EXCEPTION, Status.NOT_RUN
    results = handmade(np.ones((2, 2, 4)), factors={"n": [10, 20]}, status=status)
    results.attrs["messages"] = '["", "boom", "careful"]'
    results["message"][:, 0, :2] = 2
    found = [
        (t.method, t.kind, t.message, t.count, t.condition, t.replicate) for t in tally(results)
    ]
    assert found == [
        ("B", "exception", "boom", 2, {"n": 20}, 2),
        ("A", "warning", "careful", 4, {"n": 10}, 0),
    ]
    assert tally(handmade([[1.0]])) == []


def marks(*methods):
    return mcsim.summarize(handmade(methods))["best"].values.ravel().tolist()


def test_breakdowns_do_not_earn_a_mark_by_inflating_the_error():
    rng = np.random.default_rng(6)
    good = rng.exponential(0.045, 200)
    diverges = np.where(np.arange(200) == 7, 2e12, 0)
    assert marks(good, 1.1 * good + diverges) == [1, 0]
    assert marks(good, rng.permutation(good) + diverges, good[::-1]) == [1, 0, 1]


@pytest.mark.parametrize("factor", [0.5, 1, 1.01])
def test_a_method_that_mostly_fails_is_not_marked(factor):
    good = np.random.default_rng(7).exponential(size=200)
    assert marks(good, np.where(np.arange(200) < 7, factor * good, np.nan)) == [1, 0]


@pytest.mark.filterwarnings("error")
def test_an_infinite_value_is_a_value():
    results = handmade([[1, 2, 3, 4, 5], [np.inf, 1, 2, 3, np.inf], [np.inf, 1, 2, 3, 4]])
    found = mcsim.summarize(results).sel(estimator="B")
    names = ("mean", "median", "valid", "infinite", "best")
    assert [found[name].item() for name in names] == [np.inf, 3, 5, 2, False]
    assert "inf [2 infinite]" in mcsim.table(results)
    contrasts = mcsim.compare(results, "B")
    np.testing.assert_equal(contrasts["difference"].values.ravel(), [-np.inf, np.nan])
    assert (contrasts["pairs"] == 5).all()


def test_a_metrics_own_failure_counts_for_that_metric_alone():
    results = handmade([[1, 2, 3, 4], [2, 3, 4, 6]])
    results["angle"] = results["error"].where(results["replicate"] > 0)
    results["metric_message"] = (
        results["angle"].isnull().astype(np.int32).expand_dims(failed_metric=["angle"], axis=-1)
    )
    assert mcsim.summarize(results)["failed"].values.tolist() == [[0, 1], [0, 1]]
    assert mcsim.compare(results, "A")["failed"].values.tolist() == [[0, 1]]
    assert [(t.kind, t.count) for t in tally(results)] == [("failure of the metric angle", 1)] * 2


@pytest.mark.parametrize("fault", [Sampling.SAME_SAMPLE, Sampling.UNPAIRED])
def test_no_mark_or_p_value_rests_on_unsound_sampling(fault):
    results = handmade([[[1, 1, 1], [2, 2, 2]]] * 2, factors={"n": [1, 2]})
    results["sampling_fault"] = ("n", np.array([0, fault], np.int8))
    assert mcsim.summarize(results)["best"].values[..., 0].tolist() == [[1, 0], [0, 0]]
    contrasts = mcsim.compare(results, "A")
    for name in "p_value", "p_holm", "mcse", "low", "ratio_high":
        assert contrasts[name].isnull().values.ravel().tolist() == [0, 1]
    assert "In 1 of 2 conditions" in mcsim.table(results, "markdown")
    assert "*" not in mcsim.table(results.sel(n=2))


def test_one_discordant_replicate_does_not_cost_a_proportion_its_mark():
    broke_down = np.arange(200) < np.array([[0], [1], [20]])
    assert mcsim.summarize(handmade(broke_down))["best"].values.ravel().tolist() == [1, 1, 0]
    always_worse = handmade([np.zeros(10), [1] * 9 + [50]])
    assert mcsim.summarize(always_worse)["best"].values.ravel().tolist() == [1, 0]
