"""The other programs that do each method's job, and their times."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from direpack import sprm
from ikpls.numpy import PLS
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import HuberRegressor, LinearRegression

from mcsim import Sample
from scripts.benchmarks.shapes import Shape
from scripts.benchmarks.timing import cpu_seconds

# A peer is stopped after this long, which then counts as its time.
PATIENCE = 30

_IN_PYTHON: dict[str, Callable[[Sample], object]] = {
    "ikpls": lambda s: PLS(1, scale_X=False, scale_Y=False).fit(s.X, s.y, 2),
    "PLSRegression": lambda s: PLSRegression(2, scale=False).fit(s.X, s.y),
    "sprm": lambda s: sprm(2, eta=0.0, fun="Fair", scale="None", verbose=False).fit(s.X, s.y),
    "LinearRegression": lambda s: LinearRegression().fit(s.X, s.y),
    "HuberRegressor": lambda s: HuberRegressor().fit(s.X, s.y),
}

# No peer offers the robust PLS methods whole, so each is set against its costliest stage alone.
_PEERS = {
    "pls": ["pls::kernelpls.fit", "pls::kernelpls.fit(stripped)", "ikpls", "PLSRegression"],
    "pls_sd": ["rrcov::CovSde"],
    "pls_kursd": ["robustbase::covMcd"],
    "rsimpls": ["rrcov::PcaHubert"],
    "robust_pls": ["rrcov::PcaHubert"],
    "prm": ["sprm"],
    "ols": ["stats::lm.fit", "LinearRegression"],
    "wls": ["stats::lm.wfit"],
    "huber": ["MASS::rlm", "HuberRegressor"],
    "mm": ["robustbase::lmrob.fit"],
    "krr": ["robustbase::lmrob.fit"],
    "lts": ["robustbase::ltsReg"],
    "l1": ["quantreg::rq.fit.br", "quantreg::rq.fit.fnb", "quantreg::rq.fit.pfn"],
}


def peer_seconds(method: str, shape: Shape, latent: bool) -> dict[str, float]:
    """The CPU time of each peer that is installed and can fit these data."""
    names = _PEERS[method]
    if shape.n > 20_000:
        # These take minutes here.
        names = [name for name in names if not name.endswith((".br", "sprm"))]
    if shape.q > 1:
        names = [name for name in names if name != "sprm"]
    times = {name.rpartition(":")[2]: _seconds(name, shape, latent) for name in names}
    return {name: seconds for name, seconds in times.items() if seconds}


@cache
def _seconds(peer: str, shape: Shape, latent: bool) -> float | None:
    samples = shape.samples(latent)
    if peer in _IN_PYTHON:
        return cpu_seconds(_IN_PYTHON[peer], samples)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples")
        np.array([np.column_stack([sample.X, sample.y]).T for sample in samples]).tofile(path)
        try:
            return r_seconds("peers.R", path, shape.n, shape.p, shape.q, len(samples), peer)
        except subprocess.TimeoutExpired:
            return PATIENCE / len(samples)


def r_seconds(script: str, *arguments: object) -> float | None:
    """The time that an R script of this folder prints last; None without R or if it fails."""
    if not shutil.which("Rscript"):
        return None
    command = ["Rscript", str(Path(__file__).with_name(script)), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    return None if done.returncode else float(done.stdout.split()[-1])
