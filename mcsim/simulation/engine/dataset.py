"""From a ledger to the labelled dataset and its netCDF file, and from the file back."""

from __future__ import annotations

import hashlib
import json
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import mcsim
from mcsim.errors import InputError
from mcsim.simulation.engine.blocks import Fits
from mcsim.simulation.engine.ledger import PIECE, Ledger, StoredWork
from mcsim.simulation.engine.manifest import Manifest
from mcsim.simulation.results import layout
from mcsim.simulation.results.layout import Status
from mcsim.simulation.study.plan import Plan

if TYPE_CHECKING:
    import xarray as xr


def versions() -> dict[str, str]:
    """The versions of the software that can affect the numbers."""
    found = {"mcsim": mcsim.__version__, "python": platform.python_version()}
    return found | {name: version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")}


def to_dataset(plan: Plan, ledger: Ledger, title: str, text: str) -> xr.Dataset:
    """The ledger's arrays, not copied, as `results.layout` describes them."""
    import pandas as pd
    import xarray as xr

    from mcsim.simulation.results.subclasses import Dataset

    ledger.sort_texts()
    fits = ledger.fits
    labels = plan.factors | {"estimator": [method.label for method in plan.methods]}
    coordinates: dict[str, Any] = {name: pd.Index(np.array(v)) for name, v in labels.items()}
    coordinates["replicate"] = pd.Index(np.arange(ledger.replicates, dtype=np.int32), copy=False)
    shape = [len(values) for values in coordinates.values()]

    def variable(array: np.ndarray, **attributes: Any) -> xr.Variable:
        return xr.Variable(list(coordinates), array.reshape(shape), attributes, fastpath=True)

    variables = {}
    for metric, values in zip(plan.metrics, fits.values, strict=True):
        better = getattr(metric.function, "better", None)
        variables[metric.label] = variable(values, **{"better": better} if better else {})
    variables["seconds"] = variable(fits.seconds, long_name="time of the fit in seconds")
    variables["status"] = variable(
        fits.status,
        flag_values=np.array(list(Status), np.int8),
        flag_meanings=" ".join(status.name.lower() for status in Status),
    )
    variables["message"] = variable(fits.message, long_name="position in the attribute messages")
    attributes = {
        "format_version": layout.FORMAT_VERSION,
        "title": title,
        "study": text,
        "versions": json.dumps(versions()),
        "messages": json.dumps(fits.texts),
        "fingerprints": ledger.manifest.to_json(),
        "axes": _labels_digest(coordinates),
    }
    return Dataset(variables, coordinates, attributes)


def _labels_digest(coordinates: dict[str, Any]) -> str:
    """A digest of the dimensions and their labels, in order."""
    digest = hashlib.sha256()
    for name, labels in coordinates.items():
        values = np.asarray(labels)
        digest.update(name.encode())
        digest.update(values.data if name == "replicate" else repr(values.tolist()).encode())
    return digest.hexdigest()[:16]


def write(dataset: xr.Dataset, path: Path) -> None:
    """Write netCDF4 directly: xarray's writer copies arrays and imports Dask where installed."""
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(dataset.attrs)
        for name, size in dataset.sizes.items():
            file.createDimension(str(name), size)
        for name, variable in dataset.variables.items():
            values = variable.values
            is_text = values.dtype.kind in "OUT"
            kind: Any = str if is_text else values.dtype
            axes = list(map(str, variable.dims))
            stored = file.createVariable(str(name), kind, axes, fill_value=False)
            stored.setncatts(variable.attrs)
            stored[...] = values.astype(object) if is_text else values


@dataclass(frozen=True)
class ResultFile:
    """A stored result, of which only the description has been read."""

    path: Path
    attributes: dict[str, Any]
    manifest: Manifest
    replicates: int

    @classmethod
    def open(cls, path: Path) -> ResultFile:
        import netCDF4

        with layout.reading(path), netCDF4.Dataset(path) as file:
            attributes = dict(vars(file))
            shapes = {name: variable.shape for name, variable in file.variables.items()}
            axes = file["status"].dimensions if "status" in shapes else ()
            labels = _labels_digest({name: file[name][:] for name in axes if name in shapes})
        layout.check_format(path, attributes, shapes)
        # A selection saved with xarray keeps the fingerprints, which then describe other cells.
        if attributes.get("axes") != labels:
            raise InputError(f"{path}: was changed by another program, so cannot be extended")
        manifest = Manifest.from_json(attributes["fingerprints"])
        return cls(path, attributes, manifest, shapes["status"][-1])

    @property
    def work(self) -> StoredWork:
        return StoredWork(self.manifest, self._pieces())

    def _pieces(self) -> Iterator[tuple[int, int, Fits]]:
        import netCDF4

        texts = json.loads(self.attributes["messages"])
        names = ["status", "message", "seconds", *self.manifest.metrics]
        with layout.reading(self.path), netCDF4.Dataset(self.path) as file:
            file.set_auto_mask(False)
            *grid, methods, replicates = file["status"].shape
            # Reading by parts is slow for many small conditions, and at once for a large file.
            arrays = [
                file[name] if file[name].size > 8 * PIECE else file[name][:] for name in names
            ]
            step = max(1, PIECE // methods)
            for condition, levels in enumerate(np.ndindex(*grid)):
                for start in range(0, replicates, step):
                    where = (*levels, slice(None), slice(start, start + step))
                    status, message, seconds, *values = (array[where] for array in arrays)
                    yield condition, start, Fits(status, message, seconds, values, texts)
