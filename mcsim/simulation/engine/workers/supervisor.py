"""Compute blocks in worker processes, so that a crash or an endless fit costs only that fit.

A process pool cannot do this: when one of its processes dies it fails every task, and cannot
say which call was to blame.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcsim.errors import RunError
from mcsim.simulation.engine.blocks import Block, Check, Outcome
from mcsim.simulation.engine.fits import verdicts
from mcsim.simulation.engine.fits.watch import GENERATOR, IDLE, NO_METRIC, SLOTS
from mcsim.simulation.engine.workers.job import Job
from mcsim.simulation.results.layout import Status

# On Windows, Ctrl-C reaches every process of a terminal. It is the parent's to handle.
_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = sys.argv[3:]; "
    "from mcsim.simulation.engine.workers.worker import serve; serve(*sys.argv[1:3])"
)
_ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
}
_FRUITLESS_DEATHS = 3


class _Place(NamedTuple):
    """A call: of the generator, of a method, or of a metric on a method's estimate."""

    method: int
    column: int
    metric: int


class _WorkerDiedError(Exception):
    def __init__(self, place: _Place, status: Status, cause: str) -> None:
        self.place, self.status, self.cause = place, status, cause


class _Worker:
    """One process, and the pipes to it."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._ready = False
        handle, self._watch_file = tempfile.mkstemp(prefix="mcsim-")
        self._watch = os.fdopen(handle, "r+b", buffering=0)
        self._watch.write(SLOTS.pack(0, IDLE, NO_METRIC, 0))
        # The order of a set of strings, and so of a sum over it, follows the hash seed.
        environment = os.environ | _ONE_THREAD | {"PYTHONHASHSEED": "0"}
        # Dask sets this for its own workers, and it more than doubles the time of small fits.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        # Nothing is written to this pipe: the worker only learns that it has been closed.
        theirs, ours = os.pipe()
        self._lifeline = os.fdopen(ours, "wb")
        arguments = [self._watch_file, theirs, *sys.path]
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                process_group=0,
                pass_fds=[theirs] if sys.platform == "linux" else [],
            )
        finally:
            os.close(theirs)

    def compute(self, block: Block) -> Outcome:
        if not self._ready and (problem := self._ask(self._job)):
            raise RunError(f"a worker could not load the study: {problem}")
        self._ready = True
        return self._ask(block)

    def kill(self) -> None:
        """End the process, and all that the user's code has started from it."""
        if sys.platform != "win32":
            # Not SIGKILL, so that multiprocessing's tracker outlives them and frees their memory.
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGTERM)
        self.process.kill()

    def close(self) -> None:
        self.kill()
        self.process.wait()
        for stream in (self.process.stdin, self.process.stdout, self._watch, self._lifeline):
            with suppress(OSError):
                stream.close()  # type: ignore[union-attr]
        with suppress(OSError):
            Path(self._watch_file).unlink()

    def _ask(self, request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(request, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise self._post_mortem() from None

    def _post_mortem(self) -> _WorkerDiedError:
        code = self.process.wait()
        self._watch.seek(0)
        *numbers, began = SLOTS.unpack(self._watch.read(SLOTS.size))
        place, limit = _Place(*numbers), self._job.time_limit
        seconds = (time.time_ns() - began) / 1e9
        if limit and code == 1 and place.method != GENERATOR and seconds >= limit:
            return _WorkerDiedError(place, Status.TIMED_OUT, verdicts.overdue_text(limit))
        culprit = "the generator: " if place.method == GENERATOR else ""
        return _WorkerDiedError(place, Status.CRASHED, culprit + verdicts.death_text(code))


class Supervisor:
    """Computes a job's blocks for any number of threads, each with a worker to itself."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._last_used = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        """For how long no block has been under way."""
        return 0.0 if self._busy else time.monotonic() - self._last_used

    def compute(self, block: Block) -> Outcome:
        """The outcome of the block, or of its beginning up to a fit that ends the process."""
        started = time.perf_counter()
        attempt = replace(block, todo=block.todo.copy(), fatal={})
        suspects: set[_Place] = set()
        deaths = []
        fruitless = 0
        while True:
            try:
                outcome = self._attempt(attempt)
                break
            except _WorkerDiedError as death:
                method, column, metric = death.place
                if column == IDLE:
                    if (fruitless := fruitless + 1) == _FRUITLESS_DEATHS:
                        raise RunError(f"workers cannot start: {death.cause}") from None
                    continue
                todo = attempt.todo
                todo[:, column + 1 :] = False
                if method == GENERATOR:  # checking the samples draws other replicates too
                    attempt = replace(attempt, check=Check.NEVER)
                # One death proves nothing: the process may have been killed from outside.
                is_proven = death.place in suspects or death.status == Status.TIMED_OUT
                suspects.add(death.place)
                if is_proven and metric != NO_METRIC:
                    attempt.fatal[method, block.start + column, metric] = death.cause
                elif is_proven:
                    lost = np.flatnonzero(todo[:, column]) if method == GENERATOR else method
                    deaths.append((lost, column, death.status, death.cause))
                    todo[lost, column] = False
        fits = outcome.fits
        for lost, column, status, cause in deaths:
            fits.status[lost, column] = status
            fits.message[lost, column] = len(fits.texts)
            fits.texts.append(cause)
        seconds = time.perf_counter() - started if suspects else outcome.seconds
        return replace(outcome, block=replace(block, fatal=attempt.fatal), seconds=seconds)

    def close(self) -> None:
        """End every worker at once. Blocks under way raise `RunError`."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()

    def _attempt(self, block: Block) -> Outcome:
        with self._lock:
            if self._closed:
                raise RunError("the run has been stopped")
            try:
                worker = self._idle.pop() if self._idle else _Worker(self.job)
            except OSError as error:
                raise RunError(f"cannot start a worker: {error}") from None
            self._busy.add(worker)
        healthy = False
        try:
            outcome = worker.compute(block)
            healthy = True
            return outcome
        finally:
            with self._lock:
                self._last_used = time.monotonic()
                self._busy.remove(worker)
                if healthy and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()
