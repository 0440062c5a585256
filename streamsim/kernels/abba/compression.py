"""ABBA's compression: extend a piece of length L while its squared error is at most tol * (L - 1).

Heights are relative to the piece's first sample. Two running sums give the error of a straight
line to any end, so a sample costs the same however long the piece.
"""

from streamsim.kernels.core.jit import Floats, Ints, inline, parallel_kernel
from streamsim.kernels.core.windows import EPSILON

# Columns of an array of pieces.
LENGTH, INCREMENT = range(2)

ROUNDING = 64 * EPSILON


@inline
def fits(length: float, height: float, squares: float, moment: float, tolerance: float) -> bool:
    """Test the line that ends at `height`, given the sums of `h * h` and `t * h` up to there."""
    line_squares = height * height * ((length + 1) * (2 * length + 1) * (1 / 6))
    error_times_length = length * squares - 2 * height * moment + line_squares
    return error_times_length <= length * (tolerance * (length - 1) + ROUNDING * squares)


@inline
def piece_end(x: Floats, start: int, last: int, tolerance: float, per_unit: float) -> int:
    """Return where the piece from `start` ends, which is `last` at the latest."""
    rest = x[start : last + 1]
    moment = (rest[1] - rest[0]) * per_unit
    squares, length = moment * moment, 1.0
    for at in range(len(rest) - 2):
        height = (rest[at + 2] - rest[0]) * per_unit
        length += 1
        squares += height * height
        moment += length * height
        if not fits(length, height, squares, moment, tolerance):
            return start + at + 1
    return last


@parallel_kernel
def compress(x: Floats, tolerance: float, per_unit: float, longest: int, knots: Ints) -> int:
    """Write the positions at which pieces meet, both ends included, and return their number."""
    knots[0] = start = 0
    count = 1
    while start < len(x) - 1:
        start = piece_end(x, start, min(start + longest, len(x) - 1), tolerance, per_unit)
        knots[count] = start
        count += 1
    return count
