"""`Lanes`: `WIDTH` floats that compiled code treats as one number, held in vector registers.

Robust methods repeat one small computation for hundreds of directions or starts. Each gets a
lane, and a *block*, an array of shape (n, WIDTH), holds n values for each. LLVM maps the vectors
onto whatever units the processor has.

Lanes support ``+ - * /``, ``abs`` and comparisons, with each other and with plain numbers.
Comparisons give a mask, for `where`, `any_lane`, ``&`` and ``|``. All of this exists only inside
compiled functions.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8

Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    pass


class _MaskType(types.Type):
    pass


_lanes = _LanesType("Lanes")
_mask = _MaskType("LaneMask")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _BITS))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INDICES, order))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors: a plain number is copied to every lane."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if isinstance(kind, types.Number):
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
            value = _shuffle(builder, first, [0] * WIDTH)
        vectors.append(value)
    return vectors


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: emit(builder, *_operands(context, builder, *call))


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, [vector])

    return emit


def _define_operator(
    function: Any, result: Any, emit: Callable[..., Any], on: Any = _lanes
) -> None:
    def typer(left: Any, right: Any) -> Any:
        fits = all(kind == on or isinstance(kind, types.Number) for kind in (left, right))
        return result if fits and on in (left, right) else None

    type_callable(function)(lambda context: typer)
    for kinds in ((on, on), (on, types.Number), (types.Number, on)):
        lower_builtin(function, *kinds)(_lowering(emit))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=("contract",))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


for _name, _code in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _form in (_name, f"i{_name}"):
        _define_operator(getattr(operator, _form), _lanes, _arithmetic(_code))
for _name, _code in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _define_operator(getattr(operator, _name), _mask, _comparison(_code))
_define_operator(operator.and_, _mask, lambda builder, a, b: builder.and_(a, b), on=_mask)
_define_operator(operator.or_, _mask, lambda builder, a, b: builder.or_(a, b), on=_mask)
type_callable(abs)(lambda context: lambda value: _lanes if value == _lanes else None)
lower_builtin(abs, _lanes)(_lowering(_llvm_function("fabs")))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The pointer for `load` and `store`. With bounds checks on, both ends are checked."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        given = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        given = [(values[1], index_type)]
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    if len(index) < array_type.ndim:
        index.append(context.get_constant(types.intp, 0))
    last = builder.add(index[-1], context.get_constant(types.intp, WIDTH - 1))
    for place in ([*index[:-1], last], index):
        pointer = cgutils.get_item_pointer(
            context, builder, array_type, array, place, boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _addressable(array: Any, index: Any) -> bool:
    count = len(index) if isinstance(index, types.BaseTuple) else 1
    return array.layout == "C" and array.dtype == types.float64 and array.ndim - count in (0, 1)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`WIDTH` adjacent values of a C-ordered array, from `index` on; a last index of 0 may go."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return (_lanes(array, index), lower) if _addressable(array, index) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or one number to every lane, where `load` would read."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _operands(context, builder, types.none(signature.args[2]), values[2:])[0]
        builder.store(vector, _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    fits = _addressable(array, index) and array.mutable
    return (types.none(array, index, value), lower) if fits else None


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Lanes that all hold `number`."""
    return _lanes(number), _lowering(lambda builder, vector: vector)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `mask` holds, and `other` elsewhere."""
    return _lanes(mask, chosen, other), _lowering(lambda builder, *parts: builder.select(*parts))


@intrinsic
def minimum(typing: Any, first: Any, second: Any) -> Any:
    """The smaller value in each lane; `second` where either is NaN."""
    return _lanes(first, second), _lowering(_extreme("<"))


@intrinsic
def maximum(typing: Any, first: Any, second: Any) -> Any:
    """The larger value in each lane; `second` where either is NaN."""
    return _lanes(first, second), _lowering(_extreme(">"))


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    """The square root in each lane."""
    return _lanes(value), _lowering(_llvm_function("sqrt"))


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether `mask` holds in some lane."""

    def emit(builder: Any, bits: Any) -> Any:
        word = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(bits, word), word(0))

    return types.boolean(mask), _lowering(emit)


@intrinsic
def lane_sum(typing: Any, value: Any) -> Any:
    """The sum over the lanes."""

    def emit(builder: Any, vector: Any) -> Any:
        shift = WIDTH
        while shift := shift // 2:
            partner = _shuffle(builder, vector, [lane ^ shift for lane in range(WIDTH)])
            vector = builder.fadd(vector, partner)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(value), _lowering(emit)


def comparator_network(pairs: list[tuple[int, int]]) -> Any:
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
            builder.load(_address(context, builder, reading, (source, row)), align=8)
            for row in rows
        ]
        for a, b in pairs:
            held[a], held[b] = (_extreme(sign)(builder, held[a], held[b]) for sign in "<>")
        for row, vector in zip(rows, held, strict=True):
            builder.store(vector, _address(context, builder, writing, (out, row)), align=8)
        return context.get_dummy_value()

    @intrinsic
    def network(
        typing: Any, source: Any, out: Any, low: Any, high: Any, step: Any, last: Any
    ) -> Any:
        return types.none(source, out, *[types.intp] * 4), lower

    return network


@intrinsic
def transpose_tile(typing: Any, source: Any, out: Any, i: Any, j: Any) -> Any:
    """Copy the WIDTH × WIDTH tile at source[i, j] to out[j, i], transposed."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def rows(array: int, top: Any, left: Any) -> list[Any]:
            kinds = types.none(signature.args[array], types.UniTuple(types.intp, 2))
            places = ((builder.add(top, top.type(row)), left) for row in range(WIDTH))
            indices = (cgutils.pack_array(builder, place) for place in places)
            return [_address(context, builder, kinds, (values[array], at)) for at in indices]

        held = [builder.load(row, align=8) for row in rows(0, values[2], values[3])]
        # Interleaving the first half of the rows with the second, log2(WIDTH) times, transposes.
        half = WIDTH // 2
        orders = [[low + k // 2 + k % 2 * WIDTH for k in range(WIDTH)] for low in (0, half)]
        for _ in range(half.bit_length()):
            held = [
                builder.shuffle_vector(held[row], held[row + half], ir.Constant(_INDICES, order))
                for row in range(half)
                for order in orders
            ]
        for vector, row in zip(held, rows(1, values[3], values[2]), strict=True):
            builder.store(vector, row, align=8)
        return context.get_dummy_value()

    return types.none(source, out, types.intp, types.intp), lower
