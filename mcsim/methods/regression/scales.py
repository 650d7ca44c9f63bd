"""Robust scales of residuals, among them the objectives of the S and LTS searches.

Some plane always meets `free` rows exactly: any p of them, or all that have one response. An
objective must rest on half of the other rows too, or that plane would make it 0.
"""

import math

import numpy as np
from scipy.special import chdtr

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, Lanes, lane_sum, load, maximum, splat
from mcsim.kernels.quickselect import median, select_by_weight, select_pair

# The normal's upper quartile, rounded as in MASS::rlm.
QUARTILE = 0.6745

# The bisquare's cutoff for 50% breakdown.
S_TUNING = 1.54764
_TUNING_STEPS = 50


def s_tuning(breakdown: float) -> float:
    """The bisquare's cutoff at which normal errors have the mean loss `breakdown`."""
    cutoff = S_TUNING
    for _ in range(_TUNING_STEPS if breakdown < 0.5 else 0):
        square = cutoff * cutoff
        inside, second, fourth, sixth = chdtr([1, 3, 5, 7], square)
        loss = 1 - inside + 3 * second / square - 9 * fourth / square**2 + 15 * sixth / square**3
        cutoff *= math.sqrt(loss / breakdown)
    return cutoff


@kernel
def magnitudes(residuals: Floats, n: int) -> Floats:
    """The absolute values of the first `n` residuals."""
    out = np.empty(n)
    for i in range(n):
        out[i] = abs(residuals[i])
    return out


@kernel
def median_scale(residuals: Floats, n: int) -> float:
    """The median absolute residual, consistent at the normal."""
    return median(magnitudes(residuals, n)) / QUARTILE


@kernel
def weighted_median_scale(residuals: Floats, prior: Floats) -> float:
    """As `median_scale` of the rows, each repeated as often as its `prior` weight says."""
    n, total = len(prior), 0.0
    # Where the weights reach exactly a half, the median lies between two values.
    for share in (0.5 - 1e-12, 0.5 + 1e-12):
        sizes, needed = magnitudes(residuals, n), share * prior.sum()
        total += abs(residuals[select_by_weight(sizes, prior.copy(), np.arange(n), needed)])
    return total / 2 / QUARTILE


@kernel
def bisquare_root(residual: Lanes, sharpness: Lanes) -> Lanes:
    """u, where the bisquare's loss is 1 - u³ and its weight u². `sharpness` is 1 / cutoff²."""
    return maximum(1.0 - residual * residual * sharpness, 0.0)


@kernel
def m_scale(residuals: Floats, n: int, free: int, guess: float, floor: float) -> float:
    """The s at which the bisquare losses of the padded `residuals` sum to (n - free) / 2.

    An exact fit gets a value below `floor` that grows with the number of rows off its plane.
    """
    target, sharpest = (n - free) / 2, 1 / (S_TUNING * floor) ** 2
    sharpness = min(1 / (S_TUNING * guess) ** 2, sharpest)
    for _ in range(1000):
        cubes = squares = splat(0.0)
        for i in range(0, len(residuals), WIDTH):
            root = bisquare_root(load(residuals, i), splat(sharpness))
            squares += root * root * (1.0 - root)
            cubes += root * root * root
        loss = len(residuals) - lane_sum(cubes)
        if loss <= target + 1e-6 and sharpness == sharpest:
            return floor * (loss + 1) / (target + 2)
        # The loss is concave in the sharpness, so Newton's method closes in from below.
        slope = 3 * lane_sum(squares)
        change = (target - loss) / slope if slope > 0 else np.inf if loss <= target else -1.0
        sharpness = min(sharpness * min(max(1 + change, 0.1), 1e4), sharpest)
        if abs(change) < 1e-7:
            break
    return 1 / (S_TUNING * np.sqrt(sharpness))


@kernel
def coverage(n: int, free: int) -> int:
    """h, the number of rows whose squared residuals LTS sums."""
    return (n + free + 1) // 2


@kernel
def trimmed_scale(
    residuals: Floats, n: int, free: int, floor: float, weights: Floats
) -> tuple[float, float]:
    """The root mean square of the h smallest residuals, and the largest of them.

    Their `weights` become 1 and the others' 0. An exact fit is scored as by `m_scale`.
    """
    h = coverage(n, free)
    edge, following = select_pair(magnitudes(residuals, n), h - 1)
    total, count, missed = 0.0, 0, 0
    for i in range(n):
        size = abs(residuals[i])
        weights[i] = size <= edge
        total += size * size if size < edge else 0.0
        count += size < edge
        missed += size > 10 * floor
    scale = np.sqrt((total + (h - count) * edge * edge) / h)
    if following == edge:
        for i in range(n):
            if abs(residuals[i]) == edge:
                weights[i] = count < h
                count += 1
    return scale if scale > floor else floor * (missed + 1) / (n + 2), edge
