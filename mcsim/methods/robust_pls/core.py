"""The core: the rows that stay when groups and strays in the predictors are set aside."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.moments import inverse_root, moments, squared_distances, squared_lengths
from mcsim.kernels.quickselect import median
from mcsim.methods.quantiles import chi_square
from mcsim.methods.robust_pls.predictors import divide
from mcsim.methods.scatter.outlyingness import outlyingness
from mcsim.methods.scatter.robpca import principal_axes

# Principal axes whose lengths differ by this factor have a gap between them.
GAP = 2.0
# A row this many typical deviations from a subspace or a discrete scale is never used. Along the
# leading axes it may be a good leverage point, so the limit there is ten times as far.
WILD = 30.0
# Fewer rows cannot show a group.
FEWEST_ROWS = 8

_MOST_ROUNDS = 6
_MOST_AXES = 40
_ROWS_PER_SEARCHED_AXIS = 8
_MAD_TO_DEVIATION = 1.4826
# Shorter axes, as shares of the longest, are rounding error; or may be, in a file's few digits.
_NEGLIGIBLE, _DOUBTFUL = 1e-11, 1e-4
# A group is tight below this share of the other rows' variance, in geometric mean.
_TIGHT = 0.1


class Core(NamedTuple):
    """The rows sorted by their predictors.

    Attributes
    ----------
    rows : the core
    wild : the rows too far from it ever to be used
    clustered : the rows set aside as a group that is spread out, as a legitimate cluster is
    scores : (axes, n) array, every row on the core's principal axes, with variances of 1
    deviations : the core's standard deviations along those axes
    """

    rows: Flags
    wild: Flags
    clustered: Flags
    scores: Floats
    deviations: Floats


def strong_axes(deviations: Floats) -> int:
    """How many principal axes come before the last gap."""
    (gaps,) = (deviations[:-1] > GAP * deviations[1:]).nonzero()
    return int(gaps[-1]) + 1 if len(gaps) else 0


def searchable_axes(n: int) -> int:
    """The most axes in which `n` rows are searched for a group."""
    return min(max(n // _ROWS_PER_SEARCHED_AXIS, 1), _MOST_AXES // 2)


def find_core(x: Floats, usable: Flags, rng: np.random.Generator) -> Core:
    """Peel groups and strays off the `usable` rows of `x`, leaving most of the rows.

    A group stays aside. Strays are judged afresh in each round, or heavy tails would erode.
    """
    n = len(usable)
    rows, pool, clustered = usable, usable.copy(), np.zeros(n, dtype=bool)
    for rounds_left in range(_MOST_ROUNDS, -1, -1):
        scores, deviations, m, off = _principal_scores(x, rows)
        if not m or not rounds_left or np.count_nonzero(rows) < FEWEST_ROWS:
            break
        white = scores[:m].compress(rows, axis=1)
        group, central = divide(white, rng)
        grouped = 0 < np.count_nonzero(group) < np.count_nonzero(pool) - n / 2
        if grouped:
            members = rows.nonzero()[0][group]
            pool[members], clustered[members] = False, not _is_tight(white, group)
        view = scores[:m].compress(pool, axis=1)
        near = _near(view, *moments(white, central), off[pool])
        if 2 * np.count_nonzero(near) <= n:
            # Too few would stay, so only the rows that would swamp the axes go.
            reach = abs(view - np.median(view, axis=1, keepdims=True))
            near = (reach <= 10 * WILD * np.quantile(reach, 0.75, axis=1)[:, None]).all(axis=0)
        rows = pool.copy()
        rows[pool] = near
        # The axes need finding again only if the rows set aside had shaped them.
        if not grouped and (near.all() or view[:, near].var(axis=1).min() > 0.5):
            break
    wild = ~usable
    if m and not rows.all():
        noise = _DOUBTFUL * deviations[0]
        along = squared_lengths(scores[:m] * np.minimum(deviations[:m, None] / noise, 1))
        far = np.maximum(along / (100 * m), off / (off[rows].mean() + noise**2))
        wild |= ~rows & (far > WILD**2)
    return Core(rows, wild, clustered, scores, deviations)


def _principal_scores(x: Floats, rows: Flags) -> tuple[Floats, Floats, int, Floats]:
    """`Core`'s scores and deviations, how many axes to search, and squared distances from them."""
    p, n = x.shape
    if not p:
        return x, np.zeros(0), 0, np.zeros(n)
    center, deviations, axes = principal_axes(x, rows, min(max(n // 3, 1), _MOST_AXES))
    rank = int(np.count_nonzero(deviations > _NEGLIGIBLE * deviations[0]))
    deviations, axes = deviations[:rank], axes[:rank]
    # Each axis of mere noise costs power, and a group large enough to matter makes its own axis.
    m = min(rank, searchable_axes(n), max(strong_axes(deviations) + 2, 6))
    centred = x - center[:, None]
    scores = axes @ centred
    off = squared_lengths(centred - axes[:m].T @ scores[:m]) if m < rank else np.zeros(n)
    return scores / deviations[:, None], deviations, m, off


def _near(view: Floats, center: Floats, scatter: Floats, off: Floats) -> Flags:
    """The rows that are no strays: jointly, on any one axis, or in their distance from the axes.

    Each limit is a multiple of a median, so that it widens for heavy tails.
    """
    m, n = view.shape
    distances = squared_distances(view, center, scatter, 1.0)
    reach = 1.5 * chi_square(m, 0.999) / chi_square(m, 0.5)
    near = distances <= reach * median(distances.copy())
    on_axes = outlyingness(view, m, np.eye(m), (n + m - 1) // 2, (n + m) // 2)
    near &= on_axes < 5 * _MAD_TO_DEVIATION
    if off.any():
        roots = np.cbrt(off)
        middle = median(roots.copy())
        spread = _MAD_TO_DEVIATION * median(abs(roots - middle))
        near &= roots <= middle * (1 + 1e-9) + 3.5 * spread
    return near


def _is_tight(white: Floats, group: Flags) -> bool:
    d = len(white)
    own, rest = (
        inverse_root(moments(white, rows)[1], 1.0, np.empty((d, d)), np.empty(d))
        for rows in (group, ~group)
    )
    return own < rest + d * math.log(_TIGHT)
