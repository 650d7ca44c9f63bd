"""The results of a run while they are being gathered."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import Fits
from mcsim.simulation.engine.manifest import Manifest
from mcsim.simulation.results.layout import Status

MAX_BYTES = 8 * 10**9
# Long arrays are worked through in pieces of this length, so that nothing is held twice.
PIECE = 2**18


def result_bytes(manifest: Manifest, replicates: int) -> int:
    """The size of a study's results. Refuses a study past the limit."""
    fits = len(manifest.conditions) * len(manifest.methods) * replicates
    record = sum(array.itemsize for array in Fits.blank((), len(manifest.metrics)).arrays)
    size = fits * record + 4 * replicates
    if size > MAX_BYTES:
        raise InputError(
            f"replicates: the study has {fits:,} fits, whose results would take "
            f"{size // 10**8 / 10:,.1f} GB; the limit is {MAX_BYTES // 10**9} GB"
        )
    return size


@dataclass(frozen=True)
class StoredWork:
    """Fits made earlier under `manifest`, as (condition, first replicate, fits) pieces."""

    manifest: Manifest
    pieces: Iterable[tuple[int, int, Fits]]


class Ledger:
    """Every fit of a study, in `fits` of shape (condition, method, replicate)."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.fits = self._blank(0)
        self._text_numbers = {"": 0}

    @property
    def replicates(self) -> int:
        return self.fits.status.shape[-1]

    def grow(self, replicates: int) -> None:
        """Make room for this many replicates."""
        grown = self._blank(replicates)
        for new, old in zip(grown.arrays, self.fits.arrays, strict=True):
            new[..., : self.replicates] = old
        grown.texts = self.fits.texts
        self.fits = grown

    def enter(self, condition: int, start: int, fits: Fits) -> None:
        """Record the outcome of a block."""
        numbers = self._numbers(fits.texts)
        arrays = [fits.status, numbers[fits.message], fits.seconds, *fits.values]
        self._fill((condition, slice(None)), start, arrays, fits.status != Status.NOT_RUN)

    def restore(self, work: StoredWork) -> int:
        """Take those missing fits that a fresh run would reproduce, and count them."""
        ours, theirs = self.manifest, work.manifest
        if not ours.metrics.items() <= theirs.metrics.items() or not ours.shares_data_with(theirs):
            return 0
        metrics = [list(theirs.metrics).index(name) for name in ours.metrics]
        places = {item: place for place, item in enumerate(ours.methods.items())}
        pairs = [
            (places[item], i) for i, item in enumerate(theirs.methods.items()) if item in places
        ]
        conditions: dict[str, list[int]] = {}
        for place, key in enumerate(ours.conditions.values()):
            conditions.setdefault(key, []).append(place)
        keys = list(theirs.conditions.values())
        # Another list of metrics might fail or warn otherwise, and a longer limit might be met.
        other_metrics = list(ours.metrics) != list(theirs.metrics)
        more_time = (ours.time_limit or np.inf) > (theirs.time_limit or np.inf)

        before = self.fits.count
        texts, numbers = None, np.zeros(0, np.int32)
        for stored, start, fits in work.pieces if pairs else ():
            if fits.texts is not texts:
                texts, numbers = fits.texts, self._numbers(fits.texts)
            usable = fits.status != Status.NOT_RUN
            if other_metrics:
                usable &= fits.message == 0
            if more_time:
                usable &= fits.status != Status.TIMED_OUT
            arrays: list[np.ndarray] = [fits.status, numbers[fits.message], fits.seconds]
            arrays += [fits.values[metric] for metric in metrics]
            for condition in conditions.get(keys[stored], ()):
                for method, row in pairs:
                    self._fill((condition, method), start, [a[row] for a in arrays], usable[row])
        return self.fits.count - before

    def forget_hopeless(self) -> None:
        """Retry the exceptions of a method with no success: the cause may be outside its code."""
        for method in range(self.fits.status.shape[1]):
            status = self.fits.status[:, method]
            if not (status == Status.SUCCESS).any():
                raised = status == Status.EXCEPTION
                status[raised], self.fits.message[:, method][raised] = Status.NOT_RUN, 0

    def sort_texts(self) -> None:
        """Number the messages alphabetically, so that the order of the work leaves no trace."""
        fits = self.fits
        if len(fits.texts) == 1:
            return
        flat = fits.message.reshape(-1)
        pieces = [flat[start : start + PIECE] for start in range(0, flat.size, PIECE)]
        used = sorted({"", *(fits.texts[i] for piece in pieces for i in np.unique(piece))})
        self._text_numbers = {text: number for number, text in enumerate(used)}
        numbers = np.array([self._text_numbers.get(text, 0) for text in fits.texts], np.int32)
        for piece in pieces:
            piece[:] = numbers[piece]
        fits.texts = used

    def _fill(self, cell: tuple, start: int, arrays: list[np.ndarray], usable: np.ndarray) -> None:
        width = max(0, min(usable.shape[-1], self.replicates - start))
        where = (*cell, slice(start, start + width))
        wanted = usable[..., :width] & (self.fits.status[where] == Status.NOT_RUN)
        for target, source in zip(self.fits.arrays, arrays, strict=True):
            np.copyto(target[where], source[..., :width], where=wanted)

    def _numbers(self, texts: list[str]) -> np.ndarray:
        for text in texts:
            if text not in self._text_numbers:
                self._text_numbers[text] = len(self.fits.texts)
                self.fits.texts.append(text)
        return np.array([self._text_numbers[text] for text in texts], np.int32)

    def _blank(self, replicates: int) -> Fits:
        shape = len(self.manifest.conditions), len(self.manifest.methods), replicates
        try:
            return Fits.blank(shape, len(self.manifest.metrics))
        except MemoryError:
            size = result_bytes(self.manifest, replicates) / 1e9
            raise InputError(f"the results need {size:.1f} GB, more than is free here") from None
