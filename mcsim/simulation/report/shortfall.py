"""The words for what keeps a figure from being whole, which every table and plot shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mcsim.contracts import Integers
from mcsim.simulation.results.layout import Sampling

LEFT_OUT = {"failed": "failed", "not_run": "not run", "not_applicable": "n/a"}
REASONS = {**LEFT_OUT, "not_converged": "not converged", "infinite": "infinite"}
_UNSOUND = {
    Sampling.SAME_SAMPLE: "every replicate had the same sample",
    Sampling.UNPAIRED: "the methods saw different samples in the same replicate",
}


def shortfall(counts: Mapping[str, Any]) -> str:
    """Such as "3 failed, 10 not run"; empty where every replicate gave a sound value."""
    return ", ".join(f"{counts[key]} {words}" for key, words in REASONS.items() if counts.get(key))


def sampling_note(sampling: Integers) -> str:
    """What the conditions' `Sampling` takes away; empty if all are sound."""
    return "".join(
        f" In {count} of {sampling.size} conditions {words}: there nothing is marked or tested."
        if count < sampling.size
        else f" Nothing is marked or tested, because {words}."
        for kind, words in _UNSOUND.items()
        if (count := np.count_nonzero(sampling == kind))
    )
