"""What each method achieved in each condition, and how precisely that is known."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from mcsim.errors import ParameterError
from mcsim.simulation.analysis.cells import Cells, Names, labelled, stacked
from mcsim.simulation.analysis.quantity import Quantity
from mcsim.simulation.statistics import measured, moments, paired


def summarize(
    results: xr.Dataset,
    *,
    metrics: Names = None,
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
          t interval, or Wilson's for a metric of zeros and ones), `median`, and `quantiles` along
          the further dimension "quantile";
        - `valid`, `failed`, `not_run`, `excluded` and `not_applicable`, which add up to the
          replicates, and how many of the valid ones are `infinite` or have `not_converged`;
        - `best`, true for the best method and those that paired t tests, at 5% with Holm's
          correction, cannot tell from it. It is false for a metric with no direction;
        - `off_target`, true where the metric has a target that the interval excludes.

        A factor that has the name of one of these, say `sd`, becomes `vary_sd`.
    """
    cells = Cells(results)
    if not all(0 <= probability <= 1 for probability in quantiles):
        raise ParameterError("quantiles", f"must lie between 0 and 1, not {quantiles!r}")
    names, by_metric = cells.metrics(metrics), []
    for metric in names:
        mean = metric_mean(cells, metric, level=level)
        ordered = moments.quantiles(cells.values(metric), [0.5, *quantiles])
        by_metric.append(
            {
                "mean": mean.value,
                **{name: getattr(mean, name) for name in ("sd", "mcse", "low", "high")},
                "median": ordered[..., 0],
                "quantiles": ordered[..., 1:],
                **mean.counts,
                "best": mean.best,
                "off_target": mean.off_target,
            }
        )
    further = {"estimator": cells.methods, "metric": names, "quantile": quantiles}
    return labelled(cells.conditions, stacked(by_metric), **further).assign_attrs(level=level)


def metric_mean(
    cells: Cells,
    metric: str,
    target: float | None = None,
    *,
    level: float = measured.CONFIDENCE,
    to_reduce: bool = False,
) -> Quantity:
    """A metric's mean in each cell. A `target` takes the place of the metric's own aim.

    A mean that is `to_reduce` over a factor keeps its influence, and its interval allows for
    skewness: worst cases and crossings lie where methods break down.
    """
    values, attributes = cells.values(metric), cells.results[metric].attrs
    better = attributes.get("better") if target is None else None
    proportion = measured.is_proportion(values)
    found = moments.moments(values)
    if not to_reduce:
        found = found._replace(deviations=np.empty((*found.mean.shape, 0)))
    reach = moments.t_multiplier(found.valid, level) * found.mcse
    low, high = found.mean - reach, found.mean + reach
    mean = measured.Measured(found.mean, found.mcse, low, high, found.valid, found.deviations)
    if proportion:
        low, high = measured.wilson(found.mean, found.valid, level)
        mean = mean._replace(low=low, high=high)
    elif to_reduce:
        mean = measured.mean_of(values)
    counts, best = cells.counts(found.valid, metric), None
    counts["infinite"] = np.count_nonzero(np.isinf(values), axis=-1)
    if better and not to_reduce:
        losses = values if better == "lower" else np.negative(values, out=values)
        best = paired.among_the_lowest(losses, counts["failed"])
    return Quantity.of(
        cells,
        mean,
        attributes.get("target") if target is None else target,
        best,
        name=metric,
        estimand=None,
        counts=counts,
        better=better,
        proportion=proportion,
        sd=found.sd,
    )
