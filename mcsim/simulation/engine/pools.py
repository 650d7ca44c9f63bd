"""Where blocks are computed: in this process, or on this machine's cores."""

from collections.abc import Iterator
from typing import Protocol

from threadpoolctl import threadpool_limits

from mcsim.simulation.engine.blocks import Block, Outcome
from mcsim.simulation.engine.fitter import Fitter
from mcsim.simulation.engine.job import Job
from mcsim.simulation.engine.supervisor import Supervisor


class Pool(Protocol):
    """Computes blocks, `size` at a time. `map` may stop before the blocks run out."""

    size: int

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]: ...

    def close(self) -> None: ...


class ThisProcess:
    """Computes blocks one after another, right here."""

    size = 1

    def __init__(self, fitter: Fitter) -> None:
        self._fitter = fitter
        # Sums depend on how they are split among threads, and workers have one.
        self._limits = threadpool_limits(1)

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]:
        return map(self._fitter.compute, blocks)

    def close(self) -> None:
        self._limits.restore_original_limits()


class ThisMachine:
    """Computes blocks in worker processes, each tended by one of joblib's threads."""

    def __init__(self, job: Job, jobs: int | None) -> None:
        from joblib import cpu_count

        self.size = jobs or cpu_count()
        self._supervisor = Supervisor(job)

    def map(self, blocks: Iterator[Block]) -> Iterator[Outcome]:
        from joblib import Parallel, delayed

        parallel = Parallel(self.size, "threading", batch_size=1, return_as="generator_unordered")
        return parallel(map(delayed(self._supervisor.compute), blocks))

    def close(self) -> None:
        self._supervisor.close()
