"""`Lanes`: `WIDTH` floats that compiled code treats as one number, held in vector registers.

Robust methods repeat one small computation for hundreds of directions or starts. Each gets a
lane, and a *block*, an array of shape (n, WIDTH), holds n values for each. LLVM maps the vectors
onto whatever units the processor has. In single precision there are twice as many lanes; those
serve to find a rank or a candidate, never a value.

Lanes support ``+ - * /``, ``abs`` and comparisons, with each other and with plain numbers.
Comparisons give a mask, for `where`, `any_lane`, ``&`` and ``|``. The functions here also take
plain numbers alone, so that one kernel can serve both. All of this exists only inside compiled
functions. The `emit_` functions write LLVM code, for intrinsics here and elsewhere.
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


class _Vector(types.Type):
    """As many values as there are lanes of `number`, each of the LLVM type `element`."""

    def __init__(self, name: str, number: Any, element: Any) -> None:
        super().__init__(name)
        self.number = number
        self.llvm = ir.VectorType(element, WIDTH * 64 // number.bitwidth)


class _LanesType(_Vector):
    pass


class _MaskType(_Vector):
    pass


_LANES = {
    types.float64: _LanesType("Lanes", types.float64, ir.DoubleType()),
    types.float32: _LanesType("SingleLanes", types.float32, ir.FloatType()),
}
_MASKS = {
    number: _MaskType(f"{kind}Mask", number, ir.IntType(1)) for number, kind in _LANES.items()
}
# Single lanes can also be kept as 16-bit integers: `store` rounds them, and caps them at the top.
_SHORTS = ir.VectorType(ir.IntType(16), 2 * WIDTH)
_LOADED = {**_LANES, types.int16: _LANES[types.float32]}
for _class in _LanesType, _MaskType:
    register_model(_class)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _common(*kinds: Any) -> Any:
    """The type of a result: the lanes among the operands or of their mask, or else a number."""
    vectors = (_LANES[kind.number] for kind in kinds if isinstance(kind, _Vector))
    return next(vectors, types.float64)


def emit_shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    """The lanes named by `order`, where those of `second` count on from those of `first`."""
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(first, second, indices)


def _converted(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    """`value` as the `target` type: a plain number is copied to every lane."""
    if not isinstance(kind, types.Number):
        return value
    if not isinstance(target, _Vector):
        return context.cast(builder, value, kind, target)
    number = context.cast(builder, value, kind, target.number)
    first = builder.insert_element(ir.Constant(target.llvm, None), number, ir.IntType(32)(0))
    return emit_shuffle(builder, first, first, [0] * target.llvm.count)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = _common(*signature.args, signature.return_type)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_converted(context, builder, *each, target) for each in operands))

    return lower


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        kind = value.type
        suffix = getattr(kind, "element", kind).intrinsic_name
        if isinstance(kind, ir.VectorType):
            suffix = f"v{kind.count}{suffix}"
        declared = ir.FunctionType(kind, [kind]), f"llvm.{name}.{suffix}"
        return builder.call(cgutils.get_or_insert_function(builder.module, *declared), [value])

    return emit


def _define_operator(
    function: Any, results: Any, emit: Callable[..., Any], on: type[_Vector] = _LanesType
) -> None:
    def typer(left: Any, right: Any) -> Any:
        vectors = [kind for kind in {left, right} if not isinstance(kind, types.Number)]
        fits = len(vectors) == 1 and isinstance(vectors[0], on)
        return results[vectors[0].number] if fits else None

    type_callable(function)(lambda context: typer)
    for kinds in ((on, on), (on, types.Number), (types.Number, on)):
        lower_builtin(function, *kinds)(_lowering(emit))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=("contract",))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right)


def emit_extreme(sign: str) -> Callable[..., Any]:
    """The emitter of each lane's minimum for "<", or of its maximum for ">"."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        whole = isinstance(getattr(a.type, "element", None), ir.IntType)
        compare = builder.icmp_signed if whole else builder.fcmp_ordered
        return builder.select(compare(sign, a, b), a, b)

    return emit


for _name, _code in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _form in (_name, f"i{_name}"):
        _define_operator(getattr(operator, _form), _LANES, _arithmetic(_code))
for _name, _code in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _define_operator(getattr(operator, _name), _MASKS, _comparison(_code))
_define_operator(operator.and_, _MASKS, lambda builder, a, b: builder.and_(a, b), on=_MaskType)
_define_operator(operator.or_, _MASKS, lambda builder, a, b: builder.or_(a, b), on=_MaskType)
type_callable(abs)(lambda context: lambda value: value if isinstance(value, _LanesType) else None)
lower_builtin(abs, _LanesType)(_lowering(_llvm_function("fabs")))


