"""PLS without the trailing principal components, where those are noise unrelated to the responses.

Classical PLS spends on that noise any component that the signal does not need, which gives its
slopes rare but large errors.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import betainc

from mcsim.contracts import Flags, Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import squared_lengths, weighted_mean
from mcsim.kernels.vectors import dot, symmetric_eigen
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.simpls import simpls_fits
from mcsim.methods.robust_pls.core import GAP

# Smaller shares of the largest eigenvalue have too few correct digits.
_RESOLVED = 1e-10
# Trailing components are kept if related at the first level, and surely related at the second.
_RELATED, _SURELY_RELATED = 0.005, 1e-5
# (Σλ)² / (count Σλ²) is 1/2 or more for white noise, and far less for a real, decaying spectrum.
_FLAT = 1 / 3
# So many rows show the usual distance from the components well enough.
_ENOUGH_ROWS = 2000


class Spectrum:
    """The principal components of the weighted predictors, and the responses' parts in them.

    A *depth* is a number of leading components.
    """

    def __init__(self, columns: Floats, p: int, weights: Floats) -> None:
        self.columns, self.p, self.weights = columns, p, weights
        self.count = float(weights.sum())
        self._center = weighted_mean(columns, weights)
        self._factor = columns - self._center[:, None]
        self._factor *= np.sqrt(weights)
        x, y = self._factor[:p], self._factor[p:]
        wide = p > len(weights)
        variances, vectors = symmetric_eigen(x.T @ x if wide else x @ x.T)
        rank = int(np.count_nonzero(variances > _RESOLVED * variances[-1]))
        self._lengths = np.sqrt(variances[::-1][:rank])
        self._axes = vectors[::-1][:rank].copy()
        if wide:
            self._axes = self._axes / self._lengths[:, None] @ x.T
        self._parts = y @ x.T @ self._axes.T / self._lengths
        self._errors = y - self._parts / self._lengths @ self._axes @ x

    @cached_property
    def _chances(self) -> Floats:
        """For each depth, the p-value of "the later components are unrelated to the responses".

        It is 0 where they do not look like noise. Each response has two tests of the share of its
        residuals that they explain: the F test, and one that counts each by its variance (Goeman's
        global test), which needs no spare rows. Both use the beta law with the right moments.
        """
        rank = len(self._lengths)
        # An unresolved axis may be a predictor in a small unit, which must not be dropped.
        if rank < 2 or rank < self.p < self.count - 1:
            return np.zeros(rank)
        laws = _beta_laws(self._lengths, self._parts, self._errors, self.count)
        return betainc(*laws).min(axis=0) * len(self._parts)

    def possible_depth(self, count: int) -> int | None:
        """The least depth from `count` on after which there may be only unrelated noise."""
        return _first(self._chances > _SURELY_RELATED, count)

    def clear_rank(self, count: int) -> int | None:
        """The least such depth at which the spectrum also has a gap."""
        possible = self._chances > _SURELY_RELATED
        possible[1:] &= self._lengths[:-1] > GAP * self._lengths[1:]
        return _first(possible, count)

    def fits(self, counts: Sequence[int], depth: int | None = None) -> list[PLSFit]:
        """The fit for each count of components, within `depth` or else the least that serves."""
        depths = [depth or _first(self._chances > _RELATED, count) for count in counts]
        divisor, coverage = max(self.count - 1, 1.0), len(self.weights) // 2 + 1
        fits: dict[int, PLSFit] = {}
        for shared in set(depths):
            some = [count for count, own in zip(counts, depths, strict=True) if own == shared]
            factor = (
                self._truncated(shared) if shared and shared < len(self._lengths) else self._factor
            )
            found = simpls_fits(factor, divisor, self._center, self.p, some, coverage)
            fits.update(zip(some, found, strict=True))
        for fit in fits.values():
            fit.weights = self.weights
        return [fits[count] for count in counts]

    def _truncated(self, depth: int) -> Floats:
        """A small factor of the joint scatter, with the predictors cut down to `depth`."""
        rest = np.concatenate([self._parts[:, depth:], self._errors], axis=1)
        variances, vectors = symmetric_eigen(rest @ rest.T)
        factor = np.zeros((len(self._center), depth + len(rest)))
        factor[: self.p, :depth] = self._axes[:depth].T * self._lengths[:depth]
        factor[self.p :, :depth] = self._parts[:, :depth]
        factor[self.p :, depth:] = vectors.T * np.sqrt(np.maximum(variances, 0))
        return factor

    def near(self, rows: Flags, depth: int) -> Flags:
        """Which of these rows, all of weight 0, lie as near the leading components as is usual.

        Leverage draws the components towards a row that was used, and magnifies their error at
        one that was not.
        """
        (used,) = (self.weights > 0.5).nonzero()
        used = used[:: -(-len(used) // _ENOUGH_ROWS)]
        centred = self.columns[: self.p].take(np.concatenate([used, rows.nonzero()[0]]), axis=1)
        centred -= self._center[: self.p, None]
        scores = self._axes[:depth] @ centred
        leverage = squared_lengths(scores / self._lengths[:depth, None]) + 1 / self.count
        leverage[: len(used)] *= -self.weights[used]
        squares = squared_lengths(centred - self._axes[:depth].T @ scores)
        roots = np.cbrt(squares / np.maximum(1 + leverage, 0.01))
        usual = roots[: len(used)]
        return roots[len(used) :] <= usual.mean() + 3 * usual.std()


def _first(flags: Flags, start: int) -> int | None:
    (places,) = flags[start:].nonzero()
    return start + int(places[0]) if len(places) else None


@kernel
def _beta_laws(lengths: Floats, parts: Floats, errors: Floats, count: float) -> Floats:
    """The (3, 2 q, depths) arguments of the incomplete beta function that give the p-values."""
    q, rank = parts.shape
    laws = np.ones((3, 2 * q, rank))
    for response in range(q):
        rest = dot(errors[response], errors[response])
        explained = emphasised = first = second = 0.0
        for depth in range(rank - 1, -1, -1):
            variance, square = (lengths[depth] / lengths[0]) ** 2, parts[response, depth] ** 2
            explained, emphasised = explained + square, emphasised + variance * square
            first, second = first + variance, second + variance**2
            freedom, later, whole = count - 1 - depth, rank - depth, explained + rest
            if freedom <= 2 or whole == 0 or first**2 < _FLAT * later * second:
                laws[2, response, depth] = 0.0
                continue
            mean = first / (variance * freedom)
            spread = second / (variance**2 * freedom) - mean**2
            if mean < 1 and spread > 1e-12:
                size = mean * (1 - mean) * (freedom + 2) / (2 * spread) - 1
                laws[0, response, depth], laws[1, response, depth] = (1 - mean) * size, mean * size
                laws[2, response, depth] = max(1 - emphasised / (variance * whole), 0.0)
            if freedom - later >= 1.5:
                laws[0, q + response, depth] = (freedom - later) / 2
                laws[1, q + response, depth], laws[2, q + response, depth] = later / 2, rest / whole
    return laws
