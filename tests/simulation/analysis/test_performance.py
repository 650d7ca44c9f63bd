import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcsim
from mcsim.simulation.results.layout import Sampling
from mcsim.simulation.statistics.measures import MEASURES
from tests.handmade import estimated, handmade

pytestmark = pytest.mark.filterwarnings("error")

RSIMSUM = {
    "bias": "bias",
    "relative_bias": "rbias",
    "empirical_se": "empse",
    "mse": "mse",
    "relative_precision": "relprec",
    "model_se": "modelse",
    "model_se_error": "relerror",
    "coverage": "cover",
    "bias_eliminated_coverage": "becover",
    "rejection": "power",
}


def figures(results, variable="value", **options):
    """The last method's figures, by measure."""
    found = mcsim.performance(results, **options)[variable].isel(estimator=-1, estimand=0)
    return found.to_series().to_dict()


def test_values_are_those_of_rsimsum(shared):
    frame = pd.read_csv(shared / "performance" / "misim.csv")
    expected = pd.read_csv(shared / "performance" / "misim-expected.csv", index_col=[0, 1])
    roles = {"method": "method", "replicate": "dataset", "estimate": "b", "se": "se"}
    found = mcsim.performance(mcsim.from_frame(frame, truth=0.5, **roles), baseline="CC")
    for method in ("CC", "MI_T", "MI_LOGT"):
        for ours, theirs in RSIMSUM.items():
            cell, (value, mcse) = (
                found.sel(estimator=method, measure=ours),
                expected.loc[method, theirs],
            )
            assert cell["value"].item() == pytest.approx(value, abs=1e-9)
            assumes_normal = theirs in ("empse", "relprec", "relerror")
            assert cell["mcse"].item() == pytest.approx(mcse, rel=0.15 if assumes_normal else 1e-9)


def test_every_measure_equals_its_definition_where_fits_and_standard_errors_are_missing():
    rng = np.random.default_rng(1)
    t, s = rng.normal(0.7, 0.4, (2, 60)), rng.uniform(0.2, 0.5, (2, 60))
    df = rng.integers(3, 30, (2, 60))
    t[:, :4], s[1, 2:9] = np.nan, np.nan
    results = estimated(t, se=s, degrees_of_freedom=df, truth=0.5)
    base, own, sure, s = t[0, 4:], t[1, 4:], t[1, 9:], s[1, 9:]
    reach, model_se = stats.t.ppf(0.95, df[1, 9:]) * s, np.sqrt(np.mean(s**2))
    expected = {
        "bias": own.mean() - 0.5,
        "relative_bias": own.mean() / 0.5 - 1,
        "empirical_se": own.std(ddof=1),
        "mse": np.mean((own - 0.5) ** 2),
        "rmse": np.sqrt(np.mean((own - 0.5) ** 2)),
        "relative_precision": 100 * (base.var(ddof=1) / own.var(ddof=1) - 1),
        "model_se": model_se,
        "model_se_error": 100 * (model_se / own.std(ddof=1) - 1),
        "coverage": np.mean(np.abs(sure - 0.5) <= reach),
        "bias_eliminated_coverage": np.mean(np.abs(sure - own.mean()) <= reach),
        "rejection": np.mean(np.abs(sure) > reach),
    }
    assert figures(results, baseline="A", level=0.9) == pytest.approx(expected)
    valid = figures(results, "valid")
    assert (valid["bias"], valid["coverage"], figures(results, "failed")["coverage"]) == (56, 51, 4)


def test_a_methods_own_limits_and_p_values_come_first():
    nan, inf = np.nan, np.inf
    own = {
        "low": [-inf, 0.5, nan, nan],
        "high": [inf, 2, nan, nan],
        "p_value": [0.01, 0.05, nan, nan],
    }
    found = figures(estimated([[1, 1, 1, 9]], se=1, **own))
    assert (found["coverage"], found["rejection"]) == (2 / 4, 2 / 4)
    assert np.isnan(found["relative_bias"])


def test_a_truth_that_varies_by_sample_adds_no_spread():
    rng = np.random.default_rng(2)
    errors, truth = rng.normal(0.2, 1, (1, 50)), rng.normal(0, 9, 50)
    names = ["bias", "empirical_se", "model_se_error", "coverage", "bias_eliminated_coverage"]
    varying = figures(estimated(errors + truth, se=1, truth=truth), measures=names)
    assert varying == pytest.approx(figures(estimated(errors, se=1), measures=names))


def test_without_a_truth_there_is_still_spread_and_power():
    found = figures(estimated([[1, 2, 3]], se=1, truth=np.nan))
    assert (found["empirical_se"], found["rejection"]) == (1, 2 / 3)
    assert np.isnan([found["bias"], found["coverage"]]).all()


