"""The yardstick for robust PLS: classical PLS that is told which rows are contaminated."""

import numpy as np

from mcsim.contracts import Sample, checked_by
from mcsim.errors import InputError
from mcsim.methods.pls.classical import pls
from mcsim.methods.pls.fitting import Components, check_components
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.traits import Traits


def _check(sample: Sample, n_components: Components, **_: object) -> None:
    check_components(_clean_rows(sample), n_components)


@Traits(
    resists="leverage", components=True, several_responses=True, wide_data=True, needs_truth=True
)
@checked_by(_check)
def oracle_pls(
    sample: Sample, rng: np.random.Generator, *, n_components: Components = 2, scale: bool = False
) -> PLSFit:
    """Classical PLS on the uncontaminated rows alone. For simulations, which know those rows.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by cross-validation
    scale : whether to divide each column by its standard deviation first
    """
    fit = pls(_clean_rows(sample), rng, n_components=n_components, scale=scale)
    fit.outliers = np.array(sample.outliers, dtype=bool)
    return fit


def _clean_rows(sample: Sample) -> Sample:
    if getattr(sample, "outliers", None) is None:
        raise InputError(
            "oracle_pls must be told the contaminated rows, so it needs a simulated sample with "
            "`outliers`. For real data use robust_pls"
        )
    clean = ~np.asarray(sample.outliers, dtype=bool)
    return Sample(sample.X[clean], sample.y[clean], names=getattr(sample, "names", None))
