import shlex
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcsim
from mcsim.simulation.engine.fits.validity import is_valid
from mcsim.simulation.engine.streams import Streams
from mcsim.simulation.results.layout import Status, messages

SAMPLES = np.array([Streams(7)(replicate).standard_normal(9) for replicate in range(20)])
LEADS = SAMPLES[:, 0] / SAMPLES.std(axis=1)
THRESHOLD = np.sort(LEADS)[-3:-1].mean()


@pytest.mark.parametrize(
    ("how", "status", "message"),
    [
        ("raise", Status.EXCEPTION, "ZeroDivisionError: no luck"),
        ("exit", Status.EXCEPTION, "SystemExit: 3"),
        ("nan", Status.NON_FINITE, "the estimate holds NaN or infinity"),
        ("crash", Status.CRASHED, "the process died (exit status 3)"),
        ("hang", Status.TIMED_OUT, "took longer than 0.5 s"),
        ("warn", Status.SUCCESS, "UserWarning: a near thing"),
    ],
)
def test_trouble_marks_that_method_and_replicate_only(project, how, status, message):
    project.edit("[1, 3]", "[1]")
    others = project.run(out=False).error
    project.add(f'fragile = {{ use = "own.py:fragile", how = "{how}", above = {THRESHOLD} }}')
    if how == "hang":
        project.edit("seed", "time_limit = 0.5\nseed")
    results = project.run(jobs=2)
    fragile, hit = results.sel(estimator="fragile", scale=1), LEADS > THRESHOLD
    assert fragile.status.values.tolist() == (hit * status).tolist()
    assert [messages(results)[i] for i in fragile.message.values] == [message * int(h) for h in hit]
    expected = np.where(hit & (status > 0), np.nan, others.sel(estimator="mean", scale=1))
    np.testing.assert_array_equal(fragile.error, expected)
    assert results.error.sel(estimator=["mean", "noisy"]).equals(others)
    project.run()
    assert project.computed == 0
    if how == "hang":
        project.edit("time_limit = 0.5", "time_limit = 0.6")
        project.run(jobs=2)
        assert project.computed == 2


def test_a_worker_killed_from_outside_leaves_no_mark(project):
    once = "    if not os.path.exists('died'):\n        os.mkdir('died')\n        os._exit(9)\n"
    project.edit("def mean(sample, rng):\n", "def mean(sample, rng):\n" + once, "own.py")
    assert (project.run().status == 0).all()
    assert Path("died").exists()


def test_failures_of_generators_metrics_and_fits_are_told_apart():
    def generator(rng, broken):
        return 1 / (not broken)

    def score(sample, fit):
        return {1: None, 2: np.inf, 3: 3.0, 5: np.nan}[fit.coef[0]]

    fits = {str(c): mcsim.Fit(np.array([c]), converged=c != 3) for c in (1, 2, 3, 4, 5, np.inf)}
    study = mcsim.Study(
        seed=0,
        replicates=1,
        metrics=[score],
        data={"generator": generator},
        vary={"broken": [False, True]},
        methods={label: lambda *_, fit=fit: fit for label, fit in fits.items()},
    )
    results = mcsim.run(study, jobs=1).isel(replicate=0)
    texts = np.array(messages(results))[results.message]
    assert results.status.values.tolist() == [[0, 0, 0, 0, 0, 2], [1] * 6]
    assert [text[:22] for text in texts[0, [2, 5]]] == [
        "RuntimeWarning: the fi",
        "the estimate holds NaN",
    ]
    own = np.array(messages(results))[results.metric_message[0, :, 0]]
    assert own.tolist() == ["", "", "", "KeyError: np.int64(4)", "the value is NaN", ""]
    assert set(texts[1]) == {"the generator: ZeroDivisionError: division by zero"}
    np.testing.assert_array_equal(results.score[0], [np.nan, np.inf, 3, np.nan, np.nan, np.nan])


def test_a_method_that_fails_everywhere_is_reported_and_can_be_replayed(project):
    project.add('"it\'s bad" = { use = "own.py:fragile", how = "raise", above = -99 }')
    status, output, errors = project.command("run", "study.toml")
    assert status == 1
    assert "it's bad has failed in all its" in errors
    assert "40 x exception: ZeroDivisionError: no luck" in output
    assert (mcsim.open_results(project.out).status.sel(estimator="mean") == 0).all()

    (line,) = [line for line in output.splitlines() if "mcsim replay" in line]
    status, _, errors = project.command(*shlex.split(line)[1:])
    assert status == 1
    assert 'raise ZeroDivisionError("no luck")' in errors
    project.run()
    assert project.computed == 40