@pytest.mark.parametrize("breakdowns", [0, 0.02])
def test_intervals_cover_at_about_their_nominal_rate(breakdowns):
    studies, rng = 500, np.random.default_rng(3)
    shape = (studies, 2, 1000)
    errors = 0.8 * rng.normal(size=(studies, 1, 1000)) + 0.6 * rng.normal(size=shape)
    errors[:, 1] *= np.where(rng.random((studies, 1000)) < breakdowns, 20, 1)
    se = np.sqrt(rng.chisquare(20, shape) / 20)
    found = mcsim.performance(
        estimated(2 + errors, None, {"study": range(studies)}, se=se, truth=2), baseline="A"
    )

    def share(within):
        return (1 - breakdowns) * within(1) + breakdowns * within(20)

    z, variance = stats.norm.ppf(0.975), share(np.square)
    cover = share(lambda sd: 2 * stats.t.cdf(z / sd, 20) - 1)
    power = share(lambda sd: stats.nct.sf(z / sd, 20, [2 / sd, -2 / sd]).sum())
    sd = np.sqrt(variance)
    truths = [0, 0, sd, variance, sd, 100 / variance - 100, 1, 100 / sd - 100, cover, cover, power]
    for name, truth in zip(MEASURES, truths, strict=True):
        cell = found.sel(estimator="B", measure=name)
        # Three binomial errors; above, more, since skewness only lengthens a ratio's interval.
        assert 0.92 <= ((cell["low"] <= truth) & (truth <= cell["high"])).mean() <= 0.995, name
        assert np.sqrt((cell["mcse"] ** 2).mean()) / cell["value"].std() == pytest.approx(
            1, abs=0.2
        )


def test_proportions_have_wilsons_interval():
    hits = np.arange(40) < 39
    expected = stats.binomtest(39, 40).proportion_ci(method="wilson")
    coverage = mcsim.performance(estimated([9.0 * ~hits], se=1), "coverage")
    for found in coverage, mcsim.summarize(handmade([hits])):
        assert (found["low"].item(), found["high"].item()) == pytest.approx(expected)


def test_rejection_has_a_target_only_under_the_null():
    results = estimated(np.ones((2, 1, 5)), None, {"effect": [0, 1]}, se=1, truth=[[[0]], [[1]]])
    np.testing.assert_equal(
        mcsim.performance(results, "rejection")["target"].values.ravel(), [0.05, np.nan]
    )


def test_own_summaries_get_a_jackknife_error_that_holds_for_a_median():
    def median_bias(estimate, truth):
        return np.median(estimate - truth)

    values = np.random.default_rng(4).normal(3, 1, (8, 1, 801))
    results = estimated(values, None, {"study": range(8)}, truth=3)
    found = mcsim.performance(results, [median_bias, np.mean, "bias"]).squeeze()
    assert found["value"].sel(measure="median_bias").values == pytest.approx(
        np.median(values - 3, -1).ravel()
    )
    errors = found["mcse"].mean("study")
    assert errors.sel(measure="median_bias") == pytest.approx(np.sqrt(np.pi / 2 / 801), rel=0.15)
    assert errors.sel(measure="mean") == pytest.approx(errors.sel(measure="bias").item(), rel=0.1)


def test_an_own_summary_of_a_metric_leaves_out_failures_and_enters_the_table():
    results, largest = handmade([[1, 5, np.nan, 2, 3, 4]]), {"largest": lambda error: error.max()}
    assert "A,,largest,5.0," in mcsim.table(results, "csv", measures=largest)
    assert "[1 failed]" in mcsim.table(results, measures=largest)


def test_unsound_sampling_supports_no_mark_and_no_paired_error():
    values = np.random.default_rng(5).normal([[0], [3]], 1, (2, 2, 30))
    results = estimated(values, None, {"n": [1, 2]}, se=1)
    results["sampling_fault"] = ("n", np.array([Sampling.SOUND, Sampling.UNPAIRED], np.int8))
    found = mcsim.performance(results, baseline="A")
    for mark in "best", "off_target":
        assert found[mark].any(["estimator", "estimand", "measure"]).values.tolist() == [1, 0]
    errors = found["mcse"].sel(estimator="B", measure="relative_precision")
    assert errors.isnull().values.ravel().tolist() == [0, 1]


@pytest.mark.parametrize("values", [[np.nan] * 3, [1, np.nan, np.nan], [2, 2, 2], [0, 1e200, 3]])
def test_degenerate_cells_give_no_warning(values):
    results = estimated([[[1, 2, 4], values]] * 2, None, {"n": [1, 2]}, se=1, truth=1)
    for options in {}, {"worst_over": "n"}, {"crossing": "n", "target": 0.5}:
        assert "B" in mcsim.table(results, measures="all", baseline="A", **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"measures": "covrage"}, "'coverage'"),
        ({"measures": "relative_precision"}, "needs a baseline"),
        ({"estimands": "y"}, "unknown estimand"),
        ({"level": 95}, "level"),
        ({"measures": lambda estimate: 0}, "name each function"),
        ({"measures": {"own": lambda estimat: 0}}, "'estimate'"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.performance(estimated([[1, 2]]), **options)
    with pytest.raises(mcsim.InputError, match="no `estimands`"):
        mcsim.performance(handmade([[1, 2]]))


def test_a_summary_may_take_keywords_and_must_give_one_number():
    results = estimated(np.arange(10.0)[None], truth=2)
    found = mcsim.performance(results, {"own": lambda estimate, *, truth: np.max(estimate - truth)})
    assert found["value"].item() == 7
    for summary in (lambda estimate: estimate[:2], lambda estimate: None):
        with pytest.raises(mcsim.InputError, match="own must return one number"):
            mcsim.performance(results, {"own": summary})
    with pytest.raises(mcsim.InputError, match="lambda estimate"):
        mcsim.performance(results, max)


def test_the_same_estimates_by_other_arithmetic_gain_no_precision():
    estimates = np.random.default_rng(0).normal(size=300)
    results = estimated([estimates, (estimates + 3) - 3])
    found = mcsim.performance(results, "relative_precision", baseline="A")
    assert not (found["value"].any() or found["mcse"].any())
