"""Weigh rows by two mixtures: one for the predictors, then one for the responses given them."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.lanes import WIDTH
from mcsim.methods.quantiles import chi_square
from mcsim.methods.robust_pls.core import Core, find_core, searchable_axes, strong_axes
from mcsim.methods.robust_pls.parts import INLIER, inlier_chances, ungrouped, widen
from mcsim.methods.robust_pls.responses import fit_responses
from mcsim.methods.robust_pls.search import subsample
from mcsim.methods.robust_pls.selection import select_mixture, tame_rows
from mcsim.methods.scatter.standardise import robust_frame

# A row set aside returns with at least this chance of being an inlier. A cluster returns as a
# whole if that is its rows' mean chance in a fit that includes them.
_ROW_RETURNS, _CLUSTER_RETURNS = 0.2, 0.8
# A cluster that multiplies the core's squared errors by this is not worth a trial in PLS.
_RUINOUS = 3.0


class Weights(NamedTuple):
    """Each row's weight, from 0 to 1, and whether it is flagged."""

    values: Floats
    outliers: Flags


class Weighings(NamedTuple):
    """Weights for the `core` alone, and the wider choices that there may be.

    `with_rows` adds the rows set aside that the core's regression predicts. `with_clusters` comes
    from a regression fitted to the clusters too.
    """

    core: Weights
    with_rows: Weights | None
    with_clusters: Weights | None


def weigh_rows(columns: Floats, p: int, rng: np.random.Generator) -> Weighings:
    """Weigh the rows of `columns`, which are `p` predictors and then the responses."""
    core, joint, penalties = _regressors(columns, p, rng)
    q, n = len(columns) - p, columns.shape[1]
    found = np.empty((3, n))

    def improve(used: Flags, steps: int) -> None:
        part, some = members.compress(used, axis=1), found.compress(used, axis=1)
        fit_responses(joint.compress(used, axis=1), penalties, part, steps, some)
        members[:, used], found[:, used] = part, some

    def weights(used: Flags) -> Weights:
        chances = members[INLIER] * used
        flagged = (chances < 0.5) & (found[1] > chi_square(q, 0.975))
        return Weights(chances / chances.max(), flagged | ~used)

    rows = core.rows.nonzero()[0]
    searched = rows[subsample(len(rows), len(joint), rng)]
    axes = min(searchable_axes(n), len(core.scores), WIDTH - 1)
    strong = min(strong_axes(core.deviations) or 4, axes)
    few = joint.take(searched, axis=1)
    chosen = select_mixture(few, penalties, axes, strong, len(rows) / n, rng)
    members = widen(chosen, searched, n)
    if len(searched) < len(rows):
        improve(core.rows, 4)
    fit_responses(joint, penalties, members, 1, found)
    alone, with_rows, with_clusters = weights(core.rows), None, None

    aside = ~core.rows & ~core.wild
    if aside.any():
        members[:, aside] = ungrouped(inlier_chances(q, found[1, aside]))
        with_rows = weights(core.rows | (aside & (members[INLIER] > _ROW_RETURNS)))
    if (clustered := aside & core.clustered).any():
        members[:, clustered] = ungrouped(np.ones(1))
        before = alone.values @ found[2]
        improve(~core.wild, 5)
        fits = members[INLIER, clustered].mean() > _CLUSTER_RETURNS
        if fits and alone.values @ found[2] <= _RUINOUS * before:
            with_clusters = weights(~core.wild)
    return Weighings(alone, with_rows, with_clusters)


def _regressors(columns: Floats, p: int, rng: np.random.Generator) -> tuple[Core, Floats, Floats]:
    """The core; the regressors and then the responses, standardised; and the regressors' penalties.

    The penalties on principal components are those of a ridge on the predictors themselves. A
    discrete predictor, whose levels would pass for groups, is kept apart and has no penalty.
    """
    median, unit = robust_frame(columns)
    centred = columns - median[:, None]
    discrete = _discrete(centred[:p])
    levels = centred[:p][discrete] / unit[:p][discrete, None]
    x = centred[:p][~discrete]
    if len(x) > x.shape[1]:
        # Wide data are expressed in their own span, which keeps every distance.
        x = np.ascontiguousarray(np.linalg.qr(x, mode="r"))
    core = find_core(x, tame_rows(levels), rng)
    for minority in (levels != 0) & ~core.wild:
        # Without these rows nothing could be said of this predictor's effect.
        if 2 * np.count_nonzero(minority & core.rows) < np.count_nonzero(minority):
            core.rows[minority] = True

    joint = np.concatenate([core.scores, levels, centred[p:] / unit[p:, None]])
    joint[:, core.wild] = 0.0
    penalties = np.concatenate([core.deviations[:1] / core.deviations, np.zeros(len(levels))]) ** 2
    return core, joint, penalties


def _discrete(x: Floats) -> Flags:
    """Which predictors have over half of their rows on two values; none, if too many do."""
    n = x.shape[1]
    ordered = np.sort(x)
    quarter = max(n // 4, 1)
    discrete = np.asarray((ordered[:, quarter:] == ordered[:, :-quarter]).any(axis=1))
    for j in discrete.nonzero()[0]:
        counts = np.sort(np.unique(ordered[j], return_counts=True)[1])
        discrete[j] = 2 * counts[-2:].sum() > n
    return discrete & (3 * np.count_nonzero(discrete) <= n)
