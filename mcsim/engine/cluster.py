"""Compute blocks on a Dask cluster."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from mcsim.engine.blocks import Block, Outcome
from mcsim.engine.job import Job
from mcsim.engine.pools import in_parallel
from mcsim.engine.supervisor import Supervisor
from mcsim.errors import InputError, RunError

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 60

# On a Dask worker: each job's supervisor, by the job's token.
_supervisors: dict[str, Supervisor] = {}
_lock = threading.Lock()


class Cluster:
    """Computes blocks through joblib's Dask backend, each in a process tended by a Dask worker."""

    def __init__(self, job: Job, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install mcsim's extra `dask`") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address} ({error})") from None
        self._task = _RemoteTask(job)
        self.size = 1

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]:
        from distributed import KilledWorker
        from joblib import parallel_config

        try:
            self.size = self._threads()
            # joblib fixes the number of tasks under way, so start afresh when workers join.
            grown = False
            blocks = takewhile(lambda _: not grown, blocks)
            with parallel_config("dask", client=self._client, wait_for_workers_timeout=0):
                outcomes = in_parallel(self._task, blocks, max(2, self.size), None)
            for count, outcome in enumerate(outcomes):
                yield outcome
                grown = grown or (count % self.size == 0 and self._threads() > self.size)
        except RunError:
            raise
        except (OSError, RuntimeError, KilledWorker, CancelledError) as error:
            raise RunError(f"the Dask cluster failed: {type(error).__name__}: {error}") from None

    def close(self) -> None:
        with suppress(Exception):  # workers close idle processes themselves, a little later
            self._client.sync(
                self._client.run,
                _retire,
                self._task.job.token,
                asynchronous=True,
                callback_timeout=1,
            )
        with suppress(Exception):
            self._client.close(timeout=0.5)

    def _threads(self) -> int:
        if not self._client.nthreads():
            logging.getLogger("mcsim").warning("Waiting for the cluster's first worker...")
            self._client.wait_for_workers(1)
        return max(1, sum(self._client.nthreads().values()))


@dataclass(frozen=True)
class _RemoteTask:
    """Carries the job with each block, since data scattered beforehand die with their worker."""

    job: Job

    def __call__(self, block: Block) -> Outcome:
        token = self.job.token
        with _lock:
            if token not in _supervisors:
                _supervisors[token] = Supervisor(self.job)
                threading.Thread(target=_retire_when_idle, args=(token,), daemon=True).start()
            supervisor = _supervisors[token]
        return supervisor.compute(block)


def _retire(token: str) -> None:
    with _lock:
        if supervisor := _supervisors.pop(token, None):
            supervisor.close()


def _retire_when_idle(token: str) -> None:
    """Free the processes of a run that was killed, and so could not retire them itself."""
    while supervisor := _supervisors.get(token):
        if supervisor.idle_seconds > _IDLE_SECONDS:
            # Not closed, as a block may be just arriving. Workers end when their pipes are dropped.
            _supervisors.pop(token, None)
        time.sleep(1)
