"""Running until precise. The rule looks only at values, so every run stops at the same point."""

import logging
import math

import numpy as np

from mcsim.contracts import Floats, Integers
from mcsim.errors import InputError, suggestion
from mcsim.simulation.engine.records.ledger import Ledger
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES
from mcsim.simulation.study.schema import Precision

log = logging.getLogger("mcsim")


def refuse_mistakes(precision: Precision, manifest: Manifest, replicates: int) -> None:
    """Refuse a `[precision]` that names what the study does not have."""
    if precision.max_replicates < replicates:
        raise InputError("precision.max_replicates: is less than replicates")
    if (precision.metric is None) == (precision.measure is None):
        raise InputError("precision: needs either a metric or a measure")
    if precision.measure and not manifest.estimands:
        raise InputError("precision.measure: needs estimands; for a metric, write metric = ...")
    measures: list[str] = []
    if manifest.estimands:
        from mcsim.simulation.statistics.measures import MEASURES

        measures = list(MEASURES)
    for key, known in {
        "metric": [*manifest.metrics, *measures],
        "measure": measures,
        "estimand": manifest.estimands,
        "baseline": list(manifest.methods),
    }.items():
        if (name := getattr(precision, key)) is not None and name not in known:
            raise InputError(
                f"precision.{key}: the study has no {name!r}. {suggestion(name, known)}"
            )
    if _measure(precision, manifest) == "relative_precision" and not precision.baseline:
        raise InputError("precision.baseline: is required for relative_precision")


def replicates_wanted(ledger: Ledger, precision: Precision) -> int:
    """How many replicates to go on to; as many as there are, if it is time to stop."""
    have, target, name = len(ledger.span), precision.mcse, precision.metric or precision.measure
    errors = _errors(ledger, precision)
    if np.isnan(errors).all():
        log.warning("%s has no finite values, so its precision cannot be judged.", name)
        return have
    worst = float(np.nanmax(errors))
    if worst <= target or have >= precision.max_replicates:
        log.warning(
            "Stopped at %d replicates: the largest Monte Carlo error of %s is %.3g, %s %g.",
            *(have, name, worst),
            "within the target" if worst <= target else "still above the target",
            target,
        )
        return have
    # Aim a little past the forecast, and do not trust a forecast from few replicates too far.
    growth = min(max(1.05 * min(worst / target, 2) ** 2, 1.1), 4)
    return min(math.ceil(have * growth), precision.max_replicates)


def _measure(precision: Precision, manifest: Manifest) -> str | None:
    """`metric` may name a measure too, unless the study has a metric of that name."""
    return None if precision.metric in manifest.metrics else precision.measure or precision.metric


def _errors(ledger: Ledger, precision: Precision) -> Floats:
    """The Monte Carlo error in each cell: NaN where there is none, infinite for a single value."""
    from mcsim.simulation.statistics.measured import is_proportion

    manifest, values = ledger.manifest, ledger.fits.values
    if (name := _measure(precision, manifest)) is None:
        cells = values[list(manifest.metrics).index(str(precision.metric))]
        cells = cells.reshape(-1, len(ledger.span))
        error = np.array([_error_of_mean(cell) for cell in cells])
        if is_proportion(cells):
            return _error_of_share(error, np.count_nonzero(~np.isnan(cells), axis=-1))
        return error

    from mcsim.simulation.statistics.measures import MEASURES, Replicates, measure

    stored = np.split(values[len(manifest.metrics) :], len(ESTIMAND_VARIABLES))
    baseline = list(manifest.methods).index(precision.baseline) if precision.baseline else None
    errors = []
    for place, estimand in enumerate(manifest.estimands):
        if precision.estimand in (None, estimand):
            variables = dict(zip(ESTIMAND_VARIABLES, (each[place] for each in stored), strict=True))
            found = measure(name, Replicates(**variables, baseline=baseline))  # type: ignore[arg-type]
            error = np.where(found.valid == 1, np.inf, found.mcse)
            if MEASURES[name].proportion:
                error = _error_of_share(error, found.valid)
            errors.append(error)
    return np.array(errors)


def _error_of_mean(values: Floats) -> float:
    values = values[~np.isnan(values)]
    if not values.size or np.isinf(values).any():
        return math.nan
    return float(values.std(ddof=1)) / math.sqrt(values.size) if values.size > 1 else math.inf


def _error_of_share(error: Floats, valid: Integers) -> Floats:
    """A share of 0 or 1 so far has no `error`, and is not thereby precise: Wilson's stands in."""
    from mcsim.simulation.statistics.measured import NORMAL_QUANTILE, wilson

    low, high = wilson(np.zeros(error.shape), valid)
    return np.where(error == 0, (high - low) / (2 * NORMAL_QUANTILE), error)
