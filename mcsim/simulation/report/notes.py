"""The sentences under a table that say how to read it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcsim.contracts import Integers
from mcsim.simulation.analysis.cells import Cells
from mcsim.simulation.analysis.quantity import Quantity
from mcsim.simulation.analysis.request import Request
from mcsim.simulation.report.entries import BRACKETS, OFF_TARGET, Look
from mcsim.simulation.report.pivot import ABSENT
from mcsim.simulation.report.shortfall import LEFT_OUT, sampling_note


def quantities_note(cells: Cells, shown: Sequence[Quantity], request: Request, look: Look) -> str:
    """For a table of means or measures."""
    are_means = shown[0].estimand is None
    noun = "level" if request.crossing else "mean" if are_means else "figure"
    kinds = {look.brackets_of(each) for each in shown}
    brackets = "; for a proportion, ".join(words for k, words in BRACKETS.items() if k in kinds)
    subject = "Performance" if noun == "figure" else noun.capitalize()
    note = f"{subject}{f' ({brackets})' * bool(brackets)} over {replicates(cells)}"
    if look.digits is None:
        note += f", with each {noun} rounded at the first digit of its Monte Carlo standard error"
    note += "."
    meanings = {each.name: each.meaning for each in shown if each.meaning}
    note += "".join(f" {name}: {meaning}." for name, meaning in meanings.items())
    if "relative_precision" in meanings:
        note += f" The baseline is {request.baseline}."
    if meanings.keys() & {"coverage", "bias_eliminated_coverage", "rejection"}:
        note += f" The nominal level is {100 * request.level:g}%."
    if request.worst_over is not None:
        note += f" Errors allow for picking the worst level of {request.worst_over}."
    if request.crossing is not None:
        note += (
            f" Figures are interpolated between the levels of {request.crossing}; an infinite "
            "limit lies beyond them."
        )
    if look.marks and any(each.best.any() for each in shown):
        note += (
            f" {look.mark} the best method and those that a paired t test cannot tell from it "
            "(5% level, Holm's correction)."
        )
    if look.marks and any(each.off_target.any() for each in shown):
        targets = {each.name: target_of(each, look) for each in shown if each.off_target.any()}
        listed = ", ".join(f"{target} for {name}" for name, target in targets.items())
        note += f" {OFF_TARGET}: the 95% Monte Carlo interval excludes the target ({listed})."
    counts = {key: np.array([each.counts[key] for each in shown]) for key in shown[0].counts}
    return note + _shortfalls(counts, "metric" if are_means else "measure", cells)


def contrasts_note(cells: Cells, baseline: str, found: Mapping[str, Any], look: Look) -> str:
    """For a table of paired contrasts."""
    errors = ", with paired Monte Carlo standard errors in brackets" * (look.brackets != "none")
    note = (
        f"Each method's mean minus, and divided by, that of {baseline}{errors}. Of "
        f"{replicates(cells)}, the pairs are those where both have a value. The interval is the "
        "difference's; p is the paired t test's, with Holm's correction over the methods of a "
        "condition."
    )
    if np.isinf(found["ratio_high"]).any():
        note += f" A ratio is unbounded where the mean of {baseline} cannot be told from zero."
    return note + sampling_note(cells.sampling)


def replicates(cells: Cells) -> str:
    """Such as "100 replicates"."""
    return f"{cells.replicates} replicate{'s' * (cells.replicates != 1)}"


def target_of(quantity: Quantity, look: Look) -> str:
    """A quantity's target, in the units of its figures."""
    target = quantity.common_target or 0.0
    return f"{100 * target:g}%" if look.in_percent(quantity) else f"{target:g}"


def _shortfalls(counts: Mapping[str, Integers], kind: str, cells: Cells) -> str:
    note = ""
    if any(counts[reason].any() for reason in LEFT_OUT):
        note += " Replicates that gave no value are counted, and left out."
    if counts["not_applicable"].any():
        note += f" n/a: the {kind} does not apply."
    if counts["not_converged"].any():
        note += " Fits that did not converge are counted, and stay in the figures."
    if counts["excluded"].any():
        note += f" {ABSENT} or no row: not part of the design."
    return note + sampling_note(cells.sampling)
