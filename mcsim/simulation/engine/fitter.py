"""Compute a block: sample, then estimates, then metrics, with every failure kept as data."""

import math
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from mcsim.simulation.engine import kept, verdicts
from mcsim.simulation.engine.blocks import Block, Check, Fits, Outcome
from mcsim.simulation.engine.caller import Caller
from mcsim.simulation.engine.estimands import EstimandReader
from mcsim.simulation.engine.held_files import HeldFiles
from mcsim.simulation.engine.sampling import SampleCheck, SampleFacts, sample_digest
from mcsim.simulation.engine.watch import GENERATOR, Watch
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, Status
from mcsim.simulation.study.plan import Plan

# A block is handed back unfinished after this long, which bounds the work that a kill can lose.
BLOCK_SECONDS = 1.0
_FAILURES = Exception, SystemExit


class Fitter:
    """Computes the blocks of a plan in this process."""

    def __init__(self, plan: Plan, files: HeldFiles) -> None:
        self.plan = plan
        self.caller = Caller(plan, files.places)
        self._files = files
        self._is_built_in = plan.is_built_in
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
            work = _Work(caller, block, watch or Watch.unseen(), caught)
            fits = work.compute(check)
        was_unseeded = not self._is_built_in and caller.globals.use_those_drawn_from()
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
            if not self._is_built_in:
                self.caller.globals.watch()
                stack.enter_context(self.caller.reads.watching())
                # Every core has a worker, and further processes would be neither seeded nor seen.
                if joblib := sys.modules.get("joblib"):
                    stack.enter_context(joblib.parallel_config("sequential"))
            yield


class _Work:
    """One pass through a block. `caught` gathers the warnings."""

    def __init__(self, caller: Caller, block: Block, watch: Watch, caught: list[Any]) -> None:
        plan = caller.plan
        self.caller, self.block, self.watch, self.caught = caller, block, watch, caught
        self.metrics = range(len(plan.metrics))
        self.estimands = EstimandReader(plan.estimands) if plan.estimands else None
        columns = len(plan.metrics) + len(ESTIMAND_VARIABLES) * len(plan.estimands)
        self.fits = Fits.blank(block.todo.shape, columns)
        self.texts = {"": 0}
        self.rescored = 0
        # Successes are gathered in lists, which is several times faster than filling arrays.
        self.places: list[int] = []
        self.rows: list[float] = []

    def compute(self, check: SampleCheck | None) -> Fits:
        clock, width = time.perf_counter, self.block.todo.shape[1]
        deadline = clock() + BLOCK_SECONDS
        for column, wanted in enumerate(self.block.todo.T.tolist()):
            if True not in wanted:
                continue
            if self._draw(column, wanted, check):
                # A slow generator must not use up the time, or each fit would draw the sample anew.
                last_start = clock() + BLOCK_SECONDS
                for method, is_wanted in enumerate(wanted):
                    if is_wanted:
                        self._fit(method, column, method * width + column)
                        if clock() > last_start:
                            break
            if clock() > deadline:
                break
        self.watch.end()

        fits, where = self.fits, np.array(self.places, dtype=np.intp)
        table = np.array(self.rows).reshape(len(where), len(fits.values) + 1)
        fits.status.flat[where] = Status.SUCCESS
        for array, values in zip([*fits.values, fits.seconds], table.T, strict=True):
            array.flat[where] = values
        fits.texts = list(self.texts)
        return fits

    def _draw(self, column: int, wanted: list[bool], check: SampleCheck | None) -> bool:
        """Make the column's sample the current one. Says whether there is one."""
        self.replicate = self.block.start + column
        self.watch.begin(GENERATOR, column)
        try:
            self.sample = self.caller.sample(self.block.condition, self.replicate)
            if self.estimands:
                self.truth = self.estimands.truth(self.sample)
        except _FAILURES as error:
            for method in np.flatnonzero(wanted).tolist():
                self._fail(method, column, error, "the generator: ")
            if check:
                check.see_no_sample()
            return False
        self.sample_warnings = self._warnings() if self.caught else ()
        self.digest: str | None = ""
        if check and not check.facts.varies:
            check.see(self.sample, self.replicate)
            self.caught.clear()
        return True

    def _fit(self, method: int, column: int, place: int) -> None:
        try:
            if not (self.block.kept and self._rescore(method, column, place)):
                self.watch.begin(method, column)
                estimate, seconds = self.caller.fit(self.sample, method, self.replicate)
                said = self._warnings() if self.caught else ()
                if seconds >= kept.MIN_SECONDS:
                    self._keep(method, estimate, seconds, said)
                self._score(method, column, place, estimate, seconds, said)
        except _FAILURES as error:
            self._fail(method, column, error)

    def _keep(self, method: int, estimate: Any, seconds: float, said: Any) -> None:
        if digest := self._sample_digest():
            fit = kept.KeptFit(estimate, digest, seconds, list(said))
            if content := kept.encode(fit, self.caller.plan.records):
                self.fits.kept[method, self.replicate] = content

    def _rescore(self, method: int, column: int, place: int) -> bool:
        """Score a kept estimate, if there is one that is whole and was fitted to this sample."""
        content = self.block.kept.get((method, self.replicate))
        fit = kept.decode(content, self.caller.plan.records) if content else None
        if not content or not fit or fit.sample != self._sample_digest():
            return False
        try:
            self.watch.begin(method, column)
            self._score(method, column, place, fit.estimate, fit.seconds, fit.warnings)
        except kept.NotKeptError:
            self.caught.clear()
            return False
        self.fits.kept[method, self.replicate] = content
        self.rescored += 1
        return True

    def _score(
        self, method: int, column: int, place: int, estimate: Any, seconds: float, said: Any
    ) -> None:
        row, faults, fatal = [], {}, self.block.fatal
        for metric in self.metrics:
            if fatal and (cause := fatal.get((method, self.replicate, metric))):
                row.append(math.nan)
                faults[metric] = cause
                continue
            self.watch.begin_metric(metric)
            try:
                row.append(self.caller.score(self.sample, estimate, metric, self.replicate))
            except _FAILURES as error:
                if verdicts.is_machine_failure(error):
                    raise
                row.append(math.nan)
                faults[metric] = verdicts.verdict(error)[1]
        if self.estimands:
            row += self.estimands.estimates(estimate)
            row += self.truth
        self.rows += row
        self.rows.append(seconds)
        self.places.append(place)
        for metric, cause in faults.items() if faults else ():
            self.fits.faults_of(metric)[method, column] = self._number(cause)
        if said or self.sample_warnings or self.caught:
            text = verdicts.warnings_text([*self.sample_warnings, *said, *self._warnings()])
            self.fits.message[method, column] = self._number(text)

    def _fail(self, method: int, column: int, error: BaseException, culprit: str = "") -> None:
        self.fits.status[method, column], text = verdicts.verdict(error, culprit)
        self.fits.message[method, column] = self._number(text)
        self.caught.clear()

    def _sample_digest(self) -> str | None:
        if self.digest == "":
            self.digest = sample_digest(self.sample)
        return self.digest

    def _warnings(self) -> list[str]:
        texts = [verdicts.text_of(warning.message) for warning in self.caught]
        self.caught.clear()
        return list(dict.fromkeys(texts))

    def _number(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))


@contextmanager
def _caught_warnings() -> Iterator[list[Any]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # These depend on when a module is imported or an object collected, not on the fit.
        for category in (ImportWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        yield caught
