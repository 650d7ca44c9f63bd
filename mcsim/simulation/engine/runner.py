"""Run a study: restore what is stored, compute what is missing, and save."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import Block
from mcsim.simulation.engine.dataset import to_dataset
from mcsim.simulation.engine.fitter import Fitter
from mcsim.simulation.engine.job import Job
from mcsim.simulation.engine.ledger import Ledger, result_bytes
from mcsim.simulation.engine.manifest import Manifest
from mcsim.simulation.engine.pools import Pool, ThisMachine, ThisProcess
from mcsim.simulation.engine.precision import replicates_wanted
from mcsim.simulation.engine.preflight import refuse_impossible
from mcsim.simulation.engine.schedule import Schedule
from mcsim.simulation.engine.store import Store
from mcsim.simulation.engine.supervisor import Supervisor
from mcsim.simulation.study.plan import Needs, Plan
from mcsim.simulation.study.resolve import blaming, resolved
from mcsim.simulation.study.schema import Study

if TYPE_CHECKING:
    import xarray as xr

MAX_JOBS = 1024
# Workers take about this long to start, so less work than this is done without them.
_START_SECONDS = 1.0

log = logging.getLogger("mcsim")


def run(
    study: Study | str | PathLike[str],
    *,
    out: str | PathLike[str] | Literal[False] | None = None,
    replicates: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> xr.Dataset:
    """Compute the fits of a study that are not stored yet, and return all its results.

    Parameters
    ----------
    study : Study, or the path of a study file
    out : path or False, optional
        The result file, or False for none. By default a study file's results go to
        ``results/<its stem>.nc``, and those of a `Study` object are not saved.
    replicates : int, optional
        Run exactly this many, whatever the study's `replicates` and `precision` say.
    jobs : int, optional
        The number of worker processes; by default one for each core. It never affects the
        numbers. With 1, functions given as Python objects run in this process.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    progress : callable, optional
        Called with the number of fits done and the number wanted, as they change.

    Returns
    -------
    xarray.Dataset
        One variable for each metric, over the varied parameters, `estimator` and `replicate`.

    Raises
    ------
    InputError
        Before any work, for a mistake in the study or a result file that cannot be used.
    """
    if not isinstance(study, Study):
        out = default_out(study) if out is None else out
        study = Study.load(study)
    text = study.text
    if replicates is not None:
        study = study.replace(replicates=replicates, precision=None)
    if jobs is not None and not (jobs == -1 or 1 <= jobs <= MAX_JOBS):
        raise InputError(f"jobs: should be from 1 to {MAX_JOBS}, or -1 for all cores, not {jobs}")
    with resolved(study) as (plan, needs), ExitStack() as cleanup:
        work = _Run(study, plan, needs, cleanup, None if jobs == -1 else jobs, scheduler)
        path = Path(out).expanduser() if out else None
        return work.finish(path, text, progress or (lambda *_: None))


def default_out(study_file: str | PathLike[str]) -> Path:
    """Where the results of a study file go unless told otherwise."""
    return Path("results", f"{Path(study_file).stem}.nc")


class _Run:
    def __init__(
        self,
        study: Study,
        plan: Plan,
        needs: Needs,
        cleanup: ExitStack,
        jobs: int | None,
        scheduler: str | None,
    ) -> None:
        self.study, self.plan, self.needs = study, plan, needs
        self.cleanup, self.jobs, self.scheduler = cleanup, jobs, scheduler
        self.fitter = Fitter(plan)
        self.ledger = Ledger(
            Manifest.of(plan, [study.path.name if study.path else "", study.title])
        )
        self.store: Store | None = None
        self.pool: Pool | None = None

    def finish(
        self, out: Path | None, text: str, progress: Callable[[int, int], object]
    ) -> xr.Dataset:
        study, ledger = self.study, self.ledger
        with blaming(study):
            most = study.precision.max_replicates if study.precision else study.replicates
            result_bytes(ledger.manifest, most)
        refuse_impossible(study, self.fitter)
        if out:
            self.store = self.cleanup.enter_context(closing(Store(out, ledger.manifest)))
        wanted = study.replicates
        try:
            while wanted > ledger.replicates:
                self._extend(wanted, progress)
                wanted = replicates_wanted(ledger, study.precision) if study.precision else wanted
            if self.pool:
                self.pool.close()
            dataset = to_dataset(self.plan, ledger, study.title, text)
            if self.store:
                self.store.save(dataset)
        except KeyboardInterrupt:
            if self.store:
                log.warning(
                    "Stopped, with %s of %s fits kept. Run the same command again to go on.",
                    *(f"{count:,}" for count in (ledger.fits.count, ledger.fits.status.size)),
                )
            raise
        return dataset

    def _extend(self, replicates: int, progress: Callable[[int, int], object]) -> None:
        ledger, store = self.ledger, self.store
        first_stage = not ledger.replicates
        ledger.grow(replicates)
        if store:
            store.restore(ledger)
            if first_stage:
                ledger.forget_hopeless()
        schedule = Schedule(ledger)
        missing = schedule.missing()
        done, total = ledger.fits.count, ledger.fits.status.size
        if missing.any():
            if store:
                store.require_room(result_bytes(ledger.manifest, replicates))
            if store and not self.pool:
                methods = np.flatnonzero(missing.any(axis=0))
                store.explain([self.plan.methods[method].label for method in methods])
            self.pool = self.pool or self.cleanup.enter_context(closing(self._pool(missing)))
        progress(done, total)
        while self.pool and schedule.missing().any():
            for outcome in self.pool.map(schedule.blocks()):
                if store:
                    store.keep(outcome, self.pool.size)
                ledger.enter(outcome.block.condition, outcome.block.start, outcome.fits)
                schedule.learn(outcome)
                done += outcome.fits.count
                progress(done, total)

    def _pool(self, missing: np.ndarray) -> Pool:
        plan = self.plan
        warm = np.flatnonzero(missing.any(axis=0)).tolist(), int(missing.any(axis=1).argmax())
        if self.scheduler:
            from mcsim.simulation.engine.cluster import Cluster

            return Cluster(Job.pack(plan, self.needs, warm), self.scheduler)
        if any(plan.methods[method].built_in for method in warm[0]):
            self._compile(warm)
        if not plan.time_limit and self._stays_here(missing, warm):
            return ThisProcess(self.fitter)
        return ThisMachine(Job.pack(plan, self.needs, warm), self.jobs)

    def _compile(self, warm: tuple[list[int], int]) -> None:
        """Compile the built-in methods once, and not in every worker."""
        from mcsim.kernels.jit import runs_without_compiling

        warm_up = partial(self.fitter.warm_up, *warm)
        # The compiler never gives its memory back, so it gets a process of its own. Objects may
        # be impossible to send there.
        if not self.study.has_objects and not runs_without_compiling(warm_up):
            with closing(Supervisor(Job.pack(self.plan, self.needs, warm))) as supervisor:
                supervisor.compute(Block(0, 0, np.zeros((len(self.plan.methods), 0), bool)))
        warm_up()

    def _stays_here(self, missing: np.ndarray, warm: tuple[list[int], int]) -> bool:
        """Whether to do without workers, which guard against crashes but take time to start."""
        if not all(part.built_in for part in self.plan.parts):
            return self.jobs == 1 and self.study.has_objects
        if self.study.precision:
            return False
        methods, samples = warm[0], missing.max(axis=1)
        seconds = 0.0
        for condition in np.flatnonzero(samples).tolist():
            seconds += samples[condition] * self.fitter.warm_up(methods, condition)
            if seconds > _START_SECONDS:
                return False
        return True
