"""What each method achieved in each condition, and how precisely that is known."""

from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr

from mcsim.errors import ParameterError
from mcsim.simulation.analysis import cells
from mcsim.simulation.statistics import moments, paired


def summarize(
    results: xr.Dataset,
    *,
    metrics: str | Iterable[str] | None = None,
    quantiles: Sequence[float] = (0.05, 0.25, 0.75, 0.95),
    level: float = 0.95,
) -> xr.Dataset:
    """Summarise every metric over the replicates.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    metrics : names, among which "seconds" may be; by default all of the study's
    quantiles : the probabilities of the variable `quantiles`
    level : the confidence level of the intervals

    Returns
    -------
    xarray.Dataset
        With the dimensions (*factors, "estimator", "metric") and the variables

        - `mean`, `sd`, `mcse` (the mean's Monte Carlo standard error), `low` and `high` (its
          t interval), `median`, and `quantiles` along the further dimension "quantile";
        - `valid`, `failed`, `not_run` and `not_applicable`, which add up to the replicates;
        - `best`, true for the best method and those that paired t tests, at 5% with Holm's
          correction, cannot tell from it. It is false for a metric with no direction.

        A factor that has the name of one of these, say `sd`, becomes `vary_sd`.
    """
    results = cells.arranged(results)
    if not all(0 <= probability <= 1 for probability in quantiles):
        raise ParameterError("quantiles", f"must lie between 0 and 1, not {quantiles!r}")
    shortfalls = cells.shortfalls(results["status"].values)
    succeeded = results.sizes["replicate"] - shortfalls["failed"] - shortfalls["not_run"]
    by_metric = {}
    for metric in cells.chosen_metrics(results, metrics):
        values = cells.valid_values(results, metric)
        found = moments.moments(values)._asdict()
        valid = found.pop("valid")
        del found["deviations"]
        reach = moments.t_multiplier(valid, level) * found["mcse"]
        ordered = moments.quantiles(values, [0.5, *quantiles])
        if better := cells.direction(results, metric):
            if better != "lower":
                np.negative(values, out=values)
            best = paired.among_the_lowest(values, shortfalls["failed"])
        else:
            best = np.zeros(valid.shape, dtype=bool)
        by_metric[metric] = {
            **found,
            "low": found["mean"] - reach,
            "high": found["mean"] + reach,
            "median": ordered[..., 0],
            "quantiles": ordered[..., 1:],
            "valid": valid,
            **shortfalls,
            "not_applicable": succeeded - valid,
            "best": best,
        }
    return cells.labelled(results, by_metric, quantile=quantiles).assign_attrs(level=level)
