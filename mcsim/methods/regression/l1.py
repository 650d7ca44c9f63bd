"""Least absolute deviations, or median regression."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mcsim.contracts import Fit, Flags, Floats, Sample, checked_by
from mcsim.kernels.draws import Stream, stream_from
from mcsim.kernels.jit import kernel
from mcsim.kernels.quickselect import select_pair
from mcsim.methods.regression.design import Design, check_shape
from mcsim.methods.regression.least_squares import RESIDUALS, set_residuals
from mcsim.methods.regression.outcomes import CUTOFF, on_plane, warn_of_ties
from mcsim.methods.regression.scales import QUARTILE, magnitudes
from mcsim.methods.regression.simplex import least_absolute, refits
from mcsim.methods.traits import Traits

_RESAMPLES = 200


class _FitWithBootstrap(Fit):
    """A fit whose standard errors, which cost hundreds of fits, are computed when first read."""

    __slots__ = ("_errors",)
    _errors: Floats | Callable[[], Floats] | None

    @property
    def standard_errors(self) -> Floats | None:
        if callable(self._errors):
            self._errors = self._errors()
        return self._errors

    @standard_errors.setter
    def standard_errors(self, errors: Floats | Callable[[], Floats] | None) -> None:
        self._errors = errors


@Traits(resists="responses", standard_errors=True)
@checked_by(check_shape)
def l1(sample: Sample, rng: np.random.Generator) -> Fit:
    """The exact least absolute deviations fit. It resists outlying responses, but not leverage.

    Its standard errors come from a pairs bootstrap, which runs only if they are read.
    """
    design = Design(sample, resists="responses")
    jittered = np.zeros(design.p)
    coef, optimal = least_absolute(design.table, design.n, jittered)
    scale, weights, outliers = _describe(design.table, design.n, coef)
    if scale <= design.resolution:
        scale, outliers = 0.0, ~on_plane(design)[: design.n]
        weights = np.where(outliers, 0.0, 1.0)
        warn_of_ties(design, outliers)
    fit = design.fit(coef, scale, weights, None, outliers, optimal, _FitWithBootstrap)
    fit._errors = partial(_bootstrap, design, jittered, stream_from(rng))  # type: ignore[attr-defined]
    return fit


@kernel
def _describe(table: Floats, n: int, coef: Floats) -> tuple[float, Floats, Flags]:
    """The scale, weights and flags. The p residuals that the fit makes 0 do not count."""
    set_residuals(table, coef)
    last = n + len(coef) - 1
    lower, upper = select_pair(magnitudes(table[RESIDUALS], n), last // 2)
    scale = ((lower + upper) / 2 if last % 2 else lower) / QUARTILE
    weights, outliers = magnitudes(table[RESIDUALS], n), np.empty(n, np.bool_)
    for i in range(n):
        outliers[i] = weights[i] > CUTOFF * scale
        weights[i] = scale / max(weights[i], scale)
    return scale, weights, outliers


def _bootstrap(design: Design, coef: Floats, seed: Stream) -> Floats:
    rng, n = np.random.default_rng(seed), design.n
    resamples = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(_RESAMPLES))
    changes = np.array(list(refits(design.table, n, coef, design.inverse, resamples)))
    changes -= changes.mean(axis=0)
    return design.standard_errors(changes.T @ changes, 1 / (_RESAMPLES - 1))
