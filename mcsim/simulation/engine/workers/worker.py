"""The program of a worker process: a job and then blocks come in, and outcomes go out."""

import gc
import mmap
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from mcsim.simulation.engine.fits.fitter import Fitter
from mcsim.simulation.engine.fits.watch import TimedWatch, Watch
from mcsim.simulation.engine.inputs.held_files import HeldFiles


def serve(watch_file: str, lifeline: str) -> None:
    """Answer the supervisor, which holds this process's standard input and output."""
    _end_when_closed(int(lifeline))
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The user's code must not read the requests or print among the replies.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    with Path(watch_file).open("r+b") as file:
        memory = mmap.mmap(file.fileno(), 0)
    with suppress(OSError):  # where an open file can be removed, not even a kill leaves it behind
        Path(watch_file).unlink()
    cleanup = ExitStack()

    def reply(answer: object) -> None:
        sys.stdout.flush()
        try:
            pickle.dump(answer, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except OSError:
            _leave(cleanup)

    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, cleanup), daemon=True).start()
    # Imports make many objects and no garbage, so the collector need never look at those.
    gc.disable()
    job = inbox.get()
    try:
        fitter = Fitter(job.unpack(), HeldFiles(job.needs.files, cleanup))
    except Exception as error:
        return reply(f"{type(error).__name__}: {error}")
    fitter.warm_up(job.warm)
    gc.freeze()
    gc.enable()
    reply(None)
    watch = TimedWatch(memory, job.time_limit, nowhere) if job.time_limit else Watch(memory)
    while True:
        reply(fitter.compute(inbox.get(), watch))


def _end_when_closed(pipe: int) -> None:
    """Have Linux end this process group when the supervisor goes.

    `_listen` cannot while compiled code holds the interpreter's lock.
    """
    if sys.platform == "linux":
        import fcntl

        os.set_inheritable(pipe, False)
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGTERM)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue[Any], cleanup: ExitStack) -> None:
    """Pass on requests, and end the process, even in mid-fit, once the supervisor has gone."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        _leave(cleanup)


def _leave(cleanup: ExitStack) -> NoReturn:
    try:
        cleanup.close()
        if sys.platform != "win32":  # with the processes that the user's code has started
            os.killpg(os.getpid(), signal.SIGTERM)
    finally:
        os._exit(0)
