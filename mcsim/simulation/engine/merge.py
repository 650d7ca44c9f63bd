"""Join the results of shards, or of colleagues, into the one result that a single run gives."""

from __future__ import annotations

import json
import logging
import shlex
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from mcsim.errors import InputError
from mcsim.simulation.engine import notices
from mcsim.simulation.engine.records.dataset import to_dataset
from mcsim.simulation.engine.records.evidence import names_text
from mcsim.simulation.engine.records.ledger import Ledger, result_bytes
from mcsim.simulation.engine.records.manifest import Manifest
from mcsim.simulation.engine.records.result_file import ResultFile
from mcsim.simulation.engine.records.store import Store
from mcsim.simulation.engine.records.stored_work import compare, restore
from mcsim.simulation.results.files import has_unfinished_run
from mcsim.simulation.results.layout import Status
from mcsim.simulation.study.design import Design
from mcsim.simulation.study.grid import MAX_CONDITIONS
from mcsim.simulation.study.labels import describe
from mcsim.simulation.study.plan import DATA

if TYPE_CHECKING:
    import xarray as xr

_RANGES_SHOWN = 5

log = logging.getLogger("mcsim")


def merge(
    files: Iterable[str | PathLike[str]] | str | PathLike[str],
    *more: str | PathLike[str],
    out: str | PathLike[str] | None = None,
) -> xr.Dataset:
    """Join result files that hold different replicates, methods or conditions of one study.

    Fits that several files hold, and fits that none holds, are named in warnings. Methods and
    levels come in the order in which the files first have them.

    Parameters
    ----------
    files : the paths, as a list or one after another
    out : path, optional
        Where to save the whole, which `run` can then extend.

    Raises
    ------
    InputError
        If the files differ in seed, code, settings, input files or metrics, or in a shared fit;
        or if a method was repeated with `recompute` in only some of them.
    """
    paths = [files] if isinstance(files, str | PathLike) else list(files)
    if not all(isinstance(path, str | PathLike) for path in [*paths, *more]):
        raise InputError("merge takes the paths of result files; save each part with out=")
    parts = [ResultFile.open(Path(path).expanduser()) for path in [*paths, *more]]
    if not parts:
        raise InputError("there are no files to merge")
    for part in parts:
        if has_unfinished_run(part.path):
            log.warning("%s has a newer unfinished run beside it, which is left out.", part.path)
    ledger = _gather(parts, _joint_manifest(parts))
    _name_gaps(ledger)
    notices.announce(ledger)
    dataset = to_dataset(ledger, _study_text(parts))
    dataset.attrs["versions"] = _versions(parts)
    if out is not None:
        with closing(Store(Path(out).expanduser(), ledger.manifest)) as store:
            store.save(ledger, dataset, has_news=True)
    return dataset


def _gather(parts: list[ResultFile], manifest: Manifest) -> Ledger:
    stop = max(int(part.attributes.get("replicates_in_all", part.span.stop)) for part in parts)
    result_bytes(manifest, stop)
    ledger = Ledger(manifest)
    ledger.grow(stop)
    for part in parts:
        shared, different, _ = compare(ledger, part.work, both_ways=True)
        if different:
            raise InputError(
                f"{part.path} and an earlier file give different values for the same fits "
                f"({_counts(different)}). They ran on unlike machines or software, or the code "
                "depends on more than its `rng`; leave one of them out"
            )
        if shared:
            log.warning(
                "Overlap: %s repeats fits of earlier files (%s).", part.path, _counts(shared)
            )
        restore(ledger, part.work, retry=False)
    for method, label in enumerate(manifest.methods):
        having = [part.manifest for part in parts if label in part.manifest.methods]
        wheres = {json.dumps(each.where.get(label, {})) for each in having}
        wanted = [manifest.design.select(json.loads(where)) for where in wheres]
        ledger.exclude(method, ~np.any(wanted, axis=0))
    return ledger


def _joint_manifest(parts: list[ResultFile]) -> Manifest:
    """The manifest of all the parts' cells. Refuses parts that are not of one study."""
    owners: dict[str, ResultFile] = {}
    conditions: dict[frozenset[tuple[str, Any]], tuple[str, ResultFile]] = {}
    inputs: dict[str, tuple[str, ResultFile]] = {}
    for part in parts:
        _refuse_other_axes(part, parts[0])
        for owner, details in part.manifest.details.items():
            other = owners.setdefault(owner, part)
            if details != other.manifest.details[owner]:
                _refuse(part, other, part.manifest.change(other.manifest, owner))
        for levels, key in part.manifest.keys_by_levels().items():
            known, other = conditions.setdefault(levels, (key, part))
            if key != known:
                _refuse(part, other, f"{DATA} changed at {describe(dict(sorted(levels)))}")
        for digests in part.evidence.inputs.values():
            for name, digest in digests.items():
                known, other = inputs.setdefault(name, (digest, part))
                if digest != known:
                    _refuse(part, other, f"the input {names_text([name])} changed")

    manifests = [part.manifest for part in parts]
    design = _joint_design([manifest.design for manifest in manifests])
    keys = {levels: key for levels, (key, _) in conditions.items()}
    limits = [manifest.time_limit for manifest in manifests if manifest.time_limit]
    return replace(
        manifests[0],
        # The shortest, so that a run with a longer one retries every fit that met a limit.
        time_limit=min(limits, default=None),
        design=design,
        conditions=[keys.get(frozenset(levels.items()), "") for levels in design.conditions()],
        methods={label: key for each in manifests for label, key in each.methods.items()},
        where={label: where for each in manifests for label, where in each.where.items()},
        details={
            owner: owners[owner].manifest.details[owner]
            for owner in sorted(owners, key=lambda owner: owner.startswith("metric "))
        },
        rounds=_rounds(parts),
    )


