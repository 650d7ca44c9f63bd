import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import mcsim

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def wait_for_calls(count):
    deadline = time.monotonic() + 60
    while not Path("calls").exists() or Path("calls").stat().st_size < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def counted(project):
    """A study of about four seconds, whose slow method adds a byte to a file at each call."""
    project.add('slow = { use = "own.py:slow" }')
    project.edit("replicates = 20", "replicates = 200")
    project.edit("time.sleep(0.01)", "pass", "own.py")
    project.expected = project.run(out=False)
    counting = "with open('calls', 'a') as file:\n        file.write('.')\n    time.sleep(0.01)"
    project.edit("pass", counting, "own.py")
    return project


@posix
def test_signals_and_kills_keep_finished_work(counted):
    for number, calls in (signal.SIGINT, 70), (signal.SIGTERM, 140), (signal.SIGKILL, 330):
        with counted.start("run", "study.toml", "--jobs", "1") as process:
            wait_for_calls(calls)
            if number == signal.SIGINT:
                with pytest.raises(mcsim.InputError, match="another run is writing"):
                    counted.run()
            process.send_signal(number)
            errors = process.communicate(timeout=30)[1]
        assert process.returncode != 0
        assert "Traceback" not in errors
        if number != signal.SIGKILL:
            kept = re.search(r"with (\d+) of 1,200 fits kept. Run the same command", errors)
            assert int(kept[1]) > 0
    counted.run(jobs=2)
    assert counted.computed < 1200 - int(kept[1])
    counted.assert_same(mcsim.open_results(counted.out), counted.expected)
    assert [path.name for path in counted.out.parent.iterdir()] == ["study.nc"]


def test_an_interrupted_run_is_not_mixed_with_edited_code(project, caplog):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project.run(progress=interrupt)
    project.edit("median", "max", "helper.py")
    project.assert_as_fresh(project.run())
    assert 40 < project.computed < 80
    assert "method noisy changed" in caplog.text


def test_an_edit_during_a_run_does_not_reach_it(project):
    expected = project.run(out=False)

    def edit(done, total):
        if not done:
            project.edit("median", "max", "helper.py")

    project.assert_same(project.run(progress=edit), expected)


@posix
@pytest.mark.parametrize("replicates", [50_000, 1_300])
def test_a_full_disk_leaves_earlier_results_whole(project, replicates):
    import resource

    project.run(replicates=1000)
    saved = project.out.read_bytes()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved), len(saved)))

    arguments = "run", "study.toml", "--replicates", str(replicates)
    status, _, errors = project.command(*arguments, preexec_fn=limit_file_size)
    assert status == 1
    assert "cannot write" in errors
    assert "Traceback" not in errors
    assert project.out.read_bytes() == saved
    project.assert_as_fresh(project.run(replicates=1300), replicates=1300)
    assert project.computed <= 1200


def test_what_is_known_early_is_refused_early(project, monkeypatch):
    with pytest.raises(mcsim.InputError, match="cannot write"):
        project.run(out="study.toml/inside.nc")
    with pytest.raises(mcsim.InputError, match="is not a file"):
        project.run(out=project.folder)
    with pytest.raises(mcsim.InputError, match=r"4,000,000,000 fits.* 88.0 GB; the limit is 8 GB"):
        project.run(replicates=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(mcsim.InputError, match="MB of disk space"):
        project.run()
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(mcsim.InputError, match="read-only"):
        project.run()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a closed pipe")
def test_a_worker_in_compiled_code_ends_with_a_killed_run(project):
    code = "def stuck(x, rng):\n    Path('calls').write_text('.')\n    sum(range(10**10))"
    project.define(code, "stuck = 'own.py:stuck'")
    with project.start("run", "study.toml", "--jobs", "1") as process:
        wait_for_calls(1)
        process.kill()
        process.communicate(timeout=10)  # the worker holds standard error open while it lives
