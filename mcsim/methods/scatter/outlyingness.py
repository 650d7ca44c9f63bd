"""Projection outlyingness, and the hyperplane directions along which it is measured."""

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import (
    WIDTH,
    Lanes,
    lane_max,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from mcsim.kernels.products import fill_lanes, project
from mcsim.kernels.ranks import median_and_spread
from mcsim.kernels.sorting import empty_block

# Lengths in standardised data below which rows are coplanar, and a direction's part is absent.
_FLAT = 1e-9
_ABSENT = 1e-6

# Degenerate subsets are redrawn. Data in which nearly all are degenerate give fewer directions.
MOST_ROUNDS = 51


@kernel
def outlyingness(standard: Floats, p: int, directions: Floats, low: int, high: int) -> Floats:
    """Each row's largest |projection - median| / spread over the `directions` (count, d).

    The spread is the mean of the absolute deviations with ranks `low` and `high`, from 0. It
    vanishes when most rows lie on one hyperplane. If that involves a response (the variables
    from `p` on) it is an exact fit, and the other rows are far out. Otherwise it is a feature of
    the design, such as a dummy variable, and the direction is skipped.
    """
    d, n = standard.shape
    block, projections, work = empty_block(d), empty_block(n), empty_block(n + 1)
    largest = empty_block(n)
    for i in range(n):
        store(largest, i, 0.0)
    for first in range(0, len(directions), WIDTH):
        fill_lanes(directions, first, block)
        _orthonormalise(block, 0, d)
        project(standard, d, block, projections)
        _, spread = median_and_spread(projections, n, low, high, work)
        response_part = splat(0.0)
        for j in range(p, d):
            response_part += abs(load(block, j))
        factor = where((spread > _FLAT) | (response_part > _ABSENT), 1 / maximum(spread, _FLAT), 0)
        for i in range(n):
            store(largest, i, maximum(load(projections, i) * factor, load(largest, i)))
    return largest_lane(largest)


@kernel
def largest_lane(block: Floats) -> Floats:
    """The maximum of each row of a block."""
    largest = np.empty(len(block))
    for i in range(len(block)):
        largest[i] = lane_max(load(block, i))
    return largest


@kernel
def add_normals(standard: Floats, subsets: Integers, normals: Floats, found: int) -> int:
    """Append to `normals[:found]` the unit normal of each subset of d rows that spans a hyperplane.

    Stops when `normals` is full, and returns how many it then holds.

    Gram-Schmidt needs no pivoting, so all lanes take the same steps: it runs over the d - 1 edges
    from the first row, and then leaves the normal of any vector that is not in their span.
    """
    count, d = subsets.shape
    basis, smallest = empty_block(d * d), np.empty(WIDTH)
    generic = np.empty(d)
    for j in range(d):
        generic[j] = np.cos(1.0 + j * j)
    last = (d - 1) * d
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            subset = min(first + lane, count - 1)
            for j in range(d):
                origin = standard[j, subsets[subset, 0]]
                for edge in range(d - 1):
                    basis[edge * d + j, lane] = standard[j, subsets[subset, edge + 1]] - origin
                basis[last + j, lane] = generic[j]
        least = splat(1.0)
        for edge in range(d):
            least = minimum(least, _orthonormalise(basis, edge, d))
        _orthonormalise(basis, d - 1, d)
        store(smallest, 0, least)
        for lane in range(min(WIDTH, count - first)):
            if smallest[lane] > _ABSENT and found < len(normals):
                for j in range(d):
                    normals[found, j] = basis[last + j, lane]
                found += 1
    return found


@kernel
def _orthonormalise(basis: Floats, vector: int, d: int) -> Lanes:
    """Make one vector orthonormal to those before it; return the share of its length that stays."""
    start = vector * d
    before = after = splat(1e-300)
    for j in range(start, start + d):
        before += load(basis, j) * load(basis, j)
    for other in range(0, start, 2 * d):
        # Two projections at a time, since each sum must wait for its previous term.
        second = min(other + d, start - d)
        shared = also = splat(0.0)
        for j in range(d):
            shared += load(basis, start + j) * load(basis, other + j)
            also += load(basis, start + j) * load(basis, second + j)
        also *= 1.0 if second > other else 0.0
        for j in range(d):
            part = load(basis, start + j) - shared * load(basis, other + j)
            store(basis, start + j, part - also * load(basis, second + j))
    for j in range(start, start + d):
        after += load(basis, j) * load(basis, j)
    factor = 1 / sqrt(after)
    for j in range(start, start + d):
        store(basis, j, load(basis, j) * factor)
    return sqrt(after / maximum(before, _FLAT**2))
