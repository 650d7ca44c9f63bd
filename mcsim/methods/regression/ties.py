"""Equal responses, which a flat plane meets whatever the trend in the data.

Many zeros, a ceiling or a common class can so fill the half of the rows that an S or LTS estimate
rests on. The search is then repeated with those rows as free, like the p that any plane can meet.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from mcsim.contracts import Floats
from mcsim.methods.columns import median_and_unit, ties_of
from mcsim.methods.inputs import warn
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.least_squares import RESIDUALS, RESPONSE
from mcsim.methods.regression.outcomes import CUTOFF, SCALE_PER_STEP, grid_scale

# The chance of seeing a trend where a constant response has some outliers.
_LEVEL = 0.01
# In median absolute deviations. A predictor's value further out is no evidence of a trend.
_FAR = 5.0


class Tie(NamedTuple):
    """A response, in the table's unit, and the number of rows that have it."""

    value: float
    rows: int


def hiding_tie(design: Design, scale: float) -> Tie | None:
    """The response of most rows that the current fit keeps, if the data have a trend."""
    responses = design.table[RESPONSE, : design.n]
    reach = max(CUTOFF * grid_scale(design, scale), 10 * design.resolution)
    kept = responses[np.abs(design.residuals) <= reach]
    ties = ties_of(kept[None])
    if 2 * ties.filled.item() <= len(kept):
        return None
    value = ties.commonest.item()
    rows = int(np.count_nonzero(responses == value))
    if not (design.p < rows < design.n and _has_trend(design)):
        return None
    share = "over half the" if 2 * rows > design.n else f"{rows} of the {design.n}"
    warn(
        f"{share} responses are equal, which would flatten the fit. So it rests on those rows and "
        f"half of the others, and resists fewer than {(design.n - rows + 1) // 2} outliers"
    )
    return Tie(value, rows)


def least_scale(design: Design, scale: float, tie: Tie | None) -> float:
    """As `grid_scale`. With a `tie`, the other rows' median residual counts as a step too.

    Most of those rows are no outliers, however small the residuals of the tied ones.
    """
    if tie:
        others = design.residuals[design.table[RESPONSE, : design.n] != tie.value]
        step = float(np.median(np.abs(others)))
        if step > 10 * design.resolution:
            scale = max(scale, SCALE_PER_STEP * step)
    return grid_scale(design, scale)


def _has_trend(design: Design) -> bool:
    """The score test of the responses' ranks on the predictors, less their far values."""
    responses = design.table[RESPONSE, : design.n]
    ordered = np.sort(responses)
    ranks = ordered.searchsorted(responses) + ordered.searchsorted(responses, "right") - design.n
    columns = _without_far_values(design.standardised[1:RESIDUALS, : design.n].copy())
    coef, _, rank, _ = np.linalg.lstsq(columns.T, ranks)
    explained = (coef @ columns @ ranks) / np.square(ranks, dtype=float).sum()
    return bool(rank > 0 and chdtrc(rank, (design.n - 1) * explained) < _LEVEL)


def _without_far_values(columns: Floats) -> Floats:
    """The centred columns, with 0 for each far value."""
    median, unit = median_and_unit(columns)
    near = np.abs(columns - median[:, None]) <= _FAR * unit[:, None]
    return np.where(near, columns - columns.mean(axis=1, where=near, keepdims=True), 0.0)
