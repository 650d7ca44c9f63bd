"""Call a plan's generator, methods and metrics, so that no call can affect another."""

import copy
import dis
import math
import time
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from mcsim.contracts import Estimates, Fit, Sample
from mcsim.errors import NotApplicableError
from mcsim.simulation.engine.fits.global_generators import GlobalGenerators
from mcsim.simulation.engine.fits.validity import is_valid
from mcsim.simulation.engine.fits.verdicts import NonFiniteError
from mcsim.simulation.engine.inputs.reads import ReadWatch
from mcsim.simulation.engine.streams import Streams
from mcsim.simulation.results.layout import NOT_CONVERGED
from mcsim.simulation.study.inputs import with_paths
from mcsim.simulation.study.plan import Part, Plan, global_random_state

_IMMUTABLE = frozenset({type(None), bool, int, float, complex, str, bytes, np.float64, np.int64})
# Estimates that a metric gets its own copy of. Other objects may be large, or refuse to be copied.
_COPIED = Fit, np.ndarray, Estimates
_CONTAINERS = tuple, list, dict
_LOOK_AT_LOCALS = {"locals", "vars", "eval", "exec", "f_locals", "breakpoint", "set_trace"}


class _Call(NamedTuple):
    function: Callable[..., Any]
    built_in: bool
    streams: Callable[[int], np.random.Generator]
    takes_stream: bool
    owner: str


class Caller:
    """Makes single calls, and lets their exceptions through."""

    def __init__(self, plan: Plan, places: Mapping[Path, Path]) -> None:
        self.plan = plan
        self.globals = GlobalGenerators()
        self.reads = ReadWatch(plan)
        # A metric's changes to a container matter only if something else reads it afterwards.
        is_read_again = len(plan.metrics) > 1 or plan.estimands
        self._copied = (*_COPIED, *_CONTAINERS) if is_read_again else _COPIED
        self.use_files(places)

    def use_files(self, places: Mapping[Path, Path]) -> None:
        """Give the functions these paths in place of those that their parameters name."""
        plan = self.plan
        moved = {path: place for path, place in places.items() if path != place}

        def call(part: Part, label: str | None, position: int) -> _Call:
            takes = _may_use_argument(part.function, position)
            streams = Streams(plan.seed, label).__call__  # quicker than calling the object
            return _Call(_bound(part, moved), part.built_in, streams, takes, part.owner)

        self._generators = [call(part, None, 0) for part in plan.conditions]
        self._methods = [call(part, part.label, 1) for part in plan.methods]
        self._metrics = [call(part, part.owner, 0) for part in plan.metrics]
        self.reads.known = set(map(str, [*places, *places.values()]))

    def sample(self, condition: int, replicate: int) -> Any:
        """The data that every method sees in this condition and replicate."""
        function, built_in, streams, takes_stream, self.reads.owner = self._generators[condition]
        if self.globals.used and not built_in:
            self.globals.seed(streams(replicate))
        return function(streams(replicate) if takes_stream else None)

    def stream(self, method: int, replicate: int) -> np.random.Generator | None:
        """The method's stream for this replicate, if it looks at one."""
        call = self._methods[method]
        return call.streams(replicate) if call.takes_stream else None

    def fit(self, sample: Any, method: int, replicate: int, rng: Any = None) -> tuple[Any, float]:
        """A method's estimate, and the seconds that it took. `rng` is its `stream`, if at hand."""
        function, built_in, streams, takes_stream, self.reads.owner = self._methods[method]
        if self.globals.used and not built_in:
            self.globals.seed(streams(replicate))
        if rng is None and takes_stream:
            rng = streams(replicate)
        own = sample if built_in else private_copy(sample)
        started = time.perf_counter()
        estimate = function(own, rng)
        seconds = time.perf_counter() - started
        if not is_valid(estimate):
            raise NonFiniteError("the estimate holds NaN or infinity")
        if isinstance(estimate, Fit) and not estimate.converged:
            warnings.warn(NOT_CONVERGED, RuntimeWarning, stacklevel=1)
        return estimate, seconds

    def score(self, sample: Any, estimate: Any, metric: int, replicate: int) -> float:
        """A metric's value, or NaN where it does not apply."""
        function, built_in, streams, _, self.reads.owner = self._metrics[metric]
        try:
            if built_in:
                value = function(sample, estimate)
            else:
                if self.globals.used:
                    self.globals.seed(streams(replicate))
                own = _own(estimate) if isinstance(estimate, self._copied) else estimate
                value = function(private_copy(sample), own)
        except NotApplicableError:
            return math.nan
        if value is None:
            return math.nan
        if (number := float(value)) != number:
            raise NonFiniteError("the value is NaN")
        return number


def _may_use_argument(function: Callable[..., Any], position: int) -> bool:
    """Making a stream is half the engine's time, and most methods never look at theirs."""
    return not isinstance(function, FunctionType) or _may_use(function.__code__, position)


@lru_cache(maxsize=1024)
def _may_use(code: CodeType, position: int) -> bool:
    if position >= code.co_argcount or _LOOK_AT_LOCALS.intersection(code.co_names):
        return True
    name = code.co_varnames[position]
    # Text counts too: formulas and `DataFrame.eval` look names up in their caller.
    mentions = (str(step.argval) for step in dis.get_instructions(code))
    return name in code.co_cellvars or any(name in text for text in mentions)


def _bound(part: Part, moved: Mapping[Path, Path]) -> Callable[..., Any]:
    """The part's function with its parameters, of which a user's function gets fresh copies."""
    function, parameters = part.function, part.parameters
    if moved:
        parameters = with_paths(parameters, lambda path: moved.get(path, path))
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


def _own(estimate: Any) -> Any:
    """A copy of an estimate's containers, arrays and fits, with any other objects as they are."""
    kind = type(estimate)
    if kind is dict:
        return {key: _own(value) for key, value in estimate.items()}
    if kind is tuple or kind is list:
        return kind(map(_own, estimate))
    return private_copy(estimate) if isinstance(estimate, _COPIED) else estimate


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
