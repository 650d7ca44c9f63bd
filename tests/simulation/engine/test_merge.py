from pathlib import Path

import pytest

import mcsim
from mcsim.simulation.results.layout import Status, messages
from tests.folders import TEST_DATA


@pytest.fixture
def study(here):
    """Its failures, and those of a metric, each have a message of their own."""
    here.define("""
        def picky(x, rng):
            if x[0] > 0.5:
                raise ValueError(f"{x[0]:.3f} is too large")
            return x[0]
        def root(x, estimate):
            if estimate < -1:
                raise ValueError(f"{estimate:.3f} is too small")
            return (estimate + 1) ** 0.5
    """)
    here.add('picky = { use = "own.py:picky", where = { scale = 3 } }')
    here.edit('error"', 'error", "own.py:root"')
    return here


def assert_identical(results, expected):
    assert results.drop_vars("seconds").identical(expected.drop_vars("seconds"))


@pytest.mark.parametrize(("parts", "replicates"), [(3, 20), (7, 2)])
def test_shards_merge_into_what_one_run_gives(study, command, caplog, parts, replicates):
    study.edit("replicates = 20", f"replicates = {replicates}")
    whole, computed = study.run(out=False), 0
    for number in range(1, parts + 1):
        shard = study.run(shard=(number, parts))
        computed += study.computed
        assert shard.sizes["replicate"] <= replicates // parts + 2
    assert computed == 5 * replicates
    caplog.clear()
    files = sorted(map(str, Path("results").iterdir()), reverse=True)
    assert command("merge", *files, "--out", "results/study.nc")[0] == 0
    assert not caplog.text
    assert_identical(mcsim.open_results(study.out), whole)

    assert_identical(study.run(replicates=25), mcsim.run("study.toml", out=False, replicates=25))
    study.run(replicates=30, shard="2/2")
    assert study.computed == 5 * 5


def test_a_colleagues_methods_conditions_and_replicates_are_joined(study, caplog):
    whole = study.run(out=False)
    assert len(messages(whole)) > 5
    ours = mcsim.Study.load("study.toml")
    _picky, *others = ours.methods.items()
    mcsim.run(ours.replace(vary={"scale": [1]}, methods=dict(others)), out="a.nc", jobs=1)
    mcsim.run(ours.replace(vary={"scale": [3]}, replicates=8), out="b.nc", jobs=1)
    partial = mcsim.merge("a.nc", "b.nc", out="c.nc")
    assert "noisy, picky are each missing 12 fits, in replicates 8-19 at scale=3" in caplog.text
    assert (partial.status == Status.NOT_RUN).sum() == 36

    mcsim.run(ours.replace(vary={"scale": [3]}), out="d.nc", jobs=1)
    merged = mcsim.merge(["c.nc", "d.nc"]).sel(estimator=whole.estimator)
    assert "Overlap: d.nc repeats fits of earlier files (8 of picky, 8 of mean" in caplog.text
    assert merged.drop_vars("seconds").equals(whole.drop_vars("seconds"))
    assert messages(merged) == messages(whole)

    assert_identical(study.run(out="c.nc"), whole)
    assert study.computed == 36


def test_a_missing_last_shard_is_a_gap(study, caplog):
    study.run(shard="1/2", out="first.nc")
    assert mcsim.merge(["first.nc"]).sizes["replicate"] == 20
    assert "in replicates 10-19" in caplog.text


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("seed = 7", "seed = 8"), r"the data changed \(the seed\)"),
        (("0.5 }", "0.6 }"), r"method noisy changed \(amount\)"),
        (("**2", "**4", "own.py"), r"metric error changed \(the code\)"),
        ((', "own.py:root"', ""), "their metrics are"),
        (("1", "2", "k.txt"), "the input k.txt changed"),
    ],
)
def test_parts_of_different_studies_are_refused(study, edit, reason):
    Path("k.txt").write_text("1")
    study.edit("return scale *", "return np.loadtxt('k.txt') * scale *", "own.py")
    study.run(shard="1/2", out="a.nc")
    study.edit(*edit)
    study.run(shard="2/2", out="b.nc")
    with pytest.raises(mcsim.InputError, match=f"b.nc and a.nc .*: {reason}"):
        mcsim.merge(["a.nc", "b.nc"], out="c.nc")
    assert not Path("c.nc").exists()


def test_files_that_disagree_or_cannot_be_checked_are_refused(here, monkeypatch):
    here.edit("return centre(sample)", "return float(os.environ['K'])", "own.py")
    for name in "12":
        monkeypatch.setenv("K", name)
        here.run(out=f"{name}.nc")
    with pytest.raises(mcsim.InputError, match=r"different values .*\(40 of noisy\)"):
        mcsim.merge(["1.nc", "2.nc"])
    with pytest.raises(mcsim.InputError, match="made by an earlier mcsim"):
        mcsim.merge(["1.nc", TEST_DATA / "results" / "format1.nc"])


def test_merging_over_a_larger_result_keeps_it(here):
    whole = here.run()
    here.run(shard="1/2", out="part.nc")
    mcsim.merge(["part.nc"], out=here.out)
    here.assert_same(here.run(), whole)
    assert here.computed == 0


@pytest.mark.parametrize("shard", ["0/3", "4/3", "1", "a/b", "1/0", "-1/2"])
def test_an_impossible_shard_is_refused(here, command, shard):
    status, _, errors = command("run", "study.toml", "--shard", shard)
    assert (status, "with K from 1 to N" in errors) == (2, True)


def test_a_fit_that_failed_in_one_file_only_is_refused_in_either_order(here, monkeypatch):
    here.define("def own(x, rng): return 1 / int(os.environ['K'])", "own = 'own.py:own'")
    for k in "01":
        monkeypatch.setenv("K", k)
        here.run(out=f"{k}.nc", replicates=2)
    for files in ["0.nc", "1.nc"], ["1.nc", "0.nc"]:
        with pytest.raises(mcsim.InputError, match="different values"):
            mcsim.merge(files)


def test_shards_follow_a_study_to_fewer_replicates(here):
    for replicates in 8, 4:
        for part in 1, 2:
            here.run(shard=(part, 2), replicates=replicates)
    merged = mcsim.merge(f"results/study.shard-{part}-of-2.nc" for part in (1, 2))
    here.assert_as_fresh(merged, replicates=4, jobs=1)


def test_shards_of_which_only_some_were_recomputed_are_refused(here, monkeypatch):
    here.define("def own(x, rng):\n    return float(os.environ['K'])", 'own = "own.py:own"')
    files = [f"results/study.shard-{number}-of-2.nc" for number in (1, 2)]
    monkeypatch.setenv("K", "2")
    here.run(shard="1/2")
    here.run(shard="2/2")
    monkeypatch.setenv("K", "3")
    here.run(shard="1/2", recompute="own")
    with pytest.raises(mcsim.InputError, match=r"old and new.*--recompute own: \S*2-of-2.nc\. Or"):
        mcsim.merge(files, out=here.out)
    assert not here.out.exists()

    mcsim.merge(files[0], out=here.out)
    assert (here.run().error.sel(estimator="own") == 9).all()
    here.out.unlink()
    here.run(shard="2/2", recompute="own")
    assert (mcsim.merge(files).error.sel(estimator="own") == 9).all()