def emit_address(context: Any, builder: Any, signature: Any, values: Any, kind: Any = None) -> Any:
    """The pointer to lanes, or to another `kind`. With bounds checks on, both ends are checked."""
    array_type, index_type = signature.args[:2]
    kind = _LOADED[array_type.dtype] if kind is None else kind
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        given = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        given = [(values[1], index_type)]
    index = [context.cast(builder, value, its_type, types.intp) for value, its_type in given]
    if len(index) < array_type.ndim:
        index.append(context.get_constant(types.intp, 0))
    checked = context.enable_boundscheck
    if checked and isinstance(kind, _Vector):
        last = [*index[:-1], builder.add(index[-1], index[-1].type(kind.llvm.count - 1))]
        cgutils.get_item_pointer(context, builder, array_type, array, last, boundscheck=True)
    first = cgutils.get_item_pointer(
        context, builder, array_type, array, index, boundscheck=checked
    )
    stored = _SHORTS if array_type.dtype == types.int16 else context.get_value_type(kind)
    return builder.bitcast(first, stored.as_pointer())


def _accessors(at_whole_index: Callable[[Any], Any]) -> tuple[Any, Any]:
    """The intrinsics that read and write a C-ordered array. Without its last index, a row is lanes.

    `at_whole_index(dtype)` is the type that they find where no index is left out.
    """

    def found(array: Any, index: Any) -> Any:
        left_out = array.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
        if array.layout != "C" or array.dtype not in _LOADED or left_out not in (0, 1):
            return None
        return _LOADED[array.dtype] if left_out else at_whole_index(array.dtype)

    @intrinsic
    def read(typing: Any, array: Any, index: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            held = builder.load(emit_address(context, builder, signature, values, kind), align=2)
            return builder.sitofp(held, kind.llvm) if held.type == _SHORTS else held

        kind = found(array, index)
        return None if kind is None else (kind(array, index), lower)

    @intrinsic
    def write(typing: Any, array: Any, index: Any, value: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            new = _converted(context, builder, values[2], signature.args[2], kind)
            if array.dtype == types.int16:
                new = emit_extreme("<")(builder, new, kind.llvm([2.0**15 - 1] * _SHORTS.count))
                new = builder.fptosi(_llvm_function("rint")(builder, new), _SHORTS)
            builder.store(new, emit_address(context, builder, signature, values, kind), align=2)
            return context.get_dummy_value()

        kind = found(array, index)
        fits = kind is not None and array.mutable
        return (types.none(array, index, value), lower) if fits else None

    return read, write


# load(array, index) gives the lanes that start at `index`; store(array, index, value) writes them.
load, store = _accessors(_LOADED.get)
# The same for a kernel that serves one matrix, of numbers, and a block of them, of lanes.
entry, set_entry = _accessors(lambda number: number)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Lanes that all hold `number`, in its precision."""
    lanes = _LANES.get(number, _LANES[types.float64])
    return lanes(number), _lowering(lambda builder, vector: vector)


@intrinsic
def like(typing: Any, model: Any, number: Any) -> Any:
    """`number`, with the type of `model`."""
    return model(model, number), _lowering(lambda builder, _, vector: vector)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `mask` holds, and `other` elsewhere."""
    signature = _common(mask, chosen, other)(mask, chosen, other)
    return signature, _lowering(lambda builder, *parts: builder.select(*parts))


@intrinsic
def minimum(typing: Any, first: Any, second: Any) -> Any:
    """The smaller value in each lane; `second` where either is NaN."""
    return _common(first, second)(first, second), _lowering(emit_extreme("<"))


@intrinsic
def maximum(typing: Any, first: Any, second: Any) -> Any:
    """The larger value in each lane; `second` where either is NaN."""
    return _common(first, second)(first, second), _lowering(emit_extreme(">"))


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    """The square root in each lane."""
    return _common(value)(value), _lowering(_llvm_function("sqrt"))


@intrinsic
def log(typing: Any, value: Any) -> Any:
    """The natural logarithm in each lane. The lanes take turns, so this is slow."""
    return _common(value)(value), _lowering(_llvm_function("log"))


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether `mask` holds in some lane."""

    def emit(builder: Any, bits: Any) -> Any:
        word = ir.IntType(getattr(bits.type, "count", 1))
        return builder.icmp_unsigned("!=", builder.bitcast(bits, word), word(0))

    return types.boolean(mask), _lowering(emit)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        shift = count = vector.type.count
        while shift := shift // 2:
            partner = emit_shuffle(builder, vector, vector, [lane ^ shift for lane in range(count)])
            vector = combine(builder, vector, partner)
        return builder.extract_element(vector, ir.IntType(32)(0))

    @intrinsic
    def across(typing: Any, value: Any) -> Any:
        return value.number(value), _lowering(emit)

    return across


lane_sum = _across_lanes(lambda builder, a, b: builder.fadd(a, b))
lane_max = _across_lanes(emit_extreme(">"))
