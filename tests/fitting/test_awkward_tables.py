"""Seeded degenerate data: each estimator refuses them, or gives diagnostics that hang together."""

import os
import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pytest

from mcsim import DataWarning, InputError, estimators


def awkward_data(rng):
    n, p, q = rng.choice([3, 6, 12, 40, 90]), rng.choice([1, 2, 4, 15]), rng.choice([1, 1, 2])
    X = rng.normal(size=(n, p))
    quirks = [
        np.round,
        lambda x: x > 1,
        lambda x: np.full(n, 0.1),
        lambda x: X[:, 0] - 2 * X[:, -1],
        lambda x: 1.7e12 + 1e3 * x,
        lambda x: 1e-9 * x,
    ]
    for j in np.flatnonzero(rng.random(p) < 0.4):
        X[:, j] = quirks[rng.integers(len(quirks))](X[:, j])
    signal = (X - X[0]) / np.maximum(X.std(axis=0), 1e-10) @ rng.normal(size=(p, q))
    Y = signal + rng.choice([0, 0.3, 0.3]) * rng.normal(size=(n, q))
    Y[rng.random(n) < 0.15] += 20
    Y = np.round(Y) if rng.random() < 0.2 else Y
    rows = rng.integers(n // 2, size=n) if rng.random() < 0.2 else np.arange(n)
    return X[rows], Y[rows] if q > 1 else Y[rows, 0]


@pytest.mark.parametrize("name", estimators.__all__)
def test_a_refusal_or_consistent_diagnostics(name):
    rng, fitted = np.random.default_rng(6), 0
    for case in range(80):
        X, y = awkward_data(rng)
        model, k = getattr(estimators, name)(), int(rng.integers(1, X.shape[1] + 1))
        if hasattr(model, "transform"):
            model.set_params(n_components=min(k, 4) if case % 8 else "cv", scale=case % 3 == 0)
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("ignore", DataWarning)
            try:
                model.fit(X, y)
            except InputError:
                continue
            found, again = model.diagnose(), model.diagnose(X[::-1], y[::-1])
        fitted += 1
        distances = found.score_distance, found.orthogonal_distance, found.residual_distance
        assert np.isfinite([*found.fitted.T, *distances]).all(), case
        assert np.isfinite([found.cutoffs, again.cutoffs]).all(), case
        by_distance = replace(again, cutoffs=found.cutoffs).classes[::-1]
        # robust_pls also flags a row that it gives no weight, whatever its distances.
        judged = (model.weights_ >= 0.5) if name == "RobustPLS" else slice(None)
        assert (by_distance[judged] == found.classes[judged]).all(), case
        if hasattr(model, "outliers_"):
            unflagged = np.isin(found.classes, ["regular", "good leverage"])
            assert (model.outliers_ != unflagged).all(), case
    assert fitted > 20


def test_no_kernel_leaves_its_arrays_on_these_data():
    target = f"{__file__}::{test_a_refusal_or_consistent_diagnostics.__name__}"
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    run = subprocess.run([sys.executable, "-m", "pytest", target], env=checked, capture_output=True)
    assert run.returncode == 0, run.stdout.decode(errors="replace")
