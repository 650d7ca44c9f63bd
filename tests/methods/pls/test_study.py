"""The slides' simulation against the same study run with outside programs."""

from pathlib import Path

import pandas as pd
import pytest

import mcsim

ROOT = Path(__file__).parents[3]
IMPLEMENTATIONS = {
    "PLS": "numpy_helland",
    "PLS-SD": "numpy_sd_huber_gaussian",
    "PLSKurSD": "pena_prieto_2004",
    "RSIMPLS": "libra_alpha_0.75",
}


@pytest.mark.parametrize("level", [10, 30])
def test_every_mean_is_within_monte_carlo_error(level, tmp_path):
    results = mcsim.run(ROOT / "scenarios" / f"{level}pct.toml", out=tmp_path / "results.nc")
    assert not results.status.any()
    reference = pd.read_csv(ROOT / "tests" / "data" / "pls" / "reference_study.csv")
    reference = reference[
        reference.level.isin([0, level])
        & reference.implementation.isin(IMPLEMENTATIONS.values())
        & reference.contamination.isin(results.contamination.values)
        & reference.metric.isin(list(results.data_vars))
    ]
    assert len(reference) == 100
    for cell in reference.itertuples():
        ours = (
            results[cell.metric].sel(estimator=cell.method, contamination=cell.contamination).values
        )
        error = (ours.var(ddof=1) / len(ours) + cell.sd**2 / cell.replicates) ** 0.5
        assert abs(ours.mean() - cell.mean) <= 4 * error, cell
