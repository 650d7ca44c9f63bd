import functools
import sys
import time
from pathlib import Path

import joblib
import pytest

import mcsim
from mcsim.simulation.engine.workers.pools import ThisMachine, as_joblib_would


def test_jobs_mean_what_they_do_in_joblib(monkeypatch):
    def workers(jobs):
        return ThisMachine(None, as_joblib_would(jobs, None)[0]).size

    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    assert list(map(workers, [None, 3, -1, -2, -99])) == [8, 3, 8, 7, 1]
    with joblib.parallel_config(n_jobs=-3):
        assert list(map(workers, [None, 2])) == [6, 2]
    for jobs in 0, 1.5, "2", 5000:
        with pytest.raises(mcsim.InputError, match="jobs: should be"):
            workers(jobs)


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
def test_a_method_may_use_joblib_and_leaves_no_process(project, monkeypatch):
    def is_alive(process):
        status = Path(f"/proc/{process}/status")
        return status.exists() and "zombie" not in status.read_text()

    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    project.define("""
        from joblib import Parallel, delayed
        def process():
            assert "MALLOC_TRIM_THRESHOLD_" not in os.environ
            return os.getpid()
        def nested(x, rng, backend=None):
            return Parallel(2, backend)(delayed(process)() for _ in range(2))[0]
    """)
    project.add('plain = "own.py:nested"\nloky = { use = "own.py:nested", backend = "loky" }')
    project.edit("own.py:error", "own.py:size")
    processes = project.run(replicates=1)["size"].sel(estimator=["plain", "loky"]).values
    assert (processes[:, 0] != processes[:, 1]).all()
    deadline = time.monotonic() + 10
    while any(is_alive(int(process)) for process in processes.flat):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_notebooks_cached_function_reaches_the_workers():
    @functools.cache
    def factorial(k):
        return k * factorial(k - 1) if k else 1

    study = mcsim.Study(
        seed=1,
        replicates=2,
        data={"generator": lambda rng: rng.random()},
        methods={"m": lambda sample, rng: factorial(4)},
        metrics={"value": lambda sample, estimate: estimate},
    )
    assert (mcsim.run(study, jobs=2).value == 24).all()
