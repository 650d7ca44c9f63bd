"""Rows' distances from a fitted model, and the class that the cutoffs give each row."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcsim.contracts import Flags, Floats

if TYPE_CHECKING:
    import pandas as pd

REGULAR, GOOD_LEVERAGE, LEVERAGE = "regular", "good leverage", "leverage"
BAD_LEVERAGE, VERTICAL, ORTHOGONAL = "bad leverage", "vertical", "orthogonal"


class Cutoffs(NamedTuple):
    """Where each distance starts to be large."""

    score: float
    orthogonal: float
    residual: float


@dataclass(frozen=True)
class Diagnostics:
    """Some rows, as a fitted model sees them.

    Attributes
    ----------
    observed, fitted : (n, q) arrays; `observed` is NaN where it is unknown
    score_distance : (n,) array, the Mahalanobis distance of the scores or, for a method without
        components, of the predictors
    orthogonal_distance : (n,) array, from the space of the components; 0 if there are none
    residual_distance : (n,) array, in standard deviations; signed if there is one response
    cutoffs : from the rows that the model was fitted to
    flags : (n,) boolean array, a robust method's own `outliers`, for the rows that it was fitted to
    """

    observed: Floats
    fitted: Floats
    score_distance: Floats
    orthogonal_distance: Floats
    residual_distance: Floats
    cutoffs: Cutoffs
    flags: Flags | None = None

    @property
    def outliers(self) -> Flags:
        """The rows past the residual or the orthogonal cutoff, and any others in `flags`."""
        if self.flags is not None:
            return self.flags
        off_space = self.orthogonal_distance > self.cutoffs.orthogonal
        return off_space | (abs(self.residual_distance) > self.cutoffs.residual)

    @property
    def severity(self) -> Floats:
        """The larger of the residual and the orthogonal distance, as a multiple of its cutoff."""
        return np.fmax(*self._multiples())

    @property
    def classes(self) -> NDArray[np.str_]:
        """Each row's class. The `outliers` are bad leverage, vertical or orthogonal.

        Without a response, leverage cannot be told good or bad, and is just "leverage".
        """
        far = self.score_distance > self.cutoffs.score
        residual, orthogonal = self._multiples()
        off_space = self.orthogonal_distance > self.cutoffs.orthogonal
        misfit = self.outliers & ((residual > 1) | ~off_space)
        rules = {
            BAD_LEVERAGE: far & misfit,
            VERTICAL: misfit & ((residual >= orthogonal) | ~off_space),
            ORTHOGONAL: self.outliers,
            LEVERAGE: far & np.isnan(residual),
            GOOD_LEVERAGE: far,
        }
        return np.select(list(rules.values()), list(rules), REGULAR)

    def columns(self) -> dict[str, np.ndarray]:
        """The distances, classes and flags, by name."""
        return {
            "score_distance": self.score_distance,
            "orthogonal_distance": self.orthogonal_distance,
            "residual_distance": self.residual_distance,
            "class": self.classes,
            "outlier": self.outliers,
        }

    def to_frame(self) -> "pd.DataFrame":
        """The `columns` as a data frame, with the rows in their order."""
        import pandas as pd

        return pd.DataFrame(self.columns())

    def _multiples(self) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore", invalid="ignore"):
            orthogonal = self.orthogonal_distance / self.cutoffs.orthogonal
        return abs(self.residual_distance) / self.cutoffs.residual, np.nan_to_num(orthogonal)
