"""The slides' 120 cells, each beside a simulated one, and the rule for whether they agree."""

import csv
import math
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal, Self

import xarray as xr

ROUNDING = 0.005
PUBLISHED_REPLICATES = 1000
# Chance alone puts one of 120 cells this far out less than once in a hundred runs.
STANDARD_ERRORS = 4
# The slides do not give PLS-SD's weights. Ours were fitted, so this much further is "near".
FITTED = {"PLS-SD": 0.05}


@dataclass(frozen=True)
class Simulated:
    """One cell of ours."""

    mean: float
    sd: float
    mcse: float
    valid: int
    failed: int


@dataclass(frozen=True)
class Published:
    """One cell of the slides: `level` is the table (10 or 30), and `block` its contamination."""

    level: int
    block: str
    method: str
    metric: str
    mean: float
    sd: float

    @classmethod
    def all(cls) -> list[Self]:
        """Every cell, as printed."""
        text = files("mcsim.papers.pls").joinpath("published.csv").read_text("utf-8")
        _, *rows = csv.reader(text.splitlines())
        return [
            cls(int(level), block, method, metric, float(mean), float(sd))
            for level, block, method, metric, mean, sd in rows
        ]

    @property
    def behaves_as(self) -> str:
        """The scheme that this cell should agree with."""
        return "none" if self.block == "none" else "bad_leverage"

    def tolerance(self, ours: Simulated) -> float:
        """The gap between the means that rounding and both sides' Monte Carlo error allow."""
        # Both errors come from the published sd, or an erratic method would widen its own limit.
        error = (self.sd + ROUNDING) * math.sqrt(1 / PUBLISHED_REPLICATES + 1 / max(ours.valid, 1))
        return ROUNDING + STANDARD_ERRORS * error

    def verdict(self, ours: Simulated) -> Literal["yes", "near", "no"]:
        """Whether the means agree; "near" if they need the room given to fitted settings.

        No fit failed in the slides, so none of ours may.
        """
        excess = abs(ours.mean - self.mean) - self.tolerance(ours)
        if ours.failed or not excess <= FITTED.get(self.method, 0) * self.mean:
            return "no"
        return "yes" if excess <= 0 else "near"

    def mean_is_close(self, ours: Simulated) -> bool:
        """Whether the means are within 0.015 or 5%, whatever their Monte Carlo error."""
        return abs(ours.mean - self.mean) <= max(0.015, 0.05 * self.mean)

    def sd_is_close(self, ours: Simulated) -> bool:
        """Whether the standard deviations are within 0.015 or 25%."""
        return abs(ours.sd - self.sd) <= max(0.015, 0.25 * self.sd)


class Simulation:
    """Our summary, over the factors `fraction` and `contamination`, looked up by published cell."""

    def __init__(self, summary: xr.Dataset) -> None:
        table = summary[["mean", "sd", "mcse", "valid", "failed"]].to_dataframe()
        self._cells = {place: Simulated(*row) for place, *row in table.itertuples()}

    def beside(self, cell: Published, scheme: str = "", metric: str = "") -> Simulated:
        """Our counterpart of `cell`, by default from the scheme that it behaves as."""
        scheme, metric = scheme or cell.behaves_as, metric or cell.metric
        return self._cells[cell.level / 100, scheme, cell.method, metric]
