"""From a ledger to the labelled dataset."""

from __future__ import annotations

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

import mcsim
from mcsim.simulation.engine.fits.sampling import SampleFacts
from mcsim.simulation.engine.records.ledger import Ledger
from mcsim.simulation.results import layout
from mcsim.simulation.results.files import indexed
from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, Sampling

if TYPE_CHECKING:
    import xarray as xr


@cache
def versions() -> dict[str, str]:
    """The versions of the software that can affect the numbers."""
    found = {"mcsim": mcsim.__version__, "python": platform.python_version()}
    return found | {name: version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")}


def to_dataset(ledger: Ledger, text: str) -> xr.Dataset:
    """The ledger's arrays, not copied, as `results.layout` describes them.

    Without `fastpath`, xarray would import Dask where that is installed, which is slow.
    """
    import xarray as xr

    from mcsim.simulation.results.subclasses import guarded

    ledger.settle()
    manifest, fits = ledger.manifest, ledger.fits
    conditions = manifest.design.sizes
    sizes = conditions | {"estimator": len(manifest.methods), "replicate": len(ledger.span)}

    def variable(array: np.ndarray, further: str = "", **attributes: Any) -> xr.Variable:
        """`array` has its `further` dimension first, so that replicates lie side by side."""
        values = array.reshape(-1, *sizes.values())
        values = np.moveaxis(values, 0, -1) if further else values[0]
        return xr.Variable([*sizes, *filter(None, [further])], values, attributes, fastpath=True)

    variables = {
        name: variable(values, **manifest.aims[name])
        for name, values in zip(manifest.metrics, fits.values, strict=False)
    }
    if manifest.estimands:
        estimated = np.split(fits.values[len(manifest.metrics) :], len(ESTIMAND_VARIABLES))
        for name, values in zip(ESTIMAND_VARIABLES, estimated, strict=True):
            variables[name] = variable(values, "estimand")
    variables["seconds"] = variable(fits.seconds, long_name="time of the fit in seconds")
    variables["status"] = variable(fits.status, **layout.status_attributes())
    variables["message"] = variable(fits.message, long_name="position in the attribute messages")
    if fits.faults:
        variables["metric_message"] = variable(np.stack([*fits.faults.values()]), "failed_metric")
    if (faults := sampling_faults(ledger)).any():
        faults = faults.reshape(list(conditions.values()))
        flags = layout.status_attributes(Sampling)
        variables["sampling_fault"] = xr.Variable(list(conditions), faults, flags, fastpath=True)

    results = xr.Dataset(variables, _coordinates(ledger))
    results.attrs = {
        "format_version": layout.FORMAT_VERSION,
        "title": manifest.name[1],
        "study": text,
        "versions": json.dumps(versions()),
        "messages": json.dumps(fits.texts),
        "fingerprints": manifest.to_json(),
        "evidence": ledger.evidence.to_json(),
        "axes": axes_digest(
            {k: v.values for k, v in results.coords.variables.items()}, list(sizes)
        ),
    }
    return guarded(indexed(results))


def sampling_faults(ledger: Ledger) -> np.ndarray:
    """The `Sampling` of each condition."""
    seen, unknown = ledger.evidence.samples, SampleFacts()
    return np.array([seen.get(key, unknown).verdict for key in ledger.manifest.conditions], np.int8)


def _coordinates(ledger: Ledger) -> dict[str, Any]:
    import pandas as pd
    import xarray as xr

    manifest, span = ledger.manifest, ledger.span
    metrics = list(manifest.metrics)
    labels = manifest.design.crossed | {
        "estimator": list(manifest.methods),
        "estimand": manifest.estimands,
        "failed_metric": [metrics[metric] for metric in ledger.fits.faults],
    }
    listed = {
        name: xr.Variable("condition", np.array(levels), fastpath=True)
        for name, levels in manifest.design.listed.items()
    }
    replicates = pd.Index(np.arange(span.start, span.stop, dtype=np.int32), copy=False)
    crossed = {name: pd.Index(np.array(levels)) for name, levels in labels.items() if levels}
    return listed | crossed | {"replicate": replicates}


def axes_digest(coordinates: dict[Any, np.ndarray], dimensions: list[str]) -> str:
    """A digest of the order of the fits' `dimensions`, and of every coordinate."""
    digest = hashlib.sha256(repr(dimensions).encode())
    for name, values in sorted(coordinates.items()):
        digest.update(name.encode())
        digest.update(values.data if name == "replicate" else repr(values.tolist()).encode())
    return digest.hexdigest()[:16]
