"""Compute a block: sample, then estimates, then metrics, with every failure kept as data."""

import math
import random
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from mcsim.contracts import Fit
from mcsim.errors import NotApplicableError
from mcsim.simulation.engine.blocks import Block, Fits, Outcome
from mcsim.simulation.engine.calls import bound, is_finite, private_copy
from mcsim.simulation.engine.streams import Streams
from mcsim.simulation.results.layout import Status
from mcsim.simulation.study.plan import Plan

# A block is handed back unfinished after this long, which bounds the work that a kill can lose.
BLOCK_SECONDS = 1.0
GENERATOR = -1
_MESSAGE_LENGTH = 500
# Estimates that a metric gets its own copy of. Other objects may be large, or refuse to be copied.
_COPIED = Fit, np.ndarray


class NonFiniteError(ArithmeticError):
    """An estimate or a metric's value is NaN or infinite."""


class Watch:
    """Writes which call is under way into `slots`, where another process can see it."""

    LENGTH = 3
    IDLE = -1

    def __init__(self, slots: Any) -> None:
        self.slots = slots

    def begin(self, method: int, column: int) -> None:
        self.slots[0], self.slots[1] = method, column

    def end(self) -> None:
        self.slots[1] = self.IDLE


class Fitter:
    """Computes the fits of a plan in this process."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._sample_streams = Streams(plan.seed)
        self._methods = [
            (bound(method), method.built_in, Streams(plan.seed, method.label))
            for method in plan.methods
        ]
        self._metrics = [(bound(metric), metric.built_in, metric.label) for metric in plan.metrics]
        self._generators = [bound(condition) for condition in plan.conditions]
        self._seed_globals = False
        self._culprit = ""

    def sample(self, condition: int, replicate: int) -> Any:
        """The data that every method sees in this condition and replicate."""
        self._culprit = "the generator: "
        if self._seed_globals:
            _seed_globals(self._sample_streams(replicate))
        return self._generators[condition](self._sample_streams(replicate))

    def fit(self, sample: Any, method: int, replicate: int) -> tuple[Any, float]:
        """A method's estimate, and the seconds that it took."""
        self._culprit = ""
        function, built_in, streams = self._methods[method]
        if self._seed_globals:
            _seed_globals(streams(replicate))
        rng = streams(replicate)
        own = sample if built_in else private_copy(sample)
        started = time.perf_counter()
        estimate = function(own, rng)
        seconds = time.perf_counter() - started
        if not is_finite(estimate):
            raise NonFiniteError("the estimate holds NaN or infinity")
        if isinstance(estimate, Fit) and not estimate.converged:
            warnings.warn("the fit did not converge", RuntimeWarning, stacklevel=1)
        return estimate, seconds

    def score(self, sample: Any, estimate: Any) -> list[float]:
        """The metrics' values, NaN for those that do not apply."""
        values = []
        for function, built_in, name in self._metrics:
            try:
                if built_in:
                    value = function(sample, estimate)
                else:
                    own = private_copy(estimate) if isinstance(estimate, _COPIED) else estimate
                    value = function(private_copy(sample), own)
                number = math.nan if value is None else float(value)
            except NotApplicableError:
                value, number = None, math.nan
            except BaseException:
                self._culprit = f"metric {name}: "
                raise
            if value is not None and not math.isfinite(number):
                raise NonFiniteError(f"metric {name} is {number}")
            values.append(number)
        return values

    def seed_global_generators(self) -> None:
        """From now on seed `numpy.random` and `random` before each call."""
        self._seed_globals = True

    def warm_up(self, methods: list[int], condition: int = 0) -> float:
        """Fit the built-ins among `methods`, so that they compile or load. Returns the seconds."""
        started = time.perf_counter()
        methods = [method for method in methods if self.plan.methods[method].built_in]
        with _caught_warnings(), suppress(Exception):  # the run will meet and record any failure
            sample = self.sample(condition, 0) if methods else None
            for method in methods:
                with suppress(Exception):
                    self.fit(sample, method, 0)
        return time.perf_counter() - started

    def compute(self, block: Block, watch: Watch | None = None) -> Outcome:
        """Compute the block's fits in order, for as long as a block may take."""
        started = time.perf_counter()
        watch = watch or Watch([0.0] * Watch.LENGTH)
        before = _global_states()
        with _caught_warnings() as caught:
            fits = self._compute(block, watch, caught)
        if not self._seed_globals and _global_states() != before:
            # Seeding costs as much as a trivial fit, so it waits until some code shows the need.
            self.seed_global_generators()
            return self.compute(block, watch)
        return Outcome(block, fits, time.perf_counter() - started)

    def _compute(self, block: Block, watch: Watch, caught: list[Any]) -> Fits:
        width = block.todo.shape[1]
        fits = Fits.blank(block.todo.shape, len(self._metrics))
        places: list[int] = []
        rows: list[float] = []
        texts = {"": 0}

        def note(method: int, column: int, error: BaseException | None, earlier: list[Any]) -> None:
            status, text = self._verdict(error, earlier + caught)
            fits.status[method, column] = status
            fits.message[method, column] = texts.setdefault(text, len(texts))
            caught.clear()

        clock = time.perf_counter
        deadline = clock() + BLOCK_SECONDS
        for column, wanted in enumerate(block.todo.T.tolist()):
            if True not in wanted:
                continue
            replicate = block.start + column
            watch.begin(GENERATOR, column)
            try:
                sample = self.sample(block.condition, replicate)
            except (Exception, SystemExit) as error:
                for method in np.flatnonzero(wanted).tolist():
                    note(method, column, error, [])
                wanted = []
            earlier = caught.copy()
            caught.clear()
            # A slow generator must not use up the time, or each fit would draw the sample anew.
            last_start = clock() + BLOCK_SECONDS
            for method, is_wanted in enumerate(wanted):
                if not is_wanted:
                    continue
                watch.begin(method, column)
                try:
                    estimate, seconds = self.fit(sample, method, replicate)
                    rows += self.score(sample, estimate)
                except (Exception, SystemExit) as error:
                    note(method, column, error, earlier)
                else:
                    rows.append(seconds)
                    places.append(method * width + column)
                    if caught or earlier:
                        note(method, column, None, earlier)
                if clock() > last_start:
                    break
            if clock() > deadline:
                break
        watch.end()

        table = np.array(rows).reshape(len(places), len(self._metrics) + 1)
        where = np.array(places, dtype=np.intp)
        fits.status.flat[where] = Status.SUCCESS
        for array, values in zip([*fits.values, fits.seconds], table.T, strict=True):
            array.flat[where] = values
        fits.texts = list(texts)
        return fits

    def _verdict(self, error: BaseException | None, caught: list[Any]) -> tuple[Status, str]:
        if isinstance(error, NonFiniteError):
            return Status.NON_FINITE, str(error)
        if error is not None:
            return Status.EXCEPTION, self._culprit + _text(error)
        texts = dict.fromkeys(_text(warning.message) for warning in caught)
        return Status.SUCCESS, "; ".join(texts)[:_MESSAGE_LENGTH]


def _text(error: BaseException) -> str:
    words = " ".join(str(error)[: 4 * _MESSAGE_LENGTH].split())
    return f"{type(error).__name__}: {words}".removesuffix(": ")[:_MESSAGE_LENGTH]


@contextmanager
def _caught_warnings() -> Iterator[list[Any]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # These depend on when a module is imported or an object collected, not on the fit.
        for category in (ImportWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        yield caught


def _global_states() -> object:
    _, key, *rest = np.random.get_state()
    return np.asarray(key).tobytes(), rest, random.getstate()


def _seed_globals(rng: np.random.Generator) -> None:
    # Jumping ahead keeps these apart from what the function draws from the stream itself.
    words = rng.bit_generator.advance(2**64).random_raw(2)  # type: ignore[attr-defined]
    np.random.seed(words.view(np.uint32))
    random.seed(int(words[0]))
