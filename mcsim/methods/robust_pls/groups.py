"""Propose groups of rows that may be hiding each other from the weights."""

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.methods.robust_pls.ridge import EXACT, predict_left_out
from mcsim.methods.robust_pls.splits import (
    best_cuts,
    distinct,
    leading_axes,
    nearest_majority,
    principal_components,
    smallest,
    two_normals,
)
from mcsim.methods.robust_pls.table import Table
from mcsim.methods.robust_pls.weights import Weighing

_CONCENTRATION_STEPS = 3


def best_predicted(table: Table, weighing: Weighing, share: float) -> Floats:
    """1s for that share of the rows, brought together by the C-steps of least trimmed squares."""
    rows, penalty = smallest(weighing.distances, table.usable, share), weighing.prediction.penalty
    for _ in range(_CONCENTRATION_STEPS - 1):
        errors, spreads, penalty, _ = predict_left_out(
            table.regressors, table.responses, rows, penalty, table.folds
        )
        squares = (errors / spreads) ** 2
        rows = smallest((1 / (squares @ rows + EXACT)) @ squares, table.usable, share)
    return rows


def proposals(table: Table, weighing: Weighing) -> list[Floats]:
    """Each row's chance of being in a group, for a few guesses at that group."""
    groups = _clusters(table, weighing, table.usable)
    if groups:
        # Two groups hide each other, so the likeliest is tried together with a second.
        rest = table.usable & (groups[0] < 0.5)
        groups += [np.maximum(groups[0], second) for second in _clusters(table, weighing, rest)]
    n = len(table.usable)
    return [group for group in groups if 2 * (1 - group) @ table.usable > n]


def _clusters(table: Table, weighing: Weighing, pool: Flags) -> list[Floats]:
    """The smaller of two normal laws, from several starts and the likeliest first."""
    weights = pool.astype(np.float64)
    axes = leading_axes(table.continuous, weights)
    white = _with_errors(axes, table.responses, weighing.prediction.errors, weights)
    d = len(white)
    starts = [*best_cuts(axes, weights), *best_cuts(white, weights)]
    if len(axes):
        starts.append(weights - nearest_majority(table.continuous, pool))
    found = {}
    for group in distinct(filter(np.count_nonzero, starts)):
        gain = two_normals(white, weights, group)
        # Chance alone gains about 1 for each further parameter.
        if gain > d * (d + 3) / 2 + 1 and group @ weights >= 1:
            found[(group * weights > 0.5).tobytes()] = round(gain, 6), group * weights
    return [group for _, group in sorted(found.values(), key=lambda each: -each[0])]


def _with_errors(axes: Floats, responses: Floats, errors: Floats, weights: Floats) -> Floats:
    """The whitened `axes`, and then the smaller of what they leave of `responses` and `errors`."""
    count, q = np.count_nonzero(weights), len(errors)
    both = np.concatenate([responses, errors])
    both -= (both * weights) @ axes.T @ axes / count
    variances = (both**2 @ weights / count - (both @ weights / count) ** 2).tolist()
    least = both[:q] if sum(variances[:q]) <= sum(variances[q:]) else both[q:]
    return np.concatenate([axes, principal_components(least, weights).whitened(q)])


def extended(table: Table, searched: Integers, weighing: Weighing) -> tuple[Floats, Floats]:
    """The weights and suspects of all rows, from a `weighing` of the `searched` ones."""
    weights, suspects, known = np.zeros((3, len(table.usable)))
    weights[searched], suspects[searched] = weighing.weights, weighing.suspects
    if suspects.any():
        known[searched] = table.usable[searched]
        errors = predict_left_out(
            table.regressors, table.responses, weights, weighing.prediction.penalty, table.folds
        ).errors
        axes = leading_axes(table.continuous, known)
        two_normals(_with_errors(axes, table.responses, errors, known), known, suspects)
    return weights, suspects
