"""Sort every lane of a block at once, with a bitonic network of minima and maxima."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mcsim.contracts import Floats, Integers
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, emit_address, emit_extreme, load, store

_CACHE_LINE = 64
_NO_ROW = 2**63 - 1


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
    """A compiled `f(block, low, high, step, last)` that orders rows of a block in registers.

    Half of the network's inputs are the rows from `low` on, `step` apart, and the other half
    those from `high` on; row `last` stands in for any beyond it. Each of `pairs` puts the smaller
    value first.
    """
    half = max(map(max, pairs)) // 2 + 1

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block, low, high, step, last = values
        rows = [
            builder.add(start, builder.mul(step, step.type(k)))
            for start in (low, high)
            for k in range(half)
        ]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        kinds = types.none(signature.args[0], types.intp)
        if context.enable_boundscheck:
            for row in rows:
                emit_address(context, builder, kinds, (block, row))
        # Rows are one vector apart, which the compiler could not tell from the array's type.
        start = emit_address(context, builder, kinds, (block, step.type(0)))
        addresses = [builder.gep(start, [row], inbounds=True) for row in rows]
        # Sixteen rows must fit in the registers. Where whole rows do not, halves take turns.
        lanes, wide = start.type.pointee, "+avx512f" in context.codegen().magic_tuple()[2]
        parts = 1 if wide or context.get_abi_sizeof(lanes) <= 32 else 2
        part = ir.VectorType(lanes.element, lanes.count // parts).as_pointer()
        with cgutils.for_range(builder, step.type(parts)) as turn:
            places = [builder.gep(builder.bitcast(row, part), [turn.index]) for row in addresses]
            held = [builder.load(place, align=2) for place in places]
            for a, b in pairs:
                held[a], held[b] = (emit_extreme(sign)(builder, held[a], held[b]) for sign in "<>")
            for place, vector in zip(places, held, strict=True):
                builder.store(vector, place, align=2)
        return context.get_dummy_value()

    @intrinsic
    def network(typing: Any, block: Any, low: Any, high: Any, step: Any, last: Any) -> Any:
        return types.none(block, *[types.intp] * 4), lower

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
    values that pad `n` to a power of two. Values must not be NaN. If `out` is of 16-bit integers,
    it takes the values rounded, and sorting is four times as fast.
    """
    store(out, n, np.inf)
    for start in range(0, n, 16):
        end = start + 16
        for row in range(start, min(end, n)):
            store(out, row, load(source, row))
        if end <= n:  # without a last row to mind, the addresses cost nothing
            _sort_16(out, start, start + 8, 1, _NO_ROW)
        else:
            _sort_16(out, start, start + 8, 1, n)
        # Merge each run as soon as it is complete, while it is still in the cache.
        size = 32
        while size < 2 * n and (end & (size - 1) == 0 or end >= n):
            first = start & -size
            if first + size // 2 < n:
                _merge(out, n, first, size)
            size *= 2


@kernel
def order_lanes(block: Floats, n: int) -> Integers:
    """The numbers of the first `n` rows, in each lane's ascending order. This uses up `block`.

    The numbers ride through the sort in the values' last bits, so values that differ in those
    alone count as tied. `block` needs a spare row, and finite values.
    """
    bits, places = block.view(np.int64), 1
    while places < n:
        places *= 2
    for i in range(n):
        for lane in range(WIDTH):
            bits[i, lane] = bits[i, lane] & -places | i
    sort_lanes(block, n, block)
    for i in range(n):
        for lane in range(WIDTH):
            bits[i, lane] &= places - 1
    return bits


@kernel
def _merge(block: Floats, n: int, first: int, size: int) -> None:
    """Merge the sorted halves of `size` rows. Each sweep does up to four layers in registers."""
    span = 16
    while span * 16 < size:
        span *= 16
    for offset in range(span):
        low, high = first + offset, first + size // 2 + span - 1 - offset
        if size == 2 * span:
            _merge_2(block, low, high, span, n)
        elif size == 4 * span:
            _merge_4(block, low, high, span, n)
        elif size == 8 * span:
            _merge_8(block, low, high, span, n)
        else:
            _merge_16(block, low, high, span, n)
    while span > 1:
        step = span // 16
        for group in range(first, min(first + size, n), span):
            for low in range(group, min(group + step, n)):
                if step == 1 and low + 16 <= n:
                    _halve_16(block, low, low + 8, 1, _NO_ROW)
                else:
                    _halve_16(block, low, low + span // 2, step, n)
        span = step
