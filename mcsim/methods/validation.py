"""Cross-validation: which rows are left out together, and the one loop that leaves them out.

Folds follow from the rows' values, never from their order or a seed, so all methods are compared
on the same ones. Rows of one group always share a fold.
"""

from collections.abc import Callable

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import InputError

MOST_LEFT_OUT_SINGLY = 200
MOST_ROWS_IF_ROBUST = 10_000


def value_order(columns: Floats) -> Integers:
    """The order of the rows by the last of the (d, n) `columns`, with ties broken by the others."""
    order = columns[-1].argsort()
    ordered = columns[-1, order]
    same = ordered[1:] == ordered[:-1]
    if same.any():
        tied = np.concatenate([same, [False]]) | np.concatenate([[False], same])
        rows = order[tied]
        order[tied] = rows[np.lexsort(columns[:, rows])]
    return order


def fold_numbers(columns: Floats, groups: Integers | None, *, costly: bool = False) -> Integers:
    """Each row's fold. Rows, or `groups`, are dealt out in the order of the last response.

    Up to 200 of them are left out singly, unless the fits are `costly`. Otherwise there are 10
    folds, and from 10,000 rows 5.
    """
    ranks = _ranks(columns, groups)
    if groups is not None and not ranks.any():
        raise InputError("all rows are in one group, so none can be left out to cross-validate")
    if not costly and ranks.max() < MOST_LEFT_OUT_SINGLY and len(ranks) < MOST_ROWS_IF_ROBUST:
        return ranks
    return ranks % (10 if len(ranks) < MOST_ROWS_IF_ROBUST else 5)


def spread_rows(columns: Floats, most: int) -> Integers:
    """All rows, or `most` of them that are spread evenly over the last response's values."""
    n = columns.shape[1]
    if n <= most:
        return np.arange(n)
    return np.sort(value_order(columns)[(2 * np.arange(most) + 1) * n // (2 * most)])


def one_of_each_group(columns: Floats, groups: Integers) -> Integers:
    """A row of each group. Its place there goes round, since each group's lowest are no sample."""
    order = value_order(columns)
    _, first, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    by_group = order[groups[order].argsort(kind="stable")]
    return by_group[sizes.cumsum() - sizes + first.argsort().argsort() % sizes]


def left_out(folds: Integers, evaluate: Callable[[Flags], Floats]) -> Floats:
    """What `evaluate` finds for each row, along the last axis, when that row's fold is left out.

    `evaluate(held_out)` fits the other rows, and gives an array (..., rows held out).
    """
    parts = np.concatenate([evaluate(folds == fold) for fold in range(folds.max() + 1)], axis=-1)
    found = np.empty_like(parts)
    found[..., folds.argsort(kind="stable")] = parts
    return found


def _ranks(columns: Floats, groups: Integers | None) -> Integers:
    """Each row's place in `value_order`, or its group's place by the first of its rows there."""
    order = value_order(columns)
    ranks = np.empty_like(order)
    if groups is None:
        ranks[order] = np.arange(len(order))
    else:
        _, first, group = np.unique(groups[order], return_index=True, return_inverse=True)
        ranks[order] = first.argsort().argsort()[group]
    return ranks
