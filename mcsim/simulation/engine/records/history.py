"""All the earlier work that a run can draw on, and the reasons why some of it does not serve."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcsim.errors import InputError
from mcsim.simulation.engine.records.dataset import versions
from mcsim.simulation.engine.records.evidence import names_text
from mcsim.simulation.engine.records.ledger import Ledger
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.engine.records.result_file import ResultFile
from mcsim.simulation.engine.records.store import Store
from mcsim.simulation.engine.records.stored_work import StoredWork, restore

log = logging.getLogger("mcsim")


class History:
    """The work in a `store` and, for a shard, in the file of the `whole` study.

    `digests` gives the present state of input files, by name.
    `has_news` is whether a ledger has been given fits that the store's result file lacks.
    """

    def __init__(
        self, store: Store, digests: Callable[[set[str]], dict[str, str]], whole: Path | None
    ) -> None:
        self.has_news = False
        self._store = store
        self._recent = store.checkpoint.stored()
        if whole:
            with suppress(InputError):  # there is none until the parts have been merged
                self._recent.append(ResultFile.open(whole).work)
        self._current = [store.current.work] if store.current else []
        self._digests = digests
        self._now: dict[str, str] = {}

    def rounds(self, recompute: list[str]) -> dict[str, int]:
        """How often each method has been discarded, counting once more those to `recompute`."""
        rounds: dict[str, int] = {}
        for work in [*self._current, *self._recent, *(self._store.earlier() if recompute else ())]:
            for label, count in work.manifest.rounds.items():
                rounds[label] = max(count, rounds.get(label, 0))
        return rounds | {label: rounds.get(label, 0) + 1 for label in recompute}

    def restore(self, ledger: Ledger) -> None:
        """Fill the ledger with all the stored work that still holds."""
        for work in self._current:
            restore(ledger, self._checked(work, ledger.manifest))
        for work in self._others(ledger):
            with suppress(InputError):  # a damaged copy is done without
                self.has_news |= bool(restore(ledger, self._checked(work, ledger.manifest)))

    def explain(self, ours: Manifest, labels: Iterable[str]) -> None:
        """Say why stored fits of the methods with these labels have to be computed again."""
        store = self._store
        if store.is_older and not self._recent:
            log.warning(
                "Recomputing every method: %s was made by an earlier mcsim, which recorded too "
                "little to tell whether its fits still hold.",
                store.path,
            )
        previous = self._recent if store.checkpoint.latest else self._current
        missing = {f"method {label}": label for label in labels}
        for owner, reason in self._reasons(previous[0], ours).items() if previous else ():
            if owner in missing or not owner.startswith("method "):
                log.warning("Recomputing %s: %s.", missing.get(owner, "every method"), reason)
        then = json.loads(store.current.attributes["versions"]) if store.current else {}
        if other := [f"{k} {then[k]}" for k, now in versions().items() if then.get(k, now) != now]:
            log.warning("The stored fits were made with other versions: %s.", ", ".join(other))

    def _others(self, ledger: Ledger) -> Iterator[StoredWork]:
        yield from self._recent
        copies = self._store.earlier()
        while ledger.fits.count < ledger.wanted and (work := next(copies, None)):
            yield work

    def _checked(self, work: StoredWork, ours: Manifest) -> StoredWork:
        return replace(work, manifest=work.manifest.with_stale(set(self._stale(work, ours))))

    def _stale(self, work: StoredWork, ours: Manifest) -> dict[str, str]:
        """The owners whose fits do not hold whatever their keys, with the reasons."""
        inputs = {name for each in work.evidence.inputs.values() for name in each}
        if unseen := inputs - self._now.keys():
            self._now |= self._digests(unseen)
        reasons = {
            owner: f"{owner} changed ({names_text(names)})"
            for owner, names in work.evidence.changed_inputs(self._now).items()
        }
        for label in work.manifest.methods:
            if work.manifest.rounds.get(label, 0) != ours.rounds.get(label, 0):
                reasons[f"method {label}"] = "it was discarded with --recompute"
        return reasons

    def _reasons(self, work: StoredWork, ours: Manifest) -> dict[str, str]:
        return self._stale(work, ours) | dict(ours.changes_since(work.manifest))
