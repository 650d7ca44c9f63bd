"""Measure and print times and memory."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any


def cpu_seconds(function: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    """CPU time a call: the best of up to five rounds through `inputs`, as peers.R does it."""
    rounds: list[float] = []
    began = time.process_time()
    while len(rounds) < 5 and time.process_time() - began < 1:
        start, calls = time.process_time(), 0
        while time.process_time() - start < 0.05:
            for item in inputs:
                function(item)
            calls += len(inputs)
        rounds.append((time.process_time() - start) / calls)
    return min(rounds)


def peak_bytes(function: Callable[[Any], object], item: Any) -> int:
    """The most that one call holds at once, in Python, NumPy and numba."""
    tracemalloc.start()
    function(item)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def figure(value: float) -> str:
    """About three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
