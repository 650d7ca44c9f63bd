"""What kind each column of a table is, and how much it varies.

`columns` is a (d, n) array with one variable in each of its rows.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, store
from mcsim.kernels.products import fill_lanes
from mcsim.kernels.ranks import median_and_spread
from mcsim.kernels.sorting import empty_block

# Unscaled components are made of the predictors that vary most; past this ratio, of those alone.
UNEVEN_SPREADS = 100.0
# A spectrum has at least this many channels, and most follow their neighbour this closely.
_FEWEST_CHANNELS = 20
_NEIGHBOURS_CORRELATION = 0.9
# The medians of longer columns are found sooner one at a time.
_MOST_ROWS_IN_LANES = 4000


class Kind(IntEnum):
    """A DUMMY has two values. A DISCRETE column has more, but one fills half of its rows."""

    CONSTANT = 0
    DUMMY = 1
    DISCRETE = 2
    CONTINUOUS = 3


class Ties(NamedTuple):
    """Each column's `Kind`, and its `commonest` value, which fills `filled` rows.

    The last two are exact if that value fills over a third of the rows.
    """

    kinds: Integers
    commonest: Floats
    filled: Integers


def ties_of(columns: Floats) -> Ties:
    """The kind of each column, in one pass that needs no sorting."""
    return Ties(*_frequent_values(columns))


@kernel
def _frequent_values(columns: Floats) -> tuple[Integers, Floats, Integers]:
    """Misra and Gries's vote leaves two candidates for each column, which are then counted."""
    d, n = columns.shape
    kinds, commonest, count = np.empty(d, np.int64), np.empty(d), np.empty(d, np.int64)
    for j in range(d):
        # A value that fills over a third of the rows recurs within three, or there are few rows.
        recurrences = int(n < 6)
        for gap in range(1, 4):
            for i in range(n - gap):
                recurrences += columns[j, i] == columns[j, np.uint64(i + gap)]
        first, second, first_lead, second_lead = columns[j, 0], np.nan, 0, 0
        for i in range(n if recurrences else 0):
            value = columns[j, i]
            if value == first:
                first_lead += 1
            elif value == second:
                second_lead += 1
            elif first_lead == 0:
                first, first_lead = value, 1
            elif second_lead == 0:
                second, second_lead = value, 1
            else:
                first_lead, second_lead = first_lead - 1, second_lead - 1
        firsts = seconds = 0
        for i in range(n):
            firsts += columns[j, i] == first
            seconds += columns[j, i] == second
        commonest[j], count[j] = first if firsts >= seconds else second, max(firsts, seconds)
        if firsts + seconds == n:
            kinds[j] = Kind.DUMMY if seconds else Kind.CONSTANT
        else:
            kinds[j] = Kind.DISCRETE if 2 * count[j] >= n else Kind.CONTINUOUS
    return kinds, commonest, count


def median_and_unit(columns: Floats) -> tuple[Floats, Floats]:
    """Each column's median and its robust scale: the median absolute deviation (MAD).

    Where ties make that 0, the median of the other deviations serves; a constant has unit 1.
    """
    median, mad = median_and_mad(columns)
    return median, mad if 0.0 not in mad.tolist() else unit_among_ties(columns, median, mad)


def unit_among_ties(columns: Floats, median: Floats, mad: Floats) -> Floats:
    """The unit of `median_and_unit`, written over `mad` where that is 0."""
    for j in np.flatnonzero(mad == 0):
        others = abs(columns[j, columns[j] != median[j]] - median[j])
        mad[j] = np.median(others) if len(others) else 1.0
    return mad


def median_and_mad(columns: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and its median absolute deviation, which ties can make 0."""
    if columns.shape[1] <= _MOST_ROWS_IN_LANES:
        return _median_and_mad(columns)
    median = np.array([_median(values.copy()) for values in columns])
    return median, np.array([_median(abs(x - m)) for x, m in zip(columns, median, strict=True)])


def _median(values: Floats) -> float:
    """Reorders `values`. `np.median` asks for two ranks, which NumPy does not vectorise."""
    half = len(values) // 2
    values.partition(half)
    return (values[half] + values[: len(values) - half].max()) / 2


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


def grid_step(values: Floats) -> float:
    """The step of a rating, count or code: the usual gap between neighbouring values.

    It is 0 unless the values repeat, twice each on average, since any few values have gaps.
    """
    if _mostly_distinct(values):
        return 0.0
    ordered = np.sort(values)
    gaps = ordered[1:] - ordered[:-1]
    levels = np.count_nonzero(gaps) + 1
    return float(np.median(gaps[gaps > 0])) if 2 <= levels <= len(values) / 2 else 0.0


@kernel
def _mostly_distinct(values: Floats) -> bool:
    """Whether the values have too many different hashes for a grid.

    That spares most fits a sort, which would add a third to the time of the quickest.
    """
    bits, seen, distinct = values.view(np.uint64), np.zeros(4 * len(values), np.bool_), 0
    for i in range(len(values)):
        slot = (bits[i] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) % np.uint64(len(seen))
        distinct += not seen[slot]
        seen[slot] = True
        if 2 * distinct > len(values):
            return True
    return False


def are_spectra(columns: Floats) -> bool:
    """Whether the columns are many, and sample a smooth curve in their order."""
    if len(columns) < _FEWEST_CHANNELS:
        return False
    median, unit = median_and_unit(columns)
    # Clipping keeps a few wild cells from deciding a correlation.
    standard = ((columns - median[:, None]) / unit[:, None]).clip(-5, 5)
    standard -= standard.mean(axis=1, keepdims=True)
    squares = np.einsum("ij,ij->i", standard, standard)
    shared = np.einsum("ij,ij->i", standard[1:], standard[:-1])
    close = shared > _NEIGHBOURS_CORRELATION * np.sqrt(squares[1:] * squares[:-1])
    return bool(2 * np.count_nonzero(close) > np.count_nonzero(squares))


def mixed_units(columns: Floats) -> tuple[int, int] | None:
    """The columns that vary most and least, if they differ so much that their units must."""
    unit = median_and_unit(columns)[1]
    if max(units := unit.tolist()) <= UNEVEN_SPREADS * min(units):
        return None
    (varying,) = np.ptp(columns, axis=1).nonzero()
    if not len(varying):
        return None
    most, least = varying[unit[varying].argmax()], varying[unit[varying].argmin()]
    if unit[most] <= UNEVEN_SPREADS * unit[least] or are_spectra(columns):
        return None
    return int(most), int(least)
