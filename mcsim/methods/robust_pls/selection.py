"""Search for the best mixture of the responses, and decide whether it has a group."""

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import stream_from
from mcsim.kernels.moments import moments, squared_distances, whiten
from mcsim.methods.quantiles import chi_square
from mcsim.methods.robust_pls.core import FEWEST_ROWS, WILD
from mcsim.methods.robust_pls.parts import GROUP, INLIER, ungrouped
from mcsim.methods.robust_pls.responses import fit_responses
from mcsim.methods.robust_pls.search import MOST_STEPS, best_fit
from mcsim.methods.robust_pls.splits import best_splits, largest
from mcsim.methods.scatter.mcd import concentrate, random_starts

# The log likelihood that a group must gain: in all, and for each row, since in a large sample
# any curvature is significant.
_GAIN, _GAIN_PER_ROW = 7.0, 0.06
# Chance splits of clean rows are nearly even, so with fewer inliers the gain must be larger still.
_BARE_MAJORITY = 0.55
# The group's mean squared distance must also pass that of inliers by this much.
_APART = 5.0
# The gain for which a later fit without a group replaces the one that started from all rows.
_SECOND_GAIN = 2.0
# Rows are worth keeping if they raise the inliers' squared errors by less than this factor.
TOLERATED_HARM = 1.25
_MCD_STARTS = 24


def tame_rows(standard: Floats) -> Flags:
    """The rows with no wild value in these standardised variables; all, if that is not most."""
    tame = np.asarray((abs(standard) <= WILD).all(axis=0))
    return tame | (2 * np.count_nonzero(tame) <= len(tame))


def select_mixture(
    joint: Floats, penalties: Floats, axes: int, strong: int, share: float, rng: np.random.Generator
) -> Floats:
    """The memberships in the chosen mixture, whose plane passes near at least half of the rows.

    Starts are sought in the responses together with the first `axes` or `strong` regressors.
    These rows stand for that `share` of the data.
    """
    m, n = len(penalties), joint.shape[1]
    q = len(joint) - m
    found, near = np.empty((3, n)), chi_square(q, 0.99)

    def fit(members: Floats, steps: int) -> float:
        likelihood = fit_responses(joint, penalties, members, steps, found)
        return likelihood if 2 * np.count_nonzero(found[1] <= near) >= n else -np.inf

    tame = tame_rows(joint[m:])
    members = ungrouped(tame)
    if (likelihood := fit(members, MOST_STEPS)) == -np.inf:
        members = ungrouped(tame)
    if np.count_nonzero(tame) < FEWEST_ROWS:
        return members

    squares = found[2].copy()
    guesses = [
        *_joint_splits(np.concatenate([joint[:axes], joint[m:]]), q, tame, rng),
        *(np.maximum(largest(values, 0.4), ~tame) for values in (found[0], -found[0], found[1])),
        _outside_mcd(np.concatenate([joint[:strong], joint[m:].clip(-WILD, WILD)]), rng),
    ]
    best, grouped = best_fit(fit, guesses, likelihood - _SECOND_GAIN)
    if best <= likelihood + _SECOND_GAIN:
        return members
    second = ungrouped(grouped[INLIER])
    if (other := fit(second, MOST_STEPS)) > likelihood + _SECOND_GAIN:
        likelihood, members, squares = other, second, found[2].copy()
    needed = max(_GAIN + 2 * (q - 1), _GAIN_PER_ROW * n)
    if grouped[INLIER].mean() < _BARE_MAJORITY:
        needed += _GAIN / 2
    if best <= likelihood + needed:
        return members

    fit(grouped.copy(), 1)
    inliers, group = grouped[INLIER], grouped[GROUP]
    apart = group @ (found[1] - q - _APART) > 0
    # Real data often hold two populations, which one plane serves nearly as well as two.
    harmless = (
        group @ (members[INLIER] - 0.5) > 0 and inliers @ (squares - TOLERATED_HARM * found[2]) < 0
    )
    most = share * np.count_nonzero(found[1] <= near) >= 0.4 * n
    return grouped if apart and most and not harmless else members


def _joint_splits(view: Floats, q: int, tame: Flags, rng: np.random.Generator) -> Floats:
    view = view.compress(tame, axis=1)
    white, independent = whiten(view, *moments(view, np.ones(view.shape[1], dtype=bool)), 1.0)
    white *= independent[:, None]
    splits = np.ones((4, len(tame)))
    # The residuals go first, since only the first axes are sure to be tried.
    splits[:, tame] = best_splits(np.concatenate([white[-q:], white[:-q]]), stream_from(rng))
    return splits


def _outside_mcd(view: Floats, rng: np.random.Generator) -> Floats:
    """1s for the rows furthest from a rough minimum covariance determinant estimate."""
    d, n = view.shape
    h = min((n + d + 1) // 2, n)
    centers, scatters = random_starts(view, h, _MCD_STARTS, stream_from(rng))
    best = concentrate(view, h, centers, scatters, 3).round(6).argmin()
    return largest(squared_distances(view, centers[best], scatters[best], 1.0), 0.45)
