from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import mcsim
from mcsim.simulation.engine.fits.kept import KeptFit, decode, encode


class Pair(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Record:
    pair: Pair
    note: str = "é\0"


RECORDS = {f"{kind.__module__}:{kind.__qualname__}": kind for kind in (Pair, Record)}


@pytest.mark.parametrize(
    "estimate",
    [
        [0.1 + 0.2, -0.0, float("inf"), 10**30, None, True, ("a", {1: [], (2, 3): {}})],
        (np.float32(0.1), np.float64(0.1), np.int8(3), np.bool_(True), np.array(2.0)),
        {"F": np.arange(6.0).reshape(2, 3).T, "text": np.array(["é"]), "none": np.zeros((0, 2))},
        mcsim.Fit(np.ones(2), 0.5, outliers=np.array([True]), converged=False),
        mcsim.Estimates({"a": 1.0}, se=0.1),
        SimpleNamespace(record=Record(Pair(0.0, 1.0))),
    ],
)
def test_plain_data_come_back_as_they_were(estimate):
    fit = KeptFit(estimate, "digest", 1.0, ["a warning"])
    assert repr(decode(encode(fit, RECORDS), RECORDS)) == repr(fit)


@pytest.mark.parametrize(
    "estimate", [len, object(), np.array([None]), Pair(0, 1), np.zeros(10**6), [0.1] * 10**6]
)
def test_other_things_and_large_ones_are_not_kept(estimate):
    assert encode(KeptFit(estimate, "digest", 1.0, []), {}) is None


@pytest.fixture
def counted(project):
    """A slow method that warns, and adds a byte to a file at each call."""
    project.define("""
        from typing import NamedTuple
        class Found(NamedTuple):
            value: float
            def __pow__(self, power):
                return self.value**power
            def __abs__(self):
                return abs(self.value)
        def counted(x, rng):
            with open("calls", "a") as file:
                file.write(".")
            time.sleep(0.006)
            warnings.warn("slowly")
            return Found(x[0] + rng.random())
        def with_sample(x, estimate):
            return abs(estimate) + x[1] + np.random.random()
    """)
    project.add('counted = "own.py:counted"')
    project.edit("replicates = 20", "replicates = 5")
    return project


def test_a_new_metric_repeats_no_slow_fit(counted, caplog):
    first = counted.run()
    counted.edit('error"', 'error", "own.py:with_sample"')
    second = counted.run()
    assert Path("calls").read_text() == "." * 10
    assert "kept estimates" in caplog.text
    assert second.seconds.sel(estimator="counted").equals(first.seconds.sel(estimator="counted"))
    counted.assert_as_fresh(second, jobs=1)


def test_estimates_outlast_shards_and_later_metrics(counted, here):
    for shard in "1/2", "2/2":
        here.run(shard=shard)
    mcsim.merge(Path("results").glob("*.nc"), out=here.out)
    for name in "with_sample", "size":
        here.edit('error"', f'error", "own.py:{name}"')
        results = here.run()
    assert Path("calls").read_text() == "." * 10
    here.assert_as_fresh(results, jobs=1)


def test_an_estimate_is_never_scored_on_another_sample(counted, here, monkeypatch):
    here.edit("return scale *", "return float(os.environ['K']) * scale *", "own.py")
    monkeypatch.setenv("K", "1")
    here.run()
    monkeypatch.setenv("K", "2")
    here.edit('error"', 'error", "own.py:with_sample"')
    here.assert_as_fresh(here.run(), jobs=1)
    assert here.out.with_suffix(".earlier").exists()


def test_a_part_that_a_built_in_computes_when_asked_is_kept_too(project, monkeypatch):
    monkeypatch.setattr("mcsim.simulation.engine.fits.kept.MIN_SECONDS", 0)
    monkeypatch.setattr("mcsim.simulation.engine.fits.kept.BYTES_PER_SECOND", 10**12)
    data = {"generator": "bilinear", "contamination": "vertical"}
    methods = {"PRM": {"use": "prm", "n_components": 2}}
    study = mcsim.Study(seed=1, replicates=2, metrics=["angle"], data=data, methods=methods)
    seconds = mcsim.run(study, out="a.nc").seconds
    assert mcsim.run(study.replace(metrics=["test_rmse"]), out="a.nc").seconds.equals(seconds)
    study = study.replace(metrics=["outliers_found"])
    results = mcsim.run(study, out="a.nc")
    project.assert_same(results, mcsim.run(study))
    assert results.seconds.equals(seconds)
