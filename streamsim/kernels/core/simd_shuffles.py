"""Operations across lanes, for recurrences in which a cell depends on its neighbour."""

from typing import Any

from llvmlite import ir
from numba import types

from streamsim.kernels.core.jit import intrinsic
from streamsim.kernels.core.simd import WIDTH


@intrinsic
def shift_in(typing: Any, earlier: Any, lanes: Any) -> Any:
    """Move each lane up by one, and fill the first from the last lane of `earlier`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = list(range(lanes.count - 1, 2 * lanes.count - 1))
        return builder.shuffle_vector(*values, ir.VectorType(ir.IntType(32), lanes.count)(order))

    return lanes(earlier, lanes), build


@intrinsic
def keep_within(typing: Any, lanes: Any, places: Any, counts: Any) -> Any:
    """Put infinity in each float64 lane unless `0 <= place < count` there."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        inside = builder.icmp_unsigned("<", values[1], values[2])
        infinite = ir.VectorType(context.get_value_type(types.float64), WIDTH)(
            [float("inf")] * WIDTH
        )
        return builder.select(inside, values[0], infinite)

    return lanes(lanes, places, counts), build


@intrinsic
def interleave(typing: Any, a: Any, b: Any, piece: Any, span: Any) -> Any:
    """Return two vectors that take `piece` lanes from `a` and from `b` in turn.

    Of each `span` lanes, the first vector takes the lower half and the second the upper. Both
    counts must be constants.
    """
    if not isinstance(piece, types.IntegerLiteral) or not isinstance(span, types.IntegerLiteral):
        return None
    size, width = piece.literal_value, span.literal_value

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = []
        for half in (0, width // 2):
            order = [
                side + first + at + lane
                for first in range(half, a.count, width)
                for at in range(0, width // 2, size)
                for side in (0, a.count)
                for lane in range(size)
            ]
            mask = ir.VectorType(ir.IntType(32), a.count)(order)
            halves.append(builder.shuffle_vector(values[0], values[1], mask))
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(a, 2)(a, b, piece, span), build
