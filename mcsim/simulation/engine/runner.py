"""Run a study: restore what is stored, compute what is missing, and save."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib import import_module
from itertools import compress, takewhile
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mcsim.errors import InputError, suggestion
from mcsim.simulation.engine import notices, precision
from mcsim.simulation.engine.blocks import Outcome
from mcsim.simulation.engine.fits.fitter import Fitter
from mcsim.simulation.engine.inputs.file_state import Stamp
from mcsim.simulation.engine.inputs.held_files import HeldFiles
from mcsim.simulation.engine.inputs.reads import ReadWatch
from mcsim.simulation.engine.placement import Placement
from mcsim.simulation.engine.preflight import refuse_impossible
from mcsim.simulation.engine.records.dataset import to_dataset
from mcsim.simulation.engine.records.evidence import InputGuard
from mcsim.simulation.engine.records.history import History
from mcsim.simulation.engine.records.ledger import Ledger, result_bytes
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.engine.records.store import Store
from mcsim.simulation.engine.schedule import Schedule
from mcsim.simulation.engine.shards import Shard
from mcsim.simulation.engine.workers.pools import Pool, as_joblib_would
from mcsim.simulation.study.resolve import blaming, resolve
from mcsim.simulation.study.schema import Study
from mcsim.simulation.study.usercode import TURN

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger("mcsim")


def run(
    study: Study | str | PathLike[str],
    *,
    out: str | PathLike[str] | Literal[False] | None = None,
    replicates: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    recompute: str | Iterable[str] = (),
    shard: str | tuple[int, int] | None = None,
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
        The number of worker processes: -1 is one for each core, -2 all but one. By default as in
        `joblib.parallel_config`, or else -1. It never affects the numbers. With 1, functions
        given as Python objects run in this process.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, whose workers then do the work.
    recompute : str or list of str, optional
        The labels of methods whose stored fits are to be discarded.
    shard : "K/N" or (K, N), optional
        Compute only part K of N, counted from 1, for `merge`. Its default file is
        ``results/<stem>.shard-K-of-N.nc``.
    progress : callable, optional
        Called with the number of fits done and the number wanted, as they change.

    Returns
    -------
    xarray.Dataset
        One variable for each metric, over the varied parameters, `estimator` and `replicate`,
        and those of any estimands.

    Raises
    ------
    InputError
        Before any work, for a mistake in the study or a result file that cannot be used.
    """
    part = None if shard is None else Shard.parse(shard)
    whole = None
    if not isinstance(study, Study):
        whole = default_out(study) if part else None
        out = default_out(study, shard) if out is None else out
        study = Study.load(study)
    text = study.text
    if replicates is not None:
        study = study.replace(replicates=replicates, precision=None)
    if part and study.precision:
        raise InputError("shard: no part can tell when the whole is precise; give --replicates")
    jobs, scheduler = as_joblib_would(jobs, scheduler)
    with TURN, (importing := ReadWatch()).watching():
        resolved = resolve(study)
    files = importing.data_files().items()
    loaded = {path: stamp for path, stamp in files if Path(path) not in resolved.needs.files}
    with ExitStack() as cleanup:
        fitter = Fitter(resolved.plan, HeldFiles(resolved.needs.files, cleanup))
        work = _Run(Placement(study, resolved, fitter, jobs, scheduler), part, loaded, cleanup)
        labels = _labels(work.ledger.manifest, recompute)
        if out:
            work.open(Path(out).expanduser(), whole, labels)
        return work.finish(text, progress or (lambda *_: None))


def default_out(
    study_file: str | PathLike[str], shard: str | tuple[int, int] | None = None
) -> Path:
    """Where the results of a study file go unless told otherwise."""
    whole = Path("results", f"{Path(study_file).stem}.nc")
    return whole if shard is None else Shard.parse(shard).file_beside(whole)


def _labels(manifest: Manifest, names: str | Iterable[str]) -> list[str]:
    """The methods that are named, each by its own label or by that of its sweep."""
    labels = []
    for name in [names] if isinstance(names, str) else names:
        swept = [label for label in manifest.methods if label.startswith(f"{name}(")]
        if name not in manifest.methods and not swept:
            hint = suggestion(name, manifest.methods)
            raise InputError(f"recompute: the study has no method {name!r}. {hint}")
        labels += [name] if name in manifest.methods else swept
    return labels


