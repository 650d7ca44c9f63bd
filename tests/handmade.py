"""Results with chosen values, in the layout that a study stores."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.simulation.results.layout import ESTIMAND_VARIABLES, FORMAT_VERSION, Status


def handmade(values, methods=None, factors=None, *, metric="error", better="lower", status=None):
    """Results of one metric, from a (*factors, method, replicate) array.

    Unless `status` is given, NaN stands for a fit that raised "boom".
    """
    values = np.asarray(values, dtype=float)
    if status is None:
        status = np.where(np.isnan(values), Status.EXCEPTION, Status.SUCCESS)
    status = np.asarray(status, dtype=np.int8)
    coords = {
        **(factors or {}),
        "estimator": methods or list("ABCDEFGHIJKLMNOP"[: values.shape[-2]]),
        "replicate": np.arange(values.shape[-1]),
    }
    dims = list(coords)
    variables = {
        metric: (dims, values, {"better": better} if better else {}),
        "seconds": (dims, np.full(values.shape, 0.002)),
        "status": (dims, status),
        "message": (dims, (status > 0).astype(np.int32)),
    }
    attributes = {
        "format_version": FORMAT_VERSION,
        "title": "A study",
        "study": "seed = 1",
        "versions": json.dumps({"mcsim": "0.1.0"}),
        "messages": json.dumps(["", "boom"]),
    }
    return xr.Dataset(variables, coords, attributes)


def estimated(estimate, methods=None, factors=None, *, truth=0.0, **given):
    """Results with the one estimand "x" and no metric. `given` are further variables."""
    results = handmade(estimate, methods, factors)
    dims, shape = results["status"].dims, results["status"].shape
    arrays = dict.fromkeys(ESTIMAND_VARIABLES, np.nan) | given
    arrays |= {"estimate": estimate, "truth": truth}
    variables = {
        name: ((*dims, "estimand"), np.broadcast_to(values, shape).astype(float)[..., None])
        for name, values in arrays.items()
    }
    return results.drop_vars("error").assign(variables).assign_coords(estimand=["x"])


def listed(values, status=None, **parameters):
    """As `handmade`, for listed conditions that have these parameters."""
    results = handmade(values, factors={"condition": range(len(values))}, status=status)
    index = pd.MultiIndex.from_arrays(list(parameters.values()), names=list(parameters))
    coords = xr.Coordinates.from_pandas_multiindex(index, "condition")
    return results.drop_vars("condition").assign_coords(coords)


AWKWARD = "50%_a&b <i>$x$"


def awkward():
    """Results whose every label means something in some format, with a few failures."""
    values = np.random.default_rng(0).lognormal(size=(2, 2, 3, 40))
    values[0, 0, 0, :7] = np.nan
    factors = {"k[1]_%": ["[a]|b\\", AWKWARD + "--α≤"], "n$x$": [1, 2.5]}
    results = handmade(values, [AWKWARD, "=1+1", "_*{^~#"], factors, metric="m$x$_<b>")
    texts = json.dumps(["", "<script>alert(1)</script>"])
    return results.assign_attrs(title=AWKWARD, study=f"# </pre>{AWKWARD}", messages=texts)
