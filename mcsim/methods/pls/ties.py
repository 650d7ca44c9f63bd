"""Catch a robust fit that has mistaken a minority of a tied variable for outliers."""

import numpy as np

from mcsim.contracts import Sample
from mcsim.errors import InputError
from mcsim.methods.columns import Kind, ties_of
from mcsim.methods.inputs import column_names, warn
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.rows import Rows

# With fewer rows than this, a group cannot be told from stray outliers.
_SMALLEST_GROUP = 3


def check_ties(sample: Sample, rows: Rows, fit: PLSFit, fits_groups: bool) -> None:
    """Refuse a fit that discards a predictor's effect, and warn of one that ties decide.

    A method that `fits_groups` rejects one only for its rows' own faults, and is not refused.
    """
    columns, p, n = rows.columns, rows.p, rows.columns.shape[1]
    ties = ties_of(columns)
    if min(ties.kinds.tolist()) < Kind.CONTINUOUS:
        assert fit.rejected is not None
        tied = (ties.kinds == Kind.DUMMY) | (ties.kinds == Kind.DISCRETE)
        # Of two values that fill half of the rows each, the usual one is that which the fit keeps.
        usual = ties_of(columns.compress(~fit.rejected, axis=1)).commonest
        differing = columns != np.where(2 * ties.filled > n, ties.commonest, usual)[:, None]
        others = differing.sum(axis=1)
        tied &= 2 * others <= n
        discarded = tied & (2 * (differing & fit.rejected).sum(axis=1) > others)
        # Where a response's ties choose the rejected rows, those differ in a predictor by chance.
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
        at_risk = discarded if fits_groups else discarded | (tied & (2 * others < n))
        if (responses := p + np.flatnonzero(at_risk[p:])).size:
            share = "over half" if (2 * others[responses] < n).all() else "half"
            warn(
                f"{share} of the responses are equal in {column_names(sample, responses)}, so a "
                "robust fit may take the others for outliers and miss a real trend"
            )
            return
    if fit.scale == 0 and np.any(fit.rejected) and ties.kinds[p] != Kind.CONSTANT:
        warn("the rows that are kept lie exactly on the fitted plane, so the scale is 0")
