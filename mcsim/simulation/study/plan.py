"""A study ready to run: callables, their checked parameters, and their fingerprints."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any, TypeAlias

import numpy as np

from mcsim.simulation.study.design import Design
from mcsim.simulation.study.usercode import ModuleText

# What tells a function of the user's from the others, in any process.
FunctionName: TypeAlias = tuple[str, str, int]
# What the conditions are called together, beside "method LABEL" and "metric NAME".
DATA = "the data"


def function_name(code: CodeType) -> FunctionName:
    return code.co_filename, code.co_qualname, code.co_firstlineno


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
    owner : what to call it in messages, and to note its input files under
    function, parameters : what to call, with every default filled in
    built_in : whether the function is mcsim's, and so leaves its arguments alone
    fingerprint : a digest for each thing that decides its results, by that thing's name
    key : one digest of them all
    """

    label: str
    owner: str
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
    files : the content of the files that parameters name, as it was fingerprinted
    """

    modules: dict[str, ModuleText]
    folders: list[str]
    by_value: tuple[str, ...]
    late_imports: tuple[str, ...]
    built_ins: dict[str, str]
    files: dict[Path, bytes]


@dataclass(frozen=True)
class Plan:
    """Everything needed to compute any fit of a study.

    Attributes
    ----------
    folder : the study's
    given_folders : those that parameters name
    conditions : in the order of `design`
    where : by label, the coordinates to which some methods are confined
    held_generators : random generators within reach of the user's code, which outlive a call
    reached_by : for each of the user's functions, the owners of the parts that may call it
    records : the user's dataclasses and named tuples, by full name
    """

    seed: int
    folder: Path
    given_folders: set[Path]
    design: Design
    conditions: list[Part]
    methods: list[Part]
    metrics: list[Part]
    estimands: list[str]
    where: dict[str, dict[str, list[Any]]]
    time_limit: float | None
    held_generators: list[object]
    reached_by: dict[FunctionName, set[str]]
    records: dict[str, type]

    @property
    def parts(self) -> list[Part]:
        return [*self.conditions, *self.methods, *self.metrics]

    @cached_property
    def is_built_in(self) -> bool:
        """Whether none of the user's code runs."""
        return all(part.built_in for part in self.parts)
