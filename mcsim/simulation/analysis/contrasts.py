"""Paired comparisons of methods, which saw the same samples."""

from typing import Any

import numpy as np
import xarray as xr

from mcsim.errors import InputError
from mcsim.simulation.analysis.cells import (
    Cells,
    Names,
    count_outcomes,
    labelled,
    position,
    stacked,
)
from mcsim.simulation.results.layout import Sampling, Status
from mcsim.simulation.statistics import paired
from mcsim.simulation.statistics.moments import t_multiplier


def compare(
    results: xr.Dataset,
    baseline: str,
    *,
    metrics: Names = None,
    level: float = 0.95,
) -> xr.Dataset:
    """Compare every other method with a baseline, on the replicates where both succeeded.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    baseline : a method's label
    metrics : names, among which "seconds" may be; by default all of the study's
    level : the confidence level of each interval, taken singly

    Returns
    -------
    xarray.Dataset
        With the dimensions (*factors, "estimator", "metric") and the variables

        - `difference` (method minus baseline), its paired `mcse`, and the t interval from `low`
          to `high`;
        - `p_value` of the paired t test, and `p_holm`, adjusted by Holm's method over the
          methods of one condition and metric;
        - `ratio` (the method's mean over the baseline's), `ratio_mcse`, and Fieller's interval
          from `ratio_low` to `ratio_high`;
        - `pairs`, the replicates used, and those lost because either method was `excluded`, or
          else `failed`, or else was `not_run`, or else the metric was `not_applicable`; and
          `not_converged`, the pairs in which the method or the baseline did not converge.

        Where a condition's samples were all the same, or differed between methods, there are no
        errors, intervals or p-values.

        A factor that has the name of one of these, say `ratio`, becomes `vary_ratio`.
    """
    cells = Cells(results)
    names = cells.metrics(metrics)
    by_metric = [contrast(cells, metric, baseline, level) for metric in names]
    baseline, others = rivals(cells, baseline)
    methods = [cells.methods[index] for index in others]
    contrasts = labelled(cells.conditions, stacked(by_metric), estimator=methods, metric=names)
    return contrasts.assign_attrs(baseline=baseline, level=level)


def rivals(cells: Cells, baseline: str) -> tuple[str, list[int]]:
    """The baseline's label, and the positions of the other methods."""
    base = position(baseline, cells.methods, "baseline method")
    others = [index for index in range(len(cells.methods)) if index != base]
    if not others:
        raise InputError(f"there is no other method to compare with {baseline!r}")
    return cells.methods[base], others


def contrast(cells: Cells, metric: str, baseline: str, level: float = 0.95) -> dict[str, Any]:
    """The variables of `compare` for one metric, as (condition, rival) arrays."""
    baseline, others = rivals(cells, baseline)

    def pair(array: Any) -> tuple[Any, Any]:
        return array[:, others], array[:, [cells.methods.index(baseline)]]

    values, reference = pair(cells.values(metric))
    test, ratio = (
        paired.paired_test(values, reference),
        paired.paired_ratio(values, reference, level),
    )
    unsound = np.where(cells.sampling == Sampling.SOUND, 0.0, np.nan)
    mcse, p_value = test.mcse + unsound, test.p_value + unsound
    reach = t_multiplier(test.pairs, level) * mcse

    outcomes = pair(cells.outcomes(metric))
    lowest, highest = np.minimum(*outcomes), np.maximum(*outcomes)
    failed = (highest > Status.SUCCESS) & (lowest != Status.EXCLUDED)
    counts = count_outcomes(np.where(failed, highest, lowest), test.pairs)
    unconverged = np.logical_or(*pair(cells.not_converged)) & (lowest == highest)
    return {
        "difference": test.difference,
        "mcse": mcse,
        "low": test.difference - reach,
        "high": test.difference + reach,
        "p_value": p_value,
        "p_holm": paired.holm(p_value),
        "ratio": ratio.ratio,
        "ratio_mcse": ratio.ratio_mcse + unsound,
        "ratio_low": ratio.ratio_low + unsound,
        "ratio_high": ratio.ratio_high + unsound,
        "pairs": counts.pop("valid"),
        **counts,
        "not_converged": np.count_nonzero(unconverged, axis=-1),
    }
