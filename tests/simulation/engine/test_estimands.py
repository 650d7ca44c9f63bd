from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import mcsim
from mcsim import Estimates, Fit, Sample
from mcsim.simulation.engine.streams import Streams
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, Status, messages

NAN = np.nan


def stored(estimate, sample=None, estimands=("a", "b")):
    study = mcsim.Study(
        seed=1,
        replicates=1,
        estimands=estimands,
        data={"generator": lambda rng: sample},
        methods={"own": lambda *_: estimate},
    )
    results = mcsim.run(study, jobs=1).isel(estimator=0, replicate=0)
    return results[list(ESTIMAND_VARIABLES)].to_array().values, results


@pytest.mark.parametrize("holder", [dict, SimpleNamespace])
def test_each_part_is_one_number_or_one_for_each_estimand(holder):
    estimate = Estimates(
        {"b": 2, "c": 9, "a": 1}, se={"a": NAN, "b": 0.2}, df=7, high=np.inf, p={"a": 0.5}
    )
    values, results = stored(estimate, holder(truth={"a": 3}))
    expected = [[1, 2], [NAN, 0.2], [7, 7], [NAN, NAN], [np.inf] * 2, [0.5, NAN], [3, NAN]]
    np.testing.assert_array_equal(values, expected)
    assert (results.status, results.message) == (0, 0)


def test_a_fit_and_a_sample_serve_as_they_are():
    fit = Fit(np.array([1.0, 2]), 5.0, standard_errors=np.array([0.5, 0.1, 0.2]))
    sample = Sample(np.eye(2), np.ones(2), coef=np.array([3.0, 4]), intercept=6.0)
    names = "x2", "intercept", "x3"
    fit.degrees_of_freedom = np.array([np.inf, 11, 12])
    values, _ = stored(fit, sample, names)
    expected = [[2, 5, NAN], [0.2, 0.5, NAN], [12, NAN, NAN], [4, 6, NAN]]
    np.testing.assert_array_equal(values[[0, 1, 2, 6]], expected)

    fit.standard_errors = np.array([0.1, 0.2])
    values, results = stored(fit, sample, names)
    np.testing.assert_array_equal(values[:2], [[2, 5, NAN], [NAN] * 3])
    assert "standard_errors needs 3 values" in messages(results)[int(results.message)]


@pytest.mark.parametrize(
    ("estimate", "message"),
    [
        ((1, 2), "should return mcsim.Estimates or a Fit, not a tuple"),
        (1.0, "not a float"),
        (Estimates({"A": 1}), "gives ['A'], and none of ['a', 'b']"),
        (Fit(np.ones(2)), "intercept and x1 to x2"),
        (Estimates({"a": NAN, "b": 2}), "holds NaN"),
    ],
)
def test_an_estimate_that_cannot_be_read_stores_no_number_and_says_why(estimate, message):
    values, results = stored(estimate)
    assert np.isnan(values).all()
    assert message in messages(results)[int(results.message)]


T_TEST = """
import mcsim

def draw(rng, n, scale=1, centre=0.0):
    truth = centre + rng.integers(2)
    return {"x": truth + scale * rng.standard_normal(n), "truth": {"mean": truth}}

def t_test(sample, rng):
    x = sample["x"]
    return mcsim.Estimates({"mean": x.mean()}, se=x.std(ddof=1) / len(x) ** 0.5, df=len(x) - 1)
"""
LISTED = """\
seed = 7
replicates = 10
estimands = ["mean"]
conditions = [{ n = 3, centre = 0.5 }, { n = 8 }, { n = 8, centre = 2 }]
data.generator = "own.py:draw"
vary.scale = [1, 3]

[methods]
t = "own.py:t_test"
large = { use = "own.py:t_test", where = { n = 8, scale = [3] } }
"""


@pytest.fixture
def listed(here):
    here.define(T_TEST)
    (here.folder / "study.toml").write_text(LISTED)
    return here


def test_a_listed_design_holds_only_its_conditions(listed):
    results = listed.run()
    assert results.estimate.dims == ("condition", "scale", "estimator", "replicate", "estimand")
    assert results.indexes["condition"].tolist() == [(3, 0.5), (8, 0), (8, 2)]
    assert listed.computed == 60 + 20
    large = results.status.sel(estimator="large", replicate=0).values
    assert (large == Status.EXCLUDED).tolist() == [[True, True], [True, False], [True, False]]

    rng = Streams(7)(4)
    truth = 2 + rng.integers(2)
    x = truth + 3 * rng.standard_normal(8)
    for each in results, mcsim.open_results(listed.out):
        fit = each.sel(n=8, centre=2, scale=3, estimator="t", replicate=4, estimand="mean")
        assert [fit.estimate, fit.se, fit.degrees_of_freedom, fit.truth] == pytest.approx(
            [x.mean(), stats.sem(x), 7, truth]
        )
    assert xr.load_dataset(listed.out).n.values.tolist() == [3, 8, 8]
    replayed = mcsim.replay("study.toml", "large", 4, {"centre": "2", "scale": 3})
    assert replayed.estimate.estimate == {"mean": fit.estimate}
    with pytest.raises(mcsim.InputError, match="give the level of centre"):
        mcsim.replay("study.toml", "t", 4, {"n": 8, "scale": 3})


