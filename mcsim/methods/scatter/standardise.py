"""Bring data to an origin and unit, where rounding error can be told from variation."""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, store
from mcsim.kernels.moments import cross_products, inverse_root, squared_lengths
from mcsim.kernels.products import fill_lanes
from mcsim.kernels.ranks import median_and_spread
from mcsim.kernels.sorting import empty_block


def median_and_unit(columns: Floats) -> tuple[Floats, Floats]:
    """Each variable's median and a positive unit for it: its median absolute deviation (MAD).

    Where ties make that 0, the median of the other deviations serves; a constant has unit 1.
    """
    median, unit = _median_and_mad(columns)
    if not unit.all():
        deviations = abs(columns - median[:, None])
        if 2 * np.count_nonzero(deviations.any(axis=0)) < columns.shape[1]:
            raise InputError(
                "over half of the rows are identical, so a robust fit would rest on that one row"
            )
        for j in np.flatnonzero(unit == 0):
            others = deviations[j, deviations[j] > 0]
            unit[j] = np.median(others) if len(others) else 1.0
    return median, unit


@kernel
def _median_and_mad(columns: Floats) -> tuple[Floats, Floats]:
    d, n = columns.shape
    medians, mads = np.empty(d + WIDTH), np.empty(d + WIDTH)
    block, work = empty_block(n), empty_block(n + 1)
    for first in range(0, d, WIDTH):
        fill_lanes(columns, first, block)
        median, mad = median_and_spread(block, n, (n - 1) // 2, n // 2, work)
        store(medians, first, median)
        store(mads, first, mad)
    return medians[:d], mads[:d]


def independent_variables(standard: Floats) -> Flags:
    """Which standardised variables are not linear functions of those before them.

    Rows are shrunk towards a central one, which keeps their span but stops a wild row from
    making every other look like rounding error.
    """
    lengths = squared_lengths(standard)
    origin = standard[:, lengths.argmin()].copy()
    scatter = cross_products(standard, origin, 1 / (lengths + len(standard)))
    independent = np.empty(len(standard))
    inverse_root(scatter, 1e-6, np.empty_like(scatter), independent)
    return independent > 0


@kernel
def centre(columns: Floats) -> Floats:
    """Subtract each variable's mean, and return it. A constant becomes exactly zero."""
    d, n = columns.shape
    means = np.empty(d)
    for j in range(d):
        origin, excess = columns[j, 0], 0.0
        for i in range(n):
            columns[j, i] -= origin
            excess += columns[j, i]
        excess /= n
        for i in range(n):
            columns[j, i] -= excess
        means[j] = origin + excess
    return means
