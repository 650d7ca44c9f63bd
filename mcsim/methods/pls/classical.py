"""Classical PLS."""

from collections.abc import Sequence

import numpy as np

from mcsim.contracts import Floats, Sample, checked_by
from mcsim.methods.pls.fitting import Components, check_components, fit_pls
from mcsim.methods.pls.model import PLSFit
from mcsim.methods.pls.simpls import simpls_fits
from mcsim.methods.scatter.standardise import centre
from mcsim.methods.traits import Traits


@Traits(resists="nothing", components=True, several_responses=True, wide_data=True)
@checked_by(check_components)
def pls(
    sample: Sample, rng: np.random.Generator, *, n_components: Components = 2, scale: bool = False
) -> PLSFit:
    """Classical partial least squares (SIMPLS), from the sample mean and covariance.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by cross-validation
    scale : whether to divide each column by its standard deviation first
    """
    check_components(sample, n_components)
    return fit_pls(sample, classical_path, n_components, scale, robust=False)


def classical_path(columns: Floats, p: int, counts: Sequence[int]) -> list[PLSFit]:
    """The fit for each count of components. `columns` is centred in place."""
    n = columns.shape[1]
    return simpls_fits(columns, n - 1.0, centre(columns), p, counts, n)
