"""The search for the S and LTS estimates: fast-S and FAST-LTS, which have one shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from annotated_types import Ge, Le

from mcsim.contracts import Floats, Integers
from mcsim.errors import ParameterError
from mcsim.kernels.draws import stream_from
from mcsim.kernels.lanes import WIDTH
from mcsim.methods.regression.descent import descend_lts, descend_s
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    RESPONSE,
    leverages,
    ridged_inverse,
    set_residuals,
    take_rows,
)
from mcsim.methods.regression.peeling import peeled_starts
from mcsim.methods.regression.scales import S_TUNING, coverage
from mcsim.methods.regression.screening import screen
from mcsim.methods.regression.starts import draw_starts

_MOST_STARTS = 1_000_000
_MOST_STEPS = 1000
_GROUPS = 5

# Peeling adds starts where, with this share of clean rows, too few random ones would be clean.
_CLEAN_SHARE, _FEWEST_CLEAN_STARTS = 0.7, 6

Starts: TypeAlias = Annotated[int, Ge(1), Le(_MOST_STARTS)]


class Rows(NamedTuple):
    """Some or all of a design's rows, and the scale below which a fit to them is exact.

    The rows whose response is `tie` count as free; see `scales`.
    """

    table: Floats
    n: int
    floor: float
    tie: float | None

    @property
    def free(self) -> int:
        """How many rows a plane can meet whatever the trend."""
        p = len(self.table) - 2
        if self.tie is None:
            return p
        tied = int(np.count_nonzero(self.table[RESPONSE, : self.n] == self.tie))
        return max(p, min(tied, self.n - 1))

    def take(self, rows: Integers) -> "Rows":
        return self._replace(table=take_rows(self.table, rows), n=len(rows))


class Candidate(NamedTuple):
    """Coefficients, with the scale that the search minimises."""

    scale: float
    converged: bool
    coef: Floats


@dataclass(frozen=True)
class Search:
    """The settings of one estimator's search.

    Attributes
    ----------
    trimmed : whether the scale is LTS's, or else the M-scale
    descend : takes a candidate to its local minimum
    keep : how many starts go on from each stage
    group_size, fewest_groups : with rows for that many groups, the starts are shared among groups
    reach : residuals beyond this many scales have no part in the fit
    """

    trimmed: bool
    descend: Callable[[Floats, int, int, Floats, int, float], tuple[float, bool]]
    keep: int
    group_size: int
    fewest_groups: int
    reach: float

    def minimise(
        self, design: Design, rng: np.random.Generator, starts: int, tie: float | None = None
    ) -> Candidate:
        """The best fit found. Its residuals are left in the design's table.

        With a `tie`, the objective covers the rows with that response and half of the others.
        """
        if not 1 <= starts <= _MOST_STARTS:
            raise ParameterError("starts", f"must be from 1 to {_MOST_STARTS:,}, not {starts}")
        whole = Rows(design.table, design.n, design.resolution, tie)
        size = max(self.group_size, 8 * design.p)
        if whole.n <= size * self.fewest_groups:
            rows, batches = whole, _draw(whole, starts, rng)
        else:
            rows, batches = self._search_groups(whole, size, starts, rng)
        if starts * _CLEAN_SHARE**design.p < _FEWEST_CLEAN_STARTS:
            batches = np.concatenate([batches, _batched(np.array([*peeled_starts(design, rng)]))])
        best = self._finish(rows, self._screen(rows, batches))
        if rows is not whole:
            best = self._finish(whole, best.coef[None])
        if tie is None and design.tied_responses:
            # The flat fit through them, which few random starts find when p is large.
            flat = self._improve(whole, np.zeros(design.p), 0)
            if flat.scale <= min(best.scale, whole.floor):
                best = flat._replace(converged=True)
        if design.discrete:
            best = self._regain_levels(whole, best)
        set_residuals(whole.table, best.coef)
        return best

    def _search_groups(
        self, whole: Rows, size: int, starts: int, rng: np.random.Generator
    ) -> tuple[Rows, Floats]:
        """Screen the starts on disjoint random groups; return their union, and each one's best."""
        chosen = rng.choice(whole.n, min(whole.n, _GROUPS * size), replace=False)
        groups = [whole.take(rows) for rows in np.array_split(chosen, len(chosen) // size)]
        share = math.ceil(starts / len(groups))
        kept = np.vstack([self._screen(group, _draw(group, share, rng)) for group in groups])
        return whole.take(chosen), _batched(kept)

    def _screen(self, rows: Rows, starts: Floats) -> Floats:
        p = starts.shape[1]
        best, scales = np.zeros((self.keep, p)), np.full(self.keep, np.inf)
        h = coverage(rows.n, rows.free) if self.trimmed else None
        screen(rows.table, rows.n, rows.free, starts, h, rows.floor, best, scales)
        return best[scales.argsort()[: max(1, np.count_nonzero(scales < np.inf))]]

    def _improve(self, rows: Rows, coef: Floats, steps: int) -> Candidate:
        scale, converged = self.descend(rows.table, rows.n, rows.free, coef, steps, rows.floor)
        return Candidate(scale, converged, coef)

    def _finish(self, rows: Rows, kept: Floats) -> Candidate:
        finished = (self._improve(rows, coef, _MOST_STEPS) for coef in kept)
        return min(finished, key=lambda candidate: candidate.scale)

    def _regain_levels(self, whole: Rows, best: Candidate) -> Candidate:
        """Give each level of a factor whose rows are mostly rejected a start at their median.

        A group may hold no row of a rare level, and a start's one row of it may be an outlier.
        The level's other rows then have no weight, so no step ever brings them back.
        """
        table, p = whole.table, len(best.coef)
        untried, stale = table[0] > 0, True
        for _ in range(2 * p):
            if stale:
                set_residuals(table, best.coef)
                residuals = table[RESIDUALS].copy()
                rejected = np.abs(residuals) > self.reach * max(best.scale, whole.floor)
                inverse = ridged_inverse(table, 1.0 - rejected)
                novelty, stale = leverages(table, inverse) * rejected, False
            row = np.argmax(novelty * untried)
            if not novelty[row] * untried[row] > 0:
                break
            # The cheapest way to move this row. If it belongs to a level, the level moves with it.
            direction = inverse @ table[:p, row] / novelty[row]
            moves = direction @ table[:p]
            level = np.flatnonzero(moves > 0.5)
            untried[level] = untried[row] = False
            if 2 * np.count_nonzero(rejected[level]) > len(level):
                shift = np.sort(residuals[level] / moves[level])[len(level) // 2]
                trial = self._improve(whole, best.coef + shift * direction, 3)
                if trial.scale < best.scale * (1 - 1e-9):
                    best, stale = trial, True
        return best if best.converged else self._finish(whole, best.coef[None])


def _batched(starts: Floats) -> Floats:
    """The rows of `starts` in the lanes of batches. Spare lanes repeat the first ones."""
    batches = np.resize(starts, (math.ceil(len(starts) / WIDTH), WIDTH, starts.shape[1]))
    return batches.transpose(0, 2, 1).copy()


def _draw(rows: Rows, starts: int, rng: np.random.Generator) -> Floats:
    return draw_starts(rows.table, rows.n, math.ceil(starts / WIDTH), stream_from(rng))


FAST_S = Search(False, descend_s, keep=4, group_size=400, fewest_groups=5, reach=S_TUNING)
FAST_LTS = Search(True, descend_lts, keep=10, group_size=300, fewest_groups=2, reach=3.0)
