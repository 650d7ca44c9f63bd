"""A mixture for the responses, given the predictors: the inliers follow one ridge regression."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, inverse_root, weighted_mean
from mcsim.kernels.vectors import combine_rows, dot, row_products
from mcsim.methods.mixture.parts import (
    BACKGROUND,
    GROUP,
    INLIER,
    TOLERANCE,
    assign,
    measure,
    total,
)

_LEAST_RIDGE = 1e-7
_LEAST_VARIANCE = 1e-18
_FAR = 100.0
_PRIOR_ROWS = 2.0


@kernel
def fit_responses(
    joint: Floats, penalties: Floats, members: Floats, steps: int, out: Floats
) -> float:
    """Improve the memberships by up to `steps` of EM, and return the log likelihood."""
    m, n = len(penalties), joint.shape[1]
    q = len(joint) - m
    errors, fitted, precision = np.empty((q, n)), np.empty((q, n)), np.empty(n)
    distances, log_odds, gate = np.zeros((2, n)), np.empty((2, n)), np.zeros(n)
    origin, in_group = np.zeros(q), np.empty(n)
    heaviest = 1.0
    for j in range(m):
        heaviest = max(heaviest, penalties[j])
    ridge = 0.1 * total(members[INLIER]) / heaviest
    likelihood, correction = -np.inf, 0.0
    for step in range(steps):
        inliers = total(members[INLIER])
        ridge, correction = _ridge_regression(
            joint, penalties, ridge, members[INLIER], errors, fitted, precision
        )
        scatter = _scatter(errors, members[INLIER], inliers)
        determinant = measure(errors, origin, scatter, distances[INLIER])
        # Pseudo-counts keep every share positive. Far strays say nothing of the near ones' share.
        strays = 1.0
        for i in range(n):
            in_group[i] = members[GROUP, i]
            strays += members[BACKGROUND, i] * (distances[INLIER, i] < _FAR * q)
            out[0, i], out[1, i] = fitted[0, i], errors[0, i]
            out[2, i] = distances[INLIER, i]
        group, excess = total(in_group), 0.0
        if group > 1:
            _follow_group(errors, fitted, precision, members, gate)
            own = _scatter(errors, in_group, group + _PRIOR_ROWS * q)
            for j in range(q):
                for k in range(q):
                    own[j, k] += scatter[j, k] * _PRIOR_ROWS * q / (group + _PRIOR_ROWS * q)
            excess = measure(errors, origin, own, distances[GROUP]) - determinant
            if excess < 0:
                excess = measure(errors, origin, scatter, distances[GROUP]) - determinant
        balance = math.log(min(group / inliers, 1.0)) if group > 1 else -np.inf
        modelled = math.log((inliers + group) / strays)
        stray_share = math.log(strays / (inliers + group + strays))
        prior, product = -0.5 * n * determinant + n * stray_share, 1.0
        for i in range(n):
            odds = min(balance + gate[i], 20.0)
            log_odds[INLIER, i] = modelled - (math.log(1 + math.exp(odds)) if group > 1 else 0.0)
            log_odds[GROUP, i] = log_odds[INLIER, i] + odds - 0.5 * excess
            product *= precision[i]
            if product < 1e-100 or i == n - 1:
                prior, product = prior + q * math.log(product), 1.0
        previous, likelihood = likelihood, prior + assign(q, distances, log_odds, members)
        if step > 1 and not abs(likelihood - previous) > TOLERANCE * n:
            break
    return likelihood + correction


@kernel
def _ridge_regression(
    joint: Floats,
    penalties: Floats,
    ridge: float,
    weights: Floats,
    errors: Floats,
    fitted: Floats,
    precision: Floats,
) -> tuple[float, float]:
    """Predict each row from the others, and return a better `ridge` (MacKay, 1992)."""
    m, (q, n) = len(penalties), errors.shape
    count, center = total(weights), weighted_mean(joint, weights)
    products = cross_products(joint, center, weights)
    gram, root, slopes = np.empty((m, m)), np.empty((m, m)), np.empty(m)
    for j in range(m):
        for k in range(m):
            gram[j, k] = products[j, k]
        gram[j, j] += ridge * penalties[j] + _LEAST_RIDGE
    occam = inverse_root(gram, 1.0, root, slopes) + math.log(count)
    leverage, parts = np.empty(n), np.empty(m)
    measure(joint[:m], center, gram, leverage)
    freedom = 0.0
    for j in range(m):
        inverse = 0.0
        for k in range(j, m):
            inverse += root[k, j] ** 2
        occam -= math.log(ridge * penalties[j] + _LEAST_RIDGE)
        freedom += (1 - ridge * penalties[j] * inverse) * (penalties[j] > 0)
    for i in range(n):
        own = leverage[i] + 1 / count
        leverage[i] = max(1 - weights[i] * own, 1e-12)
        precision[i] = math.sqrt(leverage[i] / (leverage[i] + own))
        occam += 2 * weights[i] * math.log(precision[i])

    size, correction = 1e-300, -0.5 * q * occam
    for response in range(q):
        y, error, fit = joint[m + response], errors[response], fitted[response]
        row_products(root, m, products[m + response], parts)
        combine_rows(root, m, parts, slopes)
        combine_rows(joint, m, slopes, fit)
        intercept, squares = center[m + response] - dot(slopes, center), _LEAST_VARIANCE
        penalised = _LEAST_VARIANCE
        for i in range(n):
            penalised += weights[i] * (y[i] - fit[i] - intercept) ** 2
            deleted = (y[i] - fit[i] - intercept) / leverage[i]
            fit[i], error[i] = y[i] - deleted, deleted * precision[i]
            squares += weights[i] * error[i] ** 2
        for j in range(m):
            size += penalties[j] * slopes[j] ** 2 * count / squares
            penalised += ridge * penalties[j] * slopes[j] ** 2
        correction += 0.5 * count * math.log(squares / penalised)
    return min(q * max(freedom, 0.0) / size, count), correction


@kernel
def _scatter(errors: Floats, weights: Floats, count: float) -> Floats:
    q = len(errors)
    scatter = cross_products(errors, np.zeros(q), weights)
    for j in range(q):
        for k in range(q):
            scatter[j, k] /= count if j == k else count + q
        scatter[j, j] += _LEAST_VARIANCE
    return scatter


@kernel
def _follow_group(
    errors: Floats, fitted: Floats, precision: Floats, members: Floats, gate: Floats
) -> None:
    """Turn `errors` into those from the group's own line in the fitted value, and set `gate`."""
    q, n = errors.shape
    inlier, group = members[INLIER], members[GROUP]
    for i in range(n):
        gate[i] = 0.0
    for response in range(q):
        error, fit = errors[response], fitted[response]
        inliers = others = 1e-300
        usual = own = level = 0.0
        for i in range(n):
            a, b = inlier[i] * precision[i] ** 2, group[i] * precision[i] ** 2
            inliers, others = inliers + a, others + b
            usual, own = usual + a * fit[i], own + b * fit[i]
            level += group[i] * precision[i] * error[i]
        usual, own, level = usual / inliers, own / others, level / others
        within = spread = _LEAST_VARIANCE
        trend = 0.0
        for i in range(n):
            within += inlier[i] * (precision[i] * (fit[i] - usual)) ** 2
            spread += group[i] * (precision[i] * (fit[i] - own)) ** 2
            trend += group[i] * precision[i] * (fit[i] - own) * error[i]
        variance = within / inliers
        spread += _PRIOR_ROWS * variance
        trend, spread = trend / spread, spread / (others + _PRIOR_ROWS)
        if spread < 3 * variance:
            variance = spread = (within + spread * others) / (inliers + others)
        balance = math.log(variance / spread)
        for i in range(n):
            error[i] -= precision[i] * (level + trend * (fit[i] - own))
            gate[i] += (balance + (fit[i] - usual) ** 2 / variance - (fit[i] - own) ** 2 / spread) / (2 * q)
