"""Catch a robust fit that has mistaken a minority of a tied variable for outliers."""

import numpy as np

from mcsim.contracts import Flags, Floats, Sample
from mcsim.errors import InputError
from mcsim.kernels.jit import kernel
from mcsim.methods.inputs import column_names, warn
from mcsim.methods.pls.model import PLSFit

# With fewer rows than this, a group cannot be told from stray outliers.
_SMALLEST_GROUP = 3


def check_ties(sample: Sample, columns: Floats, fit: PLSFit, fits_groups: bool) -> None:
    """Refuse a fit that discards a predictor's effect, and warn of one that ties decide.

    A method that `fits_groups` flags one only for its rows' own faults, and is not refused.
    """
    assert fit.outliers is not None
    p, n = len(fit.coef), columns.shape[1]
    others, flagged, any_tied = _minorities(columns, fit.outliers)
    if any_tied:
        tied = (others > 0) & (2 * others <= n)
        discarded = tied & (2 * flagged > others)
        # Where a response's ties choose the flagged rows, those differ in a predictor by chance.
        lost = discarded[:p] & ~discarded[p:].any()
        groups = np.flatnonzero(lost & (others[:p] >= _SMALLEST_GROUP))
        if groups.size and not fits_groups:
            raise InputError(
                f"this method cannot estimate the effect of {column_names(sample, groups)}: at "
                "least half of the rows share one value, and it takes most of the others for "
                "outliers. Use robust_pls or mm, or leave that predictor out"
            )
        if lost.any():
            warn(f"only outliers vary in {column_names(sample, np.flatnonzero(lost))}")
        if (responses := p + np.flatnonzero((discarded | (tied & (2 * others < n)))[p:])).size:
            share = "over half" if (2 * others[responses] < n).all() else "half"
            warn(
                f"{share} of the responses are equal in {column_names(sample, responses)}, so a "
                "robust fit may take the others for outliers and miss a real trend"
            )
            return
    if fit.scale == 0 and fit.outliers.any() and others[p] > 0:
        warn("the rows that are kept lie exactly on the fitted plane, so the scale is 0")


@kernel
def _minorities(columns: Floats, outliers: Flags) -> tuple[Floats, Floats, bool]:
    """For each variable, how many rows differ from the value that most unflagged rows have (any
    value, if there is no majority), and how many of those are flagged; and whether some variable
    has one value in at least half of the rows."""
    d, n = columns.shape
    others, flagged, any_tied = np.zeros(d), np.zeros(d), False
    for j in range(d):
        usual, lead = 0.0, 0
        for i in range(n):
            if not outliers[i]:
                usual = columns[j, i] if lead == 0 else usual
                lead += 1 if columns[j, i] == usual else -1
        differing = both = 0
        for i in range(n):
            differing += columns[j, i] != usual
            both += (columns[j, i] != usual) & outliers[i]
        others[j], flagged[j] = differing, both
        any_tied |= 2 * differing <= n
    return others, flagged, any_tied
