"""`reproduce krr`: the paper's two tables and its figure, computed from the data."""

import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np

from mcsim.contracts import Fit, Floats
from mcsim.methods.regression.classical import ols, wls
from mcsim.methods.regression.huber import huber
from mcsim.methods.regression.krr import Rule, krr
from mcsim.methods.regression.l1 import l1
from mcsim.methods.regression.mm import mm
from mcsim.papers.krr import schools
from mcsim.papers.reproduction import Progress, Reproduction
from mcsim.render.grid import Grid

# With and without Alaska. Each was solved from a printed intercept cell; no stated rule gives them.
SOLVED_WIDTHS = (12321.07, 7049.6)

# The gap allowed in each table: rounding to the last printed digit, and one unit of it.
ESTIMATE_TOLERANCE, CHANGE_TOLERANCE = 0.00005, 0.01

ESTIMATES, CHANGES = ("intercept", "slope"), ("intercept_change_pct", "slope_change_pct")

SETTINGS = (
    "WLS has weights 1 / leverage. M is Huber's estimator, stopped early as MASS::rlm stops it. "
    f"KRR has the width g = {SOLVED_WIDTHS[0]} with Alaska and {SOLVED_WIDTHS[1]} without, both "
    "solved from the printed row."
)
SOLVED = (
    "The authors' script draws KRR's width at random, so the printed row is one draw. The two "
    "widths were solved from its two intercept cells, whose agreement is therefore no evidence; "
    "its two slope cells then agree with no further fitting. With one width for both fits, Alaska "
    "moves KRR far less, so the printed change mostly measures the change of width."
)


@dataclass(frozen=True)
class Outcome:
    """A method's fit to all the states, its time, and the changes in percent without Alaska."""

    fit: Fit
    seconds: float
    changes: Floats

    @classmethod
    def of(cls, method: Callable[..., Fit], reduced: Callable[..., Fit] | None = None) -> "Outcome":
        """Fit `method` to all the states, and `reduced` (by default the same) without Alaska."""
        rng = np.random.default_rng(0)
        whole = partial(method, schools.public_schools(), rng)
        fit, other = whole(), (reduced or method)(schools.public_schools(alaska=False), rng)
        changes = 100 * np.abs(_line(other) / _line(fit) - 1)
        return cls(fit, min(timeit.repeat(whole, number=1, repeat=20)), changes)


def _line(fit: Fit) -> Floats:
    return np.append(fit.intercept, fit.coef)


def reproduce(jobs: int | None, progress: Progress) -> Reproduction:
    """Fit every method with and without Alaska, and compare. The fits are too quick to share."""
    solved = [partial(krr, width=width, stopping="published") for width in SOLVED_WIDTHS]
    outcomes = {
        "OLS": Outcome.of(ols),
        "WLS": Outcome.of(wls),
        "M": Outcome.of(partial(huber, stopping="published")),
        "MM": Outcome.of(mm),
        "L1": Outcome.of(l1),
        "KRR": Outcome.of(*solved),
    }
    published = schools.records("published.csv")
    estimates, changes, wrong = [], [], []
    for printed in published:
        ours = outcomes[printed["method"]]
        cells, gaps = _beside(printed, ESTIMATES, _line(ours.fit), ESTIMATE_TOLERANCE, 4)
        estimates.append([*cells, f"{float(printed['time_s']) * 1e3:.0f}", _milliseconds(ours)])
        cells, more_gaps = _beside(printed, CHANGES, ours.changes, CHANGE_TOLERANCE, 3)
        changes.append(cells)
        wrong += gaps + more_gaps

    total = len(published) * len(ESTIMATES + CHANGES)
    header = ["method", "intercept", "ours", "slope", "ours", "agree"]
    times = "The printed times are from another machine and another language, and are not judged."
    parts: list[Grid | str] = [
        schools.CREDIT,
        SETTINGS,
        Grid("Table 1: estimates and times", [*header, "ms", "ours"], estimates, note=times),
        Grid(
            "Table 2: change without Alaska, in percent",
            header,
            changes,
            note=f"Estimates agree if they round to the printed figure, and changes within "
            f"{CHANGE_TOLERANCE}.",
        ),
        SOLVED,
        _widths(outcomes["KRR"], Outcome.of(solved[0])),
        f"{total - len(wrong)} of the {total} printed estimates and changes agree with ours.",
    ]
    fits = {label: outcome.fit for label, outcome in outcomes.items()}
    figure = schools.scatter_with_lines(schools.public_schools(), fits)
    title = "The KRR paper of Ferreira, Lima Neto, Ferreira, Silva and Carvalho"
    return Reproduction(title, parts, wrong, {"lines.png": figure})


def _beside(
    printed: dict[str, str], keys: tuple[str, ...], ours: Floats, tolerance: float, digits: int
) -> tuple[list[str], list[str]]:
    """A table's row, and a line for each of its cells that disagrees."""
    cells, wrong = [printed["method"]], []
    for key, value in zip(keys, ours, strict=True):
        cells += [printed[key], f"{value:.{digits}f}"]
        if not abs(value - float(printed[key])) <= tolerance:
            wrong.append(f"{printed['method']}, {key}: published {printed[key]}, ours {cells[-1]}")
    return [*cells, "no" if wrong else "yes"], wrong


def _milliseconds(outcome: Outcome) -> str:
    return f"{outcome.seconds * 1e3:.3f}"


def _widths(solved: Outcome, held: Outcome) -> Grid:
    outcomes = {"solved from the row": solved, "first of those, held": held}
    outcomes |= {rule: Outcome.of(partial(krr, width=rule)) for rule in get_args(Rule)}
    rows = [
        [
            label,
            *(f"{value:.4f}" for value in _line(outcome.fit)),
            *(f"{change:.2f}" for change in outcome.changes),
            _milliseconds(outcome),
        ]
        for label, outcome in outcomes.items()
    ]
    return Grid(
        "KRR at the solved widths and by each deterministic rule",
        ["width", "intercept", "slope", "intercept %", "slope %", "ms"],
        rows,
        note="The percentages are the changes without Alaska. The rules are iterated to "
        "convergence. The robust rule, mcsim's default, is not the authors'.",
    )
