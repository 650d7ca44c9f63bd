"""A small study in a temporary folder, with the means to edit it and to run it."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import mcsim

STUDY = """\
title = "Location"
seed = 7
replicates = 20
metrics = ["own.py:error"]

[data]
generator = "own.py:normal"
n = 9

[vary]
scale = [1, 3]

[methods]
mean = { use = "own.py:mean" }
noisy = { use = "own.py:noisy", amount = 0.5 }
"""

OWN = """\
import os
import time
import warnings
from pathlib import Path

import numpy as np

from helper import centre


def normal(rng, n, scale=1):
    return scale * rng.standard_normal(n)


def mean(sample, rng):
    return sample.mean()


def noisy(sample, rng, amount):
    return centre(sample) + amount * rng.standard_normal()


def error(sample, estimate):
    return estimate**2


def size(sample, estimate):
    return abs(estimate)


def slow(sample, rng):
    time.sleep(0.01)
    return rng.random()


def from_file(rng, n, scale, table: Path):
    return scale * rng.choice(np.loadtxt(table), n)


def fragile(sample, rng, how, above=1.0):
    if sample[0] / sample.std() > above:
        if how == "raise":
            raise ZeroDivisionError("no luck")
        if how == "nan":
            return np.nan
        if how == "exit":
            raise SystemExit(3)
        if how == "crash":
            os._exit(3)
        if how == "hang":
            sum(range(10**12))  # holds the interpreter's lock, as compiled code may
        warnings.warn("a near thing")
    return sample.mean()
"""

HELPER = "import numpy as np\n\n\ndef centre(values):\n    return np.median(values)\n"


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "results" / "study.nc"
        self.environment = os.environ | {"PYTHONPATH": str(Path(mcsim.__file__).parents[1])}
        for name, text in {"study.toml": STUDY, "own.py": OWN, "helper.py": HELPER}.items():
            (folder / name).write_text(text)

    def edit(self, old, new, file="study.toml"):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def add(self, line):
        self.edit("[methods]\n", f"[methods]\n{line}\n")

    def define(self, code, line=None):
        """Add to the study's code, and perhaps a line to its methods."""
        with (self.folder / "own.py").open("a") as file:
            file.write(f"\n\n{textwrap.dedent(code)}\n")
        if line:
            self.add(line)

    def run(self, **options):
        """The results. `computed` is then the number of fits that were not stored."""
        seen = []
        options = {"jobs": 1, "progress": lambda done, _: seen.append(done)} | options
        results = mcsim.run(self.folder / "study.toml", **options)
        self.computed = seen and seen[-1] - seen[0]
        return results

    def assert_as_fresh(self, results, **options):
        self.assert_same(results, mcsim.run(self.folder / "study.toml", out=False, **options))

    @staticmethod
    def assert_same(results, expected):
        results, expected = results.drop_vars("seconds"), expected.drop_vars("seconds")
        assert list(results.data_vars) == list(expected.data_vars)
        assert results.equals(expected)
        assert results.attrs["messages"] == expected.attrs["messages"]
        assert np.all(results.status >= 0)

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "mcsim", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.environment, **pipes, **options)

    def command(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            output, errors = process.communicate(timeout=120)
        return process.returncode, output, errors


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture
def here(project, monkeypatch):
    """The project, run in this process, which spares the start of a worker for each run."""
    monkeypatch.setattr(mcsim.Study, "has_objects", True)
    return project
