"""Sort every lane of a block at once, with a bitonic network of minima and maxima."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, emit_address, emit_extreme, load, store

_CACHE_LINE = 64


@kernel
def empty_block(rows: int) -> Floats:
    """An uninitialised (rows, WIDTH) array whose rows do not straddle cache lines."""
    memory = np.empty((rows + 1) * WIDTH)
    skip = -np.int64(memory.ctypes.data) % _CACHE_LINE // 8
    return memory[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


def _halving_pairs(size: int, mirrored: bool) -> list[tuple[int, int]]:
    """Comparisons of rows size / 2, size / 4, ..., 1 apart, which sort a bitonic sequence.

    To merge two ascending halves, the first layer pairs each row with its mirror image instead.
    """
    masks = [size >> layer for layer in range(1, size.bit_length())]
    if mirrored:
        masks[0] = size - 1
    return [(i, i ^ mask) for mask in masks for i in range(size) if i < i ^ mask]


def _batcher_pairs(size: int) -> list[tuple[int, int]]:
    """Batcher's odd-even merge sort, which needs fewer comparisons than bitonic sort."""
    return [
        (i, i + gap)
        for run in (1 << power for power in range(size.bit_length() - 1))
        for gap in (run >> power for power in range(run.bit_length()))
        for first in range(gap % run, size - gap, 2 * gap)
        for i in range(first, first + gap)
        if i // (2 * run) == (i + gap) // (2 * run)
    ]


def _comparator_network(pairs: list[tuple[int, int]]) -> Any:
    """A compiled `f(source, out, low, high, step, last)` that orders rows of a block in registers.

    Half of the network's inputs are the rows from `low` on, `step` apart, and the other half
    those from `high` on; row `last` stands in for any beyond it. Each of `pairs` puts the smaller
    value first, and the results go to the same rows of `out`.
    """
    half = max(map(max, pairs)) // 2 + 1

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, out, low, high, step, last = values
        rows = [
            builder.add(start, builder.mul(step, step.type(k)))
            for start in (low, high)
            for k in range(half)
        ]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        reading, writing = (types.none(kind, types.intp) for kind in signature.args[:2])
        held = [
            builder.load(emit_address(context, builder, reading, (source, row)), align=8)
            for row in rows
        ]
        for a, b in pairs:
            held[a], held[b] = (emit_extreme(sign)(builder, held[a], held[b]) for sign in "<>")
        for row, vector in zip(rows, held, strict=True):
            builder.store(vector, emit_address(context, builder, writing, (out, row)), align=8)
        return context.get_dummy_value()

    @intrinsic
    def network(
        typing: Any, source: Any, out: Any, low: Any, high: Any, step: Any, last: Any
    ) -> Any:
        return types.none(source, out, *[types.intp] * 4), lower

    return network


_sort_16 = _comparator_network(_batcher_pairs(16))
_halve_16 = _comparator_network(_halving_pairs(16, mirrored=False))
_merge_2, _merge_4, _merge_8, _merge_16 = (
    _comparator_network(_halving_pairs(size, mirrored=True)) for size in (2, 4, 8, 16)
)


@kernel
def sort_lanes(source: Floats, n: int, out: Floats) -> None:
    """Write the first `n` rows of `source` to `out`, each lane in ascending order.

    `out`, which may be `source`, needs a spare row `n`. That row stands for all the infinite
    values that pad `n` to a power of two. Values must not be NaN.
    """
    store(out, n, np.inf)
    for row in range(n & -16, n):
        store(out, row, load(source, row))
    for start in range(0, n, 16):
        end = start + 16
        _sort_16(source if end <= n else out, out, start, start + 8, 1, n)
        # Merge each run as soon as it is complete, while it is still in the cache.
        size = 32
        while size < 2 * n and (end & (size - 1) == 0 or end >= n):
            first = start & -size
            if first + size // 2 < n:
                _merge(out, n, first, size)
            size *= 2


@kernel
def _merge(block: Floats, n: int, first: int, size: int) -> None:
    """Merge the sorted halves of `size` rows. Each sweep does up to four layers in registers."""
    span = 16
    while span * 16 < size:
        span *= 16
    for offset in range(span):
        low, high = first + offset, first + size // 2 + span - 1 - offset
        if size == 2 * span:
            _merge_2(block, block, low, high, span, n)
        elif size == 4 * span:
            _merge_4(block, block, low, high, span, n)
        elif size == 8 * span:
            _merge_8(block, block, low, high, span, n)
        else:
            _merge_16(block, block, low, high, span, n)
    while span > 1:
        step = span // 16
        for group in range(first, min(first + size, n), span):
            for low in range(group, min(group + step, n)):
                _halve_16(block, block, low, low + span // 2, step, n)
        span = step
