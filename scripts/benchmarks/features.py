"""A simulation paper's steps and a model's, each on a small and a large input. None has a peer."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mcsim import estimators
from scripts.benchmarks.commands import run
from scripts.benchmarks.timing import cpu_seconds, figure

_STUDY = """
seed = 1
replicates = 1
estimands = ["x1", "x2"]
data = { generator = "linear", errors = "t" }
vary = { n = [20, 40, 80], slopes = [0.0, 0.5] }
methods = { OLS = "ols", Huber = "huber" }
"""
_REPLICATES = 200, 20_000
_STUDY_COMMANDS = [
    "run study.toml --replicates {size} --out whole.nc",
    "run study.toml --replicates {size} --shard 1/2 --out 1.nc",
    "run study.toml --replicates {size} --shard 2/2 --out 2.nc",
    "merge 1.nc 2.nc --out merged.nc",
    "table whole.nc",
    "table whole.nc --measure coverage --worst-over n",
    "table whole.nc --measure rejection --at slopes=0.5 --crossing n --target 0.8",
    "plot whole.nc --out zip.png --kind zip --at n=20",
    "plot whole.nc --out lollipop.png --kind lollipop --measure bias",
    "plot whole.nc --out heat.png --kind heat --measure coverage",
    "report whole.nc --out page.html",
    "export whole.nc --out long.csv",
    "import long.csv --out imported.nc --method method --replicate replicate --estimate estimate "
    "--se se --truth truth --estimand estimand --by n --by slopes",
]
_ROWS = 300, 100_000
_TABLE_COMMANDS = [
    "fit table.csv --response y",
    "fit table.csv --response y --method mm --save model.json",
    "fit table.csv --response y --method mm --report page.html",
    "fit table.csv --response y --method huber --group site",
    "fit table.csv --formula y~log(size)+kind*a --method mm",
    "fit gaps.csv --response y --fill-missing",
    "fit table.xlsx --response y --method ols",
    "predict model.json table.csv --out predicted.csv",
]
_SPECTRA = (60, 200), (600, 700)
_SPECTRA_COMMANDS = [
    "fit spectra.csv --response y --label sample --save model.json",
    "fit spectra.csv --response y --label sample --preprocess snv,savgol:11:2:1",
    "fit spectra.csv --response y --label sample --method pls --report page.html",
    "fit spectra.csv --response y --label sample --method rsimpls",
    "predict model.json spectra.csv --out predicted.csv",
]
_TABLE_CALLS = [
    "MM().fit(X, y).summary()",
    "MM().fit(X, y).predict_interval(X)",
    "LTS().fit(X, y).conf_int()",
    "L1().fit(X, y).conf_int()",
    "RobustPLS('cv').fit(X, y).conf_int()",
]
_SPECTRA_CALLS = [
    "CellRepair().fit_transform(X)",
    "PLS('cv').fit(X, y).predict_interval(X)",
    "RobustPLS('cv').fit(X, y).predict_interval(X)",
    "RSIMPLS('cv').fit(X, y)",
    "PRM('cv').fit(X, y)",
]


def measure() -> Iterator[dict[str, str]]:
    """Commands on the clock, with their start-up; the classes' calls in processor time."""
    for commands, write, sizes in (
        (_STUDY_COMMANDS, _write_study, _REPLICATES),
        (_TABLE_COMMANDS, _write_tables, _ROWS),
        (_SPECTRA_COMMANDS, _write_spectra, _SPECTRA),
    ):
        # The first round compiles.
        _, small, large = (_commands(commands, write, size) for size in (sizes[0], *sizes))
        for command, first, second in zip(commands, small, large, strict=True):
            yield _row(command.replace("{size}", "N"), sizes, first, second)
    for calls, make, sizes in (_TABLE_CALLS, _table, _ROWS), (_SPECTRA_CALLS, _spectra, _SPECTRA):
        tables = [make(size).drop(columns="sample", errors="ignore") for size in sizes]
        for call in calls:
            _, small, large = (_call_seconds(call, table) for table in (tables[0], *tables))
            yield _row(call, sizes, small, large)


def _row(what: str, sizes: tuple, small: float, large: float) -> dict[str, str]:
    shown = [" × ".join(f"{number:,}" for number in np.atleast_1d(size)) for size in sizes]
    return {
        "What": f"`{what}`",
        "Sizes": " and ".join(shown),
        "Small, seconds": figure(small),
        "Large, seconds": figure(large),
    }


def _commands(commands: list[str], write: Callable[..., None], size: object) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        write(Path(name), size)
        return [run(Path(name), command.format(size=size))[0] for command in commands]


def _call_seconds(call: str, table: pd.DataFrame) -> float:
    names = vars(estimators) | {"X": table.drop(columns="y"), "y": table["y"]}
    return cpu_seconds(lambda code: eval(code, names), [compile(call, call, "eval")])


def _write_study(folder: Path, _replicates: int) -> None:
    (folder / "study.toml").write_text(_STUDY)


def _table(n: int) -> pd.DataFrame:
    """Mixed units, a skewed column, two categories, and 5% of wrong responses."""
    rng = np.random.default_rng(n)
    kind, site = rng.integers(4, size=n), rng.integers(25, size=n)
    table = pd.DataFrame(rng.normal(size=(n, 5)) * [1, 1, 10, 100, 0.1], columns=[*"abcde"])
    table["size"] = rng.lognormal(size=n)
    table["y"] = table["a"] + table["c"] / 10 + kind + site / 10 + rng.standard_t(5, n)
    table.loc[rng.random(n) < 0.05, "y"] += 20
    names = {"kind": [f"kind {k}" for k in kind], "site": [f"site {k}" for k in site]}
    return table.round(5).assign(**names)


def _write_tables(folder: Path, n: int) -> None:
    table = _table(n)
    table.to_csv(folder / "table.csv", index=False)
    table.to_excel(folder / "table.xlsx", index=False)
    table.loc[::17, "b"] = np.nan
    table.to_csv(folder / "gaps.csv", index=False)


def _spectra(size: tuple[int, int]) -> pd.DataFrame:
    """Three scans of each mixture of twelve overlapping bands."""
    (n, p), rng = size, np.random.default_rng(size)
    bands = np.exp(-(((np.linspace(0, 1, p) - rng.random((12, 1))) / 0.08) ** 2))
    amounts = rng.gamma(4, size=(n // 3, 12)).repeat(3, axis=0)
    X = rng.normal(1, 0.02, (n, 1)) * (amounts @ bands) + rng.normal(0, 0.02, (n, p))
    table = pd.DataFrame(X.round(5), columns=[f"nm{1000 + j}" for j in range(p)])
    return table.assign(y=amounts[:, 0].round(2), sample=[f"s{i // 3}" for i in range(n)])


def _write_spectra(folder: Path, size: tuple[int, int]) -> None:
    _spectra(size).to_csv(folder / "spectra.csv", index=False)
