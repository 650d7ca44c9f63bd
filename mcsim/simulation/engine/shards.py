"""One part of a study's work, for an array job."""

import re
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import ELSEWHERE
from mcsim.simulation.engine.records.ledger import Ledger


class Shard(NamedTuple):
    """Part `number`, from 1, of `parts`.

    The samples are taken replicate by replicate, each through all conditions, and cut into equal
    runs. So the parts cost alike, each file holds few replicates, and no sample is drawn twice.
    """

    number: int
    parts: int

    @classmethod
    def parse(cls, given: str | tuple[int, int]) -> Self:
        text = "/".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise InputError(f"shard: should be K/N, with K from 1 to N, as in 3/10, not {text!r}")
        return cls(int(found[1]), int(found[2]))

    def file_beside(self, whole: Path) -> Path:
        """The part's own result file."""
        return whole.with_name(f"{whole.stem}.shard-{self.number}-of-{self.parts}{whole.suffix}")

    def span(self, conditions: int, replicates: int) -> range:
        """The replicates that this part touches; at least one, so that it has a file."""
        samples = self._samples(conditions, replicates)
        first = samples.start // conditions
        return range(first, max(first + 1, -(-samples.stop // conditions)))

    def leave_out_the_rest(self, ledger: Ledger, replicates: int) -> None:
        """Mark the fits in the ledger's first and last replicates that are other parts'."""
        conditions = len(ledger.manifest.conditions)
        samples = self._samples(conditions, replicates)
        for edge in 0, -1:
            numbers = ledger.span[edge] * conditions + np.arange(conditions)
            others = (numbers < samples.start) | (numbers >= samples.stop)
            ledger.fits.status[others, :, edge] = ELSEWHERE

    def _samples(self, conditions: int, replicates: int) -> range:
        total = conditions * replicates
        return range(total * (self.number - 1) // self.parts, total * self.number // self.parts)
