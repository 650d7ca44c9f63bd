import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mcsim
from mcsim.simulation.engine.streams import Streams
from mcsim.simulation.results.layout import Status, messages
from tests.folders import TEST_DATA


def test_only_what_is_missing_is_computed(project):
    project.run()
    saved = project.out.read_bytes()
    project.run()
    assert project.computed == 0
    assert project.out.read_bytes() == saved

    project.edit("[1, 3]", "[3, 2, 1]")
    project.add('new = { use = "own.py:new" }')
    project.edit(
        "def mean(", "# A remark.\ndef new(x, rng):\n    return x[0]\n\n\ndef mean(", "own.py"
    )
    project.run(replicates=25)
    assert project.computed == 3 * 3 * 25 - 2 * 2 * 20
    project.assert_as_fresh(mcsim.open_results(project.out), replicates=25)
    assert [path.name for path in project.out.parent.iterdir()] == ["study.nc"]


@pytest.mark.parametrize(
    ("edit", "computed", "reason"),
    [
        (("0.5", "0.6"), 40, "noisy: method noisy changed (amount)"),
        (("median", "nanmax", "helper.py"), 40, "noisy: method noisy changed (the code)"),
        (("n = 9", "n = 8"), 80, "every method: the data changed (n)"),
        (("seed = 7", "seed = 8"), 80, "every method: the data changed (the seed)"),
        (("**2", "**4", "own.py"), 80, "every method: metric error changed (the code)"),
        (('error"', 'error", "own.py:size"'), 80, "every method: metric size is new"),
    ],
)
def test_a_change_recomputes_what_it_affects(project, caplog, edit, computed, reason):
    before = project.run()
    project.edit(*edit)
    project.assert_as_fresh(project.run(), jobs=1)
    assert project.computed == computed
    assert f"Recomputing {reason}" in caplog.text
    project.edit(edit[1], edit[0], *edit[2:])
    project.assert_same(project.run(), before)
    assert project.computed == 0


def test_a_file_parameter_counts_by_its_content(project, monkeypatch):
    project.edit('normal"', 'from_file"\ntable = "values.txt"')
    Path("values.txt").write_text("1\n1\n")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert project.run().error[0, 0, 0] == 1
    (project.folder / "values.txt").write_text("2\n2\n")
    assert project.run().error[0, 0, 0] == 4


def test_a_smaller_study_destroys_nothing(project, caplog):
    whole = project.run()
    assert project.run(replicates=5).sizes["replicate"] == 5
    assert mcsim.open_results(project.out).sizes["replicate"] == 20

    project.edit("noisy = ", "# noisy = ")
    project.run(replicates=5)
    (kept,) = project.out.with_suffix(".earlier").iterdir()
    assert str(kept) in caplog.text
    assert mcsim.open_results(kept).identical(whole)
    assert mcsim.open_results(project.out).estimator.values.tolist() == ["mean"]

    project.edit("# noisy = ", "noisy = ")
    project.assert_same(project.run(), whole)
    assert project.computed == 0


def test_a_metric_that_fails_in_some_fits_changes_no_other(project):
    alone = project.run()
    project.edit("return abs(estimate)", "return 1 / int(estimate > 0)", "own.py")
    project.edit('error"', 'error", "own.py:size"')
    both = project.run()
    assert both.error.equals(alone.error)
    failed = both.metric_message.sel(failed_metric="size") > 0
    assert 0 < failed.sum() < failed.size
    assert (failed == both["size"].isnull()).all()
    assert messages(both) == ["", "ZeroDivisionError: division by zero"]
    assert not project.out.with_suffix(".earlier").exists()
    project.assert_same(project.run(replicates=21).isel(replicate=slice(20)), both)
    assert project.computed == 4

    project.edit(', "own.py:size"', "")
    project.assert_same(project.run(), alone)
    assert project.computed == 0


def test_other_files_at_the_output_are_refused_and_left_alone(project):
    results = project.run()
    other = mcsim.Study.load("study.toml").replace(title="Other", seed=1)
    Path("notes.nc").write_text("my notes")
    xr.Dataset({"a": 1}).to_netcdf("foreign.nc")
    results.isel(scale=[1, 0]).to_netcdf("reordered.nc")
    for out, message in {
        project.out: "holds another study",
        Path("notes.nc"): "not a whole netCDF file",
        Path("foreign.nc"): "not one of mcsim's",
        Path("reordered.nc"): "changed by another program",
    }.items():
        content = out.read_bytes()
        with pytest.raises(mcsim.InputError, match=message):
            mcsim.run(other, out=out)
        assert out.read_bytes() == content
    assert not list(project.folder.rglob("*.checkpoint*"))


def test_a_moved_study_keeps_its_work(project, tmp_path_factory):
    project.edit(
        "return sample.mean()\n\n\ndef n", "return len(HERE.name) * 0\n\n\ndef n", "own.py"
    )
    project.edit("def normal", "HERE = Path(__file__).parent\n\n\ndef normal", "own.py")
    project.run()
    project.folder = shutil.copytree(project.folder, tmp_path_factory.mktemp("new") / "study")
    project.run()
    assert project.computed == 0


def test_closures_are_told_apart_by_what_they_enclose(project):
    def run(offset):
        study = mcsim.Study.load("study.toml").replace(methods={"own": lambda *_: offset[0]})
        seen = []
        results = mcsim.run(study, out="own.nc", jobs=1, progress=lambda done, _: seen.append(done))
        return seen[0], float(results.error.mean())

    assert [run(np.array([value])) for value in (2.0, 2.0, 3.0)] == [(0, 4), (40, 4), (0, 9)]


def test_format_version_1_opens_whole():
    path = TEST_DATA / "results" / "format1.nc"
    results = mcsim.open_results(path)
    assert dict(results.sizes) == {"scale": 2, "estimator": 3, "replicate": 20}
    assert results.estimator.values.tolist() == ["fragile", "mean", "noisy"]
    assert results.error[0, 1, 0] == pytest.approx(Streams(7)(0).standard_normal(9).mean() ** 2)
    failed = results.status == Status.EXCEPTION
    assert failed.any()
    assert (failed == results.error.isnull()).all()
    assert messages(results)[int(results.message.max())] == "ZeroDivisionError: no luck"
    assert "ZeroDivisionError" not in mcsim.table(results, format="csv")


def test_saying_which_way_is_better_reaches_the_file_and_computes_nothing(project):
    project.run()
    project.edit("def error", "import mcsim\n@mcsim.metric(better='lower')\ndef error", "own.py")
    project.run()
    assert project.computed == 0
    assert mcsim.open_results(project.out).error.attrs["better"] == "lower"
