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


@dataclass
class RegressionFit(Fit):
    """A `Fit` that can leave the fields of its `Uncertainty` empty until one of them is read.

    Attributes
    ----------
    cutoff : a row is flagged when its absolute residual passes this; infinite for least squares
    """

    cutoff: float = field(default=math.inf, kw_only=True)

    def defer(self, compute: Callable[[], Uncertainty]) -> None:
        """Leave the uncertainty to `compute`, which is called at most once."""
        del self.standard_errors, self.covariance, self.degrees_of_freedom
        self._compute = compute

    def __getattr__(self, name: str) -> Any:
        if name not in Uncertainty._fields:
            raise AttributeError(f"a fit has no attribute {name!r}")
        computed = self._compute()
        del self._compute
        for part, value in computed._asdict().items():
            # A value that the user has set in the meantime stays.
            try:
                object.__getattribute__(self, part)
            except AttributeError:
                setattr(self, part, value)
        return getattr(self, name)

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """A saved fit holds its uncertainty, and not the data that it is computed from."""
        return None, {part.name: getattr(self, part.name) for part in fields(self)}
