import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def spectra():
    """Makes n spectra of three absorbers at 24 wavelengths, with a response."""

    def make(n, seed=0):
        rng = np.random.default_rng(seed)
        peaks = np.exp(-(((np.arange(24) - np.array([[5], [12], [18]])) / 5) ** 2))
        amounts = rng.uniform(1, 2, size=(n, 3))
        X = amounts @ peaks + 0.004 * rng.normal(size=(n, 24))
        table = pd.DataFrame(X, columns=[str(1100 + 10 * j) for j in range(24)])
        return table.assign(y=amounts @ [3, -1, 0] + 2 + 0.02 * rng.normal(size=n))

    return make


@pytest.fixture
def record(command):
    """Fits a data frame by the command, and gives the JSON."""

    def record(table, *options):
        table.to_csv("data.csv", index=False)
        chosen = [] if "--formula" in options else ["--response", "y"]
        status, out, err = command("fit", "data.csv", *chosen, "--json", *options)
        assert status == 0, err
        return json.loads(out)

    return record
