"""Whether the predictors are in mixed units, so that they should be scaled."""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.moments import weighted_factor
from mcsim.methods.columns import UNEVEN_SPREADS, are_spectra
from mcsim.methods.pls.classical import classical_fit
from mcsim.methods.pls.rows import Rows
from mcsim.methods.robust_pls import constants


def spreads_of(x: Floats, weights: Floats) -> Floats:
    """The weighted standard deviations; exactly 0 for a constant."""
    factor = weighted_factor(x, weights)[1]
    return np.sqrt(np.vecdot(factor, factor) / weights.sum())


def in_mixed_units(x: Floats, spreads: Floats) -> bool:
    """Whether predictors with these spreads must be in different units."""
    varying = [*filter(None, spreads.tolist())] or [1.0]
    return max(varying) > UNEVEN_SPREADS * min(varying) and not are_spectra(x)


def needs_scaling(rows: Rows, weights: Floats, count: int | None) -> bool:
    """Whether the units are mixed, or a given `count` of components fits far better if scaled."""
    x = rows.columns[: rows.p]
    if in_mixed_units(x, spreads_of(x, weights)):
        return True
    if not count or not count < rows.p <= len(weights) / constants.ROWS_PER_TERM:
        return False
    unscaled, scaled = (
        classical_fit(rows, count, scale).residual_scatter.diagonal() for scale in (False, True)
    )
    gains = (unscaled / scaled).tolist()
    return sum(gains) / len(gains) > constants.SCALING_GAIN and not are_spectra(x)
