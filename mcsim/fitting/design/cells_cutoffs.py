"""How large the residual of a clean cell can be, judged from columns that have bad cells too.

`sizes` is an (n, p) array of absolute residuals, and `counted` marks those that are evidence.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from mcsim.contracts import Flags, Floats, Integers

# Shares of bad cells: what any row or column may have; the most that a column is granted where the
# others have as many; and what `core_size` resists.
_USUAL_SHARE, _LARGEST_SHARE, _RESISTED_SHARE = 0.05, 0.1, 0.2
# The chance that a clean cell with normal residuals passes its cutoff.
_FALSE_ALARMS = 1e-4
# Under Tukey's h transformation, a tail that is r times as wide as the core has a cutoff that is
# wider by about this power of r.
_TAIL_POWER = 5
_WIDEST_TAIL = 5.0
# Residuals past this many normal cutoffs are no part of the tail, so that many bad cells cannot
# hide each other.
_END_OF_TAIL = 2.5
_LARGEST_SKEW = 1.5
_LEAST_SIZE = 1e-3


def skew_of(Z: Floats, observed: Flags) -> Floats:
    """Tukey's g for each column of `Z`, whose median is 0, less half of its standard error.

    Two clusters of unequal size make the halves differ but not the tails, so both must agree.
    """
    counts = observed.sum(axis=0)
    ordered = np.sort(np.where(observed, Z, np.inf), axis=0)
    # The upper places mirror the lower ones, so that a column's sign changes nothing else.
    places = (np.array([[0.1], [0.25]]) * counts).astype(int)
    # A column may have no value among some rows of a long table.
    ordered[:, counts == 0] = 0
    low, lower = np.take_along_axis(ordered, places, axis=0)
    high, upper = np.take_along_axis(ordered, counts - 1 - places, axis=0)

    def log_ratio(above: Floats, below: Floats) -> Floats:
        return np.log(np.maximum(above, _LEAST_SIZE) / np.maximum(below, _LEAST_SIZE))

    of_halves = log_ratio(high, -low) / ndtri(0.9)
    of_tails = log_ratio(high - upper, lower - low) / (ndtri(0.9) + ndtri(0.75))
    g = np.median([of_halves, of_tails, np.zeros(len(counts))], axis=0)
    standard_error = 1.7 / np.sqrt(np.maximum(counts, 1))
    return np.sign(g) * (abs(g) - standard_error / 2).clip(0, _LARGEST_SKEW)


def most_cells_in_row(suspect: Flags) -> int:
    """The most bad cells that chance puts in one row, at the median row's rate or the usual one."""
    p = max(suspect.shape[1], 1)
    share = max(_USUAL_SHARE, float(np.median(suspect.sum(axis=1))) / p)
    return max(1, int(_most_hit(np.array(p), share)))


def core_size(sizes: Floats, counted: Flags) -> Floats:
    """The standard deviation of each column's residuals if they were normal, from their core."""
    return _size(sizes, counted, _RESISTED_SHARE)


def cutoffs_of(sizes: Floats, counted: Flags, most_cells: int) -> Floats:
    """Each column's cutoff: Student's, widened for a heavy tail and to take in a cluster."""
    counts = np.maximum(counted.sum(axis=0), 1)
    core = core_size(sizes, counted)
    # A quantile is about as precise as a standard deviation from half as many values.
    student = stdtrit(counts / 2, 1 - _FALSE_ALARMS / 2)
    tail = _size(sizes, counted & (sizes < _END_OF_TAIL * student * core), _USUAL_SHARE)
    heaviness = np.log(tail / core) - 1 / np.sqrt(counts)  # less its standard error
    cutoffs = student * core * np.exp(_TAIL_POWER * heaviness).clip(1, _WIDEST_TAIL)

    # Bad cells fall on all columns alike, so a column with far more than the others has a cluster.
    far = counted & (sizes > cutoffs)
    ordinary_rows = far.sum(axis=1, keepdims=True) <= most_cells
    hits = (far & ordinary_rows).sum(axis=0)
    # The two zeros keep a column of a narrow table from vouching for itself.
    share = float(np.median([*(hits / counts), 0, 0]).clip(_USUAL_SHARE, _LARGEST_SHARE))
    clustered = hits > _most_hit(counts, share)
    return np.where(clustered, student * _size(sizes, counted & ordinary_rows, share), cutoffs)


def _most_hit(counts: Integers, share: float) -> Integers:
    """How many of `counts` cells chance can hit: the mean and three deviations, and under half."""
    bound = np.rint(counts * share + 3 * np.sqrt(counts * share * (1 - share)))
    return np.minimum(bound, np.maximum(counts - 1, 0) // 2).astype(int)


def _size(sizes: Floats, counted: Flags, share: float) -> Floats:
    """Each column's normal standard deviation, from the largest size that bad cells cannot be."""
    counts = counted.sum(axis=0)
    passed = _most_hit(counts, share)
    ordered = np.sort(sizes * counted, axis=0)
    quantiles = ordered[len(sizes) - 1 - passed, np.arange(len(counts))]
    return np.maximum(quantiles / ndtri(1 - (passed + 1) / (counts + 2) / 2), _LEAST_SIZE)
