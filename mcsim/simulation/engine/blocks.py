"""The unit of work, and what comes back from it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mcsim.contracts import Flags, Floats
from mcsim.simulation.results.layout import Status


@dataclass(frozen=True)
class Block:
    """Fits to compute in one condition: `todo[method, i]` asks for replicate `start + i`."""

    condition: int
    start: int
    todo: Flags


@dataclass
class Fits:
    """The records of fits, in arrays of one shape whose last axes are method and replicate.

    `values` has an array for each metric, and `message` points into `texts`.
    """

    status: NDArray[np.int8]
    message: NDArray[np.int32]
    seconds: Floats
    values: list[Floats]
    texts: list[str] = field(default_factory=lambda: [""])

    @classmethod
    def blank(cls, shape: tuple[int, ...], metrics: int) -> Self:
        """Records of fits that have not run."""
        return cls(
            np.full(shape, Status.NOT_RUN, np.int8),
            np.zeros(shape, np.int32),
            np.full(shape, np.nan),
            [np.full(shape, np.nan) for _ in range(metrics)],
        )

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.status, self.message, self.seconds, *self.values]

    @property
    def count(self) -> int:
        """How many of the fits have run."""
        return int(np.count_nonzero(self.status != Status.NOT_RUN))


@dataclass(frozen=True)
class Outcome:
    """What was computed of a block in `seconds`; that may be only its beginning."""

    block: Block
    fits: Fits
    seconds: float
