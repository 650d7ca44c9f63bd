"""The results of a run while they are being gathered."""

from collections import defaultdict

import numpy as np

from mcsim.contracts import Flags
from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import ELSEWHERE, POSTPONED, Fits
from mcsim.simulation.engine.records.evidence import Evidence
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.results.layout import Status

MAX_BYTES = 8 * 10**9
MAX_KEPT_BYTES = 5 * 10**8
# What a kept estimate costs in memory beyond its own bytes.
_ENTRY_BYTES = 200
# Long arrays are worked through in pieces of this length, so that nothing is held twice.
PIECE = 2**18


def result_bytes(manifest: Manifest, replicates: int) -> int:
    """The size of a study's results. Refuses a study past the limit."""
    fits = len(manifest.conditions) * len(manifest.methods) * replicates
    record = sum(array.nbytes for array in Fits.blank((), len(manifest.columns)).arrays)
    size = fits * record + 4 * replicates
    if size > MAX_BYTES:
        raise InputError(
            f"replicates: the study has {fits:,} fits, whose results would take "
            f"{size // 10**8 / 10:,.1f} GB; the limit is {MAX_BYTES // 10**9} GB"
        )
    return size


class Ledger:
    """Every fit of the replicates in `span`, in `fits` of shape (condition, method, replicate).

    Attributes
    ----------
    evidence : of all the fits that it holds
    kept : encoded estimates, by condition and then by (method, replicate)
    """

    def __init__(self, manifest: Manifest, first: int = 0) -> None:
        self.manifest = manifest
        self.span = range(first, first)
        self.fits = self._blank(0)
        self.evidence = Evidence()
        self.kept: dict[int, dict[tuple[int, int], bytes]] = defaultdict(dict)
        self._kept_bytes = 0
        self._text_numbers = {"": 0}

    @property
    def wanted(self) -> int:
        """How many fits this run is responsible for."""
        status = self.fits.status
        return status.size - sum(int(np.sum(status == s)) for s in (Status.EXCLUDED, ELSEWHERE))

    def grow(self, stop: int) -> None:
        """Make room for the replicates below `stop`."""
        old, width = self.fits, len(self.span)
        self.span = range(self.span.start, stop)
        self.fits = grown = self._blank(len(self.span))
        for metric in old.faults:
            grown.faults_of(metric)
        for target, source in zip(grown.arrays, old.arrays, strict=True):
            target[..., :width] = source
        grown.texts = old.texts

    def exclude(self, method: int, conditions: Flags) -> None:
        """Mark those of a method's fits in these conditions that have not run as not wanted."""
        status = self.fits.status[:, method]
        status[conditions[:, None] & (status < Status.SUCCESS)] = Status.EXCLUDED

    def exclude_by_where(self) -> None:
        for method, label in enumerate(self.manifest.methods):
            if where := self.manifest.where.get(label):
                self.exclude(method, ~self.manifest.design.select(where))

    def enter(self, condition: int, start: int, fits: Fits) -> None:
        """Record the outcome of a block."""
        ran = fits.status != Status.NOT_RUN
        self.fill((condition, slice(None)), start, fits, self.numbers(fits.texts), ran)
        for (method, replicate), content in fits.kept.items():
            self.keep(condition, method, replicate, content)

    def fill(self, cell: tuple, start: int, fits: Fits, numbers: np.ndarray, usable: Flags) -> int:
        """Take the `usable` fits that are missing in a (condition, methods) cell, and count them.

        `fits` has this ledger's columns, and `numbers` are those of its texts.
        """
        here, there = self.overlap(start, usable.shape[-1])
        ours, where = self.fits, (..., *cell, here)
        wanted = usable[..., there] & (ours.status[where] == Status.NOT_RUN)
        pairs: list[tuple[np.ndarray, np.ndarray]] = [(ours.status, fits.status)]
        pairs += [(ours.seconds, fits.seconds), (ours.values, fits.values)]
        if len(numbers) > 1:
            pairs.append((ours.message, numbers[fits.message]))
            pairs += [(ours.faults_of(m), numbers[each]) for m, each in fits.faults.items()]
        for target, source in pairs:
            np.copyto(target[where], source[..., there], where=wanted)
        return int(np.count_nonzero(wanted))

    def overlap(self, start: int, width: int) -> tuple[slice, slice]:
        """The replicates that `span` shares with a piece, as positions here and in the piece."""
        first = max(start, self.span.start)
        stop = max(first, min(start + width, self.span.stop))
        here = slice(first - self.span.start, stop - self.span.start)
        return here, slice(first - start, stop - start)

    def keep(self, condition: int, method: int, replicate: int, content: bytes) -> None:
        """Keep an estimate, while there is room."""
        kept, size = self.kept[condition], len(content) + _ENTRY_BYTES
        if (method, replicate) in kept:
            self._kept_bytes -= len(kept.pop((method, replicate))) + _ENTRY_BYTES
        if self._kept_bytes + size <= MAX_KEPT_BYTES:
            kept[method, replicate] = content
            self._kept_bytes += size

    def numbers(self, texts: list[str]) -> np.ndarray:
        """The positions of these texts among the ledger's, which gains any that are new."""
        for text in texts:
            if text not in self._text_numbers:
                self._text_numbers[text] = len(self.fits.texts)
                self.fits.texts.append(text)
        return np.array([self._text_numbers[text] for text in texts], np.int32)

    def forget_hopeless(self) -> None:
        """Retry the exceptions of a method with no success: the cause may be outside its code."""
        for method in range(self.fits.status.shape[1]):
            status = self.fits.status[:, method]
            if not (status == Status.SUCCESS).any():
                raised = status == Status.EXCEPTION
                status[raised], self.fits.message[:, method][raised] = Status.NOT_RUN, 0

    def settle(self) -> None:
        """Put the records in their stored form, in which the order of the work leaves no trace."""
        fits = self.fits
        for piece in _pieces(fits.status):
            piece[(piece == POSTPONED) | (piece == ELSEWHERE)] = Status.NOT_RUN
        fits.faults = {metric: each for metric, each in sorted(fits.faults.items()) if each.any()}
        if len(fits.texts) == 1:
            return
        pieces = [
            piece for each in (fits.message, *fits.faults.values()) for piece in _pieces(each)
        ]
        used = sorted({"", *(fits.texts[i] for piece in pieces for i in np.unique(piece))})
        self._text_numbers = {text: number for number, text in enumerate(used)}
        numbers = np.array([self._text_numbers.get(text, 0) for text in fits.texts], np.int32)
        for piece in pieces:
            piece[:] = numbers[piece]
        fits.texts = used

    def _blank(self, replicates: int) -> Fits:
        shape = len(self.manifest.conditions), len(self.manifest.methods), replicates
        try:
            return Fits.blank(shape, len(self.manifest.columns))
        except MemoryError:
            size = result_bytes(self.manifest, replicates) / 1e9
            raise InputError(f"the results need {size:.1f} GB, more than is free here") from None


def _pieces(array: np.ndarray) -> list[np.ndarray]:
    flat = array.reshape(-1)
    return [flat[start : start + PIECE] for start in range(0, flat.size, PIECE)]
