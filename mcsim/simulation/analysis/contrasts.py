"""Paired comparisons of methods, which saw the same samples."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from mcsim.errors import InputError
from mcsim.simulation.analysis import cells
from mcsim.simulation.results.layout import Status
from mcsim.simulation.statistics import moments, paired


def compare(
    results: xr.Dataset,
    baseline: str,
    *,
    metrics: str | Iterable[str] | None = None,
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
        - `pairs`, the replicates used, and those lost because either method `failed`, or else
          was `not_run`, or else the metric was `not_applicable`.

        A factor that has the name of one of these, say `ratio`, becomes `vary_ratio`.
    """
    results = cells.arranged(results)
    methods = cells.labels(results, "estimator")
    base = cells.position(baseline, methods, "baseline method")
    others = [index for index in range(len(methods)) if index != base]
    if not others:
        raise InputError(f"there is no other method to compare with {baseline!r}")

    status = results["status"].values
    own, theirs = status[..., others, :], status[..., [base], :]
    highest = np.maximum(own, theirs)
    lost = cells.shortfalls(np.where(highest > Status.SUCCESS, highest, np.minimum(own, theirs)))
    succeeded = results.sizes["replicate"] - lost["failed"] - lost["not_run"]

    by_metric = {}
    for metric in cells.chosen_metrics(results, metrics):
        values = cells.valid_values(results, metric)
        values, reference = values[..., others, :], values[..., [base], :]
        test = paired.paired_test(values, reference)._asdict()
        reach = moments.t_multiplier(test["pairs"], level) * test["mcse"]
        by_metric[metric] = {
            "difference": test["difference"],
            "mcse": test["mcse"],
            "low": test["difference"] - reach,
            "high": test["difference"] + reach,
            "p_value": test["p_value"],
            "p_holm": paired.holm(test["p_value"]),
            **paired.paired_ratio(values, reference, level)._asdict(),
            "pairs": test["pairs"],
            **lost,
            "not_applicable": succeeded - test["pairs"],
        }
    contrasts = cells.labelled(results[["status"]].isel(estimator=others), by_metric)
    return contrasts.assign_attrs(baseline=methods[base], level=level)
