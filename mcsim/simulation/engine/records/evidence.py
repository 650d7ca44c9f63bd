"""What a study's code was seen to do as it ran, which no fingerprint could say beforehand."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mcsim.errors import RunError
from mcsim.simulation.engine.fits.sampling import SampleFacts
from mcsim.simulation.engine.inputs import file_state
from mcsim.simulation.engine.inputs.file_state import CHANGED, Stamp
from mcsim.simulation.engine.inputs.reads import Reading


@dataclass
class Evidence:
    """The files that the code read, and how its samples behaved.

    Attributes
    ----------
    inputs : digests, by owner and then by file name
    samples : by the key of the condition
    """

    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    samples: dict[str, SampleFacts] = field(default_factory=dict)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        samples = {key: SampleFacts(*facts) for key, facts in stored["samples"].items()}
        return cls(stored["inputs"], samples)

    def to_json(self) -> str:
        return json.dumps({"inputs": self.inputs, "samples": self.samples}, sort_keys=True)

    def add_inputs(self, owner: str, digests: dict[str, str]) -> None:
        """Note files; one that has had another digest for this owner will match none."""
        for name, digest in digests.items():
            known = self.inputs.setdefault(owner, {})
            known[name] = digest if known.get(name, digest) == digest else CHANGED

    def add_samples(self, key: str, facts: SampleFacts) -> None:
        if facts != SampleFacts():
            self.samples[key] = self.samples.get(key, facts).joined(facts)

    def changed_inputs(self, now: Mapping[str, str]) -> dict[str, list[str]]:
        """For each owner with any, the names of the files that are no longer as it read them."""
        changed = {
            owner: [name for name, digest in digests.items() if digest != now[name]]
            for owner, digests in self.inputs.items()
        }
        return {owner: names for owner, names in changed.items() if names}


class InputGuard:
    """Admits to a run only the blocks that found its input files as the others did.

    A file that the study's own code rewrites, or a folder that gains a file, does not stop the
    run. Its fits are recorded so that no later run reuses them. The files `loaded` at import are
    in the fingerprints, but each new worker loads them again.
    """

    def __init__(self, evidence: Evidence, folder: Path, loaded: dict[str, Stamp]) -> None:
        self._evidence, self._folder, self._loaded = evidence, folder, loaded
        self._written: set[str] = set()
        self._disputed: set[str] = set()

    @property
    def in_dispute(self) -> bool:
        """Whether a file has changed, and no block has yet come back that wrote it."""
        return not self._disputed <= self._written

    def admit(self, reading: Reading) -> bool:
        """Add a block's inputs to the evidence, or say that the block must be left out."""
        inputs = self._evidence.inputs
        self._written |= reading.written
        for path, stamp in self._loaded.items():
            if file_state.stamp(path) != stamp:
                name = file_state.name_of(path, None, self._folder)
                if not self._may_change(name):
                    self._disputed.add(name)
                    return False
        news: dict[str, dict[str, str]] = {}
        for owner, digests in reading.read.items():
            for name, digest in digests.items():
                known = inputs.get(owner, {}).get(name)
                if known == digest != CHANGED:
                    continue
                if self._disagrees(name, digest) and not self._may_change(name):
                    self._disputed.add(name)
                    return False
                news.setdefault(owner, {})[name] = digest
        for owner, digests in inputs.items():
            for name in reading.written.intersection(digests):
                news.setdefault(owner, {})[name] = CHANGED
        for owner, digests in news.items():
            self._evidence.add_inputs(owner, digests)
        return True

    def refuse_changes(self) -> None:
        """Stop the run if a file was changed from outside. Call it with no block under way."""
        if self.in_dispute:
            raise RunError(
                f"{names_text(self._disputed - self._written)} changed during the run, which has "
                "stopped so as not to mix two versions. Run again: with the file as it was, the "
                "run goes on, and otherwise the fits that read it are recomputed"
            )

    def _disagrees(self, name: str, digest: str) -> bool:
        digests = {known.get(name, digest) for known in self._evidence.inputs.values()}
        return digest == CHANGED or not digests <= {digest}

    def _may_change(self, name: str) -> bool:
        return name.endswith("/") or name in self._written


def names_text(names: Iterable[str]) -> str:
    """The first few of some files, for a message."""
    shown = sorted(map(file_state.shown, names))
    return ", ".join(shown[:3]) + (", ..." if len(shown) > 3 else "")