def _refuse_other_axes(part: ResultFile, first: ResultFile) -> None:
    def axes(manifest: Manifest) -> dict[str, list[str]]:
        return {
            "listed parameters": sorted(manifest.design.listed),
            "parameters in [vary]": sorted(manifest.design.crossed),
            "metrics": sorted(manifest.metrics),
            "estimands": sorted(manifest.estimands),
        }

    ours, theirs = axes(part.manifest), axes(first.manifest)
    for what, names in ours.items():
        if names != theirs[what]:
            _refuse(part, first, f"their {what} are {names} and {theirs[what]}")
    for name, levels in part.manifest.design.factors.items():
        if isinstance(levels[0], str) != isinstance(first.manifest.design.factors[name][0], str):
            _refuse(part, first, f"the levels of {name} are numbers in only one")


def _refuse(part: ResultFile, other: ResultFile, reason: str) -> NoReturn:
    raise InputError(f"{part.path} and {other.path} are not parts of one study: {reason}")


def _joint_design(designs: list[Design]) -> Design:
    first = designs[0]
    rows = dict.fromkeys(
        row for each in designs for row in zip(*map(each.listed.get, first.listed), strict=True)
    )
    crossed = {
        name: list(dict.fromkeys(level for each in designs for level in each.crossed[name]))
        for name in first.crossed
    }
    design = Design(
        dict(zip(first.listed, map(list, zip(*rows, strict=True)), strict=True)), crossed
    )
    if (count := np.prod(list(design.sizes.values()), dtype=float)) > MAX_CONDITIONS:
        raise InputError(
            f"the levels make {count:,.0f} conditions; the limit is {MAX_CONDITIONS:,}"
        )
    return design


def _rounds(parts: list[ResultFile]) -> dict[str, int]:
    """How often each method was discarded. A file that lags may hold the discarded numbers."""
    rounds = {}
    for label in dict.fromkeys(label for part in parts for label in part.manifest.rounds):
        having = [part for part in parts if label in part.manifest.methods]
        counts = {part.path: part.manifest.rounds.get(label, 0) for part in having or parts}
        latest = max(counts, key=counts.__getitem__)
        lags = {path: counts[latest] - count for path, count in counts.items()}
        behind = [f"{path}" + f" ({lag} times)" * (lag > 1) for path, lag in lags.items() if lag]
        if having and behind:
            raise InputError(
                f"{label} was repeated with --recompute more often in {latest} than in other "
                "files, so merging could mix its old and new numbers. Run only these again with "
                f"--recompute {shlex.quote(label)}: {', '.join(behind)}. Or merge without them, "
                "and `mcsim run` computes what is missing"
            )
        rounds[label] = counts[latest]
    return rounds


def _name_gaps(ledger: Ledger) -> None:
    manifest = ledger.manifest
    gaps: dict[str, list[str]] = {}
    for method, label in enumerate(manifest.methods):
        missing = ledger.fits.status[:, method] == Status.NOT_RUN
        if missing.any():
            replicates = _ranges(np.flatnonzero(missing.any(axis=0)))
            place = notices.conditions_text(manifest.design, missing.any(axis=1))
            text = f"{np.count_nonzero(missing):,} fits, in replicates {replicates}{place}"
            gaps.setdefault(text, []).append(label)
    for text, labels in gaps.items():
        who = f"{labels[0]} is" if len(labels) == 1 else f"{', '.join(labels)} are each"
        log.warning("Gap: %s missing %s. `mcsim run` computes them.", who, text)


def _ranges(numbers: np.ndarray) -> str:
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1)[:_RANGES_SHOWN] + 1)
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(texts[:_RANGES_SHOWN] + ["..."] * (len(runs) > _RANGES_SHOWN))


def _counts(by_label: dict[str, int]) -> str:
    return ", ".join(f"{count:,} of {label}" for label, count in by_label.items())


def _study_text(parts: list[ResultFile]) -> str:
    """The first file's study, with any others as comments."""
    first, *others = dict.fromkeys(part.attributes["study"] for part in parts)
    lines = [line for text in others for line in ("", "Merged with:", *text.splitlines())]
    return first + "".join(f"# {line}".rstrip() + "\n" for line in lines)


def _versions(parts: list[ResultFile]) -> str:
    """Those of the first file, which made fits as this process has not."""
    first, *others = (json.loads(part.attributes["versions"]) for part in parts)
    if differing := [
        name for name in first if any(each.get(name) != first[name] for each in others)
    ]:
        log.warning("The files were made with different versions of %s.", ", ".join(differing))
    return json.dumps(first)
