"""One pass through a block: samples, then estimates, then metrics, with failures kept as data."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.simulation.engine.blocks import Block, Fits
from mcsim.simulation.engine.fits import kept, verdicts
from mcsim.simulation.engine.fits.caller import Caller
from mcsim.simulation.engine.fits.estimands import EstimandReader
from mcsim.simulation.engine.fits.sampling import SampleCheck, rough_digest
from mcsim.simulation.engine.fits.watch import GENERATOR, Watch
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, Status

# A block is handed back unfinished after this long, which bounds the work that a kill can lose.
BLOCK_SECONDS = 1.0
# Quick built-in fits take a fifth less time when one method fits many samples in a row, since its
# code stays in the processor's caches. A batch of samples grows while it takes less than this.
_BATCH_SECONDS = 0.06
_FAILURES = Exception, SystemExit


@dataclass(slots=True)
class _Drawn:
    """A column's sample. Its `digest` is empty until it is needed."""

    column: int
    replicate: int
    sample: Any
    truth: Sequence[float]
    warnings: Sequence[str]
    digest: str | None = ""


class BlockWork:
    """One pass through a block. `caught` gathers the warnings."""

    def __init__(self, caller: Caller, block: Block, watch: Watch, caught: list[Any]) -> None:
        plan = caller.plan
        self.caller, self.block, self.watch, self.caught = caller, block, watch, caught
        self.metrics = range(len(plan.metrics))
        self.estimands = EstimandReader(plan.estimands) if plan.estimands else None
        columns = len(plan.metrics) + len(ESTIMAND_VARIABLES) * len(plan.estimands)
        self.fits = Fits.blank(block.todo.shape, columns)
        self.width = block.todo.shape[1]
        self.texts = {"": 0}
        self.rescored = 0
        # Successes are gathered in lists, which is several times faster than filling arrays.
        self.places: list[int] = []
        self.rows: list[float] = []

    def compute(self, check: SampleCheck | None) -> Fits:
        clock, todo = time.perf_counter, list(enumerate(self.block.todo.tolist()))
        deadline, is_built_in = clock() + BLOCK_SECONDS, self.caller.plan.is_built_in
        columns = np.flatnonzero(self.block.todo.any(axis=0)).tolist()
        batch: list[_Drawn] = []
        size, started = 1, clock()
        for column in columns:
            if drawn := self._draw(column, check):
                batch.append(drawn)
                if len(batch) < size and column != columns[-1]:
                    continue
            # A slow generator must not use up the time, or each fit would draw the sample anew.
            now = clock()
            last_start = now + BLOCK_SECONDS
            for method, wanted in todo:
                if self._fit(method, batch, wanted) and (now := clock()) > last_start:
                    break
            if now > deadline:
                break
            # Users' functions may reuse their arrays, so their samples are taken one at a time.
            if is_built_in and now - started < _BATCH_SECONDS:
                size *= 2
            batch, started = [], now
        self.watch.end()

        fits, where = self.fits, np.array(self.places, dtype=np.intp)
        table = np.array(self.rows).reshape(len(where), len(fits.values) + 1)
        fits.status.flat[where] = Status.SUCCESS
        for array, values in zip([*fits.values, fits.seconds], table.T, strict=True):
            array.flat[where] = values
        fits.texts = list(self.texts)
        return fits

    def _draw(self, column: int, check: SampleCheck | None) -> _Drawn | None:
        replicate = self.block.start + column
        self.watch.begin(GENERATOR, column)
        try:
            sample = self.caller.sample(self.block.condition, replicate)
            truth = self.estimands.truth(sample) if self.estimands else ()
        except _FAILURES as error:
            for method in np.flatnonzero(self.block.todo[:, column]).tolist():
                self._fail(method, column, error, "the generator: ")
            if check:
                check.see_no_sample()
            return None
        drawn = _Drawn(column, replicate, sample, truth, self._warnings() if self.caught else ())
        if check and not check.facts.varies:
            check.see(sample, replicate)
            self.caught.clear()
        return drawn

    def _fit(self, method: int, batch: list[_Drawn], wanted: list[bool]) -> bool:
        """Fit the samples whose columns are `wanted`, then score them. Says if there were any."""
        fitted, any_wanted, streams = [], False, {}
        if len(batch) > 1:  # between two fits, making a stream takes four times as long
            streams = {each.column: self.caller.stream(method, each.replicate) for each in batch}
        for drawn in batch:
            if not wanted[drawn.column]:
                continue
            any_wanted = True
            try:
                if not (self.block.kept and self._rescore(method, drawn)):
                    self.watch.begin(method, drawn.column)
                    estimate, seconds = self.caller.fit(
                        drawn.sample, method, drawn.replicate, streams.get(drawn.column)
                    )
                    said = self._warnings() if self.caught else ()
                    if seconds >= kept.MIN_SECONDS:
                        self._keep(method, drawn, estimate, seconds, said)
                    if len(batch) == 1:
                        self._score(method, drawn, estimate, seconds, said)
                    else:
                        fitted.append((drawn, estimate, seconds, said))
            except _FAILURES as error:
                self._fail(method, drawn.column, error)
        for drawn, estimate, seconds, said in fitted:
            try:
                self.watch.begin(method, drawn.column)
                self._score(method, drawn, estimate, seconds, said)
            except _FAILURES as error:
                self._fail(method, drawn.column, error)
        return any_wanted

    def _keep(self, method: int, drawn: _Drawn, estimate: Any, seconds: float, said: Any) -> None:
        if digest := self._sample_digest(drawn):
            fit = kept.KeptFit(estimate, digest, seconds, list(said))
            if content := kept.encode(fit, self.caller.plan.records):
                self.fits.kept[method, drawn.replicate] = content

    def _rescore(self, method: int, drawn: _Drawn) -> bool:
        """Score a kept estimate, if there is one that is whole and was fitted to this sample."""
        content = self.block.kept.get((method, drawn.replicate))
        fit = kept.decode(content, self.caller.plan.records) if content else None
        if not content or not fit or fit.sample != self._sample_digest(drawn):
            return False
        self.watch.begin(method, drawn.column)
        self._score(method, drawn, fit.estimate, fit.seconds, fit.warnings)
        self.fits.kept[method, drawn.replicate] = content
        self.rescored += 1
        return True

    def _score(self, method: int, drawn: _Drawn, estimate: Any, seconds: float, said: Any) -> None:
        column = drawn.column
        row, faults, fatal = [], {}, self.block.fatal
        for metric in self.metrics:
            if fatal and (cause := fatal.get((method, drawn.replicate, metric))):
                row.append(math.nan)
                faults[metric] = cause
                continue
            self.watch.begin_metric(metric)
            try:
                row.append(self.caller.score(drawn.sample, estimate, metric, drawn.replicate))
            except _FAILURES as error:
                if verdicts.is_machine_failure(error):
                    raise
                row.append(math.nan)
                faults[metric] = verdicts.verdict(error)[1]
        if self.estimands:
            row += self.estimands.estimates(estimate)
            row += drawn.truth
        self.rows += row
        self.rows.append(seconds)
        self.places.append(method * self.width + column)
        for metric, cause in faults.items() if faults else ():
            self.fits.faults_of(metric)[method, column] = self._number(cause)
        if said or drawn.warnings or self.caught:
            text = verdicts.warnings_text([*drawn.warnings, *said, *self._warnings()])
            self.fits.message[method, column] = self._number(text)

    def _fail(self, method: int, column: int, error: BaseException, culprit: str = "") -> None:
        self.fits.status[method, column], text = verdicts.verdict(error, culprit)
        self.fits.message[method, column] = self._number(text)
        self.caught.clear()

    def _sample_digest(self, drawn: _Drawn) -> str | None:
        if drawn.digest == "":
            is_sure = self.caller.plan.conditions[self.block.condition].built_in
            drawn.digest = "built-in" if is_sure else rough_digest(drawn.sample)
        return drawn.digest

    def _warnings(self) -> list[str]:
        texts = [verdicts.text_of(warning.message) for warning in self.caught]
        self.caught.clear()
        return list(dict.fromkeys(texts))

    def _number(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))
