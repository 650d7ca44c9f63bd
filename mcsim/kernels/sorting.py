"""Sort every lane of a block at once, with a bitonic network of minima and maxima."""

import numpy as np

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, Lanes, load, maximum, minimum, store

_CACHE_LINE = 64


@kernel
def empty_block(rows: int) -> Floats:
    """An uninitialised (rows, WIDTH) array whose rows do not straddle cache lines."""
    memory = np.empty((rows + 1) * WIDTH)
    skip = -np.int64(memory.ctypes.data) % _CACHE_LINE // 8
    return memory[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


@kernel
def sort_lanes(source: Floats, n: int, out: Floats) -> None:
    """Write the first `n` rows of `source` to `out`, each lane in ascending order.

    `out`, which may be `source`, needs a spare row `n`. That row stands for all the infinite
    values that pad `n` to a power of two. Values must not be NaN.
    """
    store(out, n, np.inf)
    for start in range(0, n, 8):
        _sort_eight(source, n, start, out)
        # Merge each run as soon as it is complete, while it is still in the cache.
        end, size = start + 8, 16
        while size < 2 * n and (end & (size - 1) == 0 or end >= n):
            first = start & -size
            if first + size // 2 < n:
                _merge(out, n, first, size)
            size *= 2


@kernel
def _ordered(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return minimum(a, b), maximum(a, b)


@kernel
def _sort_eight(source: Floats, n: int, i: int, out: Floats) -> None:
    """Sort rows i to i + 7 with the shortest network, of 19 comparisons."""
    if i + 8 > n:
        for row in range(i, n):
            store(out, row, load(source, row))
        source = out
    at = (i, min(i + 1, n), min(i + 2, n), min(i + 3, n))
    to = (min(i + 4, n), min(i + 5, n), min(i + 6, n), min(i + 7, n))
    a, c = _ordered(load(source, at[0]), load(source, at[2]))
    b, d = _ordered(load(source, at[1]), load(source, at[3]))
    e, g = _ordered(load(source, to[0]), load(source, to[2]))
    f, h = _ordered(load(source, to[1]), load(source, to[3]))
    (a, e), (b, f), (c, g), (d, h) = _ordered(a, e), _ordered(b, f), _ordered(c, g), _ordered(d, h)
    (a, b), (c, d), (e, f), (g, h) = _ordered(a, b), _ordered(c, d), _ordered(e, f), _ordered(g, h)
    (c, e), (d, f) = _ordered(c, e), _ordered(d, f)
    (b, e), (d, g) = _ordered(b, e), _ordered(d, g)
    (b, c), (d, e), (f, g) = _ordered(b, c), _ordered(d, e), _ordered(f, g)
    _store_four(out, at, a, b, c, d)
    _store_four(out, to, e, f, g, h)


@kernel
def _store_four(out: Floats, at: tuple[int, ...], a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    store(out, at[0], a)
    store(out, at[1], b)
    store(out, at[2], c)
    store(out, at[3], d)


@kernel
def _merge(block: Floats, n: int, first: int, size: int) -> None:
    """Merge the sorted halves of `size` rows. Each sweep does up to three layers in registers."""
    end = min(first + size, n)
    span = size
    while span > 1:
        # The last sweep always takes eight neighbours, so the one before may have fewer layers.
        layers = 3 if span >= 64 or span == 8 else span // 16
        step = span // 8
        for group in range(first, end, span):
            for offset in range(min(step, n - group)):
                i = group + offset
                # The first layer pairs each row with its mirror image in the upper half.
                mirrored = span == size
                j = group + span // 2 + (step - 1 - offset if mirrored else offset)
                at = (i, min(i + step, n), min(i + 2 * step, n), min(i + 3 * step, n))
                to = (min(j, n), min(j + step, n), min(j + 2 * step, n), min(j + 3 * step, n))
                by = (to[3], to[2], to[1], to[0]) if mirrored else to
                a, e = _ordered(load(block, at[0]), load(block, by[0]))
                b, f = _ordered(load(block, at[1]), load(block, by[1]))
                c, g = _ordered(load(block, at[2]), load(block, by[2]))
                d, h = _ordered(load(block, at[3]), load(block, by[3]))
                if mirrored:
                    e, f, g, h = h, g, f, e
                if layers > 1:
                    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
                    (e, g), (f, h) = _ordered(e, g), _ordered(f, h)
                if layers > 2:
                    (a, b), (c, d) = _ordered(a, b), _ordered(c, d)
                    (e, f), (g, h) = _ordered(e, f), _ordered(g, h)
                _store_four(block, at, a, b, c, d)
                _store_four(block, to, e, f, g, h)
        span >>= layers
