"""The checkpoint beside a result file: finished blocks, and the lock that admits one run.

It is an SQLite database, whose transactions survive a kill or a full disk, and whose lock the
system releases however the process ends. It is removed once all that it holds has been saved.
SQLite reads a file that was cut short as zeros, so every row carries a checksum.
"""

import json
import logging
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import Fits, Outcome
from mcsim.simulation.engine.fits.sampling import SampleFacts
from mcsim.simulation.engine.records.evidence import Evidence
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.engine.records.stored_work import Piece, StoredWork
from mcsim.simulation.results.files import NOTHING_NEWER

# A run's first row is its manifest, and the others are its blocks.
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS records (run, head, arrays, checksum);
    COMMIT;
"""
_DAMAGE = "SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR"

log = logging.getLogger("mcsim")


class _BlockRow(NamedTuple):
    row: int
    condition: int
    start: int
    stop: int


class _Run(NamedTuple):
    manifest: Manifest
    evidence: Evidence
    blocks: list[_BlockRow]


class Checkpoint:
    """Holds the lock on `path` until closed, and keeps the blocks of unfinished runs."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unsaved_seconds = 0.0
        self._runs: dict[int, _Run] = {}
        self._own: int | None = None
        salvaged: list[tuple] = []
        if not self._open(salvaged):
            log.warning("%s was damaged. The fits lost from it are computed again.", path)
            self._remove()
            self._open([])
            self._database.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", salvaged)
            self._database.commit()
        self._index()

    def _open(self, salvaged: list[tuple]) -> bool:
        """Take the lock, and say whether all is sound. If not, gather the rows that are."""
        self._database = sqlite3.connect(self._path, timeout=0.2)
        try:
            self._database.executescript(_SETUP)
            is_whole = all(map(_is_sound, self._rows()))
            if is_whole and self._database.execute("PRAGMA quick_check").fetchone() == ("ok",):
                return True
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if name not in _DAMAGE:
                self._database.close()
                if name in ("SQLITE_BUSY", "SQLITE_READONLY_DBMOVED"):
                    result = self._path.with_suffix("")
                    problem = f"another run is writing {result}; wait for it, or use --out"
                    raise InputError(problem) from None
                raise
        with suppress(sqlite3.Error):
            salvaged.extend(filter(_is_sound, self._rows()))
        return False

    def _rows(self) -> Iterator[tuple]:
        return self._database.execute("SELECT run, head, arrays, checksum FROM records")

    def _index(self) -> None:
        for row, run, text in self._database.execute("SELECT rowid, run, head FROM records"):
            head = json.loads(text)
            if "fingerprints" in head:
                self._runs[run] = _Run(Manifest.from_json(head["fingerprints"]), Evidence(), [])
            elif run in self._runs:
                _note(self._runs[run], row, head)

    @property
    def latest(self) -> Manifest | None:
        """That of the last run to add blocks, if it did not finish."""
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        return self._runs[max(self._runs)].manifest if self._runs and not version else None

    def add(
        self, manifest: Manifest, evidence: Evidence, outcome: Outcome, risk_seconds: float
    ) -> None:
        """Keep a block. It reaches the disk once `risk_seconds` of work would be lost.

        `evidence` is that of the whole run, of which each row holds what is new.
        """
        if self._own is None:
            self._own = max(self._runs, default=0) + 1
            self._runs[self._own] = _Run(manifest, Evidence(), [])
            self._insert({"fingerprints": manifest.to_json()}, b"")
            self._database.execute("PRAGMA user_version = 0")
        block, fits, run = outcome.block, outcome.fits, self._runs[self._own]
        inputs = {
            owner: dict(digests.items() - run.evidence.inputs.get(owner, {}).items())
            for owner, digests in evidence.inputs.items()
            if digests != run.evidence.inputs.get(owner)
        }
        head = {
            "place": [block.condition, block.start, block.start + fits.status.shape[1]],
            "texts": fits.texts,
            "faults": list(fits.faults),
            "kept": [[*fit, len(content)] for fit, content in fits.kept.items()],
            "inputs": inputs,
            "samples": evidence.samples.get(manifest.conditions[block.condition], ()),
        }
        arrays = b"".join([*(array.tobytes() for array in fits.arrays), *fits.kept.values()])
        _note(run, self._insert(head, arrays), head)
        self._unsaved_seconds += outcome.seconds
        if self._unsaved_seconds >= risk_seconds:
            self.commit()

    def commit(self) -> None:
        """Write the blocks added so far to the disk."""
        self._database.commit()
        self._unsaved_seconds = 0.0

    def stored(self) -> list[StoredWork]:
        """The blocks of each earlier run, the latest first."""
        runs = [run for number, run in reversed(self._runs.items()) if number != self._own]
        return [StoredWork(run.manifest, run.evidence, partial(self._pieces, run)) for run in runs]

    def drop_saved(self, manifest: Manifest, span: range) -> None:
        """Forget the blocks that a result file of this manifest and span holds or supersedes."""
        ours = set(manifest.conditions)
        dropped: list[int] = []
        for run in self._runs.values():
            if manifest.has_methods_and_columns_of(run.manifest):
                saved = {
                    block.row
                    for block in run.blocks
                    if run.manifest.conditions[block.condition] in ours
                    and span.start <= block.start < block.stop <= span.stop
                }
                run.blocks[:] = [block for block in run.blocks if block.row not in saved]
                dropped += saved
        if self._has_blocks:
            self._database.executemany("DELETE FROM records WHERE rowid = ?", zip(dropped))
            self._database.execute(f"PRAGMA user_version = {NOTHING_NEWER}")

    def close(self) -> None:
        """Write out the last blocks, and release the lock."""
        with suppress(sqlite3.Error):  # on a full disk, what was committed before still stands
            self._database.commit()
        if not self._has_blocks:
            self._remove()
        self._database.close()

    @property
    def _has_blocks(self) -> bool:
        return any(run.blocks for run in self._runs.values())

    def _remove(self) -> None:
        try:
            # While they are locked, so that no other run can have begun on them.
            Path(f"{self._path}-journal").unlink(missing_ok=True)
            self._path.unlink(missing_ok=True)
        except PermissionError:  # Windows removes only closed files
            self._database.close()
            with suppress(PermissionError):
                self._path.unlink()
        self._database.close()

    def _insert(self, head: object, arrays: bytes) -> int:
        row = self._own, json.dumps(head).encode(), arrays
        query = "INSERT INTO records VALUES (?, ?, ?, ?)"
        return self._database.execute(query, (*row, _checksum(*row))).lastrowid or 0

    def _pieces(self, run: _Run) -> Iterator[Piece]:
        methods, columns = len(run.manifest.methods), len(run.manifest.columns)
        for block in run.blocks:
            query = "SELECT head, arrays FROM records WHERE rowid = ?"
            text, arrays = self._database.execute(query, (block.row,)).fetchone()
            head, offset = json.loads(text), 0
            fits = Fits.blank((methods, block.stop - block.start), columns)
            fits.texts = head["texts"]
            for metric in head["faults"]:
                fits.faults_of(metric)
            for array in fits.arrays:
                array.flat[:] = np.frombuffer(arrays, array.dtype, array.size, offset)
                offset += array.nbytes
            for method, replicate, size in head["kept"]:
                fits.kept[method, replicate], offset = arrays[offset : offset + size], offset + size
            yield Piece(block.condition, block.start, fits)


def _note(run: _Run, row: int, head: dict) -> None:
    block = _BlockRow(row, *head["place"])
    run.blocks.append(block)
    for owner, digests in head["inputs"].items():
        run.evidence.add_inputs(owner, digests)
    run.evidence.add_samples(
        run.manifest.conditions[block.condition], SampleFacts(*head["samples"])
    )


def _checksum(run: object, head: bytes, arrays: bytes) -> int:
    return zlib.crc32(arrays, zlib.crc32(b"%a%s" % (run, head)))


def _is_sound(row: tuple) -> bool:
    run, head, arrays, checksum = row
    are_bytes = isinstance(head, bytes) and isinstance(arrays, bytes)
    return are_bytes and checksum == _checksum(run, head, arrays)
