"""Running a study from a terminal: the progress bar, and stopping on a signal."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def stoppable() -> Iterator[None]:
    """Let Ctrl-C and SIGTERM unwind the run, so that it keeps its work, and exit with status 1."""

    def stop(*_: object) -> None:
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except KeyboardInterrupt:
        raise typer.Exit(1) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class ProgressBar:
    """Shows the fits done: as a bar on a terminal, and otherwise as a line now and then."""

    def __init__(self) -> None:
        self._total = self._done = self._computed = 0
        self._started = self._last_line = time.monotonic()
        self._exits = ExitStack()
        self._bar: Any = None

    def __enter__(self) -> Callable[[int, int], None]:
        return self._update

    def __exit__(self, error: object, *_: object) -> None:
        self._exits.close()
        if error is None and self._total:
            seconds, stored = time.monotonic() - self._started, self._done - self._computed
            reused = f"; {stored:,} were stored" if stored else ""
            print(f"Computed {self._computed:,} fits in {seconds:.1f} s{reused}.", file=sys.stderr)

    def _update(self, done: int, total: int) -> None:
        if total == self._total:
            self._computed += done - self._done
        self._done, self._total = done, total
        if sys.stderr.isatty():
            if self._bar or done < total:
                self._draw()
        elif total and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            print(f"{done:,} of {total:,} fits ({done / total:.0%})", file=sys.stderr)

    def _draw(self) -> None:
        if self._bar is None:
            from rich import progress
            from rich.console import Console

            columns = progress.BarColumn(), progress.MofNCompleteColumn(), "fits"
            bar = progress.Progress(
                *columns,
                progress.TimeRemainingColumn(),
                console=Console(stderr=True, markup=False, highlight=False, emoji=False),
                transient=True,
                refresh_per_second=4,
            )
            self._bar = self._exits.enter_context(bar)
            bar.add_task("", total=self._total, completed=self._done)
        self._bar.update(self._bar.task_ids[0], completed=self._done, total=self._total)
