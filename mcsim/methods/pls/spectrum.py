"""PLS without the trailing principal components that show no relation to the responses.

Classical PLS spends any component that the signal does not need on noise in those directions.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc

from mcsim.contracts import Flags, Floats
from mcsim.kernels.moments import squared_lengths, weighted_mean
from mcsim.kernels.vectors import symmetric_eigen
from mcsim.methods.mixture.search import T
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.simpls import simpls_fits

# Smaller shares of the largest eigenvalue have too few correct digits.
_RESOLVED = 1e-10


class Spectrum:
    """The principal components of the weighted predictors, and the responses' parts in them."""

    def __init__(self, columns: Floats, p: int, weights: Floats) -> None:
        self.columns, self.p, self.weights = columns, p, weights
        self.count = weights.sum()
        self.center = weighted_mean(columns, weights)
        self.factor = columns - self.center[:, None]
        self.factor *= np.sqrt(weights)
        x, y = self.factor[:p], self.factor[p:]
        wide = p >= self.count - 1
        variances, vectors = symmetric_eigen(x.T @ x if p > len(weights) else x @ x.T)
        rank = int(np.count_nonzero(variances > _RESOLVED * variances[-1]))
        self.lengths = np.sqrt(variances[::-1][:rank])
        self.axes = vectors[::-1][:rank].copy()
        if p > len(weights):
            self.axes = self.axes / self.lengths[:, None] @ x.T
        self.parts = y @ x.T @ self.axes.T / self.lengths
        self.errors = y - self.parts / self.lengths @ self.axes @ x
        self.chances = np.zeros(rank)
        if rank > 1 and (wide or rank == p):
            self.chances = self._unrelated()

    def _unrelated(self) -> Flags:
        """For each r, whether the components after the first r pass both tests for every y."""
        squares = self.parts**2
        freedom = self.count - 1 - np.arange(len(self.lengths))
        left = _tails(squares) + np.einsum("ij,ij->i", self.errors, self.errors)[:, None]
        emphasis = np.ones((2, 1, len(freedom)))
        emphasis[1] = (self.lengths / self.lengths[0]) ** 2
        with np.errstate(all="ignore"):
            share = _tails(emphasis * squares) / (emphasis * left)
            mean = _tails(emphasis) / (emphasis * freedom)
            second = _tails(emphasis**2) / (emphasis**2 * freedom)
            size = mean * (1 - mean) * (freedom + 2) / (2 * (second - mean**2)) - 1
            chance = betainc((1 - mean) * size, mean * size, np.maximum(1 - share, 0))
        variances = emphasis[1, 0]
        flat = _tails(variances) ** 2 >= T["flat"] * _tails(variances**2) * _tails(emphasis[0, 0])
        chance[0][:, mean[0, 0] > 1 - 1.5 / np.maximum(freedom, 1)] = 1.0
        return np.where((freedom > 2) & flat, chance.min(axis=(0, 1)) * len(squares), 0.0)

    def depth(self, count: int, level: float) -> int | None:
        """How many principal components a fit with `count` components uses; None for all."""
        enough = np.flatnonzero(self.chances[count:] > level)
        return count + int(enough[0]) if len(enough) else None

    def fits(self, counts: Sequence[int], depth: int | None = None) -> list[PLSFit]:
        """The fit for each count of components."""
        depths = [depth or self.depth(count, T["level"]) for count in counts]
        fits = {}
        for depth in set(depths):
            some = [count for count, own in zip(counts, depths, strict=True) if own == depth]
            factor = self.factor if depth is None else self._truncated(depth)
            coverage = len(self.weights) // 2 + 1
            found = simpls_fits(
                factor, max(self.count - 1, 1.0), self.center, self.p, some, coverage
            )
            fits.update(zip(some, found, strict=True))
        return [fits[count] for count in counts]

    def _truncated(self, depth: int) -> Floats:
        """A small factor of the joint scatter, with x cut down to `depth` principal components."""
        rest = np.concatenate([self.parts[:, depth:], self.errors], axis=1)
        variances, vectors = symmetric_eigen(rest @ rest.T)
        factor = np.zeros((len(self.center), depth + len(rest)))
        factor[: self.p, :depth] = self.axes[:depth].T * self.lengths[:depth]
        factor[self.p :, :depth] = self.parts[:, :depth]
        factor[self.p :, depth:] = vectors.T * np.sqrt(np.maximum(variances, 0))
        return factor

    def near(self, rows: Flags, depth: int) -> Flags:
        """Which of these rows, all of weight 0, lie as near the leading components as the rest."""
        used = np.flatnonzero(self.weights > 0.5)
        used = used[:: -(-len(used) // 2000)]
        centred = self.columns[: self.p].take(np.concatenate([used, np.flatnonzero(rows)]), axis=1)
        centred -= self.center[: self.p, None]
        scores = self.axes[:depth] @ centred
        leverage = squared_lengths(scores / self.lengths[:depth, None]) + 1 / self.count
        leverage[: len(used)] *= -self.weights[used]
        squares = squared_lengths(centred - self.axes[:depth].T @ scores)
        roots = np.cbrt(squares / np.maximum(1 + leverage, 0.01))
        usual = roots[: len(used)]
        return roots[len(used) :] <= usual.mean() + T["near"] * usual.std()


def _tails(values: Floats) -> Floats:
    """The sums from each place to the end of the last axis."""
    return values[..., ::-1].cumsum(axis=-1)[..., ::-1]
