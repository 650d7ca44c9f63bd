"""Weigh rows by the two mixtures: first for the predictors, then for the responses."""

from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.kernels.draws import stream_from
from mcsim.kernels.moments import moments, squared_distances, whiten
from mcsim.methods.mixture.parts import BACKGROUND, GROUP, INLIER, inlier_chances, widen
from mcsim.methods.mixture.predictors import WILD, Core, find_core, searched_axes, strong_axes
from mcsim.methods.mixture.responses import fit_responses
from mcsim.methods.mixture.search import T, best_fit, has_majority, subsample
from mcsim.methods.mixture.splits import best_splits, largest
from mcsim.methods.quantiles import chi_square
from mcsim.methods.scatter.mcd import concentrate, random_starts
from mcsim.methods.scatter.standardise import median_and_unit

_MOST_REGRESSORS = 40


class Weights(NamedTuple):
    values: Floats
    outliers: Flags


def mixture_weights(columns: Floats, p: int, rng: np.random.Generator) -> list[Weights]:
    n = columns.shape[1]
    median, unit = median_and_unit(columns)
    centred = columns - median[:, None]
    y = centred[p:] / unit[p:, None]
    discrete = _discrete(centred[:p])
    levels = centred[:p][discrete] / unit[:p][discrete, None]
    usable = np.asarray((abs(levels) <= WILD).all(axis=0))
    if 2 * np.count_nonzero(usable) <= n:
        usable[:] = True
    x = centred[:p][~discrete]
    if len(x) > n:
        x = np.ascontiguousarray(np.linalg.qr(x, mode="r"))
    if len(x):
        core = find_core(x, usable, max(min(n // 3, _MOST_REGRESSORS), 1), rng)
    else:
        core = Core(usable, ~usable, ~usable, x, np.zeros(0))
    inside = core.rows
    for level in levels != 0:
        if 2 * np.count_nonzero(level & inside) < np.count_nonzero(level & ~core.wild):
            inside = inside | (level & ~core.wild)

    joint = np.concatenate([core.scores, levels, y])
    penalties = np.concatenate(
        [(core.deviations[:1] / core.deviations) ** 2, np.zeros(len(levels))]
    )
    axes = min(searched_axes(n), len(core.scores), 7)
    gap = min(strong_axes(core.deviations) or 4, axes)
    rows = np.flatnonzero(inside)
    rows = rows[subsample(len(rows), len(joint), rng)]
    found = _search(joint.take(rows, axis=1), penalties, axes, gap, T["cred"] / inside.mean(), rng)
    members, out = widen(found, rows, n), np.empty((3, n))
    if len(rows) < np.count_nonzero(inside):
        part = members.compress(inside, axis=1)
        fit_responses(joint.compress(inside, axis=1), penalties, part, 4, np.empty_like(part))
        members[:, inside] = part
    joint[:, core.wild] = 0.0
    fit_responses(joint, penalties, members, 1, out)
    cutoff = chi_square(len(y), 0.975)

    def weights(chances: Floats, used: Flags) -> Weights:
        return Weights(chances * used / chances[used].max(), ~used | ((chances < 0.5) & (out[2] > cutoff)))

    results = [weights(members[INLIER], inside)]
    aside = ~inside & ~core.wild
    if aside.any():
        chances = inlier_chances(len(y), out[2, aside])
        members[:, aside] = chances, np.zeros_like(chances), 1 - chances
        results.append(weights(members[INLIER], inside | (aside & (members[INLIER] > T["back"]))))
    if (aside & core.grouped).any():
        members[:, aside & core.grouped] = [[1.0], [0.0], [0.0]]
        tame = ~core.wild
        part, some = members.compress(tame, axis=1), out.compress(tame, axis=1)
        fit_responses(joint.compress(tame, axis=1), penalties, part, 10, some)
        members[:, tame], out[:, tame] = part, some
        if members[INLIER, aside & core.grouped].mean() > T["whole"]:
            results.insert(1, weights(members[INLIER], tame))
    return results


def _discrete(centred: Floats) -> Flags:
    p, n = centred.shape
    ordered = np.sort(centred[:, :: -(-n // 2000)], axis=1)
    quarter = max(ordered.shape[1] // 4, 1)
    discrete = np.asarray((ordered[:, quarter:] == ordered[:, :-quarter]).any(axis=1))
    for j in np.flatnonzero(discrete):
        counts = np.sort(np.unique(ordered[j], return_counts=True)[1])
        discrete[j] = 2 * counts[-2:].sum() > counts.sum()
    return discrete & (3 * np.count_nonzero(discrete) <= n)


def _search(
    joint: Floats, penalties: Floats, axes: int, gap: int, least: float, rng: np.random.Generator
) -> Floats:
    m, n = len(penalties), joint.shape[1]
    q = len(joint) - m
    out = np.empty((3, n))

    def fit(members: Floats, steps: int) -> float:
        return fit_responses(joint, penalties, members, steps, out)

    tame = np.asarray((abs(joint[m:]) <= WILD).all(axis=0))
    if 2 * np.count_nonzero(tame) <= n:
        tame[:] = True
    plain = np.array([tame, np.zeros(n), ~tame])
    plain_likelihood = fit(plain, 20)
    if not has_majority(plain):
        plain, plain_likelihood = np.array([tame, np.zeros(n), ~tame]), -np.inf
    if np.count_nonzero(tame) < 8:
        return plain
    fitted, errors, distances = out.copy()
    view = np.concatenate([joint[:axes], joint[m:]]).compress(tame, axis=1)
    white, independent = whiten(view, *moments(view, np.ones(view.shape[1], dtype=bool)), 1.0)
    white = np.roll(white * independent[:, None], q, axis=0)
    splits = np.ones((4, n))
    splits[:, tame] = best_splits(white, stream_from(rng))
    minorities = [*splits] + [
        np.maximum(largest(values, 0.4), ~tame) for values in (fitted, -fitted, distances)
    ]
    if T["mcd"]:
        view = np.concatenate([joint[:gap], joint[m:].clip(-WILD, WILD)])
        h = (n + len(view) + 1) // 2
        centers, scatters = random_starts(view, h, T["mcd"], stream_from(rng))
        best = concentrate(view, h, centers, scatters, 3).argmin()
        minorities.append(
            largest(squared_distances(view, centers[best], scatters[best], 1.0), 0.45)
        )
    likelihood, grouped = best_fit(fit, minorities)
    if grouped is None:
        return plain
    fit(grouped.copy(), 1)
    material = grouped[GROUP] @ (out[2] - q - T["mat"]) > 0
    other = np.array([grouped[INLIER], np.zeros(n), grouped[GROUP] + grouped[BACKGROUND]])
    other_likelihood = fit(other, 20)
    if other_likelihood > plain_likelihood + T["oth"] and has_majority(other):
        plain, plain_likelihood = other, other_likelihood
    T["g2"] = likelihood - plain_likelihood
    gain = likelihood - plain_likelihood - max(T["p2"] + 2 * (q - 1), T["n2"] * n)
    return grouped if gain > 0 and material and grouped[INLIER].mean() >= least else plain
