"""The program of a worker process: a job and then blocks come in, and outcomes go out."""

import faulthandler
import mmap
import os
import pickle
import queue
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

from mcsim.simulation.engine.fitter import GENERATOR, Fitter, Watch


def serve(watch_file: str) -> None:
    """Answer the supervisor, which holds this process's standard input and output."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The user's code must not read the requests or print among the replies.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    with Path(watch_file).open("r+b") as file:
        slots = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
    with suppress(OSError):  # where an open file can be removed, not even a kill leaves it behind
        Path(watch_file).unlink()

    def reply(answer: object) -> None:
        sys.stdout.flush()
        try:
            pickle.dump(answer, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except OSError:
            os._exit(0)

    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    cleanup = ExitStack()
    threading.Thread(target=_listen, args=(requests, inbox, cleanup), daemon=True).start()
    job = inbox.get()
    try:
        fitter = Fitter(job.unpack(cleanup))
    except Exception as error:
        return reply(f"{type(error).__name__}: {error}")
    fitter.warm_up(*job.warm)
    reply(None)
    watch = _TimedWatch(slots, job.time_limit, nowhere) if job.time_limit else Watch(slots)
    while True:
        reply(fitter.compute(inbox.get(), watch))


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue[Any], cleanup: ExitStack) -> None:
    """Pass on requests, and end the process, even in mid-fit, once the supervisor has gone."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        try:
            cleanup.close()
        finally:
            os._exit(0)


class _TimedWatch(Watch):
    """Ends the process when a fit is overdue; faulthandler's timer can, even in compiled code."""

    def __init__(self, slots: Any, limit: float, nowhere: int) -> None:
        super().__init__(slots)
        self._limit = min(limit, 1e6)
        self._nowhere = nowhere

    def begin(self, method: int, column: int) -> None:
        faulthandler.cancel_dump_traceback_later()
        super().begin(method, column)
        if method != GENERATOR:
            self.slots[2] = time.time()
            faulthandler.dump_traceback_later(self._limit, file=self._nowhere, exit=True)

    def end(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        super().end()
