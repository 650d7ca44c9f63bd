"""Look for a threshold with a given number of values below it, in each lane of a block.

Counting is several times cheaper than sorting. It is done on *keys*: the values in single
precision, whose bits, read as integers, are in the same order as long as they are not negative.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    emit_address,
    emit_shuffle,
    load,
    maximum,
    minimum,
    splat,
    where,
)

# Rows of keys that are counted together, which fills the widest vector units twice.
_GROUP = 4
# Enough halvings to pin down any key.
_MOST_HALVINGS = 31
_SINGLES = ir.VectorType(ir.FloatType(), WIDTH)
_KEYS = ir.VectorType(ir.IntType(32), WIDTH)
_GROUPED_KEYS = ir.VectorType(ir.IntType(32), _GROUP * WIDTH)


@kernel
def propose_threshold(block: Floats, n: int, count: int, work: Floats) -> Lanes:
    """In each lane, a number that `count` of the first `n` values probably do not exceed.

    Ties, near ties and negative values defeat the search, so count again before relying on it.
    `work` needs `n` + 1 rows, whose first half takes the keys.
    """
    least, most = splat(1e38), splat(0.0)
    for i in range(n):
        value = load(block, i)
        least, most = minimum(value, least), maximum(value, most)
        _store_key(work, i, value)
    groups = (n + _GROUP - 1) // _GROUP
    for i in range(n, groups * _GROUP):
        _store_key(work, i, splat(np.inf))
    low, high = maximum(least, 1e-38), most
    for _ in range(_MOST_HALVINGS):
        middle = _halfway(low, high)
        below = groups * _GROUP - _count_above(work, groups, middle)
        low, high = where(below <= count, middle, low), where(below >= count, middle, high)
        if not any_lane(low < high):
            break
    return high


def _emit_key(builder: Any, values: Any) -> Any:
    return builder.bitcast(builder.fptrunc(values, _SINGLES), _KEYS)


def _emit_start(context: Any, builder: Any, signature: Any, work: Any, kind: Any) -> Any:
    place = types.none(signature.args[0], types.intp), (work, context.get_constant(types.intp, 0))
    return builder.bitcast(emit_address(context, builder, *place), kind.as_pointer())


@intrinsic
def _store_key(typing: Any, work: Any, row: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        keys = _emit_start(context, builder, signature, values[0], _KEYS)
        builder.store(_emit_key(builder, values[2]), builder.gep(keys, [values[1]]), align=4)
        return context.get_dummy_value()

    return types.none(work, types.intp, value), lower


@intrinsic
def _count_above(typing: Any, work: Any, groups: Any, bound: Any) -> Any:
    """How many keys in each lane exceed that of `bound`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        keys = _emit_start(context, builder, signature, values[0], _GROUPED_KEYS)
        key = _emit_key(builder, values[2])
        limit = emit_shuffle(builder, key, key, [*range(WIDTH)] * _GROUP)
        tally = cgutils.alloca_once_value(builder, ir.Constant(_GROUPED_KEYS, None))
        with cgutils.for_range(builder, values[1]) as loop:
            group = builder.load(builder.gep(keys, [loop.index]), align=4)
            above = builder.zext(builder.icmp_signed(">", group, limit), _GROUPED_KEYS)
            builder.store(builder.add(builder.load(tally), above), tally)
        total, above = builder.load(tally), ir.Constant(_KEYS, None)
        for first in range(0, _GROUP * WIDTH, WIDTH):
            row = emit_shuffle(builder, total, total, [*range(first, first + WIDTH)])
            above = builder.add(above, row)
        return builder.sitofp(above, values[2].type)

    return bound(work, types.intp, bound), lower


@intrinsic
def _halfway(typing: Any, low: Any, high: Any) -> Any:
    """The number midway in the order of all positive floats, which is near the geometric mean."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), WIDTH)
        total = builder.add(*(builder.bitcast(value, words) for value in values))
        half = builder.lshr(total, ir.Constant(words, [1] * WIDTH))
        return builder.bitcast(half, values[0].type)

    return low(low, high), lower
