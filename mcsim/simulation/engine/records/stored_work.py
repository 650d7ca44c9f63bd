"""Fits made earlier: take from them what a fresh run would give, or compare them with a ledger."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags
from mcsim.simulation.engine.blocks import Fits
from mcsim.simulation.engine.fits.verdicts import is_worth_retrying
from mcsim.simulation.engine.records.evidence import Evidence
from mcsim.simulation.engine.records.ledger import Ledger
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.results.layout import Status
from mcsim.simulation.study.plan import DATA


class Piece(NamedTuple):
    """The fits of all methods in one condition, for the replicates from `start` on."""

    condition: int
    start: int
    fits: Fits


@dataclass(frozen=True)
class StoredWork:
    """Fits made under `manifest`. `pieces` reads them."""

    manifest: Manifest
    evidence: Evidence
    pieces: Callable[[], Iterable[Piece]]


class _Match:
    """Where the cells of stored work lie in a ledger."""

    def __init__(self, ours: Manifest, theirs: Manifest) -> None:
        places: dict[str, list[int]] = {}
        for place, key in enumerate(ours.conditions):
            places.setdefault(key, []).append(place)
        self.conditions = [places.get(key, []) if key else [] for key in theirs.conditions]
        methods = {item: place for place, item in enumerate(ours.methods.items())}
        self.methods = {
            row: methods[item] for row, item in enumerate(theirs.methods.items()) if item in methods
        }
        columns = {column: place for place, column in enumerate(ours.columns)}
        self.columns = {
            row: columns[column] for row, column in enumerate(theirs.columns) if column in columns
        }

    def cells(self, piece: Piece) -> Iterator[tuple[int, int, int]]:
        """The piece's row of each shared method, with its condition and method in the ledger."""
        for condition in self.conditions[piece.condition]:
            for row, method in self.methods.items():
                yield row, condition, method


def restore(ledger: Ledger, work: StoredWork, retry: bool = True) -> int:
    """Take the missing fits that a fresh run would reproduce, and count them.

    Estimates are taken too, also of fits that lack a metric. With `retry`, failures that may have
    been the machine's are left out.
    """
    ours, theirs = ledger.manifest, work.manifest
    match = _Match(ours, theirs)
    if not match.methods or not any(match.conditions):
        return 0
    has_all = len(match.columns) == len(ours.columns)
    has_more = len(match.columns) < len(theirs.columns)
    rows = sorted(match.columns, key=match.columns.__getitem__)
    more_time = (ours.time_limit or np.inf) > (theirs.time_limit or np.inf)

    count, texts, drawn_on = 0, None, set()
    for piece in work.pieces():
        fits = piece.fits
        if fits.texts is not texts:
            texts, numbers = fits.texts, ledger.numbers(fits.texts)
            doubtful = np.array([retry and is_worth_retrying(text, more_time) for text in texts])
        faults = {match.columns[m]: each for m, each in fits.faults.items() if m in match.columns}
        # A failure is the method's own, whatever the metrics. A warning may be a metric's.
        usable: Flags = fits.status >= (Status.SUCCESS if has_all else Status.EXCEPTION)
        if has_more:
            usable &= (fits.status != Status.SUCCESS) | (fits.message == 0)
        for messages in (fits.message, *faults.values()) if doubtful.any() else ():
            usable &= ~doubtful[messages]
        values = fits.values[rows] if has_all else np.full((1, *usable.shape), np.nan)
        for row, condition, method in match.cells(piece):
            own_faults = {metric: each[row] for metric, each in faults.items()}
            own = Fits(fits.status[row], fits.message[row], fits.seconds[row], values[:, row])
            own.faults = own_faults
            if taken := ledger.fill((condition, method), piece.start, own, numbers, usable[row]):
                count += taken
                drawn_on.add(ours.conditions[condition])
        _take_estimates(ledger, piece, match)
    _take_evidence(ledger, work, drawn_on)
    return count


def _take_estimates(ledger: Ledger, piece: Piece, match: _Match) -> None:
    for (row, replicate), content in piece.fits.kept.items():
        if row in match.methods and replicate in ledger.span:
            for condition in match.conditions[piece.condition]:
                if (match.methods[row], replicate) not in ledger.kept[condition]:
                    ledger.keep(condition, match.methods[row], replicate, content)


def _take_evidence(ledger: Ledger, work: StoredWork, conditions: set[str]) -> None:
    ours, theirs = ledger.manifest, work.manifest
    owners = [DATA]
    owners += [f"method {label}" for label, _ in ours.methods.items() & theirs.methods.items()]
    owners += [f"metric {name}" for name, _ in ours.metrics.items() & theirs.metrics.items()]
    for owner in owners:
        ledger.evidence.add_inputs(owner, work.evidence.inputs.get(owner, {}))
    for key in conditions.intersection(work.evidence.samples):
        ledger.evidence.add_samples(key, work.evidence.samples[key])


class Comparison(NamedTuple):
    """Counts of stored fits against a ledger's.

    Attributes
    ----------
    shared : by label, those that the ledger has too
    different : by label, the successes among them of which the ledger lacks or differs in a value
    lacking : the successes that the ledger has no record of
    """

    shared: Counter[str]
    different: Counter[str]
    lacking: int


def compare(ledger: Ledger, work: StoredWork, both_ways: bool = False) -> Comparison:
    """How stored work stands to a ledger. With `both_ways`, a value that it lacks differs too."""
    match = _Match(ledger.manifest, work.manifest)
    labels, ours = list(ledger.manifest.methods), ledger.fits
    shared, different, lacking = Counter[str](), Counter[str](), 0
    for piece in work.pieces():
        fits = piece.fits
        here, there = ledger.overlap(piece.start, fits.status.shape[1])
        unmatched = fits.status == Status.SUCCESS
        for row, condition, method in match.cells(piece):
            ran = ours.status[condition, method, here] >= Status.SUCCESS
            both = ran & (fits.status[row, there] >= Status.SUCCESS)
            if not both.any():
                continue
            unmatched[row, there] &= ~both
            stored = fits.values[:, row, there]
            now = np.full_like(stored, np.nan)
            now[list(match.columns)] = ours.values[:, condition, method, here][
                list(match.columns.values())
            ]
            has_value = ~np.isnan(stored) | (both_ways & ~np.isnan(now))
            differs = ((stored != now) & has_value).any(axis=0)
            shared[labels[method]] += int(both.sum())
            different[labels[method]] += int((both & differs).sum())
        lacking += int(unmatched.sum())
    return Comparison(+shared, +different, lacking)
