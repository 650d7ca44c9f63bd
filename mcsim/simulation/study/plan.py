"""A study ready to run: callables, their checked parameters, and their fingerprints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.simulation.study.usercode import ModuleText


def global_random_state() -> np.random.RandomState:
    """The generator behind `numpy.random`'s functions, which scipy's distributions hold too.

    It is seeded before each call, so it must never be copied, and its state means nothing.
    """
    return np.random.mtrand._rand


@dataclass(frozen=True)
class Part:
    """The generator in one condition, a method, or a metric.

    Attributes
    ----------
    label : a method's label, a metric's name, or a condition's levels
    function, parameters : what to call, with every default filled in
    built_in : whether the function is mcsim's, and so leaves its arguments alone
    fingerprint : a digest for each thing that decides its results, by that thing's name
    key : one digest of them all
    """

    label: str
    function: Callable[..., Any]
    parameters: dict[str, Any]
    built_in: bool
    fingerprint: dict[str, str]
    key: str


@dataclass(frozen=True)
class Needs:
    """What a worker must have before it can unpickle and run a plan.

    Attributes
    ----------
    modules : the text of the user's modules
    folders : where any others are, on this machine
    by_value : the user's modules that were imported before the run, and have no kept text
    late_imports : modules to import first, so that no fit is charged for it
    built_ins : the digests that mcsim's modules must have there
    """

    modules: dict[str, ModuleText]
    folders: list[str]
    by_value: tuple[str, ...]
    late_imports: tuple[str, ...]
    built_ins: dict[str, str]


@dataclass(frozen=True)
class Plan:
    """Everything needed to compute any fit of a study.

    `conditions` runs through the grid of `factors` (names and coordinates), the last fastest.
    `held_generators` are random generators within reach of the user's code, which outlive a call.
    """

    seed: int
    factors: dict[str, list[Any]]
    conditions: list[Part]
    methods: list[Part]
    metrics: list[Part]
    time_limit: float | None
    held_generators: list[object]

    @property
    def parts(self) -> list[Part]:
        return [*self.conditions, *self.methods, *self.metrics]
