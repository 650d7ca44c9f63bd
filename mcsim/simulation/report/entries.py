"""The text of one cell of a table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.errors import ParameterError
from mcsim.render import numbers
from mcsim.render.grid import Marked
from mcsim.simulation.analysis.cells import position
from mcsim.simulation.analysis.quantity import Quantity
from mcsim.simulation.report.shortfall import REASONS, shortfall
from mcsim.simulation.results.levels import short_labels

BRACKETS = {
    "sd": "standard deviation",
    "mcse": "Monte Carlo standard error",
    "interval": "95% Monte Carlo interval",
    "none": "",
}
OFF_TARGET = "\N{DAGGER}"
EVERY_OTHER = "*"

Record = dict[str, Any]


@dataclass(frozen=True)
class Look:
    """The options of `mcsim.table` that shape its grids. `mark` says how the best is marked."""

    brackets: str | None = None
    digits: int | Mapping[str, int] | None = None
    percent: bool = False
    marks: bool = True
    across: Sequence[str] = ()
    split: Sequence[str] = ()
    mark: str = "Bold marks"

    def __post_init__(self) -> None:
        if self.brackets is not None:
            position(self.brackets, list(BRACKETS), "choice of brackets")
        for count in self.digits.values() if isinstance(self.digits, Mapping) else [self.digits]:
            if count is not None and count not in range(numbers.MOST_DIGITS + 1):
                raise ParameterError("digits", f"must be 0 to {numbers.MOST_DIGITS}, not {count!r}")

    def decimals(self, name: str) -> int | None:
        """The fixed decimals of a metric or measure, if any."""
        if isinstance(self.digits, Mapping):
            return self.digits.get(name, self.digits.get(EVERY_OTHER))
        return self.digits

    def brackets_of(self, quantity: Quantity) -> str:
        """What follows the figure. Only a metric has an sd, and a proportion's says nothing new."""
        if self.brackets is not None and (self.brackets != "sd" or quantity.sd is not None):
            return self.brackets
        if quantity.side is not None:
            return "interval"
        return "mcse" if quantity.sd is None or quantity.proportion else "sd"

    def in_percent(self, quantity: Quantity) -> bool:
        """Whether the figure is multiplied by 100."""
        relative = quantity.estimand and quantity.name == "relative_bias" and quantity.side is None
        return self.percent and bool(quantity.proportion or relative)


def records(arrays: Mapping[str, Any]) -> Iterator[Record]:
    """The arrays' values for each condition and method, the method varying fastest."""
    columns = {name: array.ravel().tolist() for name, array in arrays.items() if array is not None}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def shared_counts(quantities: Sequence[Quantity]) -> dict[str, Any]:
    """The counts of a shortfall that all the quantities have in common."""
    return {
        reason: count
        for reason, count in quantities[0].counts.items()
        if reason in REASONS
        and count.any()
        and all(np.array_equal(count, each.counts[reason]) for each in quantities)
    }


def entries(quantity: Quantity, look: Look) -> Iterator[str]:
    """The text of each cell, the method varying fastest."""
    scale = 100 if look.in_percent(quantity) else 1
    arrays = {name: getattr(quantity, name) for name in ("value", "mcse", "low", "high", "sd")}
    arrays = {name: scale * array for name, array in arrays.items() if array is not None}
    arrays["error"] = quantity.mcse * scale
    if quantity.proportion:  # a share of 0 or 1 has no MCSE, and is not exact for that
        step = scale / np.maximum(quantity.counts["valid"], 1)
        arrays["error"] = np.where(quantity.mcse == 0, step, arrays["error"])
    if quantity.side is not None:  # an interval that is open on one side still has its other
        nearer = np.fmin(arrays["value"] - arrays["low"], arrays["high"] - arrays["value"])
        arrays["error"] = np.where(np.isinf(quantity.mcse), nearer / 2, quantity.mcse)
    marks = {name: getattr(quantity, name) for name in ("best", "off_target", "worst_at", "side")}
    decimals, brackets = look.decimals(quantity.name), look.brackets_of(quantity)
    for cell in records(arrays | marks | quantity.counts):
        has_level = "worst_at" in cell and is_level(cell["worst_at"])
        at = f" at {short_labels([cell['worst_at']])[0]}" if has_level else ""
        if at and not cell["valid"]:
            yield with_shortfall(f"no value{at}", cell)
        elif not cell["valid"]:
            yield f"[{shortfall(cell)}]" if cell["failed"] or cell["not_run"] else "n/a"
        elif cell.get("side"):
            yield with_shortfall("stays above" if cell["side"] > 0 else "stays below", cell)
        else:
            text = figure(cell, brackets, decimals) + OFF_TARGET * (
                look.marks and cell["off_target"]
            )
            text = with_shortfall(text + at, cell)
            yield Marked(text) if look.marks and cell["best"] else text


def is_level(worst_at: object) -> bool:
    """Whether a worst case names a level; it has NaN where it does not."""
    return not (isinstance(worst_at, float) and math.isnan(worst_at))


def figure(cell: Record, brackets: str, decimals: int | None) -> str:
    """A cell's `value`, rounded to `decimals` or else at its `error`, and what is in brackets."""
    text = rounded(cell["value"], cell["error"], decimals)
    if brackets == "none" or math.isnan(cell["low" if brackets == "interval" else brackets]):
        return text
    if brackets == "interval":
        return f"{text} ({interval(cell, decimals)})"
    if decimals is not None:
        return f"{text} ({numbers.fixed(cell[brackets], decimals)})"
    if numbers.is_constant(cell["value"], cell["mcse"]):
        return f"{text} (0)"
    return f"{text} ({numbers.significant(cell[brackets], 2 if brackets == 'sd' else 1)})"


def interval(cell: Record, decimals: int | None) -> str:
    """From a cell's `low` to its `high`."""
    if math.isnan(cell["low"]):
        return "n/a"
    return " to ".join(rounded(cell[end], cell["error"], decimals) for end in ("low", "high"))


def rounded(value: float, error: float, decimals: int | None) -> str:
    """`value` to fixed `decimals`, or else to the first digit of its `error`."""
    return numbers.to_error(value, error) if decimals is None else numbers.fixed(value, decimals)


def with_shortfall(text: str, cell: Record) -> str:
    """`text`, and the count of the replicates that it lacks or that did not converge."""
    lost = shortfall(cell)
    return f"{text} [{lost}]" if lost else text


def contrast_entries(cell: Record, look: Look, decimals: int | None) -> list[str]:
    """A paired contrast's difference, its interval, the ratio, p and the number of pairs."""
    brackets = "none" if look.brackets == "none" else "mcse"
    difference = {**cell, "value": cell["difference"], "error": cell["mcse"]}
    ratio = {"value": cell["ratio"], "error": cell["ratio_mcse"], "mcse": cell["ratio_mcse"]}
    return [
        with_shortfall(figure(difference, brackets, decimals), cell),
        interval(difference, decimals),
        "unbounded" if math.isinf(cell["ratio_high"]) else figure(ratio, brackets, decimals),
        numbers.p_value(cell["p_holm"]),
        str(cell["pairs"]),
    ]
