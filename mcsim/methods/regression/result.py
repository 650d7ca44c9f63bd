"""A fit whose uncertainty is computed when first read, since that can cost more than the fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from mcsim.contracts import Fit, Floats


class Uncertainty(NamedTuple):
    """The fields of a `Fit` that its intervals and tests are made from."""

    standard_errors: Floats
    covariance: Floats
    degrees_of_freedom: float | Floats


class _Deferred:
    """A field of the `Uncertainty`. Python asks here only while the fit has no value for it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: "RegressionFit | None", owner: type) -> Any:
        if fit is None:
            return self
        own = vars(fit)
        for name, value in zip(Uncertainty._fields, own["_compute"](), strict=True):
            # A value that the user has set in the meantime stays.
            own.setdefault(name, value)
        own.pop("_compute", None)
        return own[self._name]


@dataclass
class RegressionFit(Fit):
    """A `Fit` that can leave the fields of its `Uncertainty` empty until one of them is read.

    Attributes
    ----------
    cutoff : a row is flagged when its absolute residual passes this; infinite for least squares
    """

    cutoff: float = field(default=math.inf, kw_only=True)
    standard_errors, covariance, degrees_of_freedom = _Deferred(), _Deferred(), _Deferred()

    def defer(self, compute: Callable[[], Uncertainty]) -> None:
        """Leave the uncertainty to `compute`, which is called at most once."""
        del self.standard_errors, self.covariance, self.degrees_of_freedom
        self._compute = compute

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """A saved fit holds its uncertainty, and not the data that it is computed from."""
        return None, {part.name: getattr(self, part.name) for part in fields(self)}
