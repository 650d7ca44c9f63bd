"""`reproduce pls`: run the slides' two studies, and set their tables beside the printed ones."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from itertools import product

import xarray as xr

from mcsim.catalogue import scenario_folder
from mcsim.papers.pls import comparison, survey
from mcsim.papers.pls.comparison import Published, Simulated, Simulation
from mcsim.papers.reproduction import Progress, Reproduction
from mcsim.render import numbers
from mcsim.render.formats import as_csv
from mcsim.render.grid import Grid
from mcsim.simulation.analysis.cells import Cells
from mcsim.simulation.analysis.request import Request
from mcsim.simulation.analysis.summary import summarize
from mcsim.simulation.engine.runner import run
from mcsim.simulation.report import tables
from mcsim.simulation.report.entries import Look
from mcsim.simulation.report.plots import plot
from mcsim.simulation.study.schema import Study

LEVELS = (10, 30)
ROW_NAMES = {
    "angle": "Mean(Angle)",
    "scaled_coef_error": "Norm(beta)",
    "signal_error_sd": "MSE(sigma_e)",
}
# The slides' formulas for two schemes can be read in a second way.
SHIFTED = {"orthogonal": "orthogonal_shifted", "concentrated": "concentrated_shifted"}
HALF = "RSIMPLS-0.5"

RULE = (
    "Cells are mean (sd). The verdict is yes if no fit failed and the means differ by at most "
    f"{comparison.ROUNDING} for rounding plus {comparison.STANDARD_ERRORS} Monte Carlo standard "
    "errors of their difference, both sides' taken from the published sd. It is near if PLS-SD, "
    f"whose settings were fitted, needs up to {comparison.FITTED['PLS-SD']:.0%} more. Clean blocks "
    "should agree with their stated scheme, and all others with bad leverage."
)
INFERRED = (
    "Inferred from simulation, as the authors' program is not available: the blocks headed "
    "vertical, orthogonal and concentrated all behave as bad leverage; the row Norm(beta) holds "
    "the squared error of the slopes, and MSE(sigma_e) the standard deviation of the error in the "
    "fitted signal, not what their formulas say; and RSIMPLS ran with alpha 0.75."
)
FITTED = (
    "Fitted to the published figures, so that agreement there is no evidence: the weights and "
    "directions of PLS-SD, the division of Norm(beta) by the true slopes' length, and the 50 test "
    "rows. Nothing in PLS or PLSKurSD was fitted."
)
ALPHA = (
    "With alpha 0.75 RSIMPLS can resist 24 outliers in 100 rows, and with 0.5 it can resist 48. "
    "The table shows what that setting does at 30% contamination."
)


def reproduce(jobs: int | None, progress: Progress) -> Reproduction:
    """Run both studies afresh, reading and writing no stored results, and compare."""
    studies = [Study.load(scenario_folder() / f"{level}pct.toml") for level in LEVELS]
    runs: list[xr.Dataset] = []

    def overall(done: int, each: int) -> None:
        progress(len(runs) * each + done, len(studies) * each)

    for study in studies:
        runs.append(run(_extended(study), out=False, jobs=jobs, progress=overall))
    results = xr.concat(runs, "fraction").assign_coords(fraction=[level / 100 for level in LEVELS])
    cells, ours = Published.all(), Simulation(summarize(results))
    stated = results.drop_sel(contamination=list(SHIFTED.values()))

    verdicts = [cell.verdict(ours.beside(cell)) for cell in cells]
    wrong = [
        _disagreement(cell, ours.beside(cell))
        for cell, found in zip(cells, verdicts, strict=True)
        if found == "no"
    ]
    close = sum(cell.mean_is_close(ours.beside(cell)) for cell in cells)
    verdict = (
        f"{verdicts.count('yes')} of the {len(cells)} published means agree with our clean or "
        f"bad-leverage simulation within rounding and Monte Carlo error, {verdicts.count('near')} "
        "of PLS-SD's are near it only thanks to the allowance for fitted settings, and "
        f"{len(wrong)} disagree. {close} are within 0.015 or 5% of it."
    )
    parts: list[Grid | str] = [
        *(_side_by_side(cells, ours, *which) for which in product(LEVELS, ROW_NAMES)),
        ALPHA,
        _alphas(stated),
        survey.timings(studies[0]),
        INFERRED,
        FITTED,
        _readings(cells, ours),
        verdict,
    ]
    title = "Angle between the fitted and true slopes, in radians (RSIMPLS has alpha 0.75)"
    figure = plot(stated.assign_attrs(title=title), "angle", "box", scale="log")
    return Reproduction(
        "The PLSKurSD slides of González, Peña and Romera (2005)",
        parts,
        wrong,
        {"angle.png": figure, "cells.csv": _csv(cells, ours)},
    )


def _extended(study: Study) -> Study:
    """More methods and conditions leave the numbers of the study's own as they are."""
    return study.replace(
        vary={"contamination": [*study.vary["contamination"], *SHIFTED.values()]},
        methods=study.methods | {HALF: study.methods["RSIMPLS"] | {"alpha": 0.5}},
    )


