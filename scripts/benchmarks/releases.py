"""The main study and the first use, beside another checkout of mcsim and beside R."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import mcsim
from mcsim.catalogue import scenario_folder
from scripts.benchmarks.peers import r_seconds
from scripts.benchmarks.shapes import Shape
from scripts.benchmarks.timing import figure

_HERE = Path(mcsim.__file__).parents[1]
_STUDY = ["run", str(scenario_folder() / "30pct.toml")]
_REPLICATES = 1000
_ROUNDS = 3


class Seconds(NamedTuple):
    wall: float
    cpu: float


def study(release: Path | None) -> Iterator[dict[str, str]]:
    """The command on one core, and its replicates alone: the same less a run of one replicate."""
    checkouts = [_HERE, release] if release else [_HERE]
    for checkout in checkouts:
        _command(checkout, [*_STUDY, "--replicates", "1"])
    rounds = [
        [
            [
                _command(checkout, [*_STUDY, "--jobs", "1", "--replicates", str(count)]).cpu
                for count in (1, _REPLICATES)
            ]
            for checkout in checkouts
        ]
        for _ in range(_ROUNDS)
    ]
    start, whole = np.min(rounds, axis=0).T
    in_r = r_seconds("study.R", 20)
    for name, seconds in ("The command", whole), ("Without start-up", whole - start):
        yield {
            f"{_REPLICATES:,} replicates": name,
            "CPU seconds": figure(seconds[0]),
            **_beside("Release", seconds[1] if release else None, seconds[0]),
            **_beside("R", in_r and in_r * _REPLICATES, seconds[0]),
        }


def first_use(release: Path | None) -> Iterator[dict[str, str]]:
    """How much longer a command takes, on the clock, with an empty cache than with a full one."""
    with tempfile.TemporaryDirectory() as folder:
        table, sample = Path(folder, "31.csv"), Shape(31, 3).samples(latent=False)[0]
        rows = np.column_stack([sample.X, sample.y])
        np.savetxt(table, rows, fmt="%.4g", delimiter=",", header="a,b,c,y", comments="")
        for name, arguments in (
            ("The main study", [*_STUDY, "--replicates", "1"]),
            ("`fit` on 31 rows", ["fit", str(table), "--response", "y"]),
        ):
            wait = _wait(_HERE, arguments)
            yield {
                "First use": name,
                "Wait, seconds": figure(wait.wall),
                "CPU seconds": figure(wait.cpu),
                **_beside("Release", release and _wait(release, arguments).wall, wait.wall),
            }


def _beside(name: str, theirs: float | None, ours: float) -> dict[str, str]:
    if not theirs:
        return {}
    return {f"{name}, seconds": figure(theirs), f"{name}, ×": f"{theirs / ours:.2f}"}


def _wait(checkout: Path, arguments: list[str]) -> Seconds:
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (_command(checkout, arguments, NUMBA_CACHE_DIR=cache) for _ in range(2))
    return Seconds(cold.wall - warm.wall, cold.cpu - warm.cpu)


def _command(checkout: Path, arguments: list[str], **variables: str) -> Seconds:
    """Run mcsim from this checkout, in an empty folder."""
    environment = os.environ | variables | {"PYTHONPATH": str(checkout.resolve())}
    with tempfile.TemporaryDirectory() as folder:
        output = ["--out", "results.nc"] if arguments[0] == "run" else []
        command = [sys.executable, "-m", "mcsim", *arguments, *output]
        wall, cpu = time.perf_counter(), _children_cpu()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise subprocess.SubprocessError(f"{' '.join(command)} failed:\n{done.stderr}")
        return Seconds(time.perf_counter() - wall, _children_cpu() - cpu)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
