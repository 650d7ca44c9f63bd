"""A sample's arrays, checked, in the layout that the kernels use."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

import numpy as np

from mcsim.contracts import Floats, Sample
from mcsim.errors import DataWarning, InputError, ParameterError, suggestion
from mcsim.kernels.jit import kernel
from mcsim.kernels.transposing import transpose

# Within these limits, no square or ratio of squares can overflow.
LARGEST_VALUE = 1e60
SMALLEST_VARIATION = 1e-60

# How many columns or rows a message lists.
_NAMED = 8


def dimensions(sample: Sample) -> tuple[int, int, int]:
    """The numbers of rows, predictors and responses."""
    try:
        x_shape, y_shape = sample.X.shape, sample.y.shape
    except AttributeError:
        raise InputError("regression needs a sample with the arrays X and y") from None
    if len(x_shape) != 2 or len(y_shape) not in (1, 2) or x_shape[0] != y_shape[0]:
        raise InputError(
            f"X must be (n, p) and y (n,) or (n, q), but their shapes are {x_shape} and {y_shape}"
        )
    if 0 in x_shape or 0 in y_shape:
        raise InputError(f"the data are empty: X has shape {x_shape} and y {y_shape}")
    return x_shape[0], x_shape[1], y_shape[1] if len(y_shape) == 2 else 1


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a misspelt option, which a direct call would otherwise take for the default."""
    if value not in choices:
        raise ParameterError(name, f"unknown value {value!r}. {suggestion(value, choices)}")


def joint_columns(sample: Sample) -> tuple[Floats, Floats]:
    """A new (p + q, n) array of the predictors and then the responses, and how much each varies.

    The variation is the mean distance from the first value, so it is 0 only for a constant.
    """
    n, p, q = dimensions(sample)
    columns = np.empty((p + q, n))
    transpose(np.asarray(sample.X), columns)
    columns[p:] = sample.y.T
    variation = np.empty(p + q)
    faulty = _measure(columns, variation)
    if faulty >= 0:
        refuse_missing(columns, partial(column_name, sample))
        raise InputError(_fault(columns[faulty], column_name(sample, faulty)))
    return columns, variation


@kernel
def _measure(columns: Floats, variation: Floats) -> int:
    """Fill in the variation; return the first faulty variable, or -1."""
    n = columns.shape[1]
    for j in range(len(columns)):
        first, total, wild = columns[j, 0], 0.0, 0
        for i in range(n):
            total += abs(columns[j, i] - first)
            wild += not abs(columns[j, i]) <= LARGEST_VALUE
        variation[j] = total / n
        if wild or 0 < variation[j] < SMALLEST_VARIATION:
            return j
    return -1


def prior_weights(sample: Sample) -> Floats | None:
    """The sample's weights, checked, if it has any."""
    if (given := getattr(sample, "weights", None)) is None:
        return None
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (len(sample.X),):
        raise InputError(f"the weights should have shape {(len(sample.X),)}, not {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("the weights should be finite, and none negative")
    if not weights.any():
        raise InputError("the weights are all zero")
    if not 1 / LARGEST_VALUE <= (largest := weights.max()) <= LARGEST_VALUE:
        raise InputError(
            f"the largest weight, {largest:.3g}, is too extreme to compute with. Only the weights' "
            "ratios matter, so divide them by it"
        )
    return weights


def refuse_missing(columns: Floats, name_of: Callable[[int], str]) -> None:
    """Raise an `InputError` that names the missing and infinite cells, if there are any."""
    missing = ~np.isfinite(columns)
    faulty = np.flatnonzero(missing.any(axis=1))
    parts = []
    for column in faulty[:_NAMED]:
        rows = np.flatnonzero(missing[column]) + 1
        place = f"row{'s' * (len(rows) > 1)} {_listed(map(str, rows), len(rows))}"
        parts.append(f"{name_of(column)} is missing or infinite in {place}")
    if len(faulty) > _NAMED:
        parts.append(f"so are cells of {len(faulty) - _NAMED:,} more columns")
    if parts:
        raise InputError(f"{'; '.join(parts)} (counting from 1)")


def _fault(values: Floats, name: str) -> str:
    row = int(np.argmin(abs(values) <= LARGEST_VALUE))
    if abs(values[row]) > LARGEST_VALUE:
        return f"{name} is {values[row]:g} in row {row + 1}, past the limit of {LARGEST_VALUE:g}"
    return f"{name} varies by less than {SMALLEST_VARIATION:g}; give it in a smaller unit"


def column_name(sample: Sample, column: int) -> str:
    """How messages refer to a row of `joint_columns`."""
    _, p, q = dimensions(sample)
    if column >= p:
        return "the response y" if q == 1 else f"response y{column - p + 1}"
    names = getattr(sample, "names", None)
    return f"x{column + 1}" if names is None else repr(names[column])


def column_names(sample: Sample, columns: np.ndarray) -> str:
    """The first few of these columns' names, as a list in a sentence."""
    return _listed((column_name(sample, column) for column in columns), len(columns))


def _listed(names: Iterable[str], count: int) -> str:
    listed = ", ".join(islice(names, _NAMED))
    return listed if count <= _NAMED else f"{listed} and {count - _NAMED:,} more"


def warn(message: str) -> None:
    """Tell the user of a feature of the data."""
    warnings.warn(message, DataWarning, stacklevel=3)
