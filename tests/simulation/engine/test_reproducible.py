import random

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import mcsim
from mcsim.simulation.engine import schedule
from mcsim.simulation.engine.fits import block_work
from mcsim.simulation.engine.streams import Streams


def study_of(methods, generator=lambda rng, n: rng.standard_normal(n), **keys):
    keys = {"seed": 1, "replicates": 30, "metrics": {"value": lambda _, value: value}} | keys
    return mcsim.Study(data={"generator": generator}, vary={"n": [3, 5]}, methods=methods, **keys)


def test_values_are_those_of_a_plain_loop_and_plain_xarray_reads_them(project):
    project.run(jobs=2)
    results = xr.load_dataset(project.out)
    assert results.error.dims == ("scale", "estimator", "replicate")
    assert results.scale.values.tolist() == [1, 3]
    assert (
        results.status.flag_meanings.split()[list(results.status.flag_values).index(0)] == "success"
    )
    assert results.attrs["study"] == (project.folder / "study.toml").read_text()
    for replicate in range(20):
        sample = 3 * Streams(7)(replicate).standard_normal(9)
        noisy = np.median(sample) + 0.5 * Streams(7, "noisy")(replicate).standard_normal()
        stored = results.error.sel(scale=3, replicate=replicate).values.tolist()
        assert stored == [sample.mean() ** 2, noisy**2]


def test_sel_takes_an_estimator_refuses_a_method_and_still_looks_up_inexactly(project):
    for results in project.run(), mcsim.open_results(project.out):
        expected = results.error[1, 1]
        assert results.error.sel(estimator="noisy", scale=3).equals(expected)
        assert results.sel(scale=2.9, method="nearest").error[1].equals(expected)
        statistics = mcsim.summarize(results), mcsim.compare(results, "mean")["ratio"]
        for each in results, results.error, (2 * results).error.mean("replicate"), *statistics:
            with pytest.raises(mcsim.InputError, match=r"sel\(estimator='noisy'\)"):
                each.sel(method="noisy")


def test_nothing_depends_on_workers_or_on_what_else_is_in_the_study(project):
    first = project.run(out=False, jobs=1)
    project.assert_same(project.run(out=False, jobs=2), first)
    project.edit("[1, 3]", "[3, 2, 1]")
    project.edit(
        'mean = { use = "own.py:mean" }\n', 'other = { use = "own.py:noisy", amount = 1 }\n'
    )
    second = project.run(out=False, replicates=31)
    common = {"scale": [1, 3], "estimator": ["noisy"], "replicate": range(20)}
    project.assert_same(second.sel(common), first.sel(common))


def test_built_ins_agree_in_this_process_and_in_workers(project):
    study = mcsim.Study(
        seed=1,
        replicates=5,
        metrics=["angle", "outliers_found"],
        data={"generator": "bilinear"},
        vary={"contamination": ["none", "vertical"], "latent_variances": [[4, 2], [1]]},
        methods={"PLS": {"use": "pls", "vary": {"n_components": [1, 2]}}},
    )
    results = mcsim.run(study)
    project.assert_same(mcsim.run(study.replace(time_limit=60), jobs=1), results)
    assert results.estimator.values.tolist() == ["PLS(n_components=1)", "PLS(n_components=2)"]
    assert results.latent_variances.values.tolist() == ["[4, 2]", "[1]"]
    at = {"contamination": "vertical", "latent_variances": [1]}
    assert (
        mcsim.replay(study, "PLS(n_components=2)", 4, at).metrics["angle"]
        == results.angle[1, 1, 1, 4]
    )
    assert results.angle.better == "lower"
    assert results.outliers_found.sel(contamination="none").isnull().all()
    assert (results.status == 0).all()
    assert not (project.folder / "results").exists()


def test_streams_are_uniform_and_unrelated():
    families = [Streams(1), Streams(2), Streams(1, "a"), Streams(1, "a/1"), Streams(2**64 + 1)]
    draws = np.array([[streams(r).random() for r in range(3000)] for streams in families])
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    correlations = np.corrcoef([*draws[:, 1:], draws[0, :-1]]) - np.eye(6)
    assert np.abs(correlations).max() < 4 / np.sqrt(3000)


