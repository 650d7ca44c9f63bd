"""Running until precise. The rule looks only at values, so every run stops at the same point."""

import logging
import math

import numpy as np

from mcsim.simulation.engine.ledger import Ledger
from mcsim.simulation.study.schema import Precision

log = logging.getLogger("mcsim")


def replicates_wanted(ledger: Ledger, precision: Precision) -> int:
    """How many replicates to go on to; as many as there are, if it is time to stop."""
    have, target = ledger.replicates, precision.mcse
    values = ledger.fits.values[list(ledger.manifest.metrics).index(precision.metric)]
    errors = [_mcse(cell) for cell in values.reshape(-1, have)]
    worst = max((error for error in errors if error is not None), default=None)
    if worst is None:
        log.warning("%s has no values, so its precision cannot be judged.", precision.metric)
        return have
    if worst <= target or have >= precision.max_replicates:
        log.warning(
            "Stopped at %d replicates: the largest Monte Carlo error of %s is %.3g, %s %g.",
            *(have, precision.metric, worst),
            "within the target" if worst <= target else "still above the target",
            target,
        )
        return have
    # Aim a little past the forecast, and do not trust a forecast from few replicates too far.
    growth = min(max(1.05 * min(worst / target, 2) ** 2, 1.1), 4)
    return min(math.ceil(have * growth), precision.max_replicates)


def _mcse(values: np.ndarray) -> float | None:
    values = values[~np.isnan(values)]
    if values.size < 2:
        return math.inf if values.size else None
    return float(values.std(ddof=1)) / math.sqrt(values.size)
