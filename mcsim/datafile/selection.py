"""Which rows of a table are data: those that the user names, and those that sum up others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.datafile.summaries import find_summaries
from mcsim.datafile.table import Table
from mcsim.errors import InputError

_RANGE = re.compile(r"(\d{1,18})(?:\s*-\s*(\d{1,18}))?")
_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|mean|average):?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_ROWS_NAMED = 10


@dataclass(frozen=True)
class RowChoice:
    """The rows that an option names, by their numbers or their labels."""

    option: str
    ranges: tuple[range, ...]
    labels: tuple[str, ...]

    @classmethod
    def parse(cls, option: str, texts: Sequence[str]) -> "RowChoice":
        """From texts such as "3,7-9,b12"."""
        parts = [part.strip() for text in texts for part in text.split(",") if part.strip()]
        spans = [span for span in map(_RANGE.fullmatch, parts) if span]
        ends = (sorted([int(span[1]), int(span[2] or span[1])]) for span in spans)
        labels = (part for part in parts if not _RANGE.fullmatch(part))
        return cls(option, tuple(range(low, high + 1) for low, high in ends), tuple(labels))

    def __contains__(self, number: object) -> bool:
        return any(number in span for span in self.ranges)

    def among(self, table: Table, labels: list[str] | None) -> Flags:
        """Which of the table's rows are named. Refuses a name that no row has."""
        numbers, last = np.array(table.rows), max([table.rows[-1], *table.dropped])
        chosen = np.zeros(len(numbers), bool)
        for span in self.ranges:
            if span[0] < 1 or span[-1] > last:
                wrong = span[-1] if span[0] else 0
                raise InputError(f"{self.option}: there is no row {wrong}; they are 1 to {last}")
            chosen |= (numbers >= span[0]) & (numbers <= span[-1])
        for label in self.labels:
            if label not in (labels or ()):
                raise InputError(f"{self.option}: {label!r} is no row's number or label")
            chosen |= [each == label for each in labels or ()]
        return chosen


def summary_rows(
    table: Table, values: Floats, names: list[str], rows: Flags, kept: Flags, planned: bool
) -> tuple[Flags, list[str]]:
    """Those of the `rows` that sum up others and are not `kept`, and what to tell the user.

    `names` holds each row's label, or else its first cell. Rows that are `planned` have no
    response, and their round values often add up, so only a name can tell against one.
    """
    offer = table.options.offer
    (positions,) = np.nonzero(rows)
    plain = np.array([not (name[-1:].isdigit() or _DIGIT.search(name)) for name in names])
    # A name without a digit stands out where most have one.
    odd = plain & (plain.mean() < 0.5)
    if planned:
        kept = kept | ~(odd | [bool(_SUMMARY.fullmatch(name)) for name in names])
    found, unknown = find_summaries(values[rows], odd[rows])
    for row in positions[unknown][~kept[positions[unknown]]]:
        raise InputError(
            f"line {table.lines[row]} stands among rows of {next(iter(found.values()))}, but "
            "what it holds is unknown. If it is no data, delete it"
            + offer(" or give {}", "drop_rows", table.rows[row])
            + ". If it is, move it among the other rows"
            + offer(" or give {}", "keep_rows", table.rows[row])
        )
    held = {positions[i]: statistic for i, statistic in found.items() if not kept[positions[i]]}
    summary = np.isin(np.arange(len(rows)), list(held))
    notes = []
    if held:
        named = [f"row {table.rows[i]} (line {table.lines[i]}, {held[i]})" for i in sorted(held)]
        more = f" and {len(held) - _ROWS_NAMED:,} more" if len(held) > _ROWS_NAMED else ""
        notes.append(
            f"skipped what only sums up other rows: {', '.join(named[:_ROWS_NAMED])}{more}"
            + offer(". {} takes a row as data", "keep_rows")
        )
    # A total that was not brought up to date matches nothing.
    for word in sorted(filter(_SUMMARY.fullmatch, set(compress(names, plain)))):
        for row in np.flatnonzero(rows & ~summary & ~kept & [name == word for name in names])[:1]:
            notes.append(
                f"row {table.rows[row]} is named {word!r} but does not sum up the others, so it "
                "was taken as data. If it is none, delete it"
                + offer(" or give {}", "drop_rows", table.rows[row])
            )
    return summary, notes
