"""Least trimmed squares, followed by least squares on the rows that it does not reject."""

import math
from statistics import NormalDist

import numpy as np

from mcsim.contracts import Fit, Sample, checked_by
from mcsim.methods.regression.design import Design, check_majority
from mcsim.methods.regression.least_squares import RESIDUALS, refit
from mcsim.methods.regression.outcomes import exact_fit, flag, warn_of_ties
from mcsim.methods.regression.scales import coverage, trimmed_scale
from mcsim.methods.regression.search import FAST_LTS, Starts

_NORMAL = NormalDist()
_KEPT_SHARE = 0.975
_CUTOFF = _NORMAL.inv_cdf((1 + _KEPT_SHARE) / 2)
_REGULAR = 4.0


@checked_by(check_majority)
def lts(sample: Sample, rng: np.random.Generator, *, starts: Starts = 500) -> Fit:
    """Reweighted least trimmed squares, with 50% breakdown.

    Parameters
    ----------
    starts : the number of random starts in the search
    """
    check_majority(sample)
    design = Design(sample, resists="rows")
    table, n, p = design.table, design.n, design.p
    _, converged, coef = FAST_LTS.minimise(design, rng, starts)
    weights = np.zeros(table.shape[1])
    raw_scale, edge = trimmed_scale(table[RESIDUALS], n, p, design.resolution, weights)
    if raw_scale <= design.resolution:
        return exact_fit(design, coef)
    warn_of_ties(design)

    raw_share = coverage(n, p) / n
    raw_scale /= math.sqrt(_central_moment(raw_share) / raw_share)
    # The h rows of the raw fit always stay, or heavy ties could leave only rows with no residual.
    weights[:n] = np.abs(design.residuals) <= max(_CUTOFF * raw_scale, edge)
    for _ in range(2):
        refit(table, weights, coef)
    kept = int(np.count_nonzero(weights))
    inside = weights * table[RESIDUALS]
    scale = math.sqrt(inside.dot(inside) / (kept - 1) * kept / n / _central_moment(kept / n))
    # In small samples the raw scale is too small, so the cutoff trims more of the regular rows
    # than it is meant to. The share that it kept of them is therefore measured.
    regular = int(np.count_nonzero(np.abs(design.residuals) <= _REGULAR * scale))
    factor = _variance_factor(raw_share, min(kept / regular, _KEPT_SHARE))
    errors = design.standard_errors(
        design.inverse_of(weights), factor * inside.dot(inside) / (kept - p)
    )
    return design.fit(coef, scale, weights, errors, flag(design, scale), converged)


def _central_moment(share: float) -> float:
    """The integral of z² over the central `share` of the standard normal."""
    if share >= 1:
        return 1.0
    edge = _NORMAL.inv_cdf((1 + share) / 2)
    return share - 2 * edge * _NORMAL.pdf(edge)


def _variance_factor(raw_share: float, kept_share: float) -> float:
    """The asymptotic variance at the normal, over that which least squares on the kept rows claims.

    The rows are chosen by the raw fit, so the final fit inherits the part `carried` of its error.
    """
    inside = _central_moment(kept_share)
    carried = kept_share - inside
    return (inside + 2 * carried + carried**2 / _central_moment(raw_share)) / inside
