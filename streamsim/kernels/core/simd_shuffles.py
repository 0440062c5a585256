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
