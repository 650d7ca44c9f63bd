"""How a call that went wrong is recorded, and whose fault it was."""

import errno
import signal
from subprocess import CalledProcessError

from mcsim.simulation.engine.blocks import POSTPONED
from mcsim.simulation.results.layout import NOT_CONVERGED, Status

_MESSAGE_LENGTH = 500
_MACHINE_ERRORS = ("ENOMEM", "ENOSPC", "EDQUOT", "EFBIG", "EMFILE", "ENFILE", "EIO", "ESTALE")
_MACHINE_WORDS = "can't start new thread", "database or disk is full", "bad_alloc"
_TOO_LONG = "took longer than"
_KILLED = "the process was killed, as when memory runs out"
_KILLED_STATUS = -getattr(signal, "SIGKILL", 9)


class NonFiniteError(ArithmeticError):
    """An estimate holds NaN or infinity, or a metric's value is NaN."""


def verdict(error: BaseException, culprit: str = "") -> tuple[int, str]:
    """The status and the message of a fit that raised `error`."""
    if isinstance(error, NonFiniteError):
        return Status.NON_FINITE, str(error)
    return POSTPONED if is_machine_failure(error) else Status.EXCEPTION, culprit + text_of(error)


def is_machine_failure(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, says that the machine ran short or broke."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
        if isinstance(error, MemoryError | BlockingIOError) or code in _MACHINE_ERRORS:
            return True
        if isinstance(error, CalledProcessError) and error.returncode == _KILLED_STATUS:
            return True
        if any(words in str(error.args[:1]) for words in _MACHINE_WORDS):
            return True
        error = error.__cause__ or error.__context__
    return False


def text_of(error: BaseException) -> str:
    words = " ".join(str(error)[: 4 * _MESSAGE_LENGTH].split())
    return f"{type(error).__name__}: {words}".removesuffix(": ")[:_MESSAGE_LENGTH]


def warnings_text(texts: list[str]) -> str:
    """One message for a fit's warnings, whatever their order. Cutting it leaves the chief one."""
    ordered = sorted(set(texts), key=lambda text: (NOT_CONVERGED not in text, text))
    return "; ".join(ordered)[:_MESSAGE_LENGTH]


def death_text(exit_status: int) -> str:
    if exit_status == _KILLED_STATUS:
        return _KILLED
    how = signal.strsignal(-exit_status) if exit_status < 0 else f"exit status {exit_status}"
    return f"the process died ({how})"


def overdue_text(limit: float) -> str:
    return f"{_TOO_LONG} {limit:g} s"


def is_worth_retrying(message: str, more_time: bool) -> bool:
    """Whether a stored failure says more about the machine or the time limit than the code."""
    return message.endswith(_KILLED) or (more_time and message.startswith(_TOO_LONG))
