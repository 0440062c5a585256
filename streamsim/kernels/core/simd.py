"""A 64-byte vector type for kernels: eight float64 or int64 values, or sixteen float32.

A compiler vectorises a sum only if it may reorder it, and the order then depends on the
processor. Here the order is in the source, and LLVM maps each operation to whatever registers
the machine has. Lanes take `+`, `-` and `*` with one another and with scalars.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from streamsim.kernels.core.jit import intrinsic

Lanes = Any  # for annotations: lanes exist only inside compiled code

WIDTH = 8
SINGLE_WIDTH = 16
TAG_BITS = 22
TAG_MASK = (1 << TAG_BITS) - 1

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 512 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _spread(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT32, count)(None))


def _first(builder: Any, wanted: Any, count: int) -> Any:
    ramp = ir.VectorType(_INT64, count)(list(range(count)))
    return builder.icmp_signed("<", ramp, _spread(builder, wanted, count))


def _call(builder: Any, name: str, kind: Any, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    full_name = "llvm." + name.format(f"v{kind.count}{kind.element.intrinsic_name}")
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), operands
    )


def _address(
    context: Any, builder: Any, signature: Any, values: Any, vector: Any, span: Any
) -> Any:
    """Point at `array[index]`. With bounds checking on, all `span` elements must exist."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    is_tuple = isinstance(index_type, types.BaseTuple)
    parts = cgutils.unpack_tuple(builder, values[1]) if is_tuple else [values[1]]
    if context.enable_boundscheck:
        last = builder.add(parts[-1], builder.sub(span, _INT64(1)))
        for index in (parts, [*parts[:-1], last]):
            cgutils.get_item_pointer(context, builder, array_type, array, index, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, parts)
    return builder.bitcast(pointer, vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Read consecutive elements along the last axis of a C-ordered array."""
    lanes = _LanesType(array.dtype)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(lanes)
        address = _address(context, builder, signature, values, vector, _INT64(lanes.count))
        return builder.load(address, align=1, typ=vector)

    return lanes(array, index), build


@intrinsic
def load_first(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Read only `count` elements, from 1 to the width. The other lanes are 0."""
    lanes = _LanesType(array.dtype)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(lanes)
        address = _address(context, builder, signature, values, vector, values[2])
        mask = _first(builder, values[2], lanes.count)
        operands = address, _INT32(1), mask, vector(None)
        return _call(builder, "masked.load.{}.p0", vector, vector, *operands)

    return lanes(array, index, types.int64), build


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write every lane, rounding to float32 if that is what the array holds."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(context.get_value_type(array.dtype), lanes.count)
        address = _address(context, builder, signature, values, vector, _INT64(lanes.count))
        builder.store(builder.fptrunc(values[2], vector), address, align=1)

    return types.void(array, index, lanes), build


@intrinsic
def store_first(typing: Any, array: Any, index: Any, lanes: Any, count: Any) -> Any:
    """Write only the first `count` lanes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = values[2].type
        address = _address(context, builder, signature, values, vector, values[3])
        operands = values[2], address, _INT32(1), _first(builder, values[3], lanes.count)
        _call(builder, "masked.store.{}.p0", vector, ir.VoidType(), *operands)

    return types.void(array, index, lanes, types.int64), build


def _lanewise(result: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """Type and build an operation on lanes and scalars; scalars go to every lane."""
    lanes = next(kind for kind in (*operands, result) if isinstance(kind, _LanesType))

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value
            if isinstance(kind, _LanesType)
            else _spread(builder, context.cast(builder, value, kind, lanes.dtype), lanes.count)
            for kind, value in zip(operands, values, strict=True)
        ]
        return emit(builder, *vectors)

    return (result or lanes)(*operands), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """Put one value in every lane."""
    return _lanewise(_LanesType(value), (value,), lambda builder, vector: vector)


@intrinsic
def ramp(typing: Any, first: Any) -> Any:
    """Count up from `first`, in int64 lanes."""
    steps = ir.VectorType(_INT64, WIDTH)(list(range(WIDTH)))
    return _lanewise(_LanesType(types.int64), (first,), lambda builder, v: builder.add(v, steps))


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c` with one rounding."""
    return _lanewise(None, (a, b, c), lambda at, *v: _call(at, "fma.{}", v[0].type, v[0].type, *v))


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """Return the smaller in each lane, or `b` where either is NaN."""
    return _lanewise(None, (a, b), _pick("<"))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """Return the larger in each lane, or `b` where either is NaN."""
    return _lanewise(None, (a, b), _pick(">"))


@intrinsic
def keep_first(typing: Any, lanes: Any, count: Any, filler: Any) -> Any:
    """Replace the lanes from `count` on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = _first(builder, values[1], lanes.count)
        return builder.select(mask, values[0], _spread(builder, values[2], lanes.count))

    return lanes(lanes, types.int64, lanes.dtype), build


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            sides = (ir.VectorType(_INT32, half)(list(range(at, at + half))) for at in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, s) for s in sides))
        return builder.extract_element(vector, _INT32(0))

    return emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """Add the lanes up, in a fixed order."""
    return _lanewise(lanes.dtype, (lanes,), _fold(ir.IRBuilder.fadd))


@intrinsic
def least(typing: Any, lanes: Any) -> Any:
    """Return the smallest lane."""
    return _lanewise(lanes.dtype, (lanes,), _fold(_pick("<")))


@intrinsic
def not_below(typing: Any, a: Any, b: Any) -> Any:
    """Return a bit for each lane, set unless `a < b`. NaN sets it."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        flags = builder.fcmp_unordered(">=", left, right)
        return builder.zext(builder.bitcast(flags, ir.IntType(left.type.count)), _INT64)

    return _lanewise(types.int64, (a, b), emit)


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """Return how many bits of a whole number are set."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def tag(typing: Any, costs: Any, indexes: Any) -> Any:
    """Put indexes in the lowest bits of positive costs, so that `minimum` finds an arg-min."""

    def emit(builder: Any, cost: Any, index: Any) -> Any:
        high = builder.and_(builder.bitcast(cost, index.type), index.type([~TAG_MASK] * WIDTH))
        return builder.bitcast(builder.or_(high, index), cost.type)

    return _lanewise(None, (costs, indexes), emit)


def _define_operator(symbol: Any, name: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        whole = isinstance(left.type.element, ir.IntType)
        return getattr(builder, name if whole else "f" + name)(left, right)

    def result_type(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, _LanesType)), None)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(None, signature.args, emit)[1](context, builder, signature, values)

    type_callable(symbol)(lambda context: result_type)
    for kinds in ((_LanesType,) * 2, (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(symbol, *kinds)(build)


for _name, _instruction in (("add", "add"), ("sub", "sub"), ("mul", "mul"), ("truediv", "div")):
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, "i" + _name), _instruction)
