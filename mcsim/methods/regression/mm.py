"""The MM-estimator: an S-estimate for the scale, then an efficient bisquare fit."""

import numpy as np

from mcsim.contracts import Fit, Floats, Sample, checked_by
from mcsim.methods.regression.design import Design, check_shape
from mcsim.methods.regression.least_squares import RESIDUALS, sandwich
from mcsim.methods.regression.outcomes import exact_fit, flag, warn_of_ties
from mcsim.methods.regression.reweighting import BISQUARE, MM_TUNING, reweight
from mcsim.methods.regression.scales import S_TUNING
from mcsim.methods.regression.search import FAST_S, Starts
from mcsim.methods.traits import Traits


@Traits(resists="leverage", standard_errors=True)
@checked_by(check_shape)
def mm(sample: Sample, rng: np.random.Generator, *, starts: Starts = 500) -> Fit:
    """The MM-estimator, with 50% breakdown and 95% efficiency at the normal.

    Parameters
    ----------
    starts : the number of random starts in the search for the S-estimate
    """
    design = Design(sample, resists="rows")
    scale, found, coef = FAST_S.minimise(design, rng, starts)
    if scale <= design.resolution:
        return exact_fit(design, coef)
    warn_of_ties(design)
    initial = design.table[RESIDUALS] / scale
    weights, _, converged = reweight(
        design.table, design.n, coef, BISQUARE, scale, False, design.resolution
    )
    errors = _standard_errors(design, scale, initial)
    return design.fit(coef, scale, weights, errors, flag(design, scale), found and converged)


def _standard_errors(design: Design, scale: float, initial: Floats) -> Floats:
    """Those of Croux, Dhaene and Hoorelbeke (2003), from the S-estimate's scaled residuals."""
    X, final = design.table[: design.p], design.table[RESIDUALS] / scale
    root = np.maximum(1 - (final / MM_TUNING) ** 2, 0)
    scores, curvature = final * root * root, root * (5 * root - 4)
    root = np.maximum(1 - (initial / S_TUNING) ** 2, 0)
    loss, loss_slope = 1 - root * root * root, 6 * (root * root).dot(1 - root)

    inverse = design.inverse_of(curvature)
    fixed_scale = sandwich(design.table, inverse, scores)
    drift = inverse @ (X @ (curvature * final)) / loss_slope
    shared = np.outer(drift, inverse @ (X @ (scores * loss)))
    spread = np.outer(drift, drift) * (loss.dot(loss) - design.n / 4)
    errors = design.standard_errors(fixed_scale - shared - shared.T + spread, scale**2)
    # In small samples the terms for the estimated scale can make a variance negative.
    if not errors.all():
        return np.where(errors, errors, design.standard_errors(fixed_scale, scale**2))
    return errors
