import numpy as np
import pytest
from scipy import stats

import mcsim
from mcsim.simulation.results.layout import Status
from mcsim.simulation.statistics.paired import holm
from tests.handmade import handmade


def test_contrasts_equal_a_paired_t_test_on_the_complete_pairs():
    rng = np.random.default_rng(1)
    values = rng.normal(5, 1, (2, 1, 40)) + rng.normal(0, 0.5, (2, 3, 40))
    values[rng.random(values.shape) < 0.2] = np.nan
    contrasts = mcsim.compare(handmade(values, factors={"n": [1, 2]}), baseline="B")
    assert contrasts["estimator"].values.tolist() == ["A", "C"]
    for level in (0, 1):
        for method, index in (("A", 0), ("C", 2)):
            pair = values[level, [index, 1]]
            own, base = pair[:, ~np.isnan(pair).any(axis=0)]
            test, ratio = stats.ttest_rel(own, base), own.mean() / base.mean()
            gradient = np.array([1, -ratio]) / base.mean()
            expected = {
                "difference": own.mean() - base.mean(),
                "mcse": stats.sem(own - base),
                "low": test.confidence_interval().low,
                "high": test.confidence_interval().high,
                "p_value": test.pvalue,
                "ratio": ratio,
                "ratio_mcse": np.sqrt(gradient @ np.cov(own, base) @ gradient / len(own)),
                "pairs": len(own),
                "failed": 40 - len(own),
            }
            cell = contrasts.isel(n=level).sel(estimator=method, metric="error")
            assert {name: cell[name].item() for name in expected} == pytest.approx(expected)
            # Fieller's limits are the ratios that a t test just rejects.
            for limit in (cell["ratio_low"].item(), cell["ratio_high"].item()):
                assert stats.ttest_rel(own, limit * base).pvalue == pytest.approx(0.05)


@pytest.mark.parametrize("replicates", [8, 100])
def test_intervals_cover_the_true_difference_and_ratio_at_their_nominal_rate(replicates):
    studies, rng = 10_000, np.random.default_rng(2)
    common = rng.normal(0, 1, (studies, 1, replicates))
    values = common + rng.normal([[6.0], [4.0]], [[1.0], [0.3]], (studies, 2, replicates))
    values[..., 3:][rng.random(values[..., 3:].shape) < 0.1] = np.nan
    found = mcsim.compare(handmade(values, factors={"study": range(studies)}), "B")
    tolerance = 3.5 * np.sqrt(0.95 * 0.05 / studies)
    for low, high, truth in (("low", "high", 2.0), ("ratio_low", "ratio_high", 1.5)):
        covered = ((found[low] <= truth) & (found[high] >= truth)).mean().item()
        assert covered == pytest.approx(0.95, abs=tolerance)


def test_holm_equals_r():
    # p.adjust(c(0.04, 0.01, NA, 0.03, 0.005, 0.6), "holm")
    adjusted = holm(np.array([0.04, 0.01, np.nan, 0.03, 0.005, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, 0.04, np.nan, 0.09, 0.025, 0.6])


def test_holm_holds_the_family_wise_error_rate():
    values = np.random.default_rng(3).normal(size=(5000, 6, 20))
    found = mcsim.compare(handmade(values, factors={"study": range(5000)}), "A")
    assert 0.03 < (found["p_holm"] < 0.05).any("estimator").mean() < 0.055
    assert (found["p_value"] < 0.05).any("estimator").mean() > 0.15


@pytest.mark.filterwarnings("error")
def test_degenerate_contrasts():
    base = np.array([-1.0, 1, 2, -1])
    found = mcsim.compare(handmade([base, base, base + 1, base * np.nan]), "A").squeeze("metric")
    np.testing.assert_equal(found["p_value"].values, [1, 0, np.nan])
    # The baseline's mean cannot be told from zero, so the ratio has no bound.
    np.testing.assert_equal(found["ratio_high"].values[1:], [np.inf, np.nan])


def test_a_lost_pair_is_counted_once():
    failed, not_run = Status.TIMED_OUT, Status.NOT_RUN
    status = [[0, failed, not_run, 0, 0, failed], [0, not_run, 0, failed, 0, failed]]
    found = mcsim.compare(handmade([[1, 1, 1, 1, np.nan, 1], [2] * 6], status=status), "A")
    names = ("pairs", "failed", "not_run", "not_applicable")
    assert [found[name].item() for name in names] == [1, 3, 1, 1]


def test_the_baseline_must_exist_and_have_a_rival():
    with pytest.raises(mcsim.InputError, match="Did you mean 'RSIMPLS'"):
        mcsim.compare(handmade(np.ones((2, 3)), ["PLS", "RSIMPLS"]), "rsimpls")
    with pytest.raises(mcsim.InputError, match="no other method"):
        mcsim.compare(handmade(np.ones((1, 3))), "A")
