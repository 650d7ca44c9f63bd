"""What happens to the design's matrix before a method sees it: repair, then preprocessing.

Repair comes first, since smoothing or scaling would spread one bad cell over its row.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcsim.contracts import Flags, Floats, Integers
from mcsim.errors import InputError
from mcsim.fitting.design.cells import CellModel, Repair
from mcsim.fitting.design.preprocessing import (
    Preprocessing,
    Step,
    UnusableSpectrumError,
    learn_preprocessing,
)


class Preparation(NamedTuple):
    """Learned from training rows.

    Attributes
    ----------
    cells : the model of the cells, if missing or deviating ones are repaired
    replace : whether deviating cells are replaced
    preprocessing : the steps, which apply to the columns marked in `spectrum`
    """

    cells: CellModel | None
    replace: bool
    preprocessing: Preprocessing
    spectrum: Flags

    def apply(self, X: Floats, rows: Integers, kept: Flags | None = None) -> Floats:
        """The rows, repaired and preprocessed. `rows` numbers them for messages."""
        return self.preprocess(self.repair(X, kept).X, rows)

    def repair(self, X: Floats, kept: Flags | None = None) -> Repair:
        """The first step alone. No cell is replaced in the rows that the user has `kept`."""
        if self.cells is None:
            none = np.broadcast_to(False, X.shape)
            return Repair(X, none, none)
        return self.cells.repair(X, replace=self.replace if kept is None else self.replace & ~kept)

    def preprocess(self, X: Floats, rows: Integers) -> Floats:
        """The second step alone."""
        if not self.preprocessing.steps:
            return X
        prepared = X.copy()
        try:
            prepared[:, self.spectrum] = self.preprocessing.apply(X[:, self.spectrum])
        except UnusableSpectrumError as error:
            raise _in_row(error, rows) from None
        return prepared


class Recipe(NamedTuple):
    """A preparation before it has seen any rows.

    Attributes
    ----------
    plain : which predictors are columns of numbers as they stand; only those are ever replaced
    spectrum : which of them the `steps` apply to
    fill, replace : whether missing cells are filled, and deviating ones replaced
    """

    plain: Flags
    spectrum: Flags
    steps: tuple[Step, ...] = ()
    fill: bool = False
    replace: bool = False

    def learn(
        self, X: Floats, rows: Integers, kept: Flags | None = None, groups: Integers | None = None
    ) -> Preparation:
        """The preparation that these training rows give."""
        cells = None
        if self.fill or self.replace:
            from mcsim.fitting.design.cells_learning import learn_cells

            cells = learn_cells(X, exempt=~self.plain, groups=groups)
        repair = Preparation(cells, self.replace, Preprocessing((), ()), self.spectrum)
        if not self.steps:
            return repair
        spectra = repair.repair(X, kept).X[:, self.spectrum]
        try:
            return repair._replace(preprocessing=learn_preprocessing(self.steps, spectra))
        except UnusableSpectrumError as error:
            raise _in_row(error, rows) from None


def spectrum_among(names: Sequence[str], plain: Flags) -> Flags:
    """The `plain` predictors but for a few, such as a temperature, whose names are unlike most."""
    forms = np.array([re.sub(r"\d+([.,]\d+)?", "0", name) for name in names])
    for form, count in Counter(forms[plain].tolist()).most_common(1):
        if 2 * count > np.count_nonzero(plain):
            return plain & (forms == form)
    return plain


def _in_row(error: UnusableSpectrumError, rows: Integers) -> InputError:
    return InputError(f"{error.problem}, as in row {rows[error.row]}")
