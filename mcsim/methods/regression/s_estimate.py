"""The S-estimate, from which `mm` and `krr` take their start and their scale."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Floats
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.scales import S_TUNING, s_tuning
from mcsim.methods.regression.search import FAST_S
from mcsim.methods.regression.ties import hiding_tie, least_scale


class SEstimate(NamedTuple):
    """A fit, its scale for normal errors, and its breakdown point, which ties can lower."""

    coef: Floats
    scale: float
    converged: bool
    breakdown: float


def s_estimate(design: Design, rng: np.random.Generator, starts: int) -> SEstimate:
    """Its residuals are left in the design's table."""
    found, breakdown = FAST_S.minimise(design, rng, starts), 0.5
    if tie := hiding_tie(design, found.scale):
        found = FAST_S.minimise(design, rng, starts, tie.value)
        breakdown = (design.n - tie.rows) / (2 * design.freedom)
    scale = least_scale(design, found.scale * S_TUNING / s_tuning(breakdown), tie)
    return SEstimate(found.coef, scale, found.converged, breakdown)
