"""`Lanes`: `WIDTH` floats that compiled code treats as one number, held in vector registers.

Robust methods repeat one small computation for hundreds of directions or starts. Each gets a
lane, and a *block*, an array of shape (n, WIDTH), holds n values for each. LLVM maps the vectors
onto whatever units the processor has.

Lanes support ``+ - * /``, ``abs`` and comparisons, with each other and with plain numbers.
Comparisons give a mask, for `where`, `any_lane`, ``&`` and ``|``. All of this exists only inside
compiled functions. The `emit_` functions write LLVM code, for intrinsics here and elsewhere.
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


def emit_shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    """The lanes named by `order`, where those of `second` count from `WIDTH`."""
    return builder.shuffle_vector(first, second, ir.Constant(_INDICES, order))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors: a plain number is copied to every lane."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if isinstance(kind, types.Number):
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
            value = emit_shuffle(builder, first, first, [0] * WIDTH)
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


def emit_extreme(sign: str) -> Callable[..., Any]:
    """The emitter of each lane's minimum for "<", or of its maximum for ">"."""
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


def emit_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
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
        return builder.load(emit_address(context, builder, signature, values), align=8)

    return (_lanes(array, index), lower) if _addressable(array, index) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or one number to every lane, where `load` would read."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _operands(context, builder, types.none(signature.args[2]), values[2:])[0]
        builder.store(vector, emit_address(context, builder, signature, values), align=8)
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
    return _lanes(first, second), _lowering(emit_extreme("<"))


@intrinsic
def maximum(typing: Any, first: Any, second: Any) -> Any:
    """The larger value in each lane; `second` where either is NaN."""
    return _lanes(first, second), _lowering(emit_extreme(">"))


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
            partner = emit_shuffle(builder, vector, vector, [lane ^ shift for lane in range(WIDTH)])
            vector = builder.fadd(vector, partner)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(value), _lowering(emit)