def test_conditions_and_where_can_be_widened_and_narrowed(listed):
    listed.run()
    listed.edit("[{ n = 3", "[{ n = 4 }, { n = 3")
    listed.edit(", scale = [3]", "")
    wide = listed.run()
    assert listed.computed == 20 + 20
    assert wide.drop_vars("seconds").equals(listed.run(out=False).drop_vars("seconds"))
    assert not listed.out.with_suffix(".earlier").exists()
    listed.edit("{ n = 8 } }", "{ centre = 2 } }")
    assert (listed.run().status == 0).sum() == 80 + 20
    (copy,) = listed.out.with_suffix(".earlier").iterdir()
    assert mcsim.open_results(copy).equals(wide)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n = 8, scale", "n = 9, scale", "large.where: n has no level 9"),
        ("n = 8, scale", "m = 8, scale", "large.where: the study does not vary 'm'"),
        ("n = 8, scale", "n = 3, centre = 2, scale", "large.where: leaves no condition"),
        ("{ n = 8 }", "{ n = 8, centre = 2.0 }", "the condition 'n=8, centre=2.0' appears 2"),
        ("{ n = 8 }", "{ centre = 1 }", "conditions.n: is missing from some"),
        ("{ n = 8 }", "{ n = 8, center = 1 }", "conditions.center: .*Did you mean 'centre'"),
        ("{ n = 8 }", "{ n = 8, scale = 1 }", r"conditions.scale: is also in \[vary\]"),
        ("{ n = 8 }", "8", "conditions.1: should be a valid dictionary"),
        ('["mean"]', '"mean"', "estimands: should be a valid list"),
        ('["mean"]', "[]", "metrics: is required, or else estimands"),
        ("seed", "precision = { measure = 'cover', mcse = 1, max_replicates = 99 }\nseed", "'cov"),
    ],
)
def test_a_mistake_in_the_design_is_refused(listed, old, new, message):
    listed.edit(old, new)
    with pytest.raises(mcsim.InputError, match=message):
        listed.run()


@pytest.mark.parametrize("key", ["measure", "metric"])
def test_running_until_a_measure_is_precise(listed, key):
    rule = f"precision = {{ {key} = 'coverage', mcse = 0.02, max_replicates = 5000 }}"
    listed.edit("seed", f"{rule}\nseed")
    results = listed.run()
    assert 0.01 < mcsim.performance(results, "coverage").mcse.max() <= 0.02
    # A coverage of 0.95 has that error at 119 replicates.
    assert 60 < results.sizes["replicate"] < 400


def test_coverage_aims_at_its_level():
    metrics = {"usual": "coverage", "narrow": {"use": "coverage", "level": 0.8}, "bias": "bias"}
    methods = {"own": lambda sample, rng: Fit(sample.coef)}
    study = mcsim.Study(
        seed=1, replicates=1, metrics=metrics, data={"generator": "linear"}, methods=methods
    )
    results = mcsim.run(study, jobs=1)
    assert [results[name].target for name in metrics] == [0.95, 0.8, 0]


@pytest.mark.parametrize(
    ("given", "lost", "message"),
    [
        ({"se": np.ones(3)}, ["se"], "no se is stored"),
        ({"se": {"A": 1}}, ["se"], "se is given for 'A'"),
        ({"df": 0}, ["se", "degrees_of_freedom"], "df is not positive"),
        ({"low": 3}, ["low", "high"], "low is above high"),
        ({"p": -0.1}, ["p_value"], "no probability"),
    ],
)
def test_a_faulty_part_is_left_out_with_a_warning_and_the_rest_is_kept(given, lost, message):
    found = mcsim.Estimates({"a": 1}, **{"se": 1, "df": 5, "low": 0, "high": 2, "p": 0.3} | given)
    data = {"generator": lambda rng: {"x": rng.random(), "truth": {"a": 0}}}
    methods = {"m": lambda sample, rng: found}
    study = mcsim.Study(seed=1, replicates=1, estimands=["a"], data=data, methods=methods)
    results = mcsim.run(study, jobs=1)
    names = "estimate", "se", "degrees_of_freedom", "low", "high", "p_value"
    assert [name for name in names if results[name].isnull().all()] == lost
    assert message in results.attrs["messages"]
