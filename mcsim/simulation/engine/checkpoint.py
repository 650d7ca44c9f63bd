"""The checkpoint beside a result file: finished blocks, and the lock that admits one run.

It is an SQLite database, whose transactions survive a kill or a full disk, and whose lock the
system releases however the process ends. It is removed once all that it holds has been saved.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import Fits, Outcome
from mcsim.simulation.engine.ledger import StoredWork
from mcsim.simulation.engine.manifest import Manifest

_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, manifest TEXT UNIQUE, latest);
    CREATE TABLE IF NOT EXISTS blocks (run, condition, start, stop, texts, arrays);
    COMMIT;
"""


class Checkpoint:
    """Holds the lock on `path` until closed, and keeps the blocks made under `manifest`.

    `interrupted` is the manifest of the previous run, if that left blocks unsaved.
    """

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self._path = path
        self._manifest = manifest
        self._unsaved_seconds = 0.0
        self._database = sqlite3.connect(path, timeout=0.2)
        try:
            self._database.executescript(_SETUP)
            text = (manifest.to_json(),)
            self._database.execute("INSERT OR IGNORE INTO runs (manifest) VALUES (?)", text)
            previous = "SELECT manifest FROM runs WHERE latest AND id IN (SELECT run FROM blocks)"
            row = self._one(previous)
            self._database.execute("UPDATE runs SET latest = (manifest = ?)", text)
            self._database.commit()
        except sqlite3.Error as error:
            self._database.close()
            if error.sqlite_errorname in ("SQLITE_BUSY", "SQLITE_READONLY_DBMOVED"):
                raise InputError(
                    f"another run is writing {path.with_suffix('')}; wait for it, or use --out"
                ) from None
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                raise InputError(f"{path} is damaged; delete it, and run again") from None
            raise
        self.interrupted = Manifest.from_json(row[0]) if row else None
        (self._run,) = self._one("SELECT id FROM runs WHERE manifest = ?", text)

    def add(self, outcome: Outcome, risk_seconds: float) -> None:
        """Keep a block. It reaches the disk once `risk_seconds` of work would be lost."""
        block, fits = outcome.block, outcome.fits
        stop = block.start + fits.status.shape[1]
        arrays = b"".join(array.tobytes() for array in fits.arrays)
        row = self._run, block.condition, block.start, stop, json.dumps(fits.texts), arrays
        self._database.execute("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)", row)
        self._unsaved_seconds += outcome.seconds
        if self._unsaved_seconds >= risk_seconds:
            self.commit()

    def commit(self) -> None:
        """Write the blocks added so far to the disk."""
        self._database.commit()
        self._unsaved_seconds = 0.0

    def stored(self) -> list[StoredWork]:
        """The blocks of each run, the latest first."""
        runs = self._runs()
        return [StoredWork(manifest, self._pieces(run, manifest)) for run, manifest in runs]

    def drop_saved(self, replicates: int) -> None:
        """Forget the blocks that a result file with this many replicates now holds."""
        ours = set(self._manifest.conditions.values())
        saved = {
            (run, condition)
            for run, manifest in self._runs()
            if self._manifest.has_methods_and_metrics_of(manifest)
            for condition, key in enumerate(manifest.conditions.values())
            if key in ours
        }
        blocks = self._database.execute("SELECT rowid, run, condition, stop FROM blocks").fetchall()
        rows = [
            (row,) for row, *cell, stop in blocks if tuple(cell) in saved and stop <= replicates
        ]
        if len(rows) == len(blocks):
            self._remove()
        else:
            self._database.executemany("DELETE FROM blocks WHERE rowid = ?", rows)

    def close(self) -> None:
        """Write out the last blocks, and release the lock."""
        with suppress(sqlite3.Error):  # on a full disk, what was committed before still stands
            self._database.commit()
            if not self._one("SELECT count(*) FROM blocks")[0]:
                self._remove()
        self._database.close()

    def _remove(self) -> None:
        self._database.commit()
        try:
            # While they are locked, so that no other run can have begun on them.
            Path(f"{self._path}-journal").unlink(missing_ok=True)
            self._path.unlink()
        except PermissionError:  # Windows removes only closed files
            self._database.close()
            with suppress(PermissionError):
                self._path.unlink()
        self._database.close()

    def _one(self, query: str, values: tuple = ()) -> tuple:
        return self._database.execute(query, values).fetchone()

    def _runs(self) -> list[tuple[int, Manifest]]:
        query = (
            "SELECT id, manifest FROM runs WHERE id IN (SELECT run FROM blocks) ORDER BY id DESC"
        )
        return [(run, Manifest.from_json(text)) for run, text in self._database.execute(query)]

    def _pieces(self, run: int, manifest: Manifest) -> Iterator[tuple[int, int, Fits]]:
        query = "SELECT condition, start, stop, texts, arrays FROM blocks WHERE run = ?"
        for condition, start, stop, texts, arrays in self._database.execute(query, (run,)):
            fits = Fits.blank((len(manifest.methods), stop - start), len(manifest.metrics))
            fits.texts, offset = json.loads(texts), 0
            for array in fits.arrays:
                array.flat[:] = np.frombuffer(arrays, array.dtype, array.size, offset)
                offset += array.nbytes
            yield condition, start, fits
