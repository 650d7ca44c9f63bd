"""A result file with its checkpoint and earlier versions: never lose work, and never mix it.

The result file holds exactly one study. Before it is replaced by one that lacks any of its fits,
it is copied to the folder NAME.earlier, and later runs draw on those copies too.
"""

from __future__ import annotations

import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from mcsim.errors import InputError, RunError
from mcsim.simulation.engine.blocks import Outcome
from mcsim.simulation.engine.checkpoint import Checkpoint
from mcsim.simulation.engine.dataset import ResultFile, versions, write
from mcsim.simulation.engine.ledger import Ledger
from mcsim.simulation.engine.manifest import Manifest
from mcsim.simulation.study.fingerprint import file_digest

if TYPE_CHECKING:
    import xarray as xr

# The most work of each worker that may wait in memory.
_RISK_SECONDS = 0.5

log = logging.getLogger("mcsim")


class Store:
    """Sole access to the results at `path`, for the study of `manifest`, until closed."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self._manifest = manifest
        self._file = path.resolve()  # a link stays a link, and shares its target's lock
        self._earlier_folder = self._file.with_name(f"{self._file.stem}.earlier")
        self._changed = False
        with self._writing(InputError):
            if self._file.exists() and not self._file.is_file():
                raise InputError(f"{path} is not a file; give the name of one, such as results.nc")
            self._file.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(self._file.parent, os.W_OK):
                raise InputError(f"cannot write {path}: its folder is read-only")
            self._checkpoint = Checkpoint(self._beside("checkpoint"), manifest)
        try:
            self._current = self._open_current()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._checkpoint.close()

    def restore(self, ledger: Ledger) -> None:
        """Fill the ledger with all the stored work that still holds."""
        if self._current:
            ledger.restore(self._current.work)
        for work in self._checkpoint.stored():
            self._changed |= bool(ledger.restore(work))
        for name in reversed(self._earlier_names()):
            if ledger.fits.count < ledger.fits.status.size:
                with suppress(InputError):  # the user may delete these
                    work = ResultFile.open(self._earlier_folder / name).work
                    self._changed |= bool(ledger.restore(work))

    def explain(self, labels: list[str]) -> None:
        """Say why stored fits of the methods with these labels have to be computed again."""
        previous = self._checkpoint.interrupted or (self._current and self._current.manifest)
        for label, reason in self._manifest.changes_since(previous) if previous else ():
            if label is None or label in labels:
                log.warning("Recomputing %s: %s.", label or "every method", reason)
        then = json.loads(self._current.attributes["versions"]) if self._current else {}
        if other := [f"{k} {then[k]}" for k, now in versions().items() if then.get(k, now) != now]:
            log.warning("The stored fits were made with other versions: %s.", ", ".join(other))

    def require_room(self, size: int) -> None:
        """Refuse at once if the checkpoint and a result file of `size` bytes cannot both fit."""
        needed, free = 2 * size + 10**5, shutil.disk_usage(self._file.parent).free
        if free < needed:
            raise InputError(
                f"cannot write {self.path}: the run needs {needed / 1e6:,.1f} MB of disk space, "
                f"and {free / 1e6:,.1f} MB are free"
            )

    def keep(self, outcome: Outcome, workers: int) -> None:
        """Add a finished block to the checkpoint."""
        self._changed = True
        with self._writing(RunError):
            self._checkpoint.add(outcome, _RISK_SECONDS * workers)

    def save(self, dataset: xr.Dataset) -> None:
        """Make the result file hold `dataset`, unless it holds that and more already."""
        current, replicates = self._current, dataset.sizes["replicate"]
        with self._writing(RunError):
            if current and not self._changed and current.manifest.layout == self._manifest.layout:
                if current.replicates > replicates:
                    log.warning("%s keeps all its %d replicates.", self.path, current.replicates)
                    return
                if all(
                    current.attributes[k] == dataset.attrs[k] for k in ("study", "fingerprints")
                ):
                    return self._checkpoint.drop_saved(replicates)
            self._checkpoint.commit()
            earlier = self._earlier_names()
            if current and (
                current.replicates > replicates or not self._manifest.covers(current.manifest)
            ):
                earlier.append(self._set_aside())
            stored = dataset.assign_attrs(earlier=json.dumps(earlier)) if earlier else dataset
            self._replace(self._file, lambda partial: write(stored, partial))
            self._checkpoint.drop_saved(replicates)

    def _open_current(self) -> ResultFile | None:
        if not self._file.exists() or not self._file.stat().st_size:
            return None
        try:
            current = ResultFile.open(self.path)
        except InputError as error:
            raise InputError(f"{error}. It is left as it is; choose another --out") from None
        theirs = current.manifest
        if theirs.name != self._manifest.name and not theirs.shares_data_with(self._manifest):
            raise InputError(
                f"{self.path} holds another study ({', '.join(filter(None, theirs.name))}). "
                "It is left as it is; choose another --out, or move that file"
            )
        return current

    def _earlier_names(self) -> list[str]:
        """Only the copies that the file names count, so deleting it gives a clean start."""
        names = json.loads(self._current.attributes.get("earlier", "[]")) if self._current else []
        return [Path(name).name for name in names]

    def _set_aside(self) -> str:
        made = datetime.fromtimestamp(self._file.stat().st_mtime)
        copy = self._earlier_folder / f"{made:%Y-%m-%d-%H%M%S}-{file_digest(self._file)[:6]}.nc"
        self._earlier_folder.mkdir(exist_ok=True)
        self._replace(copy, lambda partial: shutil.copy2(self._file, partial))
        log.warning("%s had fits that this run lacks. They are kept in %s.", self.path, copy)
        return copy.name

    def _replace(self, target: Path, fill: Callable[[Path], object]) -> None:
        """Whatever happens, `target` is afterwards either as it was or wholly new."""
        partial = self._beside("partial")
        try:
            partial.unlink(missing_ok=True)
            fill(partial)
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def _beside(self, suffix: str) -> Path:
        return self._file.with_name(f"{self._file.name}.{suffix}")

    @contextmanager
    def _writing(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise kind(
                f"cannot write {self.path} ({cause}). Check that its folder can be written to and "
                "that the disk is not full. Earlier results are unharmed"
            ) from None
