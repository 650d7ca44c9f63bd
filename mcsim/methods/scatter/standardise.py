"""Bring data to an origin and unit, where rounding error can be told from variation."""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, inverse_root, squared_lengths
from mcsim.methods.columns import median_and_unit


def robust_frame(columns: Floats) -> tuple[Floats, Floats]:
    """Each variable's median and robust scale, for a method that rests on half of the rows."""
    median, unit = median_and_unit(columns)
    n = columns.shape[1]
    if 2 * np.count_nonzero(columns[-1] != median[-1]) < n:
        differing = (columns != median[:, None]).any(axis=0)
        if 2 * np.count_nonzero(differing) < n:
            raise InputError(
                "over half of the rows are identical, so a robust fit would rest on that one row"
            )
    return median, unit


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
