"""robust_pls: classical PLS on rows weighed gently. A group leaves only if it harms the rest."""

import numpy as np

from mcsim.contracts import Floats, Sample, checked_by
from mcsim.methods.pls.classical import choose_count, classical_fit
from mcsim.methods.pls.components import Choice
from mcsim.methods.pls.fitting import Components, check_components, finished, rows_of
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.rows import Rows
from mcsim.methods.pls.ties import check_ties
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.curvature import allow_for_curvature
from mcsim.methods.robust_pls.groups import best_predicted, extended, proposals
from mcsim.methods.robust_pls.harm import case_against, is_better
from mcsim.methods.robust_pls.subspace import off_subspace, signal_axes, without_noise
from mcsim.methods.robust_pls.table import Table, table_of, with_copies_grouped
from mcsim.methods.robust_pls.units import needs_scaling
from mcsim.methods.robust_pls.weights import NEARLY_RIGHT, ON_TRIAL, Weighing, reweigh
from mcsim.methods.traits import Traits
from mcsim.methods.validation import MOST_ROWS_IF_ROBUST, fold_numbers, spread_rows


@Traits(resists="leverage", components=True, several_responses=True, wide_data=True)
@checked_by(check_components)
def robust_pls(
    sample: Sample,
    rng: np.random.Generator,
    *,
    n_components: Components = 2,
    scale: bool | None = None,
) -> PLSFit:
    """mcsim's own robust PLS, which drops rows only on evidence. Allows p > n, and draws nothing.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by cross-validation
    scale : whether to divide each column by its standard deviation first. By default that is done
        where the predictors are in mixed units, and never for spectra
    """
    check_components(sample, n_components)
    rows = with_copies_grouped(rows_of(sample)[0])
    count = None if n_components == "cv" else n_components
    table = table_of(rows, bool(scale))
    searched = spread_rows(rows.columns, max(constants.SEARCHED_ROWS, 10 * len(table.regressors)))

    # 1. Set aside the rows whose predictors lie off the others' subspace.
    table = table._replace(usable=table.usable & ~off_subspace(table, searched, count))
    table = table._replace(regressors=signal_axes(table))
    # 2 and 3. Weigh the rows by how well the others predict them, and drop a group that harms.
    if len(searched) == len(table.usable):
        weighing = _search(table)
    else:
        found = _search(table.only(searched))
        weights, suspects = extended(table, searched, found)
        weighing = reweigh(table, weights, suspects, NEARLY_RIGHT, found.prediction.penalty)
    # 4. Take back the rows that only curvature had made outlying.
    weights = allow_for_curvature(table, weighing)
    rows = rows._replace(weights=weights)

    # 5. Run classical PLS on the weighted rows.
    if scale is None:
        scale = needs_scaling(rows, weights, count)
    choice = Choice(count) if count else _choose(rows, weights, scale)
    signal = without_noise(rows, table, weighing, count) if count and not scale else rows
    fit = classical_fit(signal, choice.n_components, scale)
    fit.outliers = fit.rejected = weights < constants.FLAGGED_BELOW
    fit.coverage = len(weights) // 2 + 1
    check_ties(sample, rows, fit, fits_groups=True)
    return finished(sample, fit, choice)


def _search(table: Table) -> Weighing:
    """The gentle weighing that starts from all rows, unless another start makes a better case."""
    first = weighing = reweigh(table, table.usable.astype(np.float64))
    if np.count_nonzero(table.usable) < constants.FEWEST_ROWS:
        return weighing
    trimmed = reweigh(table, best_predicted(table, weighing, constants.TRIMMED))
    if is_better(table, weighing, trimmed):
        weighing = trimmed
    majority = best_predicted(table, weighing, constants.MAJORITY)
    rivals = [trimmed, reweigh(table, majority, None, ON_TRIAL)]
    for group in proposals(table, weighing):
        # Even a slight weight would let a far row bend the first fit.
        others = np.where(table.usable & (group < 1 - constants.LEAST_SHARE), 1 - group, 0.0)
        rivals.append(reweigh(table, others, group, ON_TRIAL))
    cases = [case_against(table, weighing, rival) for rival in rivals]
    if weighing is trimmed:
        # Trimming can close in on a tight cluster, which only the first weighing shows to be far.
        for place, rival in enumerate(rivals):
            if rival.suspects @ trimmed.weights > rival.suspects.sum() / 2:
                cases[place] = max(cases[place], case_against(table, first, rival, near=False))
    return rivals[cases.index(max(cases))] if max(cases) > 1 else weighing


def _choose(rows: Rows, weights: Floats, scale: bool) -> Choice:
    rows = rows.only(weights > 0)
    rows = rows.only(spread_rows(rows.columns, MOST_ROWS_IF_ROBUST))
    return choose_count(rows, fold_numbers(rows.columns, rows.groups, costly=True), scale)
