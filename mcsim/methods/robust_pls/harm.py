"""Whether setting rows aside helps the others to predict each other."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.methods.robust_pls import constants
from mcsim.methods.robust_pls.ridge import EXACT
from mcsim.methods.robust_pls.table import Table
from mcsim.methods.robust_pls.weights import Weighing


def error_ratio(before: Floats, after: Floats, weights: Floats) -> float:
    """The weighted squared errors `before` over those `after`, in geometric mean by response."""
    return _mean_ratio(before**2 @ weights, after**2 @ weights)


def paired_t(table: Table, before: Floats, after: Floats, weights: Floats) -> float:
    """The t value of the weighted rows' gain in squared error, with all responses alike."""
    before, after = before**2, after**2
    gains = (1 / ((before + after) @ weights + EXACT)) @ (before - after)
    total = float(gains @ weights)
    variance = (gains - total / weights.sum()) ** 2 @ weights / table.independence
    return total / math.sqrt(variance + 1e-300)


def is_better(table: Table, before: Weighing, after: Weighing) -> bool:
    """Whether the first weighing was misled by scattered outliers.

    The rows kept `after` must err much less. So must all rows, in absolute error, which tells
    faulty responses from rows that are merely hard to predict.
    """
    errors = before.prediction.errors, after.prediction.errors
    absolute = _mean_ratio(*(abs(each) @ table.usable for each in errors))
    return (
        absolute > constants.OVERALL_GAIN
        and error_ratio(*errors, after.weights) > max(constants.LEAST_HARM, _luck(table, after))
        and _keeps_majority(table, after)
    )


def case_against(table: Table, before: Weighing, after: Weighing, near: bool = True) -> float:
    """The case against the rows that lose their weight `after`. Above 1 they should leave.

    They must lie far off the others' plane, or, if `near` ones count, be a cluster that harms them
    in two ways: in their errors, and in the share of the response left unexplained. That share
    does not fall when dropping rows merely narrows the range, as with a legitimate cluster.
    """
    below = constants.FLAGGED_BELOW
    distances = np.sort(after.distances[(before.weights >= below) & (after.weights < below)])
    if not len(distances) or not _keeps_majority(table, after):
        return 0.0
    errors = before.prediction.errors, after.prediction.errors
    # Outliers that the rival takes back would show a great gain, so they have no say.
    kept = after.weights * (before.weights >= below)
    harm, luck = error_ratio(*errors, kept), _luck(table, after)
    apart = len(table.responses) * constants.APART**2 * luck
    apartness = distances[len(distances) // 5] / apart
    if harm <= 1:
        return 0.0
    if apartness > 1:
        # Losing near rows too lowers the others' errors, but makes no better case.
        return 1 + harm * (np.count_nonzero(distances > apart) / len(distances)) ** 2

    if apartness < (constants.DETACHED / constants.APART) ** 2:
        # Cutting off a skewed tail moves the intercept, so here only the slopes count.
        errors = _centred(errors[0], kept), _centred(errors[1], kept)
        harm = error_ratio(*errors, kept)
    share = np.maximum(before.weights - after.weights, 0.0).sum() / len(after.weights)
    doubt = constants.HARM_PER_SHARE * share * (1 - apartness)
    needed = max(constants.LEAST_HARM, luck * math.exp(doubt))
    if (
        harm <= needed
        or not (near and after.suspects.any())
        or after.unevenness * (1 - apartness) > constants.FAN
        or paired_t(table, *errors, kept) <= constants.HARM_T
    ):
        return 0.0
    return min(harm, _mean_ratio(_unexplained(table, before), _unexplained(table, after))) / needed


def _luck(table: Table, weighing: Weighing) -> float:
    """The factor by which a mere choice of rows can lower their squared error."""
    coefficients = weighing.prediction.rank + 1
    spare = max(weighing.weights.sum() * table.independence - coefficients, 1.0)
    return math.exp(min(constants.HARM_PER_COEFFICIENT * coefficients / spare, 100))


def _keeps_majority(table: Table, weighing: Weighing) -> bool:
    """Whether over half of the rows have weight, also of those whose responses are not tied."""
    weights, evidence = weighing.weights, table.evidence
    return 2 * weights.sum() > len(weights) and 2 * weights @ evidence > evidence.sum()


def _unexplained(table: Table, weighing: Weighing) -> Floats:
    responses, weights = table.responses, weighing.weights
    variation = _centred(responses, weights) ** 2 @ weights
    return (weighing.prediction.errors**2 @ weights + EXACT) / (variation + EXACT)


def _centred(values: Floats, weights: Floats) -> Floats:
    return values - (values @ weights / weights.sum())[:, None]


def _mean_ratio(first: Floats, second: Floats) -> float:
    ratios = zip(first.tolist(), second.tolist(), strict=True)
    return math.prod(((a + EXACT) / (b + EXACT)) ** (1 / len(first)) for a, b in ratios)
