"""Where blocks are computed: in this process, or on this machine's cores."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Protocol

from threadpoolctl import ThreadpoolController

from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import Block, Outcome
from mcsim.simulation.engine.fits import global_generators
from mcsim.simulation.engine.fits.fitter import Fitter
from mcsim.simulation.engine.workers.job import Job
from mcsim.simulation.engine.workers.supervisor import Supervisor
from mcsim.simulation.study.usercode import UserCode

MAX_JOBS = 1024


def as_joblib_would(jobs: int | None, scheduler: Any) -> tuple[int, Any]:
    """`jobs` and `scheduler`, with joblib's `parallel_config` for whichever is not given."""
    if "joblib" in sys.modules and jobs is None and scheduler is None:
        from joblib.parallel import get_active_backend

        backend, jobs = get_active_backend()
        scheduler = getattr(backend, "client", None)
    jobs = -1 if jobs is None else jobs
    if isinstance(jobs, bool) or not hasattr(jobs, "__index__") or not 0 != jobs <= MAX_JOBS:
        raise InputError(
            f"jobs: should be from 1 to {MAX_JOBS}, or -1 for all cores, -2 for all but one, "
            f"and so on, not {jobs!r}"
        )
    return jobs, scheduler


class Pool(Protocol):
    """Computes blocks, `size` at a time. `map` may stop before the blocks run out."""

    size: int

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]: ...

    def close(self) -> None: ...


class ThisProcess:
    """Computes blocks one after another, right here."""

    size = 1

    def __init__(self, fitter: Fitter, code: UserCode) -> None:
        self._fitter, self._code = fitter, code
        self._libraries = ThreadpoolController()
        self._exits = ExitStack()
        with code:
            self._exits.enter_context(global_generators.borrowed())

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]:
        for block in blocks:
            # Sums depend on how they are split among threads, and workers have one.
            with self._code, self._libraries.limit(limits=1):
                outcome = self._fitter.compute(block)
            yield outcome

    def close(self) -> None:
        with self._code:
            self._exits.close()


class ThisMachine:
    """Computes blocks in worker processes, each tended by one of joblib's threads."""

    def __init__(self, job: Job, jobs: int) -> None:
        from joblib import cpu_count

        self.size = jobs if jobs > 0 else max(1, cpu_count() + 1 + jobs)
        self._supervisor = Supervisor(job)

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]:
        from joblib import Parallel, delayed

        parallel = Parallel(self.size, "threading", batch_size=1, return_as="generator_unordered")
        return parallel(map(delayed(self._supervisor.compute), blocks))

    def close(self) -> None:
        self._supervisor.close()
