import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import joblib
import pytest

from mcsim.simulation.engine.workers.pools import as_joblib_would

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(project, tmp_path_factory):
    """A scheduler's address and two workers on loopback, and their folder, without the study."""
    folder = tmp_path_factory.mktemp("cluster")
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "scheduler.json"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *shared]
            options = {"cwd": folder, "env": project.environment, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        deadline = time.monotonic() + 60
        while not (folder / "scheduler.json").exists():
            assert time.monotonic() < deadline
            time.sleep(0.1)
        with distributed.Client(scheduler_file=folder / "scheduler.json") as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((folder / "scheduler.json").read_text())["address"], workers, folder


def test_a_cluster_without_the_files_survives_a_lost_worker_and_a_crash(project, cluster):
    address, workers, _ = cluster
    Path("values.txt").write_text("\n".join(map(str, range(-20, 21))))
    project.edit('normal"', 'from_file"\ntable = "values.txt"')
    project.edit("replicates = 20", "replicates = 100")
    project.add('slow = { use = "own.py:slow" }')
    project.add('late = { use = "own.py:late" }')
    late = "def late(x, rng):\n    from parts import last\n\n    return last.of(x, rng)\n\n\n"
    project.edit("def slow", late + "def slow", "own.py")
    Path("parts").mkdir()
    Path("parts/last.py").write_text(
        "import os\n\ndef of(x, rng):\n    return os._exit(3) if rng.random() < 0.015 else x[-1]\n"
    )
    expected = project.run(out=False, jobs=2)
    assert (expected.status == 3).any()

    def disturb(done, total):
        if not done:
            for name in ("own.py", "helper.py", "values.txt", "parts/last.py"):
                Path(name).unlink()
        if done > total / 4:
            workers[0].kill()

    project.assert_same(project.run(scheduler=address, progress=disturb), expected)
    assert workers[0].poll() is not None
    assert workers[1].poll() is None


def test_a_change_to_a_file_that_only_the_workers_have_is_noticed(project, cluster):
    address, _, folder = cluster
    project.edit("own.py:normal", "own.py:remote")
    # A method with a `check` has the generator tried here, where it finds no file.
    project.define("""
        def remote(rng, n, scale):
            return float(Path("level.txt").read_text()) + np.zeros(n)

        mean.check = lambda sample: None
    """)
    for level, computed in (2, 80), (2, 0), (3, 80):
        (folder / "level.txt").write_text(str(level))
        results = project.run(scheduler=address)
        assert (results.error.sel(estimator="mean") == level**2).all()
        assert project.computed == computed


def test_a_client_may_be_given_and_is_left_open(project):
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 1, "protocol": "tcp"}
    with distributed.Client(**options, dashboard_address="127.0.0.1:0", host="127.0.0.1") as client:
        project.assert_as_fresh(project.run(scheduler=client), jobs=1)
        assert client.submit(abs, -1).result() == 1
        with joblib.parallel_config("dask"):
            assert as_joblib_would(None, None)[1] is client
