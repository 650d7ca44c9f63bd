"""Compute blocks on a Dask cluster."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from mcsim.errors import InputError, RunError
from mcsim.simulation.engine.blocks import Block, Outcome
from mcsim.simulation.engine.workers.job import Job
from mcsim.simulation.engine.workers.supervisor import Supervisor

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 1
_LEAVE_SECONDS = 0.7
_IDLE_SECONDS = 60
_WAITING = "Waiting for the cluster's first worker..."

_Answer = TypeVar("_Answer")

# On a Dask worker: each job's supervisor, by the job's token, and the jobs that have ended.
_supervisors: dict[str, Supervisor] = {}
_retired: set[str] = set()
_lock = threading.Lock()


class Cluster:
    """Computes blocks on Dask's workers, each in a process that the worker tends.

    It submits to Dask directly. joblib's Dask backend fixes the number of tasks under way when it
    starts, which leaves later workers idle, and does not pass on the scheduler's own errors.
    """

    def __init__(self, job: Job, scheduler: Any) -> None:
        """`scheduler` is an address or a cluster, or a client, which is then left open."""
        self._client = _connect(scheduler)
        self._is_borrowed = self._client is scheduler
        self._task = _RemoteTask(job)
        self.size = 0
        self._counted = -math.inf

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]:
        executor = self._client.get_executor(pure=False)
        under_way: set[Future[Outcome]] = set()
        try:
            with _naming_failure():
                while True:
                    self._count_threads()
                    for block in islice(blocks, max(0, 2 * self.size - len(under_way))):
                        under_way.add(executor.submit(self._task, block))
                    if not under_way:
                        return
                    done, under_way = wait(under_way, _RECOUNT_SECONDS, FIRST_COMPLETED)
                    yield from (future.result() for future in done)
        finally:
            for future in under_way:  # a borrowed client would go on with them
                future.cancel()

    def close(self) -> None:
        # An unresponsive cluster must not hold up Ctrl-C; its workers retire idle jobs themselves.
        leaving = threading.Thread(target=self._leave, daemon=True)
        leaving.start()
        leaving.join(_LEAVE_SECONDS)

    def _leave(self) -> None:
        with suppress(Exception), nullcontext() if self._is_borrowed else closing(self._client):
            if self._client.status == "running":
                self._client.run(_retire, self._task.job.token, on_error="ignore")

    def _count_threads(self) -> None:
        """Keep `size` up with the workers that join and leave."""
        if time.monotonic() - self._counted >= _RECOUNT_SECONDS:
            if self._client.status != "running":
                raise ConnectionError("the scheduler has gone")
            threads = sum(self._client.nthreads().values())
            if not threads and not self.size:
                logging.getLogger("mcsim").warning(_WAITING)
            # A task that waits is what makes an adaptive cluster start workers.
            self.size, self._counted = max(1, threads), time.monotonic()


def ask_a_worker(scheduler: Any, question: Callable[[], _Answer]) -> _Answer:
    """What the function returns on one of the cluster's workers."""
    client = _connect(scheduler)
    with _naming_failure(), nullcontext() if client is scheduler else closing(client):
        if not client.nthreads():
            logging.getLogger("mcsim").warning(_WAITING)
        answer: _Answer = client.submit(question, pure=False).result()
    return answer


def _connect(scheduler: Any) -> Any:
    """A client, which is `scheduler` itself if that is one."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install mcsim's extra `dask`") from None
    if isinstance(scheduler, Client):
        return scheduler
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler} ({error})") from None


@contextmanager
def _naming_failure() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except RunError:
        raise
    except (OSError, RuntimeError, ImportError, KilledWorker, CancelledError) as error:
        cause = str(error) or "the scheduler has gone, or has cancelled the work"
        raise RunError(
            f"the Dask cluster failed ({cause}). Run the same command again to go on"
        ) from None


@dataclass(frozen=True)
class _RemoteTask:
    """Carries the job with each block, since data scattered beforehand die with their worker."""

    job: Job

    def __call__(self, block: Block) -> Outcome:
        token = self.job.token
        with _lock:
            if token in _retired:
                raise RunError("the run has been stopped")
            if token not in _supervisors:
                _supervisors[token] = Supervisor(self.job)
                threading.Thread(target=_retire_when_idle, args=(token,), daemon=True).start()
            supervisor = _supervisors[token]
        return supervisor.compute(block)


def _retire(token: str) -> None:
    with _lock:
        _retired.add(token)
        if supervisor := _supervisors.pop(token, None):
            supervisor.close()


def _retire_when_idle(token: str) -> None:
    """Free the processes of a run that was killed, and so could not retire them itself."""
    while supervisor := _supervisors.get(token):
        if supervisor.idle_seconds > _IDLE_SECONDS:
            # Not closed, as a block may be just arriving. Workers end when their pipes are dropped.
            _supervisors.pop(token, None)
        time.sleep(1)
