"""Say which call a worker is in, where its supervisor can read that after the worker's death."""

import faulthandler
import struct
import time
from typing import Any, Self

# In place of a method, of a column, and of a metric.
GENERATOR = IDLE = NO_METRIC = -1
# The method, the block's column, the metric, and the time in nanoseconds at which the call began.
SLOTS = struct.Struct("4q")


class Watch:
    """Writes the call under way into `memory`, as `SLOTS` reads it."""

    def __init__(self, memory: Any) -> None:
        self.slots = memoryview(memory).cast("q")

    @classmethod
    def unseen(cls) -> Self:
        return cls(bytearray(SLOTS.size))

    def begin(self, method: int, column: int) -> None:
        slots = self.slots
        slots[0], slots[1], slots[2] = method, column, NO_METRIC

    def begin_metric(self, metric: int) -> None:
        self.slots[2] = metric

    def end(self) -> None:
        self.slots[1] = IDLE


class TimedWatch(Watch):
    """Ends the process when a call is overdue; faulthandler's timer can, even in compiled code."""

    def __init__(self, memory: Any, limit: float, nowhere: int) -> None:
        super().__init__(memory)
        self._limit = min(limit, 1e6)
        self._nowhere = nowhere

    def begin(self, method: int, column: int) -> None:
        faulthandler.cancel_dump_traceback_later()
        super().begin(method, column)
        if method != GENERATOR:
            self._start_timer()

    def begin_metric(self, metric: int) -> None:
        faulthandler.cancel_dump_traceback_later()
        super().begin_metric(metric)
        self._start_timer()

    def end(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        super().end()

    def _start_timer(self) -> None:
        self.slots[3] = time.time_ns()
        faulthandler.dump_traceback_later(self._limit, file=self._nowhere, exit=True)
