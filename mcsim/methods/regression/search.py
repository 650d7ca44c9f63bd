"""The random search for the S and LTS estimates: fast-S and FAST-LTS, which have one shape."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from annotated_types import Ge, Le

from mcsim.contracts import Floats
from mcsim.errors import ParameterError
from mcsim.kernels.draws import stream_from
from mcsim.kernels.lanes import WIDTH
from mcsim.methods.regression.descent import descend_lts, descend_s
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import (
    factorise,
    invert,
    leverages,
    normal_equations,
    set_residuals,
    take_rows,
)
from mcsim.methods.regression.screening import screen
from mcsim.methods.regression.starts import draw_starts

_MOST_STARTS = 1_000_000
_MOST_STEPS = 1000
_GROUPS = 5

Starts: TypeAlias = Annotated[int, Ge(1), Le(_MOST_STARTS)]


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
    descend: Callable[[Floats, int, Floats, int, float], tuple[float, bool]]
    keep: int
    group_size: int
    fewest_groups: int
    reach: float

    def minimise(self, design: Design, rng: np.random.Generator, starts: int) -> Candidate:
        """The best fit found. Its residuals are left in the design's table."""
        if not 1 <= starts <= _MOST_STARTS:
            raise ParameterError("starts", f"must be from 1 to {_MOST_STARTS:,}, not {starts}")
        n, floor = design.n, design.resolution
        size = max(self.group_size, 8 * design.p)
        if n <= size * self.fewest_groups:
            best = self._finish(
                design.table, n, self._screen(design.table, n, rng, starts, floor), floor
            )
        else:
            rows = rng.choice(n, min(n, _GROUPS * size), replace=False)
            groups = np.array_split(rows, len(rows) // size)
            share = -(-starts // len(groups))
            kept = np.vstack(
                [
                    self._screen(take_rows(design.table, g), len(g), rng, share, floor)
                    for g in groups
                ]
            )
            pool = take_rows(design.table, rows)
            best = self._finish(
                pool, len(rows), self._rescreen(pool, len(rows), kept, floor), floor
            )
            best = self._finish(design.table, n, best.coef[None], floor)
        if design.tied_responses:
            # The flat fit through them, which few random starts find when p is large.
            flat = self._candidate(design.table, n, np.zeros(design.p), 0, floor)
            best = flat._replace(converged=True) if flat.scale <= min(best.scale, floor) else best
        if design.discrete:
            best = self._regain_levels(design, best)
        set_residuals(design.table, best.coef)
        return best

    def _screen(
        self, table: Floats, n: int, rng: np.random.Generator, starts: int, floor: float
    ) -> Floats:
        drawn = draw_starts(table, n, -(-starts // WIDTH), stream_from(rng))
        best, scales = screen(table, n, drawn, self.trimmed, self.keep, floor)
        return best[: max(1, np.count_nonzero(scales < np.inf))]

    def _rescreen(self, table: Floats, n: int, kept: Floats, floor: float) -> Floats:
        batches = np.resize(kept, (-(-len(kept) // WIDTH), WIDTH, kept.shape[1]))
        starts = np.ascontiguousarray(batches.transpose(0, 2, 1))
        best, scales = screen(table, n, starts, self.trimmed, self.keep, floor)
        return best[: max(1, np.count_nonzero(scales < np.inf))]

    def _candidate(
        self, table: Floats, n: int, coef: Floats, steps: int, floor: float
    ) -> Candidate:
        return Candidate(*self.descend(table, n, coef, steps, floor), coef)

    def _finish(self, table: Floats, n: int, kept: Floats, floor: float) -> Candidate:
        finished = (self._candidate(table, n, coef, _MOST_STEPS, floor) for coef in kept)
        return min(finished, key=lambda candidate: candidate.scale)

    def _regain_levels(self, design: Design, best: Candidate) -> Candidate:
        """Give each level of a factor whose rows are mostly rejected a start at their median.

        A group may hold no row of a rare level, and a start's one row of it may be an outlier.
        The level's other rows then have no weight, so no step ever brings them back.
        """
        table, n, p, floor = design.table, design.n, design.p, design.resolution
        untried, stale = table[0] > 0, True
        for _ in range(2 * p):
            if stale:
                set_residuals(table, best.coef)
                residuals = table[p].copy()
                rejected = np.abs(residuals) > self.reach * max(best.scale, floor)
                products = normal_equations(table, 1.0 - rejected)
                products[range(p), range(p)] += 1e-7
                factorise(products, p)
                inverse = invert(products, p)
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
                trial = self._candidate(table, n, best.coef + shift * direction, 3, floor)
                if trial.scale < best.scale * (1 - 1e-9):
                    best, stale = trial, True
        return best if best.converged else self._finish(table, n, best.coef[None], floor)


FAST_S = Search(False, descend_s, keep=4, group_size=400, fewest_groups=5, reach=1.54764)
FAST_LTS = Search(True, descend_lts, keep=10, group_size=300, fewest_groups=2, reach=3.0)
