"""A mixture for the responses given the predictors, in which the inliers follow one regression.

The group has a line of its own in the inliers' fitted value, and its share may change along it.
That describes vertical outliers, bad leverage and reversed scales with a few parameters, however
many predictors there are.
"""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products
from mcsim.methods.robust_pls.parts import (
    BACKGROUND,
    GROUP,
    INLIER,
    TOLERANCE,
    assign,
    measure,
    total,
)
from mcsim.methods.robust_pls.ridge import LEAST_VARIANCE, predict_left_out

# Strays past this squared distance say nothing of how many are near.
_FAR = 100.0
# More near strays for each modelled row would let the inliers shrink to a sharp peak.
_MOST_STRAYS = 0.2
# Imaginary rows that draw the group towards the inliers.
_PRIOR_ROWS = 2.0


@kernel
def fit_responses(
    joint: Floats, penalties: Floats, members: Floats, steps: int, found: Floats
) -> float:
    """Improve the memberships by up to `steps` of EM, and return the log likelihood.

    `joint` has a regressor for each of the `penalties`, and then the responses. `found` (3, n)
    gets the first response's fitted values, the squared distances from the inliers' plane, and
    the squared errors summed over the responses.
    """
    m, n = len(penalties), joint.shape[1]
    q = len(joint) - m
    errors, fitted, precision = np.empty((q, n)), np.empty((q, n)), np.empty(n)
    distances, log_odds, gate = np.zeros((2, n)), np.empty((2, n)), np.zeros(n)
    origin, inlier = np.zeros(q), members[INLIER]
    heaviest = 1.0
    for j in range(m):
        heaviest = max(heaviest, penalties[j])
    # From a larger start, the ridge could settle where it ignores a predictor in a small unit.
    ridge = 0.1 * total(inlier) / heaviest
    likelihood, marginal = -np.inf, 0.0
    for step in range(steps):
        inliers, group = total(inlier), total(members[GROUP])
        ridge, marginal = predict_left_out(
            joint, penalties, ridge, inlier, errors, fitted, precision
        )
        scatter = _scatter(errors, inlier, inliers)
        determinant = measure(errors, origin, scatter, distances[INLIER])
        strays = 0.0
        for i in range(n):
            strays += members[BACKGROUND, i] * (distances[INLIER, i] < _FAR * q)
            found[0, i], found[1, i] = fitted[0, i], distances[INLIER, i]
            found[2, i] = 0.0
            for response in range(q):
                found[2, i] += errors[response, i] ** 2
        strays = min(strays, _MOST_STRAYS * (inliers + group)) + 1
        modelled = math.log((inliers + group) / strays)
        for i in range(n):
            log_odds[INLIER, i], log_odds[GROUP, i] = modelled, -np.inf

        if group > 1:
            _follow_group(errors, fitted, precision, members, gate)
            rows = group + _PRIOR_ROWS * q
            own = _scatter(errors, members[GROUP], rows)
            for j in range(q):
                for k in range(q):
                    own[j, k] += scatter[j, k] * (1 - group / rows)
            excess = measure(errors, origin, own, distances[GROUP]) - determinant
            if excess < 0:
                # A group tighter than the inliers could take their place, so it may not be.
                excess = measure(errors, origin, scatter, distances[GROUP]) - determinant
            balance = math.log(min(group / inliers, 1.0))
            for i in range(n):
                odds = min(balance + gate[i], 20.0)
                log_odds[INLIER, i] -= math.log(1 + math.exp(odds))
                log_odds[GROUP, i] = log_odds[INLIER, i] + odds - 0.5 * excess

        previous, likelihood = likelihood, assign(q, distances, log_odds, members)
        likelihood += n * (math.log(strays / (inliers + group + strays)) - 0.5 * determinant)
        product = 1.0
        for i in range(n):
            product *= precision[i]
            if product < 1e-100 or i == n - 1:
                likelihood, product = likelihood + q * math.log(product), 1.0
        if step > 1 and not abs(likelihood - previous) > TOLERANCE * n:
            break
    return likelihood + marginal


@kernel
def _scatter(errors: Floats, weights: Floats, count: float) -> Floats:
    """The weighted scatter about 0, with correlations shrunk so that it is never singular."""
    q = len(errors)
    scatter = cross_products(errors, np.zeros(q), weights)
    for j in range(q):
        for k in range(q):
            scatter[j, k] /= count if j == k else count + q
        scatter[j, j] += LEAST_VARIANCE
    return scatter


@kernel
def _follow_group(
    errors: Floats, fitted: Floats, precision: Floats, members: Floats, gate: Floats
) -> None:
    """Turn `errors` into those from the group's own line, and set the `gate`.

    That is how much a row's fitted value raises the log odds of the group, by normal discriminant
    analysis. It is quadratic only for a much wider group, such as one on both sides.
    """
    q, n = errors.shape
    inlier, group = members[INLIER], members[GROUP]
    for i in range(n):
        gate[i] = 0.0
    for response in range(q):
        error, fit = errors[response], fitted[response]
        inliers = others = 1e-300
        usual = own = level = trend = 0.0
        for i in range(n):
            a, b = inlier[i] * precision[i] ** 2, group[i] * precision[i] ** 2
            inliers, others = inliers + a, others + b
            usual, own = usual + a * fit[i], own + b * fit[i]
            level += group[i] * precision[i] * error[i]
        usual, own, level = usual / inliers, own / others, level / others
        within = spread = LEAST_VARIANCE
        for i in range(n):
            within += inlier[i] * (precision[i] * (fit[i] - usual)) ** 2
            spread += group[i] * (precision[i] * (fit[i] - own)) ** 2
            trend += group[i] * precision[i] * (fit[i] - own) * error[i]
        variance = within / inliers
        spread += _PRIOR_ROWS * variance
        trend, spread = trend / spread, spread / (others + _PRIOR_ROWS)
        if spread < 3 * variance:
            variance = spread = (within + spread * others) / (inliers + others)
        widths = math.log(variance / spread)
        for i in range(n):
            error[i] -= precision[i] * (level + trend * (fit[i] - own))
            nearer = (fit[i] - usual) ** 2 / variance - (fit[i] - own) ** 2 / spread
            gate[i] += (widths + nearer) / (2 * q)
