import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

import mcsim
from mcsim.simulation.results.files import has_unfinished_run
from mcsim.simulation.results.layout import Status, messages
from tests.folders import TEST_DATA


def interrupt_after(count):
    def progress(done, total):
        if done > count:
            raise KeyboardInterrupt

    return progress


def test_a_result_that_is_open_in_xarray_can_be_opened_and_extended(here):
    first = here.run()
    with xr.open_dataset(here.out) as held:
        for _ in range(3):
            assert mcsim.open_results(here.out).identical(first)
            xr.load_dataset(here.out)
        assert here.run(replicates=21).sizes["replicate"] == 21
        assert held.error.equals(first.error)


def test_threads_run_and_save_studies_whose_modules_have_the_same_names(here):
    def run(name):
        for replicates in range(1, 6):
            mcsim.run(f"{name}/study.toml", out=f"{name}.nc", jobs=1, replicates=replicates)
        return mcsim.open_results(f"{name}.nc")

    for name in "min", "max":
        Path(name).mkdir()
        for file in "study.toml", "own.py", "helper.py":
            Path(name, file).write_text(Path(file).read_text().replace("median", name))
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(run, ["min", "max"]))
    for name, found in zip(["min", "max"], results, strict=True):
        here.assert_same(found, mcsim.run(f"{name}/study.toml", out=False, jobs=1, replicates=5))


def test_the_netcdf_library_is_never_given_a_name_that_is_not_ascii(here, monkeypatch):
    names, opened = [], netCDF4.Dataset
    monkeypatch.setattr(
        netCDF4, "Dataset", lambda name, *a, **k: names.append(str(name)) or opened(name, *a, **k)
    )
    here.edit('error"', 'size", "own.py:error"')
    here.add('"Größe 平均" = "own.py:mean"')
    out = Path("Données", "résultat.nc")
    here.run(out=out, replicates=5)
    results = here.run(out=out)
    assert here.computed == 90
    assert mcsim.open_results(out).identical(results)
    assert list(mcsim.open_results(out).data_vars) == list(results.data_vars)
    assert names
    assert "".join(names).isascii()


def test_a_format_1_file_is_extended_with_the_same_numbers(here, caplog):
    here.out.parent.mkdir()
    old = mcsim.open_results(shutil.copy(TEST_DATA / "results" / "format1.nc", here.out))
    Path("study.toml").write_text(old.attrs["study"])
    extended = here.run(replicates=25)
    here.assert_same(extended.isel(replicate=slice(20)), old)
    assert "made by an earlier mcsim" in caplog.text
    (copy,) = here.out.with_suffix(".earlier").iterdir()
    assert mcsim.open_results(copy).identical(old)


def test_format_2_opens_whole():
    results = mcsim.open_results(TEST_DATA / "results" / "format2.nc")
    sizes = {"condition": 2, "scale": 2, "estimator": 2, "replicate": 3, "estimand": 2}
    assert dict(results.sizes) == sizes | {"failed_metric": 1}
    fit = results.sel(n=4, centre=1.5, scale=0, estimator="moyenne é", replicate=0)
    np.testing.assert_array_equal(fit.estimate, [1.5, 0])
    np.testing.assert_array_equal(fit.truth, [1.5, 0])
    np.testing.assert_array_equal(fit.degrees_of_freedom, [3, 3])
    assert messages(results)[fit.metric_message.item()].startswith("ZeroDivisionError")
    assert results.sampling_fault.values.tolist() == [[1, 0], [1, 0]]
    assert (results.status.sel(n=9, estimator="small") == Status.EXCLUDED).all()
    assert results.precision.better == "higher"


@pytest.mark.parametrize("cut", [1, 20, 700, 5000, 10**6, None])
def test_a_damaged_checkpoint_gives_no_wrong_number(here, caplog, cut):
    with pytest.raises(KeyboardInterrupt):
        here.run(replicates=200, progress=interrupt_after(500))
    checkpoint = Path(f"{here.out}.checkpoint")
    content = bytearray(checkpoint.read_bytes())
    if cut is None:
        content[-999] ^= 1
    checkpoint.write_bytes(content[: -cut if cut else None])
    here.assert_as_fresh(here.run(replicates=200), replicates=200, jobs=1)
    assert [path.name for path in here.out.parent.iterdir()] == ["study.nc"]


def test_a_checkpoint_of_the_first_release_is_passed_over(here):
    here.out.parent.mkdir()
    with closing(sqlite3.connect(f"{here.out}.checkpoint")) as old:
        old.executescript("CREATE TABLE blocks (run); INSERT INTO blocks VALUES (1);")
    here.assert_as_fresh(here.run(), jobs=1)


def test_an_unfinished_run_is_known_until_a_later_one_finishes(here):
    here.run()
    assert not has_unfinished_run(here.out)
    here.edit("median", "max", "helper.py")
    with pytest.raises(KeyboardInterrupt):
        here.run(progress=interrupt_after(40))
    assert has_unfinished_run(here.out)
    here.edit("max", "min", "helper.py")
    seen = []
    here.run(progress=lambda *_: seen.append(has_unfinished_run(here.out)))
    assert all(seen)
    assert Path(f"{here.out}.checkpoint").exists()
    assert not has_unfinished_run(here.out)
