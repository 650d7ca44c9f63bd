"""What to expect of new rows: the law of their errors, and cutoffs that few clean ones pass."""

import numpy as np
from scipy.special import stdtrit

from mcsim.contracts import Flags, Floats, Integers
from mcsim.fitting.diagnostics.classes import Cutoffs
from mcsim.fitting.diagnostics.tails import ordinary, quantiles
from mcsim.fitting.predictor import HIGHEST_LEVEL, ErrorLaw, widening

_LEVELS = np.array([0.2, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, HIGHEST_LEVEL])
_PROBABILITIES = np.concatenate([1 - _LEVELS[::-1], [1], 1 + _LEVELS]) / 2
# Each of two cutoffs flags this share of clean rows, so that together they flag under 5%. Few
# rows may well understate a tail, so with this many the share is halved.
_FAILING, _FEW = 0.02, 20
_BULK = 0.9


def error_law(
    errors: Floats, score_distance: Floats, unflagged: Flags, groups: Integers | None
) -> ErrorLaw:
    """From the (n, q) `errors` that rows had when they were new."""
    size = max(_units(unflagged, groups), 1)
    central = errors / widening(score_distance, size)
    found = [_quantiles(own, unflagged, groups, _PROBABILITIES) for own in central.T]
    return ErrorLaw(_PROBABILITIES, np.column_stack(found), size)


def new_cutoffs(
    own: Cutoffs, orthogonal: Floats, residual: Floats, unflagged: Flags, groups: Integers | None
) -> Cutoffs:
    """A fit's `own` cutoffs, widened to suit the distances that its rows had when they were new.

    A fit bends towards its rows, so with wide data most new ones would pass its own cutoffs.
    """
    # One fold's components may go astray, and the tail must not start from its rows.
    near = unflagged & (orthogonal <= np.quantile(orthogonal, _BULK))
    size = _units(unflagged, groups)
    passing = np.array([1 - _FAILING * max(size, 1) / (size + _FEW)])
    return Cutoffs(
        own.score,
        max(own.orthogonal, _orthogonal_limit(orthogonal, near, groups, passing)),
        max(own.residual, _quantiles(abs(residual), unflagged, groups, passing).item()),
    )


def _orthogonal_limit(
    distances: Floats, near: Flags, groups: Integers | None, passing: Floats
) -> float:
    """The quantile, but at least the prediction limit of the nearly normal 2/3 powers.

    The quantile of few rows rests on their largest alone, and the limit on all.
    """
    rows = ordinary(distances, near)
    powers, m = np.cbrt(distances[rows]) ** 2, max(_units(rows, groups), 2)
    spread = powers.std() * np.sqrt((m + 1) / (m - 1))
    limit = (powers.mean() + spread * stdtrit(m - 1, passing.item())) ** 1.5
    return float(max(limit, quantiles(distances[rows], passing, m).item()))


def _quantiles(
    values: Floats, unflagged: Flags, groups: Integers | None, probabilities: Floats
) -> Floats:
    rows = ordinary(values, unflagged)
    return quantiles(values[rows], probabilities, _units(rows, groups))


def _units(rows: Flags, groups: Integers | None) -> int:
    return int(np.count_nonzero(rows)) if groups is None else len(np.unique(groups[rows]))
