"""Call a generator, method or metric so that it cannot affect any other call."""

import copy
import math
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from mcsim.contracts import Fit, Sample
from mcsim.simulation.study.plan import Part, global_random_state

_IMMUTABLE = frozenset({type(None), bool, int, float, complex, str, bytes, np.float64, np.int64})


def bound(part: Part) -> Callable[..., Any]:
    """The part's function with its parameters, of which a user's function gets fresh copies."""
    function, parameters = part.function, part.parameters
    mutable = [
        name
        for name, value in parameters.items()
        if not part.built_in and type(value) not in _IMMUTABLE and not isinstance(value, PurePath)
    ]
    if not mutable:
        return partial(function, **parameters) if parameters else function

    def call(*arguments: Any) -> Any:
        copies = {name: private_copy(parameters[name]) for name in mutable}
        return function(*arguments, **parameters | copies)

    return call


def private_copy(thing: Any) -> Any:
    """A deep copy, made quickly for what samples usually consist of."""
    kind = type(thing)
    if kind in _IMMUTABLE:
        return thing
    if kind is np.ndarray and not thing.dtype.hasobject:
        return thing.copy("K")
    if kind is tuple or kind is list:
        return kind([private_copy(item) for item in thing])
    if kind is dict:
        return {key: private_copy(value) for key, value in thing.items()}
    if kind is Sample:
        return Sample(*[private_copy(getattr(thing, name)) for name in Sample.__match_args__])
    if kind is Fit:
        return Fit(**{name: private_copy(getattr(thing, name)) for name in Fit.__slots__})
    return copy.deepcopy(thing, {id(global_random_state()): global_random_state()})


def is_finite(estimate: Any) -> bool:
    """Whether an estimate is free of the values that a metric could turn into a plausible score.

    Among several values, such as an interval's ends, only NaN counts: a bound may be infinite.
    """
    if isinstance(estimate, Fit):
        return is_finite(np.asarray(estimate.coef)) and is_finite(estimate.intercept)
    if isinstance(estimate, float | np.floating):
        return math.isfinite(estimate)
    if isinstance(estimate, np.ndarray):
        return (
            estimate.dtype.kind != "f" or np.count_nonzero(np.isfinite(estimate)) == estimate.size
        )
    if isinstance(estimate, tuple | list | dict):
        for item in estimate.values() if isinstance(estimate, dict) else estimate:
            if isinstance(item, float | np.floating) and math.isnan(item):
                return False
    return True
