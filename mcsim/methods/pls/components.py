"""Choose the number of components by cross-validation."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from mcsim.contracts import Floats
from mcsim.errors import InputError
from mcsim.methods.quantiles import chi_square

_FIRST_LIMIT = 9
# The search goes on while a quicker method has less than this share of the least squared error.
CLEARLY_LESS = 0.9**2
# More components must lower the mean squared error by this share of itself.
_LEAST_GAIN = 0.02
# What happens less often than this is not put down to chance.
_BY_CHANCE = 0.05


class Validation(NamedTuple):
    """The (counts, q, n) `errors` of the rows when left out, and how much each row `counts`."""

    errors: Floats
    counts: Floats


class Choice(NamedTuple):
    """The number of components and, if it was chosen, the RMSECV for 1, 2, ... of them."""

    n_components: int
    errors: Floats | None = None


# validate(most) tries up to `most` components, or fewer if the data support no more.
Validate: TypeAlias = Callable[[int], Validation]
# more_may_help(squares) says whether to go on, given the (counts, q) mean squared errors so far.
MoreMayHelp: TypeAlias = Callable[[Floats], bool]


def choose_components(n: int, most: int, validate: Validate, more_may_help: MoreMayHelp) -> Choice:
    """The fewest components, up to `most`, that predict `n` rows about as well as any number does.

    The limit of the search grows until the choice lies well inside it, and a quicker method shows
    that no later minimum is much deeper.
    """
    if most < 1:
        raise InputError(f"{n} rows are too few to cross-validate; give the number of components")
    limit = min(_FIRST_LIMIT, most)
    while True:
        errors, counts = validate(limit)
        squares = errors**2 @ counts / counts.sum()
        count = _fewest_that_serve(squares, int(np.count_nonzero(counts)))
        if limit == most or len(squares) < limit:
            break
        if 3 * count <= 2 * limit and not more_may_help(squares):
            break
        limit = min(limit + limit // 2, most)
    return Choice(count, np.sqrt(squares.mean(axis=1)))


def _fewest_that_serve(squares: Floats, n: int) -> int:
    """The first count whose (counts, q) mean squared errors on `n` rows are about the least.

    Each response's error is divided by its own least, or that in the largest unit would decide.
    """
    least = np.maximum(squares.min(axis=0), 1e-20 * squares.max(axis=0) + 1e-300)
    relative = np.maximum(squares / least, 1.0).sum(axis=1)
    best = _credible_minimum(relative.tolist(), n)
    return int((relative <= (1 + _LEAST_GAIN) * best).argmax()) + 1


def _credible_minimum(squares: list[float], n: int) -> float:
    """The least of the errors for 1, 2, ... components, apart from dips that are mere chance.

    Where components leave few degrees of freedom, all rows' errors can be small together. So a
    minimum beyond a rise must be deeper than the one before: by that rise, or by what chance gives.
    """

    def chance(place: int) -> float:
        freedom = max(n - place - 2, 1)
        return freedom / chi_square(freedom, _BY_CHANCE)

    best = 0
    for place, square in enumerate(squares):
        if square < squares[best]:
            rise = max(squares[best:place]) / squares[best]
            if square * min(rise, chance(place) / chance(best)) < squares[best]:
                best = place
    return squares[best]
