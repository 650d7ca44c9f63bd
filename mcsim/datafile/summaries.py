"""Rows of totals, means and the like, known by their values.

Such a row lies on the fitted plane, so no robust method would flag it. It is a summary if each
of its numbers equals a statistic of a block of neighbouring rows, to the digits shown, and
if that is too unlikely for a coincidence: the centre point of a designed experiment is data.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats, Integers

# A match that a row of data would make less often than this is no coincidence.
_COINCIDENCE = 1e-3
_MOST_IN_A_ROW = 8
# More columns would add time, but hardly any certainty.
_MOST_COLUMNS = 12
_ROWS_SAMPLED = 1000
_MIXED = "totals and means"
# Rows of other statistics are too easily matched by data, and count only beside one of these.
_TELLING = ("totals", "means", _MIXED)


class Summaries(NamedTuple):
    """What each summary row holds, by position; and the rows among them that match nothing."""

    found: dict[int, str]
    unknown: list[int]


class _Match(NamedTuple):
    statistic: str
    chance: float


def find_summaries(values: Floats, odd_label: Flags) -> Summaries:
    """The summaries in a (rows, columns) array, below or above the rows that they sum up.

    Cells that are not finite are ignored. `odd_label` marks the rows named unlike the rest.
    """
    n, (numeric,) = len(values), np.nonzero(np.isfinite(values).sum(axis=0) > 2)
    if not numeric.size:
        return Summaries({}, [])
    chosen = np.linspace(0, len(numeric) - 1, min(len(numeric), _MOST_COLUMNS)).astype(int)
    columns = values.T[numeric[chosen]]
    columns[np.isinf(columns)] = np.nan
    found, unknown = _Search(columns, odd_label).summaries()
    if found:
        return Summaries(found, unknown)
    found, unknown = _Search(columns[:, ::-1], odd_label[::-1]).summaries()
    return Summaries({n - 1 - i: found[i] for i in reversed(found)}, [n - 1 - i for i in unknown])


class _Search:
    """Looks for summaries below their rows, in a (columns, rows) array."""

    def __init__(self, columns: Floats, odd_label: Flags) -> None:
        self.columns, self.odd_label, self.n = columns, odd_label, columns.shape[1]
        samples = [column[np.isfinite(column)][:_ROWS_SAMPLED] for column in columns]
        self.steps = [float(np.median(_last_digit(sample))) for sample in samples]
        self.spreads = [float(np.subtract(*np.percentile(sample, [90, 10]))) for sample in samples]
        self.discrete = [2 * len(np.unique(sample)) <= len(sample) for sample in samples]

    def summaries(self) -> Summaries:
        """The subtotals if they cover the table, or else the summary rows at its end."""
        blocks = list(self._subtotals())
        matches = {row: match for block in blocks for row, match in block.items()}
        if self.n - 1 in matches and math.prod(map(self._chance, blocks)) < _COINCIDENCE:
            return Summaries({row: match.statistic for row, match in matches.items()}, [])
        footer = self._footer()
        if footer.found:
            return footer
        # Rows were added below a total. Any row might have matched, so more is asked.
        sure = [block for block in blocks if self._chance(block) * self.n < _COINCIDENCE**2]
        return Summaries({row: match.statistic for b in sure for row, match in b.items()}, [])

    def _footer(self) -> Summaries:
        best = Summaries({}, [])
        for end in range(self.n - 1, max(self.n - _MOST_IN_A_ROW, 2) - 1, -1):
            matches = self._matches(range(end, self.n), np.arange(end))
            unknown = [row for row in range(end, self.n) if row not in matches]
            sure = self._chance(matches) < _COINCIDENCE ** (2 if unknown else 1)
            if sure and (not best.found or (end in matches and len(unknown) <= len(best.unknown))):
                best = Summaries({row: match.statistic for row, match in matches.items()}, unknown)
        return best

    def _subtotals(self) -> Iterator[dict[int, _Match]]:
        """For each block of rows in turn, the summaries that follow it."""
        start, is_data = 0, np.ones(self.n, bool)
        while (end := self._end_of_block(start)) is not None:
            following = range(end, min(end + _MOST_IN_A_ROW, self.n))
            matches = self._matches(following, np.arange(start, end))
            if start and following.stop == self.n:  # grand totals
                matches = self._matches(following, np.flatnonzero(is_data[:end])) | matches
            start = end + 1
            while start in matches:
                start += 1
            is_data[end:start] = False
            yield {row: matches[row] for row in range(end, start) if row in matches}

    def _end_of_block(self, start: int) -> int | None:
        """The first row to equal the total or the mean of the rows from `start` to it."""
        length = 32
        while True:
            window = self.columns[:, start : start + length]
            # A group may have one row, but a repeated first row is a replicate.
            rows = np.arange(1 if start else 2, window.shape[1])
            rows = rows[np.isfinite(window[:, rows]).any(axis=0)]
            for column, step in zip(window, self.steps, strict=True):
                if not rows.size:
                    break
                counts = np.cumsum(np.isfinite(column))[rows - 1].clip(1)
                totals, value = np.nancumsum(column)[rows - 1], column[rows]
                slack = _last_digit(value) / 2
                is_total = abs(value - totals) <= slack + _rounding(step, counts)
                is_mean = abs(value - totals / counts) <= slack + _rounding(step, counts) / counts
                rows = rows[is_total | is_mean | np.isnan(value)]
            if rows.size:
                return start + int(rows[0])
            if start + length >= self.n:
                return None
            length *= 8

    def _matches(self, rows: range, block: Integers) -> dict[int, _Match]:
        """Those of the `rows` that hold a statistic of the `block`."""
        statistics = cache(lambda j: _statistics(self.columns[j, block], self.steps[j]))
        matches = {}
        for row in rows:
            chances: dict[str, float] | None = None
            for j in np.flatnonzero(np.isfinite(self.columns[:, row])).tolist():
                here = self._chances(j, self.columns[j, row], statistics(j))
                chances = here if chances is None else _of_both(chances, here)
                if not chances:
                    break
            if chances:
                name = min(chances, key=chances.__getitem__)
                matches[row] = _Match(name, chances[name] / (self.n if self.odd_label[row] else 1))
        return matches

    def _chance(self, matches: dict[int, _Match]) -> float:
        """How often rows of data would match as well as the most telling of these does."""
        telling = (
            m for row, m in matches.items() if m.statistic in _TELLING or self.odd_label[row]
        )
        return min((match.chance for match in telling), default=1.0)

    def _chances(
        self, j: int, value: float, statistics: dict[str, tuple[float, float]]
    ) -> dict[str, float]:
        """For each statistic that `value` equals, about how often a cell of data would."""
        digit, chances = float(_last_digit(np.array([value]))[0]), {}
        for name, (exact, rounding) in statistics.items():
            slack = max(digit / 2, abs(value - exact))
            if slack > digit / 2 + (0 if self.discrete[j] else rounding) + 1e-11 * abs(value):
                continue
            low, high = statistics["minima"][0], statistics["maxima"][0]
            if low == high or name in ("minima", "maxima"):  # any copy of a row would match
                chances[name] = 1.0
            elif not low <= value <= high:
                span = max(abs(value), self.spreads[j], 2 * slack)
                chances[name] = 2 * slack / span / statistics["counts"][0]
            elif self.discrete[j] and digit >= self.steps[j]:
                chances[name] = 1.0
            else:
                chances[name] = 2 * slack / max(self.spreads[j], 2 * slack)
        if either := [chances[name] for name in ("totals", "means") if name in chances]:
            chances[_MIXED] = min(2 * max(either), 1.0)
        return chances


def _of_both(one: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    return {name: chance * other[name] for name, chance in one.items() if name in other}


def _statistics(cells: Floats, step: float) -> dict[str, tuple[float, float]]:
    """Each statistic, and how far off it may be if it was computed before `cells` were rounded."""
    cells = cells[np.isfinite(cells)]
    if not (count := len(cells)):
        return {}
    mean, rounding = cells.mean(), float(_rounding(step, count))
    deviation = cells.std(ddof=min(count - 1, 1))
    return {
        "totals": (cells.sum(), rounding),
        "means": (mean, rounding / count),
        "medians": (np.median(cells), 0),
        "standard deviations": (deviation, rounding / count),
        "standard deviations of the population": (cells.std(), rounding / count),
        "standard errors": (deviation / math.sqrt(count), rounding / count),
        "variances": (deviation**2, 2 * deviation * rounding / count),
        "minima": (cells.min(), 0),
        "maxima": (cells.max(), 0),
        "counts": (count, 0),
    }


def _rounding(step: float, count: int | Integers) -> Floats:
    """A bound on the sum of `count` rounding errors: the worst, or 3.5 standard deviations."""
    return step * np.minimum(count / 2, np.sqrt(count))


def _last_digit(values: Floats) -> Floats:
    """The unit of each number's last decimal, and at least what floats lose in a long sum."""
    units = 10.0 ** -np.arange(13)
    digit, unsettled = np.zeros(len(values)), np.arange(len(values))
    for unit in units:
        scaled = values[unsettled] / unit
        whole = abs(scaled - np.rint(scaled)) <= 1e-15 * abs(scaled)
        digit[unsettled[whole]], unsettled = unit, unsettled[~whole]
        if not unsettled.size:
            break
    return np.fmax(digit, 1e-11 * abs(values))
