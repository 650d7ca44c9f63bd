"""The Stahel-Donoho estimator: weights that fall with each row's projection outlyingness."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError
from mcsim.kernels.draws import draw_subsets, one_pool, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.moments import cross_products, squared_distances, weighted_mean
from mcsim.methods.inputs import warn
from mcsim.methods.quantiles import chi_square, normal
from mcsim.methods.scatter.decisive import decisive_directions
from mcsim.methods.scatter.outlyingness import MOST_ROUNDS, add_normals, outlyingness

Weights: TypeAlias = Literal["smooth", "huber"]
Directions: TypeAlias = Literal["hyperplane", "gaussian"]

# Smooth weights fall from 1 to 0 over this last share of the way to the cutoff.
_RAMP = 0.36


class Weighting(NamedTuple):
    """A robust location m and scatter, as weights that serve in any coordinates.

    m is the mean weighted by `location`, and the scatter is Σ `scatter` (z - m)(z - m)ᵀ.
    """

    location: Floats
    scatter: Floats
    rejected: Flags


def stahel_donoho(
    standard: Floats,
    p: int,
    unit: Floats,
    rng: np.random.Generator,
    weights: Weights,
    directions: Directions,
    count: int,
) -> Weighting:
    """Weigh the rows of `standard` (d, n), which is `p` predictors and then responses over `unit`.

    The rejected rows have weight zero. Huber weights never vanish, so there they are the rows
    whose squared distance passes χ²(d, 0.975).
    """
    d, n = standard.shape
    vectors = _draw_directions(standard, unit, rng, directions, count)
    cutoff = chi_square(d, 0.95)

    def measured(low: int, high: int) -> Floats:
        decisive = decisive_directions(standard, vectors, low, high)
        return outlyingness(standard, p, decisive, low, high)

    if weights == "huber":
        squares = measured((n - 1) // 2, n // 2) ** 2 / cutoff
        location = spread = 1 / np.maximum(squares, 1.0)
    else:
        low, high = d - 1 + (n + 1) // 2, d - 1 + (n + 2) // 2
        consistency = normal((1 + low / n) / 2)
        squares = (measured(low - 1, high - 1) * consistency) ** 2
        if np.count_nonzero(squares < cutoff) <= d:
            warn(
                f"nearly all of the {n} rows are outlying, as when they are few, tied or in "
                "clusters, so the fit rests on the least outlying half"
            )
            cutoff = np.partition(squares, low - 1)[low - 1] / (1 - _RAMP)
        ramp = np.minimum(np.maximum((1 - squares / cutoff) / _RAMP, 0.0), 1.0)
        location = ramp * ramp * (3 - 2 * ramp)
        spread = location * location

    spread, distances = _shares_and_distances(standard, location, spread)
    ordered = distances.copy()
    ordered.sort()
    inflation = (ordered.item((n - 1) // 2) + ordered.item(n // 2)) / 2 / chi_square(d, 0.5)
    rejected = distances > inflation * chi_square(d, 0.975) if weights == "huber" else location == 0
    return Weighting(location, spread * inflation, rejected)


@kernel
def _shares_and_distances(
    standard: Floats, location: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """The weights `spread` as shares of their sum, and the squared distances that they lead to."""
    shares, total = np.empty(len(spread)), 0.0
    for i in range(len(spread)):
        total += spread[i]
    for i in range(len(spread)):
        shares[i] = spread[i] / total
    center = weighted_mean(standard, location)
    return shares, squared_distances(
        standard, center, cross_products(standard, center, shares), 1.0
    )


def _draw_directions(
    standard: Floats, unit: Floats, rng: np.random.Generator, kind: Directions, count: int
) -> Floats:
    d, n = standard.shape
    if kind == "gaussian":
        # These are not affine equivariant, so they are drawn in the data's own units.
        return _stretched(rng.standard_normal((count, d)), unit / max(unit.tolist()))
    stream, rows, normals, found = stream_from(rng), one_pool(n), np.empty((count, d)), 0
    for _ in range(MOST_ROUNDS):
        found = add_normals(standard, draw_subsets(stream, rows, count, d), normals, found)
        if found == count:
            break
    if found < count / 10:
        raise InputError(
            "so many values are tied that random rows hardly ever span a hyperplane. "
            'Use directions="gaussian", rsimpls or robust_pls'
        )
    return normals[:found]


@kernel
def _stretched(vectors: Floats, factors: Floats) -> Floats:
    """`vectors` times `factors`, in place. NumPy is slow to broadcast along so short an axis."""
    for i in range(len(vectors)):
        for j in range(len(factors)):
            vectors[i, j] *= factors[j]
    return vectors
