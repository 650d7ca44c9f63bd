"""robust_pls: PLS on rows weighed by mixture models. docs/robust-pls.md describes the steps."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mcsim.contracts import Sample, checked_by
from mcsim.kernels.moments import squared_lengths
from mcsim.methods.pls.fitting import Components, check_components
from mcsim.methods.pls.model import PLSFit, residuals
from mcsim.methods.pls.robust import fit_robustly
from mcsim.methods.pls.rows import Rows
from mcsim.methods.pls.spectrum import Spectrum
from mcsim.methods.robust_pls.selection import TOLERATED_HARM
from mcsim.methods.robust_pls.weights import Weighings, weigh_rows
from mcsim.methods.traits import Traits


@Traits(resists="leverage", components=True, several_responses=True, wide_data=True)
@checked_by(check_components)
def robust_pls(
    sample: Sample, rng: np.random.Generator, *, n_components: Components = 2, scale: bool = False
) -> PLSFit:
    """mcsim's own robust PLS, which weighs rows by mixture models. Allows p > n.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    scale : whether to divide each column by its median absolute deviation first
    """
    check_components(sample, n_components)
    return fit_robustly(sample, partial(_path, rng), n_components, scale, fits_groups=True)


def _path(rng: np.random.Generator, rows: Rows, counts: Sequence[int]) -> list[PLSFit]:
    columns, p = rows.columns, rows.p
    weighings = weigh_rows(columns, p, rng)
    core = Spectrum(columns, p, weighings.core.values)
    fits = core.fits(counts)
    for fit in fits:
        fit.rejected = weighings.core.outliers
    if weighings.with_rows is None:
        return fits
    spectra: dict[bytes, Spectrum] = {}
    return [_widen(fit, core, weighings, spectra) for fit in fits]


def _widen(
    fit: PLSFit, core: Spectrum, weighings: Weighings, spectra: dict[bytes, Spectrum]
) -> PLSFit:
    """The widest fit that still suits the core, or else `fit`, which is the core's own.

    `spectra` remembers the wider weights' spectra between counts of components.
    """
    count = max(len(fit.rotations), 1)
    aside = core.weights == 0
    rank = core.clear_rank(count)
    orthogonal = np.zeros_like(aside)
    if depth := rank or core.possible_depth(count):
        orthogonal[aside] = ~core.near(aside, depth)

    # A cluster off the components is held against its rows only if the core has a clear rank.
    choices = (weighings.with_clusters, orthogonal & bool(rank)), (weighings.with_rows, orthogonal)
    for weights, barred in choices:
        if weights is None or not (values := weights.values * ~barred)[aside].any():
            continue
        key = values.tobytes()
        if key not in spectra:
            spectra[key] = Spectrum(core.columns, core.p, values)
        (wider,) = spectra[key].fits((count,), rank)
        freedom = min(2 * count + 1, 0.8 * core.count)
        overfit = (core.count + freedom) / (core.count - freedom)
        if _loss(wider, core) <= TOLERATED_HARM * overfit * _loss(fit, core):
            wider.rejected = weights.outliers | barred
            return wider
    return fit


def _loss(fit: PLSFit, core: Spectrum) -> float:
    """The core's weighted squared residuals; never 0, so that exact fits compare as equal."""
    squares = squared_lengths(residuals(fit, core.columns)) + 1e-3 * fit.residual_scatter.trace()
    return float(squares @ core.weights)