class _Run:
    def __init__(
        self,
        placement: Placement,
        shard: Shard | None,
        loaded: dict[str, Stamp],
        cleanup: ExitStack,
    ) -> None:
        study, plan = placement.study, placement.resolved.plan
        self.study, self.placement, self.shard, self.cleanup = study, placement, shard, cleanup
        manifest = Manifest.of(plan, [study.path.name if study.path else "", study.title])
        self.span = range(study.replicates)
        if shard:
            self.span = shard.span(len(plan.conditions), study.replicates)
        with blaming(study):
            most = self.span.stop - self.span.start
            if study.precision:
                precision.refuse_mistakes(study.precision, manifest, study.replicates)
                most = study.precision.max_replicates
            result_bytes(manifest, most)
        with placement.resolved.code, placement.fitter.caller.reads.watching():
            refuse_impossible(study, placement.fitter.caller)
        self.ledger = Ledger(manifest, self.span.start)
        self.guard = InputGuard(self.ledger.evidence, plan.folder, loaded)
        self.store: Store | None = None
        self.history: History | None = None
        self.pool: Pool | None = None
        self.is_recomputing = self.has_computed = False
        self.rescored = 0

    def open(self, out: Path, whole: Path | None, recompute: list[str]) -> None:
        """Draw on the work stored at `out`, and save there."""
        ledger = self.ledger
        self.store = self.cleanup.enter_context(closing(Store(out, ledger.manifest)))
        self.history = History(self.store, self.placement.digests, whole)
        ledger.manifest = replace(ledger.manifest, rounds=self.history.rounds(recompute))
        self.is_recomputing = bool(recompute)

    def finish(self, text: str, progress: Callable[[int, int], object]) -> xr.Dataset:
        study, ledger, stop = self.study, self.ledger, self.span.stop
        try:
            while stop > ledger.span.stop:
                self._extend(stop, progress)
                if study.precision:
                    stop = precision.replicates_wanted(ledger, study.precision)
            if self.pool:
                self.pool.close()
            if self.rescored:
                log.warning("Scored %s kept estimates without fitting again.", f"{self.rescored:,}")
            notices.announce(ledger)
            dataset = to_dataset(ledger, text)
            if self.shard:
                dataset.attrs["replicates_in_all"] = study.replicates
            if self.store and self.history:
                self.store.save(ledger, dataset, self.has_computed or self.history.has_news)
        except KeyboardInterrupt:
            if self.store:
                log.warning(
                    "Stopped, with %s of %s fits kept. Run the same command again%s to go on.",
                    *(f"{count:,}" for count in (ledger.fits.count, ledger.wanted)),
                    ", without --recompute," if self.is_recomputing and self.has_computed else "",
                )
            raise
        return dataset

    def _extend(self, stop: int, progress: Callable[[int, int], object]) -> None:
        ledger, is_first_stage = self.ledger, not self.ledger.span
        ledger.grow(stop)
        if self.shard:
            self.shard.leave_out_the_rest(ledger, self.study.replicates)
        ledger.exclude_by_where()
        if self.history:
            self.history.restore(ledger)
            if is_first_stage:
                ledger.forget_hopeless()
        schedule = Schedule(ledger)
        if (missing := schedule.missing()).any():
            self._prepare(missing)
        done, total = ledger.fits.count, ledger.wanted
        progress(done, total)
        while self.pool and schedule.missing().any():
            blocks = takewhile(lambda _: not self.guard.in_dispute, schedule.blocks())
            outcomes = self.pool.map(blocks)
            import_module("xarray")  # slow, and needed at the end; meanwhile the workers start
            for outcome in outcomes:
                if self.guard.admit(outcome.reading):
                    self._enter(outcome, self.pool.size)
                    schedule.learn(outcome)
                    done += outcome.fits.count
                    progress(done, total)
            self.guard.refuse_changes()

    def _prepare(self, missing: np.ndarray) -> None:
        manifest = self.ledger.manifest
        if self.store:
            self.store.require_room(result_bytes(manifest, len(self.ledger.span)))
        if not self.pool:
            if self.history:
                self.history.explain(manifest, compress(manifest.methods, missing.sum(axis=0)))
            self.pool = self.cleanup.enter_context(closing(self.placement.pool(missing)))
            # The code may remember what it read in the trials so far, and never read it again.
            self.guard.admit(self.placement.fitter.caller.reads.report())

    def _enter(self, outcome: Outcome, workers: int) -> None:
        ledger, block = self.ledger, outcome.block
        ledger.evidence.add_samples(ledger.manifest.conditions[block.condition], outcome.samples)
        if self.store:
            self.store.keep(ledger, outcome, workers)
        ledger.enter(block.condition, block.start, outcome.fits)
        self.has_computed = True
        self.rescored += outcome.rescored