def _estimate(ours: Simulated) -> str:
    text = f"{numbers.to_error(ours.mean, ours.mcse)} ({ours.sd:.2f})" if ours.valid else "n/a"
    return f"{text} [{ours.failed} failed]" if ours.failed else text


def _disagreement(cell: Published, ours: Simulated) -> str:
    return (
        f"{cell.level}% {cell.block}, {cell.method}, {cell.metric}: published {cell.mean:.2f}, "
        f"ours {_estimate(ours)}, rounding and chance allow {cell.tolerance(ours):.3f}"
    )


def _side_by_side(cells: Iterable[Published], ours: Simulation, level: int, metric: str) -> Grid:
    def judged(cell: Published, scheme: str) -> tuple[str, str]:
        simulated = ours.beside(cell, scheme)
        return _estimate(simulated), cell.verdict(simulated)

    rows = [
        (
            *(cell.block, cell.method, f"{cell.mean:.2f} ({cell.sd:.2f})"),
            *judged(cell, cell.block),
            *(("", "") if cell.block == "none" else judged(cell, "bad_leverage")),
        )
        for cell in cells
        if (cell.level, cell.metric) == (level, metric)
    ]
    header = ["block", "method", "published", "stated scheme", "agree", "bad leverage", "agree"]
    return Grid(f"{level}% contamination: {ROW_NAMES[metric]}, our {metric}", header, rows, 2, RULE)


def _alphas(results: xr.Dataset) -> Grid:
    rivals = results.sel({"estimator": ["PLSKurSD", "RSIMPLS", HALF]})
    look = Look(brackets="mcse", mark="A star or bold type marks")
    (grid,) = tables.grids(Cells(rivals), Request(metrics="angle"), look)
    return replace(grid, title="Mean angle, with RSIMPLS at alpha 0.75 and at 0.5")


def _readings(cells: Sequence[Published], ours: Simulation) -> Grid:
    """How many published figures each way of reading the slides accounts for."""

    def count(close: Iterable[bool]) -> str:
        flags = list(close)
        return f"{sum(flags)} of {len(flags)}"

    def measure(row: str, metric: str) -> tuple[str, str]:
        close = (c.mean_is_close(ours.beside(c, metric=metric)) for c in cells if c.metric == row)
        return f"{ROW_NAMES[row]} against {metric}", count(close)

    def blocks(words: str, schemes: Iterable[str]) -> tuple[str, str]:
        close = map(Published.mean_is_close, doubtful, map(ours.beside, doubtful, schemes))
        return f"the last three blocks against {words}", count(close)

    doubtful = [cell for cell in cells if cell.block != cell.behaves_as]
    matching = [ours.beside(cell) for cell in cells]
    rows = [
        (
            "all means against clean data or bad leverage",
            count(map(Published.mean_is_close, cells, matching)),
        ),
        ("all standard deviations, likewise", count(map(Published.sd_is_close, cells, matching))),
        blocks("bad leverage", (cell.behaves_as for cell in doubtful)),
        blocks("their stated schemes", (cell.block for cell in doubtful)),
        blocks("those, with shifted scores", (SHIFTED.get(c.block, c.block) for c in doubtful)),
        measure("angle", "angle"),
        measure("scaled_coef_error", "scaled_coef_error"),
        measure("scaled_coef_error", "norm_error"),
        measure("signal_error_sd", "signal_error_sd"),
        measure("signal_error_sd", "test_rmse"),
    ]
    note = (
        "A mean is close within 0.015 or 5%, and a standard deviation within 0.015 or 25%. "
        "norm_error and test_rmse are the slides' own formulas."
    )
    return Grid("How each reading of the slides fares", ["reading", "close"], rows, 1, note)


def _csv(cells: Sequence[Published], ours: Simulation) -> str:
    records = []
    for cell in cells:
        for scheme in dict.fromkeys([cell.block, cell.behaves_as]):
            found = ours.beside(cell, scheme)
            figures = (
                round(x, 5) for x in (found.mean, found.sd, found.mcse, cell.tolerance(found))
            )
            verdicts = (cell.verdict(found), cell.mean_is_close(found))
            records.append((*astuple(cell), scheme, *figures, found.valid, found.failed, *verdicts))
    header = ["level", "block", "method", "metric", "published_mean", "published_sd", "scheme"]
    header += ["mean", "sd", "mcse", "tolerance", "n", "failed", "verdict", "close"]
    return as_csv(header, records)
