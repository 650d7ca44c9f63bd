"""Each command as a user types it: wall time with start-up, and its largest process."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import psutil

from mcsim.catalogue import scenario_folder
from scripts.benchmarks.fits import METHODS
from scripts.benchmarks.peers import r_seconds
from scripts.benchmarks.shapes import Shape
from scripts.benchmarks.timing import figure

_TRIVIAL_STUDY = """
seed = 1
replicates = 1000000
metrics = ["trivial.py:score"]
data = { generator = "trivial.py:draw" }
methods = { constant = { use = "trivial.py:estimate" } }
"""
_TRIVIAL_CODE = """
def draw(rng): return rng.random()
def estimate(sample, rng): return sample
def score(sample, estimate): return estimate
"""


def measure() -> Iterator[dict[str, str]]:
    """Run the commands in an empty folder, after the kernels have been compiled."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_inputs(folder)
        run(folder, "run 30pct.toml --replicates 2 --out warm.nc")
        for method in METHODS:
            run(folder, f"fit 100.csv --response y --method {method}")
        for arguments, peer, peer_seconds in _cases(folder):
            seconds, memory = run(folder, arguments)
            yield {
                "Command": f"`{arguments}`",
                "Seconds": figure(seconds),
                "Peak, MB": figure(memory / 1e6),
                "Peer, seconds": f"{peer} {figure(peer_seconds)}" if peer_seconds else "–",
                "×": f"{peer_seconds / seconds:.1f}" if peer_seconds else "–",
            }


def _write_inputs(folder: Path) -> None:
    (folder / "30pct.toml").write_bytes((scenario_folder() / "30pct.toml").read_bytes())
    (folder / "trivial.toml").write_text(_TRIVIAL_STUDY)
    (folder / "trivial.py").write_text(_TRIVIAL_CODE)
    for shape in Shape(100, 5), Shape(10_000, 20), Shape(100_000, 20):
        sample = shape.samples(latent=True)[0]
        table = pd.DataFrame(sample.X).add_prefix("x").assign(y=sample.y)
        table.to_csv(folder / f"{shape.n}.csv", index=False, float_format="%.6g")


def _cases(folder: Path) -> Iterator[tuple[str, str, float | None]]:
    # R's study is timed on 50 replicates and scaled, as if a second core doubled its speed.
    replicate = r_seconds("study.R", 50)
    for replicates, jobs in (10, 1), (1000, 1), (1000, 2), (10_000, 1), (10_000, 2):
        options = f"--replicates {replicates} --jobs {jobs} --out {replicates}-{jobs}.nc"
        yield f"run 30pct.toml {options}", "R", replicate and replicate * replicates / jobs
    for arguments in (
        "run 30pct.toml --out 1000-1.nc",
        "run trivial.toml --jobs 1",
        "--help",
        "list",
        "new starter",
        "replay 30pct.toml --method RSIMPLS --replicate 3 --at contamination=vertical",
        "table 1000-1.nc",
        "table 10000-1.nc",
        "table 1000-1.nc --baseline RSIMPLS --format latex",
        "plot 1000-1.nc --out figure.png",
        "plot 10000-1.nc --out figure.png",
        "report 1000-1.nc --out page.html",
        "report 10000-1.nc --out page.html",
        "reproduce pls",
        "reproduce krr",
        "fit 100.csv --response y --report fit.html",
        *(f"fit 10000.csv --response y --method {method}" for method in METHODS),
        "fit 100000.csv --response y",
    ):
        yield arguments, "", None
    for table in "100.csv", "100000.csv":
        yield f"fit {table} --response y --method mm", "lmrob", r_seconds("fit.R", folder / table)


def run(folder: Path, arguments: str) -> tuple[float, int]:
    """The wall time, and the most resident memory seen in any one process."""
    command = [sys.executable, "-m", "mcsim", *arguments.split()]
    with tempfile.TemporaryFile("w+") as output:
        start, memory = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                memory = max(memory, *(member.memory_info().rss for member in family))
                # Look less often as time goes on, to leave the cores to the command.
                process.wait(timeout=0.02 + (time.perf_counter() - start) / 20)
        seconds = time.perf_counter() - start
        if process.returncode:
            output.seek(0)
            raise subprocess.SubprocessError(f"mcsim {arguments} failed:\n{output.read()}")
    return seconds, memory
