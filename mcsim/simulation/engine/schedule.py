"""Cut the missing fits into blocks that each take about the same short time."""

import logging
import threading
from collections import Counter, deque
from collections.abc import Iterator

import numpy as np

from mcsim.errors import RunError
from mcsim.simulation.engine.blocks import Block, Check, Outcome
from mcsim.simulation.engine.records.ledger import Ledger
from mcsim.simulation.results.layout import Status

_TARGET_SECONDS = 0.25
_MAX_FITS = 50_000
_FAILURES_TO_REPORT = 5
_DEATHS_TO_GIVE_UP = 10

log = logging.getLogger("mcsim")


class Schedule:
    """Hands out blocks, to any thread, taking the conditions in turn so that faults show early."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._labels = list(ledger.manifest.methods)
        self._lock = threading.Lock()
        self._spans: deque[tuple[int, int, int]] = deque()
        self._seconds_per_fit: dict[int, float] = {}
        self._latest_seconds_per_fit = _TARGET_SECONDS
        self._active = np.ones(len(self._labels), bool)
        self._checked: set[int] = set()
        # Each death costs a new process, so going through them all could take hours.
        self._enough_deaths = max(_DEATHS_TO_GIVE_UP, len(ledger.manifest.conditions))
        self._metric_deaths: Counter[int] = Counter()
        # How this run's fits ended, by status, for each method that is yet to succeed.
        self._endings = {
            method: np.zeros(max(Status) + 1, int)
            for method in range(len(self._labels))
            if not (ledger.fits.status[:, method] == Status.SUCCESS).any()
        }

    def missing(self) -> np.ndarray:
        """The number of fits still to compute, by condition and method."""
        waiting = self._ledger.fits.status == Status.NOT_RUN
        return np.count_nonzero(waiting, axis=-1) * self._active

    def blocks(self) -> Iterator[Block]:
        """Blocks for the missing fits. What is handed back unfinished may need another call."""
        conditions = np.flatnonzero(self.missing().any(axis=1)).tolist()
        span = self._ledger.span
        self._spans = deque((condition, span.start, span.stop) for condition in conditions)
        return iter(self._next_block, None)

    def learn(self, outcome: Outcome) -> None:
        """Take note of an outcome that has been entered in the ledger."""
        block, fits = outcome.block, outcome.fits
        with self._lock:
            cost = outcome.seconds / max(1, int(np.sum(fits.status != Status.NOT_RUN)))
            self._seconds_per_fit[block.condition] = self._latest_seconds_per_fit = cost
            if outcome.samples.varies:
                self._checked.add(block.condition)
            left = np.flatnonzero((block.todo & (fits.status == Status.NOT_RUN)).any(axis=0))
            if left.size:
                first, last = block.start + int(left[0]), block.start + int(left[-1])
                self._spans.appendleft((block.condition, first, last + 1))
        for method in list(self._endings):
            self._watch_for_failure(method, outcome)
        for (_, _, metric), cause in block.fatal.items():
            self._refuse_deadly_metric(metric, cause)

    def _next_block(self) -> Block | None:
        with self._lock:
            while self._spans:
                condition, start, stop = self._spans.popleft()
                here, _ = self._ledger.overlap(start, stop - start)
                ahead = self._ledger.fits.status[condition, :, here]
                cost = self._seconds_per_fit.get(condition, self._latest_seconds_per_fit)
                size = int(min(_TARGET_SECONDS / cost, _MAX_FITS))
                todo = (ahead[:, :_MAX_FITS] == Status.NOT_RUN) & self._active[:, None]
                totals = todo.sum(axis=0).cumsum()
                first = int(np.searchsorted(totals, 1))
                end = min(len(totals), max(first + 1, int(np.searchsorted(totals, size, "right"))))
                if start + end < stop:
                    self._spans.append((condition, start + end, stop))
                if first < end:
                    return self._block(condition, start + first, todo[:, first:end].copy())
        return None

    def _block(self, condition: int, start: int, todo: np.ndarray) -> Block:
        ledger, kept = self._ledger, {}
        if stored := ledger.kept.get(condition):
            fits = ((method, start + column) for method, column in np.argwhere(todo).tolist())
            kept = {fit: content for fit in fits if (content := stored.get(fit))}
        check = Check.IF_FIRST if condition in self._checked else Check.ALWAYS
        return Block(condition, start, todo, kept, check)

    def _refuse_deadly_metric(self, metric: int, cause: str) -> None:
        self._metric_deaths[metric] += 1
        deaths = self._metric_deaths[metric]
        if deaths == self._enough_deaths and np.isnan(self._ledger.fits.values[metric]).all():
            name = list(self._ledger.manifest.metrics)[metric]
            raise RunError(f"metric {name} has ended in none of its first {deaths} fits: {cause}")

    def _watch_for_failure(self, method: int, outcome: Outcome) -> None:
        status, endings = outcome.fits.status[method], self._endings[method]
        before = endings.sum()
        endings += np.bincount(status[status >= 0], minlength=len(endings))
        if endings[Status.SUCCESS]:
            del self._endings[method]
            return
        label, failures = self._labels[method], endings.sum()
        if before < _FAILURES_TO_REPORT <= failures:
            text = outcome.fits.texts[outcome.fits.message[method].max()]
            log.warning("%s has failed in all its %d fits so far: %s", label, failures, text)
        deaths = endings[Status.CRASHED] + endings[Status.TIMED_OUT]
        if deaths == failures >= self._enough_deaths and self._active[method]:
            self._active[method] = False
            log.warning("Leaving out the other fits of %s: none of %d has ended.", label, deaths)
