"""Choose where a run's blocks are computed, and get the built-in methods compiled first."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mcsim.simulation.engine.blocks import Block
from mcsim.simulation.engine.fits.fitter import Fitter
from mcsim.simulation.engine.inputs import file_state
from mcsim.simulation.engine.workers.job import Job
from mcsim.simulation.engine.workers.pools import Pool, ThisMachine, ThisProcess
from mcsim.simulation.engine.workers.supervisor import Supervisor
from mcsim.simulation.study import memories
from mcsim.simulation.study.resolve import Resolved
from mcsim.simulation.study.schema import Study

# Workers take about this long to start, so less work than this is done without them.
_START_SECONDS = 1.0


@dataclass(frozen=True)
class Placement:
    """What decides the pool of a run. `fitter` computes in this process."""

    study: Study
    resolved: Resolved
    fitter: Fitter
    jobs: int
    scheduler: Any

    def pool(self, missing: np.ndarray) -> Pool:
        """The pool for these numbers of fits, by condition and method."""
        plan, code = self.resolved.plan, self.resolved.code
        warm: dict[int, list[int]] = {}
        for method in np.flatnonzero(missing.any(axis=0)).tolist():
            if plan.methods[method].built_in:
                warm.setdefault(int(missing[:, method].astype(bool).argmax()), []).append(method)
        if self.scheduler:
            from mcsim.simulation.engine.workers.cluster import Cluster

            # What the trials here did not find, the workers may have.
            self.fitter.caller.reads.forget_missing()
            return Cluster(self._job(warm), self.scheduler)
        if warm:
            from mcsim.kernels.ahead import compiling_ahead

            methods = [plan.methods[method] for each in warm.values() for method in each]
            with compiling_ahead([method.function.__name__ for method in methods]):
                self._compile(warm)
        if not plan.time_limit and self._stays_here(missing):
            with code:
                memories.refresh(self.resolved.wrappers)
            return ThisProcess(self.fitter, code)
        return ThisMachine(self._job(warm), self.jobs)

    def digests(self, names: set[str]) -> dict[str, str]:
        """Input files as a cluster's workers have them now, or else as this machine does."""
        look = partial(file_state.digests, study_folder=self.resolved.plan.folder)
        theirs = {}
        if self.scheduler:
            from mcsim.simulation.engine.workers.cluster import ask_a_worker

            found = ask_a_worker(self.scheduler, partial(look, names))
            theirs = {name: each for name, each in found.items() if each != file_state.ABSENT}
        return theirs | look(names - theirs.keys())

    def _job(self, warm: dict[int, list[int]]) -> Job:
        with self.resolved.code:
            return Job.pack(self.resolved.plan, self.resolved.needs, warm)

    def _warm_up(self, fits: dict[int, list[int]]) -> float:
        with self.resolved.code:
            return self.fitter.warm_up(fits)

    def _compile(self, warm: dict[int, list[int]]) -> None:
        """Compile the built-in methods once, and not in every worker."""
        from mcsim.kernels.jit import runs_without_compiling

        # The compiler never gives its memory back, so it gets a process of its own. Objects may
        # be impossible to send there.
        with self.resolved.code:
            is_ready = self.study.has_objects or runs_without_compiling(
                partial(self.fitter.warm_up, warm)
            )
        if not is_ready:
            nothing = np.zeros((len(self.resolved.plan.methods), 0), bool)
            with closing(Supervisor(self._job(warm))) as supervisor:
                supervisor.compute(Block(0, 0, nothing))
        self._warm_up(warm)

    def _stays_here(self, missing: np.ndarray) -> bool:
        """Whether to do without workers, which guard against crashes but take time to start."""
        if not self.resolved.plan.is_built_in:
            return self.jobs == 1 and self.study.has_objects
        if self.study.precision:
            return False
        seconds = 0.0
        for condition in np.flatnonzero(missing.any(axis=1)).tolist():
            methods = np.flatnonzero(missing[condition]).tolist()
            seconds += missing[condition].max() * self._warm_up({condition: methods})
            if seconds > _START_SECONDS:
                return False
        return True
