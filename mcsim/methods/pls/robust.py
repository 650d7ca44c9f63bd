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
    (weights, outliers), *offers = mixture_weights(columns, p, rng)
    core = Spectrum(columns, p, weights)
    fits = core.fits(counts)
    spectra: dict[tuple[int, bytes], Spectrum] = {}
    aside = weights == 0
    for place, (count, fit) in enumerate(zip(counts, fits, strict=True)):
        fit.weights, fit.outliers = weights, outliers
        if not offers:
            continue
        depth = core.depth(count, T["strict"])
        clear = np.flatnonzero((core.chances > T["strict"])[count:] & (core.lengths[:-1] > T["gap"] * core.lengths[1:])[count - 1 :])
        off = np.zeros_like(aside)
        if depth:
            off[aside] = ~core.near(aside, count + clear[0] if len(clear) else depth)
        freedom = min(2 * count + 1, 0.8 * core.count)
        allowed = T["loss"] * (core.count + freedom) / (core.count - freedom) * _loss(fit, columns, weights)
        for number, offer in enumerate(offers):
            barred = off & (len(clear) > 0 or number == len(offers) - 1)
            values = offer.values * ~barred
            if values[aside].sum() < 0.5:
                continue
            key = number, barred.tobytes()
            if key not in spectra:
                spectra[key] = Spectrum(columns, p, values)
            (wider,) = spectra[key].fits((count,), count + clear[0] if len(clear) else None)
            wider.weights, wider.outliers = values, offer.outliers | barred
            if _loss(wider, columns, weights) <= allowed:
                fits[place] = wider
                break
    return fits


def _loss(fit: PLSFit, columns: Floats, weights: Floats) -> float:
    return float(squared_lengths(residuals(fit, columns)) @ weights)
