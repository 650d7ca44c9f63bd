"""robust_pls: classical PLS on rows weighed by mixture models. See docs/robust-pls.md."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mcsim.contracts import Floats, Sample, checked_by
from mcsim.kernels.moments import squared_lengths
from mcsim.methods.mixture.search import T
from mcsim.methods.mixture.weights import mixture_weights
from mcsim.methods.pls.fitting import Components, check_components, fit_pls
from mcsim.methods.pls.model import PLSFit, residuals
from mcsim.methods.pls.spectrum import Spectrum

_FOLDS = 8


@checked_by(check_components)
def robust_pls(
    sample: Sample, rng: np.random.Generator, *, n_components: Components = 2, scale: bool = False
) -> PLSFit:
    """mcsim's own robust PLS, which weighs rows by mixture models. Allows p > n.

    Parameters
    ----------
    n_components : how many components, or "cv" to choose by robust cross-validation
    scale : whether to divide each predictor by its median absolute deviation first
    """
    check_components(sample, n_components)
    return fit_pls(sample, partial(_path, rng), n_components, scale, robust=True)


def _path(rng: np.random.Generator, columns: Floats, p: int, counts: Sequence[int]) -> list[PLSFit]:
    weights, offered, outliers = mixture_weights(columns, p, rng)
    core = Spectrum(columns, p, weights)
    fits = core.fits(counts)
    spectra: dict[bytes, Spectrum] = {}
    for place, (count, fit) in enumerate(zip(counts, fits, strict=True)):
        fit.weights, fit.outliers = weights, outliers | (offered > 0)
        returning = offered > 0
        if not returning.any():
            continue
        if depth := core.depth(count):
            returning[returning] = core.near(returning, depth)
        if not returning.any():
            continue
        key = returning.tobytes()
        if key not in spectra:
            spectra[key] = Spectrum(columns, p, weights + offered * returning)
        (wider,) = spectra[key].fits((count,))
        wider.weights, wider.outliers = spectra[key].weights, fit.outliers & ~returning
        if _loss(wider, columns, wider.weights) <= T["loss"] * _loss(fit, columns, wider.weights):
            fits[place] = wider
    return fits


def _loss(fit: PLSFit, columns: Floats, weights: Floats) -> float:
    return float(squared_lengths(residuals(fit, columns)) @ weights)