def test_spawned_kept_and_global_generators_do_not_depend_on_blocks(project, monkeypatch):
    methods = {
        "spawns": lambda _, rng: rng.spawn(2)[1].random() - rng.spawn(1)[0].random(),
        "keeps": lambda kept, _: kept.random(),
        "global": lambda *_: np.random.random() + random.random(),
    }
    study = study_of(methods, generator=lambda rng, n: rng)
    results = mcsim.run(study, jobs=1)
    assert len(np.unique(results.value.sel(n=3))) == 90
    project.assert_same(mcsim.run(study, jobs=2), results)
    monkeypatch.setattr(schedule, "_MAX_FITS", 7)
    monkeypatch.setattr(block_work, "BLOCK_SECONDS", 0)
    assert mcsim.replay(study, "global", 4, {"n": 5}).estimate == results.value[1, 2, 4]
    monkeypatch.setattr(block_work, "BLOCK_SECONDS", 1e-4)
    project.assert_same(mcsim.run(study, jobs=1), results)


def test_a_distribution_that_draws_from_the_global_generator_is_not_frozen_by_copying(project):
    study = study_of({"draw": {"use": lambda _, rng, law: law.rvs(), "law": stats.t(3)}})
    results = mcsim.run(study, jobs=1)
    assert len(np.unique(results.value[0])) == 30
    again = mcsim.run(study, jobs=2)
    project.assert_same(again, results)
    assert again.attrs["fingerprints"] == results.attrs["fingerprints"]


def test_a_generator_that_outlives_a_call_is_refused():
    own = np.random.default_rng(1)
    for method in lambda *_: own.random(), {"use": lambda *_, g: g.random(), "g": own}:
        with pytest.raises(mcsim.InputError, match=r"methods\.own: .* generator made outside"):
            mcsim.run(study_of({"own": method}))


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"x": [x]}, lambda x: mcsim.Sample(x, x)])
def test_no_call_can_alter_what_another_sees(wrap):
    def values(sample):
        return sample["x"][0] if isinstance(sample, dict) else getattr(sample, "X", sample)

    def vandal(sample, rng, log):
        values(sample)[:] = 0
        log.append(1)
        return len(log)

    def spoiling_metric(sample, estimate):
        first = values(sample)[0]
        values(sample)[:] = 0
        return first

    methods = {"vandal": {"use": vandal, "log": []}, "first": lambda s, _: values(s)[0]}
    metrics = {"seen": spoiling_metric, "value": lambda _, value: value}
    study = study_of(methods, lambda rng, n: wrap(rng.random(n)), metrics=metrics)
    results = mcsim.run(study, jobs=1)
    truth = [Streams(1)(replicate).random() for replicate in range(30)]
    assert (results.seen.values == truth).all()
    assert (results.value.sel(estimator="first").values == truth).all()
    assert (results.value.sel(estimator="vandal") == 1).all()


def test_running_until_precise_stops_at_one_point(project):
    project.edit(
        "[data]", '[precision]\nmetric = "error"\nmcse = 0.1\nmax_replicates = 5000\n[data]'
    )
    results = project.run(out=False, jobs=2)
    count = results.sizes["replicate"]
    assert 20 < count < 5000
    assert 0.07 < results.error.std("replicate", ddof=1).max() / count**0.5 <= 0.1
    project.run(replicates=50)
    project.assert_same(project.run(), results)
    project.edit("5000", "30")
    assert project.run().sizes["replicate"] == 30


@pytest.mark.parametrize(("value", "least", "most"), [(1, 193, 768), (0, 193, 768), (2, 20, 20)])
def test_a_share_that_has_not_varied_yet_is_not_taken_for_precise(value, least, most):
    # With no event in n replicates Wilson's error is z / (2n + 2z²), which is 0.005 at n = 192.2.
    # One stage at most quadruples the replicates.
    study = mcsim.Study(
        seed=1,
        replicates=20,
        data={"generator": lambda rng: rng.random()},
        methods={"steady": lambda sample, rng: value},
        metrics={"hit": lambda sample, estimate: estimate},
        precision={"metric": "hit", "mcse": 0.005, "max_replicates": 5000},
    )
    assert least <= mcsim.run(study, jobs=1).sizes["replicate"] <= most
