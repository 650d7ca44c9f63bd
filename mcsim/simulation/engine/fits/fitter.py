"""Compute blocks in this process, and again if the user's code turns out to need more care."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from mcsim.simulation.engine.blocks import Block, Check, Outcome
from mcsim.simulation.engine.fits.block_work import BlockWork
from mcsim.simulation.engine.fits.caller import Caller
from mcsim.simulation.engine.fits.sampling import SampleCheck, SampleFacts
from mcsim.simulation.engine.fits.watch import Watch
from mcsim.simulation.engine.inputs.held_files import HeldFiles
from mcsim.simulation.study.plan import Plan


class Fitter:
    """Computes the blocks of a plan in this process."""

    def __init__(self, plan: Plan, files: HeldFiles) -> None:
        self.plan = plan
        self.caller = Caller(plan, files.places)
        self._files = files
        self._checks: dict[int, SampleCheck] = {}

    def warm_up(self, fits: dict[int, list[int]]) -> float:
        """Fit the built-ins among these methods, by condition, so that they compile or load.

        Returns the seconds that it took.
        """
        started = time.perf_counter()
        for condition, methods in fits.items():
            methods = [method for method in methods if self.plan.methods[method].built_in]
            # The run will meet and record any failure.
            with _caught_warnings(), self.caller.reads.watching(), suppress(Exception):
                sample = self.caller.sample(condition, 0) if methods else None
                for method in methods:
                    with suppress(Exception):
                        self._warm(sample, method)
        return time.perf_counter() - started

    def _warm(self, sample: Any, method: int) -> None:
        estimate, _ = self.caller.fit(sample, method, 0)
        for metric, part in enumerate(self.plan.metrics):
            if part.built_in:  # it may ask for a part of the fit that is computed only then
                with suppress(Exception):
                    self.caller.score(sample, estimate, metric, 0)

    def compute(self, block: Block, watch: Watch | None = None) -> Outcome:
        """Compute the block's fits in order, for as long as a block may take."""
        started, caller = time.perf_counter(), self.caller
        check = self._check(block)
        with _caught_warnings() as caught, self._guarding_users_code():
            work = BlockWork(caller, block, watch or Watch.unseen(), caught)
            fits = work.compute(check)
        was_unseeded = not self.plan.is_built_in and caller.globals.use_those_drawn_from()
        if was_moved := self._files.replace_changed():
            caller.use_files(self._files.places)
        if was_unseeded or was_moved:
            self._checks.pop(block.condition, None)
            return self.compute(block, watch)
        facts = check.facts if check else SampleFacts()
        seconds = time.perf_counter() - started
        return Outcome(block, fits, seconds, caller.reads.report(), facts, work.rescored)

    def _check(self, block: Block) -> SampleCheck | None:
        condition = block.condition
        if block.check is Check.NEVER or self.plan.conditions[condition].built_in:
            return None
        if block.check is Check.IF_FIRST and self._checks:
            return None
        if condition not in self._checks:
            draw = partial(self.caller.sample, condition)
            self._checks[condition] = SampleCheck(draw, is_thorough=not self._checks)
        return self._checks[condition]

    @contextmanager
    def _guarding_users_code(self) -> Iterator[None]:
        with ExitStack() as stack:
            if not self.plan.is_built_in:
                self.caller.globals.watch()
                stack.enter_context(self.caller.reads.watching())
                # Every core has a worker, and further processes would be neither seeded nor seen.
                if joblib := sys.modules.get("joblib"):
                    stack.enter_context(joblib.parallel_config("sequential"))
            yield


@contextmanager
def _caught_warnings() -> Iterator[list[Any]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # These depend on when a module is imported or an object collected, not on the fit.
        for category in (ImportWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        yield caught
