"""A result file with its checkpoint and earlier versions: never lose work, and never mix it.

The result file holds exactly one study. Before it is replaced by one that lacks any of its
values, it is copied to the folder NAME.earlier, and later runs draw on those copies too.
"""

from __future__ import annotations

import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from mcsim.errors import InputError, RunError
from mcsim.simulation.engine.blocks import Outcome
from mcsim.simulation.engine.records.checkpoint import Checkpoint
from mcsim.simulation.engine.records.ledger import Ledger
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.engine.records.result_file import OlderFormatError, ResultFile, kept_variables
from mcsim.simulation.engine.records.stored_work import StoredWork, compare
from mcsim.simulation.results.files import beside, replace_file, write_results
from mcsim.simulation.study.inputs import file_digest

if TYPE_CHECKING:
    import xarray as xr

# The most work of each worker that may wait in memory.
_RISK_SECONDS = 0.5

log = logging.getLogger("mcsim")


class Store:
    """Sole access to the results at `path`, for the study of `manifest`, until closed.

    Attributes
    ----------
    current : the result file, if there is one that can be extended
    is_older : whether there is one of an earlier format instead
    """

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.current: ResultFile | None = None
        self.is_older = False
        self._file = path.resolve()  # a link stays a link, and shares its target's lock
        self._earlier_folder = self._file.with_name(f"{self._file.stem}.earlier")
        with self._writing(InputError):
            if self._file.exists() and not self._file.is_file():
                raise InputError(f"{path} is not a file; give the name of one, such as results.nc")
            self._file.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(self._file.parent, os.W_OK):
                raise InputError(f"cannot write {path}: its folder is read-only")
            self.checkpoint = Checkpoint(beside(self._file, "checkpoint"))
        try:
            self._open_current(manifest)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.checkpoint.close()

    def earlier(self) -> Iterator[StoredWork]:
        """The copies that were set aside, the latest first."""
        for name in reversed(self._earlier_names()):
            with suppress(InputError):  # the user may delete these
                yield ResultFile.open(self._earlier_folder / name).work

    def require_room(self, size: int) -> None:
        """Refuse at once if the checkpoint and a result file of `size` bytes cannot both fit."""
        needed, free = 2 * size + 10**5, shutil.disk_usage(self._file.parent).free
        if free < needed:
            raise InputError(
                f"cannot write {self.path}: the run needs {needed / 1e6:,.1f} MB of disk space, "
                f"and {free / 1e6:,.1f} MB are free"
            )

    def keep(self, ledger: Ledger, outcome: Outcome, workers: int) -> None:
        """Add a finished block, whose evidence is in `ledger`, to the checkpoint."""
        with self._writing(RunError):
            self.checkpoint.add(ledger.manifest, ledger.evidence, outcome, _RISK_SECONDS * workers)

    def save(self, ledger: Ledger, dataset: xr.Dataset, has_news: bool) -> None:
        """Make the result file hold the ledger's `dataset`, unless it holds that and more already.

        `has_news` is whether the ledger has fits from anywhere but that file.
        """
        current, manifest = self.current, ledger.manifest
        with self._writing(RunError):
            if current and not has_news and _has_layout(current, manifest, dataset):
                if len(current.span) > len(ledger.span):
                    log.warning("%s keeps all its %d replicates.", self.path, len(current.span))
                    return
                same = (
                    current.attributes[k] == dataset.attrs[k] for k in ("study", "fingerprints")
                )
                if all(same) and current.span == ledger.span:
                    return self.checkpoint.drop_saved(manifest, ledger.span)
            self.checkpoint.commit()
            earlier = self._earlier_names()
            if self.is_older or (current and _has_more(current, ledger)):
                earlier.append(self._set_aside())
            stored = dataset.assign_attrs(earlier=json.dumps(earlier)) if earlier else dataset
            write_results(stored, self._file, kept_variables(ledger))
            self.checkpoint.drop_saved(manifest, ledger.span)

    def _open_current(self, ours: Manifest) -> None:
        if not self._file.exists() or not self._file.stat().st_size:
            return
        try:
            self.current = ResultFile.open(self.path)
            name = self.current.manifest.name
            is_ours = name == ours.name or self.current.manifest.shares_data_with(ours)
        except OlderFormatError as older:
            self.is_older, name = True, older.name
            # Its conditions cannot be compared, so its file's name or its title has to do.
            is_ours = name == ours.name or bool(set(filter(None, name)) & set(ours.name))
        except InputError as error:
            raise InputError(f"{error}. It is left as it is; choose another --out") from None
        if not is_ours:
            raise InputError(
                f"{self.path} holds another study ({', '.join(filter(None, name))}). "
                "It is left as it is; choose another --out, or move that file"
            )

    def _earlier_names(self) -> list[str]:
        """Only the copies that the file names count, so deleting it gives a clean start."""
        names = json.loads(self.current.attributes.get("earlier", "[]")) if self.current else []
        return [Path(name).name for name in names]

    def _set_aside(self) -> str:
        made = datetime.fromtimestamp(self._file.stat().st_mtime)
        copy = self._earlier_folder / f"{made:%Y-%m-%d-%H%M%S}-{file_digest(self._file)[:6]}.nc"
        self._earlier_folder.mkdir(exist_ok=True)
        replace_file(copy, lambda partial: shutil.copy2(self._file, partial))
        log.warning("%s had fits that this run lacks. They are kept in %s.", self.path, copy)
        return copy.name

    @contextmanager
    def _writing(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise kind(
                f"cannot write {self.path} ({cause}). Check that its folder can be written to, "
                "that the disk is not full and, on Windows, that no program has it open. "
                "Earlier results are unharmed"
            ) from None


def _has_layout(stored: ResultFile, manifest: Manifest, dataset: xr.Dataset) -> bool:
    """A shard must also be of the same whole, or `merge` would look for other replicates."""
    whole = stored.attributes.get("replicates_in_all")
    is_same_whole = whole is None or whole == dataset.attrs.get("replicates_in_all")
    return is_same_whole and stored.manifest.layout == manifest.layout


def _has_more(stored: ResultFile, ledger: Ledger) -> bool:
    if not ledger.manifest.has_methods_and_columns_of(stored.manifest):
        return True
    found = compare(ledger, stored.work)
    return bool(found.lacking or found.different)
