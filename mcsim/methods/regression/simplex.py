"""The exact minimum of the sum of absolute residuals.

The search sees the response plus a tiny jitter, so that ties cannot stall it. Its last basis is
then solved with the true response.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.kernels.draws import draw_below
from mcsim.kernels.jit import kernel
from mcsim.kernels.quickselect import select_by_weight, select_pair
from mcsim.kernels.vectors import combine_rows, row_products
from mcsim.methods.regression.least_squares import (
    RESIDUALS,
    leverages,
    refit,
    ridged_inverse,
    set_residuals,
    take_rows,
)

_JITTER = 1e-9
_SLACK = 1e-9
_WARM_UP = 4
_MOST_RESTARTS = 20

# Places of the basis that no row holds yet, and that no row can hold.
_EMPTY, _UNDETERMINED = -1, -2


def least_absolute(table: Floats, n: int, coef: Floats) -> tuple[Floats, bool]:
    """The optimal coefficients, searched for from `coef`, and whether they are proved optimal.

    Leaves the jittered problem's solution in `coef`.
    """
    return _solve(table, n, _jitter(n, table.shape[1]), coef)


def refits(
    table: Floats, n: int, coef: Floats, inverse: Floats, resamples: Iterable[Integers]
) -> Iterator[Floats]:
    """The optimum for each resample, which says how often each row is drawn.

    `coef` is the whole table's jittered solution, which gives tied rows a side, and
    `inverse` its (XᵀX)⁻¹.
    """
    jitter = _jitter(n, table.shape[1])
    # About √(np) rows change sides in a resample.
    sides = _sides(table, n, jitter, coef, inverse, min(int(3 * (n * len(coef)) ** 0.5), n - 1))
    for counts in resamples:
        yield _settle(table, jitter, coef.copy(), sides.copy(), _padded(counts, table))[0]


def _solve(table: Floats, n: int, jitter: Floats, coef: Floats) -> tuple[Floats, bool]:
    """Leaves the jittered problem's solution in `coef`. Many rows start from a subsample's fit."""
    p = len(coef)
    size = int((2.5 * n) ** (2 / 3) * p ** (1 / 3))
    if n < max(4 * size, 3000):
        _approach(table, n, coef)
        return _descend(table, n, jitter, coef)

    rows = np.sort(np.random.default_rng(0).choice(n, size, replace=False))
    subsample = take_rows(table, rows)
    _solve(subsample, size, _padded(jitter[rows], subsample), coef)
    inverse = ridged_inverse(subsample, np.ones(subsample.shape[1]))
    sides = _sides(table, n, jitter, coef, inverse, size)
    return _settle(table, jitter, coef, sides, _padded(np.ones(n), table))


def _sides(
    table: Floats, n: int, jitter: Floats, coef: Floats, inverse: Floats, doubtful: int
) -> Floats:
    """1 for a row above the fit `coef` and -1 for one below, but 0 for the `doubtful` nearest."""
    set_residuals(table, coef)
    residuals = table[RESIDUALS] + jitter
    margins = np.abs(residuals[:n]) / np.sqrt(np.maximum(leverages(table, inverse)[:n], 1e-300))
    sides = np.sign(residuals)
    sides[:n] *= margins > select_pair(margins.copy(), doubtful)[0]
    return sides


def _settle(
    table: Floats, jitter: Floats, coef: Floats, sides: Floats, counts: Floats
) -> tuple[Floats, bool]:
    """The optimum when each row counts `counts` times, given a guess of their `sides`.

    The rows above are summed into one row, and those below into another (Portnoy and Koenker,
    1997). If each keeps its side, the small problem's optimum is the whole one's.
    """
    # Each round frees more rows, so the loop ends.
    while True:
        rows, pulls = np.flatnonzero((sides == 0) & (counts > 0)), sides * counts
        reduced = take_rows(table, rows, spare=2)
        reduced[:, : len(rows)] *= counts[rows]
        reduced[:, len(rows)] = table @ np.maximum(pulls, 0)
        reduced[:, len(rows) + 1] = table @ np.maximum(-pulls, 0)
        shaken = _padded(jitter[rows] * counts[rows], reduced)
        solution = _descend(reduced, len(rows) + 2, shaken, coef)
        set_residuals(table, coef)
        wrong = (table[RESIDUALS] + jitter) * pulls < 0
        if not wrong.any():
            return solution
        sides[wrong] = 0


def _descend(table: Floats, n: int, jitter: Floats, coef: Floats) -> tuple[Floats, bool]:
    # From a distant start, rounding can swallow the jitter. Fresh residuals bring it back.
    for _ in range(_MOST_RESTARTS):
        exact, optimal = _exchange(table, n, jitter, coef)
        if optimal:
            break
    return exact, optimal


def _padded(values: Floats | Integers, table: Floats) -> Floats:
    return np.concatenate([values, np.zeros(table.shape[1] - len(values))])


@kernel
def _jitter(n: int, length: int) -> Floats:
    jitter, stream, steps = np.zeros(length), np.zeros(1, np.uint64), 2**52
    for i in range(n):
        jitter[i] = (draw_below(stream, steps) / steps - 0.5) * _JITTER
    return jitter


@kernel
def _approach(table: Floats, n: int, coef: Floats) -> None:
    """Move `coef` towards the optimum by a few refits, which are cheaper than exchanges."""
    # Weights 1 / |r| would lead to the optimum; `corner` caps them.
    residuals, weights, corner = table[RESIDUALS], np.zeros(table.shape[1]), 1.0
    set_residuals(table, coef)
    for _ in range(_WARM_UP):
        total = 0.0
        for i in range(n):
            weights[i] = 1 / max(abs(residuals[i]), corner)
            total += weights[i]
        refit(table, weights, coef)
        corner = max(0.1 * n / total, _JITTER)


@kernel
def _exchange(table: Floats, n: int, jitter: Floats, coef: Floats) -> tuple[Floats, bool]:
    """Barrodale and Roberts's descent.

    The fit passes through p rows, the basis. Each step frees one of them, and slides to the row
    that is best in its place.
    """
    p, length = len(coef), table.shape[1]
    residuals = table[RESIDUALS]
    set_residuals(table, coef)
    signs, moves, outside = np.empty(length), np.empty(length), np.zeros(length)
    for i in range(n):
        residuals[i] += jitter[i]
        outside[i] = 1.0
    steps, weights, rows = np.empty(n), np.empty(n), np.empty(n, np.int64)
    # Direction j moves basis row j by one, and the other basis rows not at all.
    directions, basis, gradient = np.zeros((p, p)), np.empty(p, np.int64), np.empty(p)
    for j in range(p):
        directions[j, j], basis[j] = 1.0, _EMPTY

    optimal = False
    for _ in range(100 * p):
        for i in range(length):
            signs[i] = -outside[i] if residuals[i] < 0 else outside[i]
        row_products(table, p, signs, gradient)
        place, slope = _steepest(directions, basis, gradient)
        if place < 0:
            optimal = True
            break
        direction, sense, noise = directions[place], -1.0 if slope < 0 else 1.0, 0.0
        for k in range(p):
            direction[k] *= sense
            noise += 1e-11 * abs(direction[k])
        # A unit step adds `moves` to the fitted values. Rows that it approaches can enter.
        combine_rows(table, p, direction, moves)
        count = 0
        for i in range(n):
            rows[np.uint64(count)] = i
            count += moves[i] * signs[i] > noise
        for k in range(count):
            row = np.uint64(rows[k])
            weights[k], steps[k] = abs(moves[row]), abs(residuals[row])
        for k in range(count):
            steps[k] /= weights[k]
        needed = (abs(slope) - (basis[place] >= 0)) / 2
        entering = select_by_weight(steps[:count], weights[:count], rows[:count], needed)
        if entering < 0:
            if basis[place] >= 0:
                break
            basis[place] = _UNDETERMINED
            continue

        step = residuals[entering] / moves[entering]
        for i in range(length):
            residuals[i] -= step * moves[i]
        if basis[place] >= 0:
            outside[basis[place]] = 1.0
        basis[place], outside[entering], residuals[entering] = entering, 0.0, 0.0
        for k in range(p):
            coef[k] += step * direction[k]
            direction[k] /= moves[entering]
            gradient[k] = table[k, entering]
        for j in range(p):
            if j != place:
                overlap = 0.0
                for k in range(p):
                    overlap += directions[j, k] * gradient[k]
                for k in range(p):
                    directions[j, k] -= overlap * direction[k]
    return _through_basis(table, basis, directions, coef), optimal


@kernel
def _steepest(directions: Floats, basis: Integers, gradient: Floats) -> tuple[int, float]:
    """The place to exchange and the pull along its direction. Empty places go first; -1 is none."""
    place, best, best_slope = -1, 0.0, 0.0
    for j in range(len(basis)):
        slope = size = 0.0
        for k in range(len(basis)):
            slope += directions[j, k] * gradient[k]
            size += directions[j, k] ** 2
        if basis[j] == _EMPTY:
            merit = 1e100 * (1e-9 + slope * slope / size)
        else:
            merit = (
                (abs(slope) - 1) ** 2 / size if basis[j] >= 0 and abs(slope) > 1 + _SLACK else 0.0
            )
        if merit > best:
            place, best, best_slope = j, merit, slope
    return place, best_slope


@kernel
def _through_basis(table: Floats, basis: Integers, directions: Floats, coef: Floats) -> Floats:
    p, exact = len(coef), np.empty(len(coef))
    for k in range(p):
        exact[k] = coef[k]
    for _ in range(2):
        for j in range(p):
            if basis[j] >= 0:
                residual = table[p + 1, basis[j]]
                for k in range(p):
                    residual -= table[k, basis[j]] * exact[k]
                for k in range(p):
                    exact[k] += residual * directions[j, k]
    return exact
