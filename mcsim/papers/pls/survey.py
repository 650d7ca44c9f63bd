"""The slides' timings on the RENFE survey, repeated on a simulated survey of its shape."""

import numpy as np

from mcsim.contracts import Fit, Sample
from mcsim.render import numbers
from mcsim.render.grid import Grid
from mcsim.simulation.analysis.summary import summarize
from mcsim.simulation.engine.runner import run
from mcsim.simulation.study.schema import Study

ROWS, SCORES = 1499, 17
PUBLISHED_SECONDS = {"PLS": 0.02, "PLSKurSD": 3.6, "RSIMPLS": 778}
REPLICATES = 11


def survey(rng: np.random.Generator) -> Sample:
    """17 scores and an overall one, whole numbers from 0 to 9, driven by one satisfaction."""
    satisfaction = rng.normal(5.5, 1.9, (ROWS, 1))
    scores = np.clip(np.round(satisfaction + rng.normal(0, 0.42, (ROWS, SCORES + 1))), 0, 9)
    return Sample(scores[:, 1:], scores[:, 0])


def first_component(sample: Sample, _fit: Fit | None = None) -> float:
    """The share of the predictors' variance that their first principal component holds."""
    variances = np.linalg.eigvalsh(np.cov(sample.X, rowvar=False))
    return float(variances[-1] / variances.sum())


def timings(slides: Study) -> Grid:
    """The time of a one-component fit by each of the methods of `slides` that they time."""
    study = Study(
        seed=slides.seed,
        replicates=REPLICATES,
        metrics=[first_component],
        data={"generator": survey},
        methods={name: slides.methods[name] | {"n_components": 1} for name in PUBLISHED_SECONDS},
    )
    summary = summarize(run(study, jobs=1), metrics=["seconds", "first_component"])
    seconds, shares = summary["median"].values.T.tolist()
    rows = [
        (name, f"{published:g}", numbers.significant(ours), str(failed))
        for (name, published), ours, failed in zip(
            PUBLISHED_SECONDS.items(), seconds, summary["failed"].values[:, 0], strict=True
        )
    ]
    note = (
        f"The RENFE data are not available. Ours is the median time, on this machine, of a "
        f"one-component fit to {REPLICATES} simulated surveys of that shape: {ROWS:,} rows and "
        f"{SCORES} scores from 0 to 9, whose first principal component holds {shares[0]:.0%} of "
        "the variance. The slides' times are from a computer of 2005."
    )
    return Grid(
        "Seconds for one fit of the survey", ["method", "slides", "ours", "failed"], rows, 1, note
    )
