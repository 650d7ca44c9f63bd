"""The unit of work, and what comes back from it."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mcsim.contracts import Flags, Floats
from mcsim.simulation.engine.fits.sampling import SampleFacts
from mcsim.simulation.engine.inputs.reads import Reading
from mcsim.simulation.results.layout import Status

# Two more statuses while a run lasts, both stored as NOT_RUN, for fits that it must leave alone.
POSTPONED = -3  # the machine failed
ELSEWHERE = -4  # in another shard


class Check(Enum):
    """Whether to check a block's samples: each condition is until they vary, each process once."""

    NEVER = 0
    IF_FIRST = 1
    ALWAYS = 2


@dataclass(frozen=True)
class Block:
    """Fits to compute in one condition: `todo[method, i]` asks for replicate `start + i`.

    Attributes
    ----------
    kept : by (method, replicate), estimates that need only be scored
    fatal : by (method, replicate, metric), how a metric that must not be called ended its process
    """

    condition: int
    start: int
    todo: Flags
    kept: dict[tuple[int, int], bytes] = field(default_factory=dict)
    check: Check = Check.NEVER
    fatal: dict[tuple[int, int, int], str] = field(default_factory=dict)


@dataclass
class Fits:
    """The records of fits, in arrays whose last axes are method and replicate.

    Attributes
    ----------
    values : has a further first axis, for the manifest's columns
    message : positions in `texts`
    faults : for each metric that failed in any of these fits, its own messages
    kept : the encoded estimates of slow fits, by (method, replicate)
    """

    status: NDArray[np.int8]
    message: NDArray[np.int32]
    seconds: Floats
    values: Floats
    faults: dict[int, NDArray[np.int32]] = field(default_factory=dict)
    texts: list[str] = field(default_factory=lambda: [""])
    kept: dict[tuple[int, int], bytes] = field(default_factory=dict)

    @classmethod
    def blank(cls, shape: tuple[int, ...], columns: int) -> Self:
        """Records of fits that have not run."""
        return cls(
            np.full(shape, Status.NOT_RUN, np.int8),
            np.zeros(shape, np.int32),
            np.full(shape, np.nan),
            np.full((columns, *shape), np.nan),
        )

    def faults_of(self, metric: int) -> NDArray[np.int32]:
        """The metric's messages, made on first use since most metrics never fail."""
        if metric not in self.faults:
            self.faults[metric] = np.zeros(self.status.shape, np.int32)
        return self.faults[metric]

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.status, self.message, self.seconds, self.values, *self.faults.values()]

    @property
    def count(self) -> int:
        """How many of the fits have run."""
        return int(np.count_nonzero(self.status >= Status.SUCCESS))


@dataclass(frozen=True)
class Outcome:
    """What was computed of a block in `seconds`; that may be only its beginning.

    Attributes
    ----------
    reading : the files that the user's code read and wrote
    samples : what is now known of the condition's samples
    rescored : how many of the fits were scored from kept estimates
    """

    block: Block
    fits: Fits
    seconds: float
    reading: Reading
    samples: SampleFacts
    rescored: int
