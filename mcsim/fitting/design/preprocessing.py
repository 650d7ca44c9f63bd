"""Preprocessing of spectra: each row is a spectrum, and the columns are its wavelengths in order.

Applying the steps needs NumPy alone, since importing `scipy.signal` takes far longer than
predicting from a saved model does.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mcsim.contracts import Flags, Floats
from mcsim.errors import InputError, ParameterError, suggestion

NAMES = ("snv", "msc", "savgol")
WIDEST_WINDOW = 501
# SciPy's weights lose their precision at higher orders.
HIGHEST_ORDER = 5
_FEWEST_COLUMNS = 3
# Variation below this share of a spectrum's size is rounding error.
_ROUNDING = 1e-12


class Step(NamedTuple):
    """One step as the user asked for it. Only `savgol` has the three numbers."""

    name: str
    window: int = 0
    order: int = 0
    derivative: int = 0

    def __str__(self) -> str:
        return ":".join(map(str, self)) if self.name == "savgol" else self.name


class Preprocessing(NamedTuple):
    """Steps, each with the array that it needs for new rows.

    For `msc` that is the mean spectrum, and for `snv` it is empty. For `savgol` it is
    (window, window): row i gives the result at place i of a window from that window's values.
    """

    steps: tuple[Step, ...]
    arrays: tuple[Floats, ...]

    def __str__(self) -> str:
        return ",".join(map(str, self.steps))

    def apply(self, X: Floats) -> Floats:
        """The preprocessed (n, p) spectra. No row's result depends on another row."""
        for step, array in zip(self.steps, self.arrays, strict=True):
            X = _apply(step, array, X)
        return X

    def to_data(self) -> dict[str, Any]:
        """Text, lists and numbers, for JSON."""
        return {"steps": str(self), "arrays": [array.tolist() for array in self.arrays]}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_data`."""
        steps = parse_steps(data["steps"]) if data["steps"] else ()
        return cls(steps, tuple(np.array(array, float) for array in data["arrays"]))


def parse_steps(text: str) -> tuple[Step, ...]:
    """The steps of a text such as ``snv,savgol:11:2:1``."""
    parts = [part.strip() for part in text.split(",")]
    if not all(parts):
        raise _slip(f"{text!r} has an empty step; write steps as in snv,savgol:11:2:1")
    if any(part.isdecimal() for part in parts[1:]):
        raise _slip("commas separate steps, and colons a step's numbers, as in snv,savgol:11:2:1")
    return tuple(map(_parse_step, parts))


def _parse_step(text: str) -> Step:
    name, *numbers = (word.strip() for word in text.lower().split(":"))
    if name not in NAMES:
        if name.startswith(NAMES) and not name.isalpha():
            raise _slip(f"cannot read {text!r}; use commas and colons, as in snv,savgol:11:2:1")
        raise _slip(f"unknown step {name!r}. {suggestion(name, NAMES)}")
    if name != "savgol":
        if numbers:
            raise _slip(f"{name} takes no numbers, and commas separate steps; found {text!r}")
        return Step(name)
    try:
        window, order, derivative = map(int, numbers)
    except ValueError:
        raise _slip(
            f"{text!r} should be savgol:WINDOW:ORDER:DERIVATIVE with three whole numbers, "
            "as in savgol:11:2:1; derivative 0 only smooths"
        ) from None
    if window % 2 == 0 or not 3 <= window <= WIDEST_WINDOW:
        raise _slip(f"the window of {text!r} should be an odd number from 3 to {WIDEST_WINDOW}")
    highest = min(window - 1, HIGHEST_ORDER)
    if not 0 <= order <= highest:
        raise _slip(f"the order of {text!r} should be from 0 to {highest}")
    if not 0 <= derivative <= order:
        raise _slip(f"the derivative of {text!r} should be from 0 to its order, {order}")
    return Step(name, window, order, derivative)


def _slip(problem: str) -> ParameterError:
    return ParameterError("preprocess", problem)


def learn_preprocessing(steps: Sequence[Step], X: Floats) -> Preprocessing:
    """Learn each step from the (n, p) training spectra as the steps before it leave them."""
    arrays = []
    for step in steps:
        needed = max(step.window, _FEWEST_COLUMNS)
        if X.shape[1] < needed:
            raise _slip(f"{step} needs at least {needed} predictors, but there are {X.shape[1]}")
        arrays.append(_learn(step, X))
        X = _apply(step, arrays[-1], X)
    return Preprocessing(tuple(steps), tuple(arrays))


def _learn(step: Step, X: Floats) -> Floats:
    if step.name == "savgol":
        from scipy.signal import savgol_filter

        return savgol_filter(np.eye(step.window), step.window, step.order, step.derivative, axis=0)
    if step.name == "msc":
        reference = X.mean(axis=0)
        if reference.std() <= _ROUNDING * abs(X).mean():
            raise _slip("msc needs a mean spectrum that is not flat; were the columns centred?")
        return reference
    return np.empty(0)


def _apply(step: Step, array: Floats, X: Floats) -> Floats:
    if step.name == "savgol":
        half = step.window // 2
        first = X[:, : step.window] @ array[:half].T
        middle = sliding_window_view(X, step.window, axis=1) @ array[half]
        last = X[:, -step.window :] @ array[half + 1 :].T
        return np.hstack([first, middle, last])

    centred = X - X.mean(axis=1, keepdims=True)
    rounding = _ROUNDING * abs(X).max(axis=1)
    if step.name == "snv":
        deviations = centred.std(axis=1, ddof=1)
        _refuse_rows(deviations <= rounding, "snv cannot scale a flat spectrum")
        return centred / deviations[:, None]

    shape = array - array.mean()
    slopes = centred @ shape / (shape @ shape)
    _refuse_rows(
        abs(slopes) * shape.std() <= rounding,
        "msc cannot correct a spectrum that is flat or has nothing of the mean spectrum",
    )
    return centred / slopes[:, None] + array.mean()


class UnusableSpectrumError(InputError):
    """A step is undefined for a spectrum. `row` counts from 0 among the rows that were passed."""

    def __init__(self, problem: str, row: int) -> None:
        super().__init__(problem, row)
        self.problem = problem
        self.row = row

    def __str__(self) -> str:
        return f"{self.problem}, as in row {self.row + 1} (counting from 1)"


def _refuse_rows(unusable: Flags, problem: str) -> None:
    if unusable.any():
        raise UnusableSpectrumError(problem, int(unusable.argmax()))
