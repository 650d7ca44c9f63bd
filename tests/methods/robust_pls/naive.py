"""robust_pls in plain NumPy, for a given count of components, unscaled and without groups.

It refits for each row left out, and takes its densities from SciPy. Rows are the first axis here.
"""

from types import SimpleNamespace

import numpy as np
from scipy import stats
from scipy.special import entr

from mcsim.methods.robust_pls import constants as c

EXACT = 1e-18


def robust_pls(X, Y, count):
    """The weights and the (p, q) slopes."""
    data = prepared(X, Y)
    data.usable &= ~off_subspace(data, count)
    if data.p_continuous >= data.usable.sum():
        variances, scores = pca(data.x, 1.0 * data.usable)
        ranks = range(1, data.usable.sum() // 4 + 1)
        n = data.usable.sum()
        if found := [r for r in ranks if clear(variances, r, n, data.p_continuous, c.NOISE_GAP)]:
            data.regressors = scores[:, : max(found)]
    fit = search(data)
    weights = allow_for_curvature(data, fit)

    variances, scores = pca(data.x, fit.weights)
    if clear(variances, count, fit.weights.sum(), X.shape[1], c.NOISE_GAP):
        cut = ridge(scores[:, :count], data.Y, fit.weights, 1e-12).errors
        if paired_t(cut, fit.errors, fit.weights) <= c.NOISE_T:
            root = np.sqrt(fit.weights)[:, None]
            centred = X - np.average(X, 0, fit.weights)
            X = scores[:, :count] @ np.linalg.lstsq(root * scores[:, :count], root * centred)[0]
    return weights, simpls(X, Y, weights, count)


def prepared(X, Y):
    n, p = X.shape
    data = np.c_[X, Y] - np.median(np.c_[X, Y], axis=0)
    sizes = abs(data)
    units = np.array([np.median(each) or np.median(each[each > 0]) for each in sizes.T])
    reach = np.maximum(np.quantile(sizes, 0.75, axis=0, method="lower"), units)
    usable = (sizes <= c.WILD * reach).all(axis=1)
    data[~usable] = 0
    x, responses = data[:, :p], data[:, p:] / units[p:]

    def tally(values):
        return np.unique(values, return_counts=True)

    tied = np.array([len(tally(each)[0]) < 3 or 2 * tally(each)[1].max() >= n for each in X.T])
    dummies = []
    for column in x.T if p < n else []:
        levels, counts = tally(column[usable])
        gaps = np.diff(levels)
        balanced = 3 <= len(levels) <= c.MOST_LEVELS and counts.min() >= max(2, counts.mean() / 2)
        if balanced and gaps.max() <= c.UNEVEN_LEVELS * gaps.min():
            dummies += [(column == level) * np.ptp(levels) for level in levels[1:-1]]
    evidence, slack, floors = np.ones(n), np.zeros(Y.shape), np.zeros(Y.shape[1])
    for j, y in enumerate(responses.T):
        levels, counts = tally(y)
        for level, count in zip(levels, counts, strict=True):
            identical = len(np.unique(data[y == level], axis=0)) == 1
            if 3 * count > n or (identical and count >= max(3, c.PILED * n)):
                evidence[y == level] = 1 / count
        for end, sign in (0, 1), (-1, -1):
            if counts[end] >= max(3, c.PILED * n) and abs(levels[end + sign] - levels[end]) < 1.001:
                slack[y == levels[end], j] = sign * np.quantile(abs(y), 0.9)
        floors[j] = np.median(np.diff(levels)) / 2 if len(levels) <= n / 2 else 0
    if p >= n:
        x = pca(x, 1.0 * usable)[1][:, : usable.sum() - 1]
    return SimpleNamespace(
        x=x,
        continuous=x if p >= n else x[:, ~tied],
        p_continuous=(~tied).sum(),
        regressors=np.column_stack([x, *dummies]),
        Y=responses,
        usable=usable,
        evidence=evidence,
        slack=slack,
        floors=floors,
    )


def pca(x, weights):
    centred = x - np.average(x, 0, weights)
    _, lengths, axes = np.linalg.svd(centred * np.sqrt(weights / weights.sum())[:, None], False)
    return lengths**2, centred @ axes.T


def whitened(x, weights, most):
    variances, scores = pca(x, weights)
    return (scores / np.sqrt(variances + 1e-300))[:, variances > 1e-12 * variances[0]][:, :most]


def leading(x, pool):
    return whitened(x, 1.0 * pool, min(c.MOST_AXES, max(pool.sum() // c.ROWS_PER_AXIS, 1)))


def smallest(values, usable, share):
    return usable & (values <= np.sort(values[usable])[int(share * usable.sum())] * (1 + 1e-9))


def nearest(x, usable):
    rows = usable
    for _ in range(4):
        rows = smallest(((x - x[rows].mean(axis=0)) ** 2).sum(axis=1), usable, c.MAJORITY)
    return rows


def cuts(white, pool):
    def cut(along, uneven):
        values, edges = along[pool], np.linspace(along[pool].min(), along[pool].max(), 65)[1:-1]
        lower = values < edges[:, None]
        allowed = (lower.sum(axis=1) >= 2) & ((~lower).sum(axis=1) >= 2)
        lower, edges = lower[allowed], edges[allowed]
        between = sum((side @ values) ** 2 / side.sum(axis=1) for side in (lower, ~lower))
        shares = lower.mean(axis=1)
        costs = (1 - between / (values @ values)) * np.exp(
            2 * uneven * (entr(shares) + entr(1 - shares))
        )
        best = costs.argmin()
        return costs[best], pool & ((along < edges[best]) == (shares[best] < 0.5))

    for uneven in False, True:
        found = []
        for direction in np.eye(white.shape[1]):
            for _ in range(3):
                cost, side = cut(white @ direction, uneven)
                direction = white[side].sum(axis=0)
            found.append((round(cost, 9), side))
        yield min(found, key=lambda option: option[0])[1]


def clear(variances, rank, n, p, gap):
    noise = variances[rank : int(n + 1e-9) - 1]
    if len(noise) < c.NOISE_AXES or variances[rank - 1] <= gap**2 * noise[0]:
        return False
    return np.mean(noise**2) / noise.mean() ** 2 <= c.FLAT * (
        1 + min(p - rank, n) / max(p - rank, n)
    )


def off_subspace(data, rank):
    x, usable = data.continuous, data.usable
    if x.shape[1] <= rank:
        return np.zeros(len(x), bool)

    def subspace(core):
        variances, scores = pca(x, 1.0 * core)
        leverage = ((scores[:, :rank] ** 2 / variances[:rank]).sum(axis=1) + 1) / core.sum()
        inflation = np.where(core, np.maximum(1 - leverage, 0.05), 1 + np.minimum(leverage, 3))
        powers = np.cbrt((scores[:, rank:] ** 2).sum(axis=1) / inflation)
        usual, spread = np.median(powers[core]), 1.4826 * stats.median_abs_deviation(powers[core])
        is_clear = clear(variances, rank, core.sum(), data.p_continuous, c.GAP)
        return SimpleNamespace(powers=powers, usual=usual, spread=spread, is_clear=is_clear)

    starts = [nearest(x, usable), *(usable & ~side for side in cuts(leading(x, usable), usable))]
    found = [subspace(start) for start in starts]
    found = [subspace(usable & (f.powers <= f.usual + c.NEAR * f.spread)) for f in found]
    if clear_ones := [each for each in found if each.is_clear]:
        best = min(clear_ones, key=lambda each: each.usual)
        return best.powers > best.usual + c.OFF * best.spread
    axes = x.shape[1] - rank
    ratios = (found[0].powers / found[0].usual) ** 1.5 * np.sqrt(stats.chi2.median(axes) / axes)
    return (ratios > c.FAR_OFF) & (np.mean(ratios > c.WELL_OFF) <= c.RARE)


def ridge(x, Y, weights, penalty):
    n, m = x.shape
    design = np.c_[np.ones(n), x - np.average(x, 0, weights)]
    gram = (design.T * weights @ design)[1:, 1:]
    size = np.clip(penalty, 1e-12, 1) * gram.trace()

    # One fit without each row, and then one with all.
    weighted = design.T * (weights * (1 - np.eye(n + 1, n)))[:, None]
    inverses = np.linalg.inv(weighted @ design + np.diag([0, *[size] * m]))
    coefs = inverses @ weighted @ Y
    errors = Y - np.einsum("ij,ijk->ik", design, coefs[:n])
    spreads = np.sqrt(1 + np.einsum("ij,ijk,ik->i", design, inverses[:n], design))
    variances = np.linalg.eigvalsh(gram)
    noise = np.average((errors / spreads[:, None]) ** 2, 0, weights) + EXACT
    signal = (coefs[n, 1:] ** 2 / noise).sum()
    penalty = Y.shape[1] * (variances / (variances + size)).sum() / signal / gram.trace()
    rank = variances.sum() ** 2 / (variances**2).sum()
    return SimpleNamespace(errors=errors, spreads=spreads, penalty=penalty, rank=rank)


def squared_errors(data, errors, spreads, floors, evidence, step):
    q, count = errors.shape[1], evidence.sum()
    z = errors - errors.clip(np.minimum(data.slack, 0), np.maximum(data.slack, 0))
    z, unevenness, shrinkage = z / spreads[:, None], 0, 1

    def mean(values):
        return np.average(values, 0, evidence)

    def believed(estimate, squared_t):
        return estimate * np.maximum(1 - c.SHAPE_EVIDENCE / squared_t, 0)

    if step >= c.SHAPE_FROM_STEP:
        fitted = data.Y - errors - mean(data.Y - errors)
        fitted = (fitted / np.sqrt(mean(fitted**2))).clip(-c.REACH, c.REACH)
        slopes = mean(abs(z) * fitted) / mean(abs(z)) - mean(fitted)
        squared_t = slopes**2 * count / (np.pi / 2 - 1)
        sizes = 1 + fitted @ believed(slopes, squared_t) / q
        z, unevenness = z / np.maximum(sizes, c.LEAST_DEVIATION)[:, None], squared_t.max()
    scatter = z.T * evidence @ z / count
    variances = scatter.diagonal().copy()
    if step == 0:
        variances = (1.4826 * np.median(abs(z[2 * evidence >= evidence.max()]), axis=0)) ** 2
    scatter *= count**2 / (count**2 + q**2) * (step > 0)
    np.fill_diagonal(scatter, np.maximum(variances, floors**2) + EXACT)
    if step >= c.SHAPE_FROM_STEP:
        standard = z / np.sqrt(scatter.diagonal())
        skewness = mean(standard**3)
        stretch = np.maximum(believed(skewness, skewness**2 * count / 6) * standard / 2, 1e-9)
        shrinkage = np.mean(3 * np.expm1(np.log1p(stretch) / 3) / stretch, axis=1)
    return (z @ np.linalg.inv(scatter) * z).sum(axis=1) * shrinkage**2, unevenness


def reweigh(data, weights, steps, suspects=0.0, penalty=1e-5, curve=None):
    q, suspects = data.Y.shape[1], suspects * np.ones(len(weights))
    share, suspects_share = c.FIRST_SHARE, 1 - c.FIRST_SHARE
    for step in steps:
        fit = ridge((curve or data).regressors, data.Y, weights, penalty)
        penalty, spreads, floors = fit.penalty, (curve or fit).spreads, (curve or data).floors
        fit.distances, fit.unevenness = squared_errors(
            data, fit.errors, spreads, floors, weights * data.evidence, step
        )
        points = np.outer(np.sqrt(fit.distances), np.eye(q)[0])
        regular = stats.multivariate_t(shape=np.eye(q), df=c.FREEDOM_PER_ROW * weights.sum())
        logs = np.average(np.log1p(fit.distances / q), 0, suspects * data.usable + 1e-300)
        excess = max(np.exp(logs) - c.CAUCHY_SCALE**2, 0)
        widths = np.sqrt(c.CAUCHY_SCALE**2 + suspects * excess)
        outlying = (
            stats.multivariate_t(shape=np.eye(q), df=1).pdf(points / widths[:, None]) / widths**q
        )
        prior = share + suspects * (suspects_share - share)
        odds = (1 - prior) * regular.pdf(points) / (prior * outlying)
        chances = odds / (1 + odds)
        near = data.usable * (1 - suspects) * (fit.distances < c.DISTANT**2)
        share = np.clip(np.average(1 - chances, 0, near), c.LEAST_SHARE, c.MOST_SHARE)
        if suspects.any():
            lost = np.average(1 - chances, 0, suspects * data.usable)
            suspects_share = np.clip(lost, c.LEAST_SHARE, 1 - c.LEAST_SHARE / 10)
        fit.suspects = suspects
        fit.weights = chances * data.usable * (chances > 1e-6)
        change, weights = abs(fit.weights - weights).max(), fit.weights
        if step >= c.SHAPE_FROM_STEP and change < c.SETTLED:
            break
    return fit


def trimmed(data, fit, share):
    rows = smallest(fit.distances, data.usable, share)
    for _ in range(2):
        fit = ridge(data.regressors, data.Y, 1.0 * rows, fit.penalty)
        squares = (fit.errors / fit.spreads[:, None]) ** 2
        rows = smallest((squares / squares[rows].sum(axis=0)).sum(axis=1), data.usable, share)
    return 1.0 * rows


def two_normals(white, pool, group):
    d, group = white.shape[1], 1.0 * group
    for _ in range(15):
        own, rest = pool * (group + 1e-12), pool * (1 - group + 1e-12)
        scatter = np.cov(white.T, aweights=rest, ddof=0) + 1e-6 * np.eye(d)
        spread = own.sum() * np.cov(white.T, aweights=own, ddof=0) + d / 2 * scatter
        inside, outside = (
            np.log(part.sum() / pool.sum())
            + stats.multivariate_normal(np.average(white, 0, part), covariance).logpdf(white)
            for part, covariance in [(own, spread / (own.sum() + d / 2)), (rest, scatter)]
        )
        both = np.logaddexp(inside, outside)
        change, group = abs(np.exp(inside - both) - group)[pool].max(), np.exp(inside - both)
        group = 1 - group if group[pool].mean() > 0.5 else group
        if change < c.SETTLED:
            break
    return (both[pool] - stats.norm.logpdf(white[pool]).sum(axis=1)).sum(), group * pool


def clusters(data, fit, pool):
    axes = leading(data.continuous, pool)
    rests = [
        each - axes @ np.linalg.lstsq(axes[pool], each[pool])[0] for each in (data.Y, fit.errors)
    ]
    rest = min(rests, key=lambda each: each[pool].var(axis=0).sum())
    white = np.c_[axes, whitened(rest, 1.0 * pool, None)]
    d, found = white.shape[1], {}
    for start in [*cuts(axes, pool), *cuts(white, pool), pool & ~nearest(data.continuous, pool)]:
        gain, group = two_normals(white, pool, start)
        if gain > d * (d + 3) / 2 + 1 and group.sum() >= 1:
            found[(group > 0.5).tobytes()] = gain, group
    return [group for _, group in sorted(found.values(), key=lambda each: -round(each[0], 6))]


def ratio(first, second, weights):
    return stats.gmean(weights @ first**2 / (weights @ second**2))


def paired_t(before, after, weights):
    gains = ((before**2 - after**2) / (weights @ (before**2 + after**2))).sum(axis=1)
    return weights @ gains / np.sqrt(weights @ (gains - np.average(gains, 0, weights)) ** 2)


def luck(fit):
    spare = max(fit.weights.sum() - fit.rank - 1, 1)
    return np.exp(c.HARM_PER_COEFFICIENT * (fit.rank + 1) / spare)


def majority(data, fit):
    return min(fit.weights.mean(), np.average(fit.weights, 0, data.evidence)) > 0.5


def case_against(data, before, after, near=True):
    gone = np.sort(after.distances[(before.weights >= 0.5) & (after.weights < 0.5)])
    if not len(gone) or not majority(data, after):
        return 0
    kept = after.weights * (before.weights >= 0.5)
    harm = ratio(before.errors, after.errors, kept)
    apartness = gone[len(gone) // 5] / (data.Y.shape[1] * c.APART**2 * luck(after))
    if harm <= 1:
        return 0
    if apartness > 1:
        return 1 + harm * np.mean(gone > gone[len(gone) // 5] / apartness) ** 2
    errors = before.errors, after.errors
    if apartness < (c.DETACHED / c.APART) ** 2:
        errors = [each - np.average(each, 0, kept) for each in errors]
    is_fan = after.unevenness * (1 - apartness) > c.FAN
    if not (near and after.suspects.any()) or is_fan or paired_t(*errors, kept) <= c.HARM_T:
        return 0
    harm = ratio(*errors, kept)
    first, second = (
        ratio(fit.errors, data.Y - np.average(data.Y, 0, fit.weights), fit.weights)
        for fit in (before, after)
    )
    share = np.maximum(before.weights - after.weights, 0).mean()
    needed = max(c.LEAST_HARM, luck(after) * np.exp(c.HARM_PER_SHARE * share * (1 - apartness)))
    return min(harm, first / second) / needed


def search(data):
    fully, on_trial = range(c.MOST_STEPS), range(c.FEW_STEPS)
    first = fit = reweigh(data, 1.0 * data.usable, fully)
    other = reweigh(data, trimmed(data, fit, c.TRIMMED), fully)
    harm = ratio(fit.errors, other.errors, other.weights)
    overall = ratio(abs(fit.errors) ** 0.5, abs(other.errors) ** 0.5, data.usable)
    if overall > c.OVERALL_GAIN and harm > max(c.LEAST_HARM, luck(other)) and majority(data, other):
        fit = other
    rivals = [other, reweigh(data, trimmed(data, fit, c.MAJORITY), on_trial)]
    if groups := clusters(data, fit, data.usable):
        seconds = clusters(data, fit, data.usable & (groups[0] < 0.5))
        groups += [np.maximum(groups[0], second) for second in seconds]
    for group in groups:
        if 2 * (1 - group) @ data.usable > len(group):
            start = data.usable * (group < 1 - c.LEAST_SHARE) * (1 - group)
            rivals.append(reweigh(data, start, on_trial, group))

    def case(rival):
        was_kept = fit is other and rival.suspects @ fit.weights > rival.suspects.sum() / 2
        return max(
            case_against(data, fit, rival), was_kept * case_against(data, first, rival, False)
        )

    best = max(rivals, key=case)
    return best if case(best) > 1 else fit


def allow_for_curvature(data, fit):
    weights, count = fit.weights, fit.weights.sum()
    if not (data.usable & (weights < 0.5)).any():
        return weights
    white = whitened(data.x, weights, None)
    axes = white[:, : min(c.MOST_AXES, int(np.sqrt(2 * count / 5)))]
    first, second = np.tril_indices(axes.shape[1])
    terms = axes[:, first] * axes[:, second]
    if axes.shape[1] < data.x.shape[1] <= count / 5:
        terms = np.c_[terms, whitened(white @ (white.T * weights) @ data.Y, weights, 1) ** 2]
    regressors = np.c_[data.regressors, terms * np.sqrt(pca(data.x, weights)[0].mean())]
    if (
        ratio(fit.errors, ridge(regressors, data.Y, weights, fit.penalty).errors, weights)
        > c.CURVED
    ):
        for _ in range(2):
            plane = ridge(data.regressors, data.Y, weights, fit.penalty)
            scales = np.sqrt(np.average((plane.errors / plane.spreads[:, None]) ** 2, 0, weights))
            floors = np.maximum(data.floors, scales)
            curve = SimpleNamespace(regressors=regressors, spreads=plane.spreads, floors=floors)
            steps = range(c.SHAPE_FROM_STEP, c.FEW_STEPS + 1)
            again = reweigh(data, weights, steps, penalty=fit.penalty, curve=curve)
            weights = np.maximum(weights, again.weights)
    return weights


def simpls(X, Y, weights, count):
    X, Y = ((each - np.average(each, 0, weights)) * np.sqrt(weights)[:, None] for each in (X, Y))
    cross, rotations = X.T @ Y, np.empty((X.shape[1], 0))
    for _ in range(count):
        basis = np.linalg.qr(X.T @ X @ rotations)[0]
        rotations = np.c_[rotations, np.linalg.svd(cross - basis @ basis.T @ cross)[0][:, 0]]
    return rotations @ np.linalg.lstsq(X @ rotations, Y)[0]