def test_a_method_that_always_crashes_is_given_up(project, monkeypatch):
    monkeypatch.setattr("mcsim.simulation.engine.schedule._DEATHS_TO_GIVE_UP", 2)
    project.add('fragile = { use = "own.py:fragile", how = "crash", above = -99 }')
    status = project.run(replicates=500).status
    assert set(status.sel(estimator="fragile").values.flat) == {Status.CRASHED, Status.NOT_RUN}
    assert (status.sel(estimator=["mean", "noisy"]) == 0).all()


def test_replay_gives_the_stored_value(project):
    stored = project.run().error.sel(scale=3, estimator="noisy", replicate=11).item()
    arguments = "replay", "study.toml", "--method", "noisy", "--replicate", "11"
    assert project.command(*arguments, "--at", "scale=3.0")[:2] == (0, f"error = {stored!r}\n")
    for at, message in [({}, "give the level of scale"), ({"scale": 2}, "has no level 2")]:
        with pytest.raises(mcsim.InputError, match=message):
            mcsim.replay("study.toml", "noisy", 11, at)


@dataclass
class Record:
    interval: object


class Plain:
    def __init__(self, interval):
        self.interval = interval


@pytest.mark.parametrize(
    "nest",
    [
        tuple,
        np.array,
        pd.Series,
        Record,
        Plain,
        lambda ends: {"fit": [{"interval": tuple(ends)}]},
        lambda ends: {"interval": np.array(ends, np.float32)},
        lambda ends: pd.DataFrame({"end": ["low", "high"], "value": ends}),
        lambda ends: np.array([tuple(ends)], [("low", float), ("high", float)]),
    ],
)
def test_nan_fails_an_estimate_at_any_depth_and_an_infinite_bound_does_not(nest):
    assert is_valid(nest([0.0, 1.0]))
    assert is_valid(nest([0.0, np.inf]))
    assert not is_valid(nest([0.0, np.nan]))


@pytest.mark.parametrize(
    "failure",
    [
        "raise MemoryError",
        "raise ValueError from OSError(errno.ENOSPC, 'No space left on device')",
        "raise subprocess.CalledProcessError(-9, 'Rscript')",
    ],
)
@pytest.mark.parametrize("where", ["    return sample.mean()\n\n\ndef n", "    return estimate**2"])
def test_a_failure_of_the_machine_is_not_the_methods(here, command, monkeypatch, failure, where):
    here.edit("import os", "import errno\nimport os\nimport subprocess", "own.py")
    here.edit(where, f"    if sample[0] > 1 and os.getenv('FULL'): {failure}\n{where}", "own.py")
    monkeypatch.setenv("FULL", "yes")
    status, _, errors = command("run", "study.toml", "--jobs", "1")
    assert (status, "the machine failed" in errors) == (1, True)
    stored = mcsim.open_results(here.out).status
    assert set(stored.values.flat) == {Status.SUCCESS, Status.NOT_RUN}
    monkeypatch.delenv("FULL")
    here.assert_as_fresh(here.run(), jobs=1)
    assert here.computed == (stored == Status.NOT_RUN).sum()


def test_a_metric_that_ends_the_process_fails_alone(project):
    project.edit("[1, 3]", "[1]")
    project.edit("noisy = ", "# noisy = ")
    project.define(f"""
        def deadly(sample, estimate):
            return os._exit(3) if sample[0] / sample.std() >= {LEADS.max() - 1e-9} else 1
    """)
    project.edit('"own.py:error"', '"own.py:deadly", "own.py:error"')
    results = project.run().isel(scale=0, estimator=0)
    np.testing.assert_allclose(results.error, SAMPLES.mean(axis=1) ** 2)
    assert np.flatnonzero(results.deadly.isnull()).tolist() == [LEADS.argmax()]
    assert messages(results) == ["", "the process died (exit status 3)"]


def test_masked_and_missing_values_are_no_successes():
    for missing in np.ma.masked, np.ma.array([1.0, 2.0], mask=[1, 0]), pd.NA, deque([np.nan]):
        assert not is_valid({"interval": (missing, 1.0)})
    assert is_valid(np.ma.array([1.0, 2.0]))
