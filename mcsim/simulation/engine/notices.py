"""What a finished run or merge has to say about its results."""

import logging

import numpy as np

from mcsim.simulation.engine.blocks import POSTPONED
from mcsim.simulation.engine.inputs.file_state import CHANGED
from mcsim.simulation.engine.records.dataset import sampling_faults
from mcsim.simulation.engine.records.evidence import names_text
from mcsim.simulation.engine.records.ledger import Ledger
from mcsim.simulation.engine.records.manifest import Column
from mcsim.simulation.results.layout import Sampling, Status
from mcsim.simulation.study.design import Design
from mcsim.simulation.study.labels import describe

_CONDITIONS_SHOWN = 3
_SAMPLING_FAULTS = {
    Sampling.SAME_SAMPLE: (
        "The generator gives the same sample in every replicate%s, so no mark or p-value is "
        "given. It should draw from its `rng`, and set no seed of its own."
    ),
    Sampling.UNPAIRED: (
        "The generator gives different samples for the same replicate%s, so the numbers cannot be "
        "repeated and methods are not paired; no mark or p-value is given. It should draw only "
        "from its `rng`, and keep no state."
    ),
}

log = logging.getLogger("mcsim")


def announce(ledger: Ledger) -> None:
    """Warn of all that makes the results mean less than they seem to."""
    fits, manifest = ledger.fits, ledger.manifest
    faults = sampling_faults(ledger)
    for fault, text in _SAMPLING_FAULTS.items():
        if (faults == fault).any():
            log.warning(text, conditions_text(manifest.design, faults == fault))
    inputs = ledger.evidence.inputs.values()
    if unsteady := {name for digests in inputs for name in digests if digests[name] == CHANGED}:
        log.warning(
            "%s changed while the study read it, so the next run repeats the fits that did.",
            names_text(unsteady),
        )
    if (postponed := fits.status == POSTPONED).any():
        log.warning(
            "%s fits have not run, because the machine failed (%s). Run again to retry them.",
            f"{np.count_nonzero(postponed):,}",
            fits.texts[fits.message.flat[postponed.argmax()]],
        )
    for estimand in manifest.estimands if (fits.status == Status.SUCCESS).any() else ():
        for variable, text in {
            "estimate": "No method gives the estimand %r.",
            "truth": "No sample has a `truth` for the estimand %r, so it has no bias or coverage.",
        }.items():
            if np.isnan(fits.values[manifest.columns.index(Column(variable, "", estimand))]).all():
                log.warning(text, estimand)


def conditions_text(design: Design, chosen: np.ndarray) -> str:
    """A phrase that names the chosen conditions after "at", or nothing if they are all."""
    if chosen.all():
        return ""
    pairs = zip(design.conditions(), chosen, strict=True)
    shown = [describe(levels) for levels, is_chosen in pairs if is_chosen]
    more = len(shown) - _CONDITIONS_SHOWN
    return f" at {'; '.join(shown[:_CONDITIONS_SHOWN])}" + f" and {more:,} more" * (more > 0)
