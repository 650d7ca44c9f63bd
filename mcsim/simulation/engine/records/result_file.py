"""A result file as stored work: what it says of itself, its fits, and its kept estimates."""

from __future__ import annotations

import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import Fits
from mcsim.simulation.engine.records.dataset import axes_digest
from mcsim.simulation.engine.records.evidence import Evidence
from mcsim.simulation.engine.records.ledger import PIECE, Ledger
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.engine.records.stored_work import Piece, StoredWork
from mcsim.simulation.results.files import format_of
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, FORMAT_VERSION
from mcsim.simulation.results.netcdf import Reader

# The index has, for each estimate in turn, its condition, method, replicate, length and checksum.
_KEPT_INDEX, _KEPT_BYTES = "kept/index", "kept/bytes"
_INDEX_FIELDS = 5


class OlderFormatError(InputError):
    """A file whose fingerprints cannot vouch for its fits. `name` is as in a `Manifest`."""

    def __init__(self, path: Path, name: list[str]) -> None:
        super().__init__(f"{path}: was made by an earlier mcsim; run its study again first")
        self.name = name


@dataclass(frozen=True)
class ResultFile:
    """A stored result, of which only the description has been read."""

    path: Path
    attributes: dict[str, Any]
    manifest: Manifest
    evidence: Evidence
    span: range
    failed_metrics: list[str]

    @classmethod
    def open(cls, path: Path) -> ResultFile:
        with Reader(path) as file:
            if format_of(file, path) == FORMAT_VERSION and "evidence" in file.attributes:
                return cls._describe(path, file)
        if "fingerprints" not in file.attributes:
            raise InputError(f"{path}: holds imported results, which have no fingerprints")
        raise OlderFormatError(path, json.loads(file.attributes["fingerprints"])["name"])

    @classmethod
    def _describe(cls, path: Path, file: Reader) -> ResultFile:
        attributes = file.attributes
        manifest = Manifest.from_json(attributes["fingerprints"])
        axes = [*manifest.design.factors, "estimator", "replicate"]
        axes += ["estimand"] * bool(manifest.estimands) + ["failed_metric"] * (
            "metric_message" in file
        )
        labels = {name: file.labels(name) for name in axes if name in file}
        needed = {"message", "seconds", *(column.name for column in manifest.columns)}
        # A selection saved with xarray keeps the fingerprints, which then describe other cells.
        is_whole = attributes.get("axes") == axes_digest(labels, file.dimensions("status"))
        if not is_whole or not needed <= file.shapes.keys():
            raise InputError(f"{path}: was changed by another program, so cannot be extended")
        first, last = labels["replicate"][[0, -1]].tolist()
        failed = labels["failed_metric"].tolist() if "failed_metric" in labels else []
        evidence = Evidence.from_json(attributes["evidence"])
        return cls(path, attributes, manifest, evidence, range(first, last + 1), failed)

    @property
    def work(self) -> StoredWork:
        return StoredWork(self.manifest, self.evidence, self._pieces)

    def _pieces(self) -> Iterator[Piece]:
        texts, metrics = json.loads(self.attributes["messages"]), list(self.manifest.metrics)
        estimated = ESTIMAND_VARIABLES if self.manifest.estimands else ()
        names = ["status", "message", "seconds", *metrics, *estimated]
        names += ["metric_message"] * bool(self.failed_metrics)
        with Reader(self.path) as file:
            if file.attributes != self.attributes:
                raise InputError(f"{self.path}: was replaced while it was being read")
            kept = _read_kept(file)
            *grid, methods, replicates = file.shapes["status"]
            # Reading by parts is slow for many small conditions, and at once for a large file.
            is_small = sum(math.prod(file.shapes[name]) for name in names) <= 32 * PIECE
            whole = {name: file.read(name) for name in names} if is_small else {}
            step = max(1, PIECE // (methods * len(self.manifest.columns)))
            for condition, levels in enumerate(np.ndindex(*grid)):
                for start in range(0, replicates, step):
                    where = (*levels, slice(None), slice(start, start + step))
                    part = {n: whole[n][where] if whole else file.read(n, where) for n in names}
                    values = [part[name][None] for name in metrics]
                    values += [np.moveaxis(part[name], -1, 0) for name in estimated]
                    faults = {
                        metrics.index(name): part["metric_message"][..., place]
                        for place, name in enumerate(self.failed_metrics)
                    }
                    records = part["status"], part["message"], part["seconds"]
                    fits = Fits(*records, np.concatenate(values), faults, texts)
                    fits.kept = kept.pop(condition, {})
                    yield Piece(condition, self.span.start + start, fits)


def kept_variables(ledger: Ledger) -> dict[str, np.ndarray]:
    """The ledger's kept estimates, as the further variables of its file."""
    entries = sorted(
        (condition, *fit, content)
        for condition, kept in ledger.kept.items()
        for fit, content in kept.items()
    )
    if not entries:
        return {}
    index = [(*place, len(content), zlib.crc32(content)) for *place, content in entries]
    joined = b"".join(entry[-1] for entry in entries)
    return {
        _KEPT_INDEX: np.array(index, np.int64).ravel(),
        _KEPT_BYTES: np.frombuffer(joined, "u1"),
    }


def _read_kept(file: Reader) -> dict[int, dict[tuple[int, int], bytes]]:
    kept: dict[int, dict[tuple[int, int], bytes]] = defaultdict(dict)
    if _KEPT_INDEX in file:
        index, joined = file.read(_KEPT_INDEX), file.read(_KEPT_BYTES)
        start = 0
        for condition, method, replicate, size, check in index.reshape(-1, _INDEX_FIELDS).tolist():
            content, start = joined[start : start + size].tobytes(), start + size
            if zlib.crc32(content) == check:
                kept[condition][method, replicate] = content
    return kept
