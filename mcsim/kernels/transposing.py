"""Turn a table of rows into one of columns, a tile of lanes at a time."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mcsim.contracts import Floats
from mcsim.kernels.jit import kernel
from mcsim.kernels.lanes import WIDTH, emit_address, emit_shuffle

# Rows transposed together, which stay in the cache.
_BAND = 128


def transpose(X: np.ndarray, columns: Floats) -> None:
    """Write the p columns of `X` to the first p rows of `columns`."""
    if min(X.shape) >= WIDTH and X.flags.c_contiguous and X.dtype == np.float64:
        _transpose(X, columns)
    else:
        columns[: X.shape[1]] = X.T


@kernel
def _transpose(X: Floats, columns: Floats) -> None:
    """Several times faster than NumPy's copy. Tiles at an edge overlap their neighbours."""
    n, p = X.shape
    for first in range(0, n, _BAND):
        for j in range(0, p, WIDTH):
            for i in range(first, min(first + _BAND, n), WIDTH):
                _transpose_tile(X, columns, min(i, n - WIDTH), min(j, p - WIDTH))


@intrinsic
def _transpose_tile(typing: Any, source: Any, out: Any, i: Any, j: Any) -> Any:
    """Copy the WIDTH × WIDTH tile at source[i, j] to out[j, i], transposed."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def rows(array: int, top: Any, left: Any) -> list[Any]:
            kinds = types.none(signature.args[array], types.UniTuple(types.intp, 2))
            places = ((builder.add(top, top.type(row)), left) for row in range(WIDTH))
            indices = (cgutils.pack_array(builder, place) for place in places)
            return [emit_address(context, builder, kinds, (values[array], at)) for at in indices]

        held = [builder.load(row, align=8) for row in rows(0, values[2], values[3])]
        # Interleaving the first half of the rows with the second, log2(WIDTH) times, transposes.
        half = WIDTH // 2
        orders = [[low + k // 2 + k % 2 * WIDTH for k in range(WIDTH)] for low in (0, half)]
        for _ in range(half.bit_length()):
            held = [
                emit_shuffle(builder, held[row], held[row + half], order)
                for row in range(half)
                for order in orders
            ]
        for vector, row in zip(held, rows(1, values[3], values[2]), strict=True):
            builder.store(vector, row, align=8)
        return context.get_dummy_value()

    return types.none(source, out, types.intp, types.intp), lower
