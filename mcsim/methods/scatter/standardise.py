"""Bring data to an origin and unit, where rounding error can be told from variation."""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import centred, cross_products, inverse_root, squared_lengths
from mcsim.methods.columns import median_and_mad, unit_among_ties


def robust_frame(columns: Floats) -> tuple[Floats, Floats]:
    """Each variable's median and robust scale, for a method that rests on half of the rows."""
    median, mad = median_and_mad(columns)
    if 0.0 not in mad.tolist():
        return median, mad
    if 2 * np.count_nonzero((columns != median[:, None]).any(axis=0)) < columns.shape[1]:
        raise InputError(
            "over half of the rows are identical, so a robust fit would rest on that one row"
        )
    return median, unit_among_ties(columns, median, mad)


@kernel
def standardised(columns: Floats, origin: Floats, unit: Floats) -> Floats:
    """(z - origin) / unit for each row z."""
    standard = centred(columns, origin)
    for j in range(len(standard)):
        divisor = unit[j]
        for i in range(standard.shape[1]):
            standard[j, i] /= divisor
    return standard


@kernel
def independent_variables(standard: Floats) -> Flags:
    """Which standardised variables are not linear functions of those before them.

    Rows are shrunk towards a central one, which keeps their span but stops a wild row from
    making every other look like rounding error.
    """
    d, n = standard.shape
    lengths, central = squared_lengths(standard), 0
    weights, origin = np.empty(n), np.empty(d)
    for i in range(n):
        weights[i] = 1 / (lengths[i] + d)
        if lengths[i] < lengths[central]:
            central = i
    for j in range(d):
        origin[j] = standard[j, central]
    independent, flags = np.empty(d), np.empty(d, np.bool_)
    inverse_root(cross_products(standard, origin, weights), 1e-6, np.empty((d, d)), independent)
    for j in range(d):
        flags[j] = independent[j] > 0
    return flags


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
