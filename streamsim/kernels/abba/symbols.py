"""Give pieces their symbols: all at once as fABBA does, or one by one in a stream."""

import math

import numpy as np

from streamsim.kernels.abba.compression import INCREMENT, LENGTH, fits
from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.windows import EPSILON, cleaned

NO_SYMBOL = -1
NORM = 2  # the column that a point or leader has after those of a piece
NORM_DIGITS = 9  # norms are rounded, so that a change of units cannot reorder equal ones

_NORM_SLACK = 2 * 10.0**-NORM_DIGITS


@inline
def _first_near(leaders: Floats, point: Floats, alpha: float) -> int:
    """Search leaders, in order of norm, until the norms differ by more than alpha."""
    for number in range(len(leaders)):
        if leaders[number, NORM] - point[NORM] > alpha + _NORM_SLACK:
            break
        across = leaders[number, LENGTH] - point[LENGTH]
        up = leaders[number, INCREMENT] - point[INCREMENT]
        if across * across + up * up <= alpha * alpha:
            return number
    return NO_SYMBOL


@kernel
def aggregate(
    points: Floats, order: Ints, alpha: float, leaders: Floats, count: int, labels: Ints
) -> int:
    """Give each point the first leader within alpha, and return the number of leaders.

    A point without one becomes a leader while there is room. Taken in order of norm, this is the
    same as each leader in turn claiming the unassigned points near it.
    """
    first = 0
    for at in order:
        while first < count and points[at, NORM] - leaders[first, NORM] > alpha + _NORM_SLACK:
            first += 1
        near = _first_near(leaders[first:count], points[at], alpha)
        if near == NO_SYMBOL and count < len(leaders):
            for column in (LENGTH, INCREMENT, NORM):
                leaders[count, column] = points[at, column]
            near, count = count - first, count + 1
        labels[at] = NO_SYMBOL if near == NO_SYMBOL else first + near
    return count


@inline
def mismatch(meaning: Floats, length: float, increment: float, span: float, unit: float) -> float:
    """Return a piece's squared gap to a symbol, relative to the symbol's own size.

    Symbols shorter than `span`, or lower than `unit`, count as that large.
    """
    across = (length - meaning[LENGTH]) / max(meaning[LENGTH], span)
    rise = increment - meaning[INCREMENT]
    up = rise / max(abs(meaning[INCREMENT]), unit) if rise else 0.0
    return float(across * across + up * up)


@helper
def name_piece(
    meanings: Floats,
    count: int,
    length: float,
    increment: float,
    span: float,
    unit: float,
    alpha: float,
) -> int:
    """Return the closest symbol, or `count` for a new one if none is in reach and there is room."""
    best, least = 0, math.inf
    for symbol in range(count):
        gap = mismatch(meanings[symbol], length, increment, span, unit)
        if gap < least:
            best, least = symbol, gap
    if least <= alpha * alpha or count == len(meanings):
        return best
    meanings[count, LENGTH], meanings[count, INCREMENT] = length, increment
    return count


@kernel
def name_pieces(
    pieces: Floats, span: float, unit: float, alpha: float, meanings: Floats, labels: Ints
) -> int:
    """Name pieces in turn from an empty alphabet, and return its size."""
    count = 0
    for at in range(len(pieces)):
        length, increment = pieces[at, LENGTH], pieces[at, INCREMENT]
        labels[at] = name_piece(meanings, count, length, increment, span, unit, alpha)
        count = max(count, labels[at] + 1)
    return count


# `scale` is 0 where the stream's own spread stands for it. `length` is -1 if no piece is open.
# The spread comes from two staggered sets of sums, so that an outlier is gone within `history`.
STREAM = np.dtype(
    [(name, "f8") for name in ("tol", "alpha", "scale", "variance")]
    + [(name, "f8") for name in ("origin", "last", "squares", "moment")]
    + [(name, "i8") for name in ("max_length", "history", "seen", "length", "symbols")]
    + [(age + name, "f8") for age in ("old_", "new_") for name in ("n", "base", "sum", "squares")]
)

PIECE = np.dtype(
    [("symbol", "i8"), ("start", "i8"), ("length", "i8"), ("level", "f8"), ("increment", "f8")]
)

_FLAT = 64 * EPSILON
SHORT_SPAN = 4.0  # below this length, a sample more or less is no reason for a new symbol


@inline
def _track_variance(s: Record, value: float) -> None:
    if s.new_n == 0:
        s.new_base = value
        s.old_base = s.old_base if s.old_n else value
    old, new = value - s.old_base, value - s.new_base
    s.old_n, s.old_sum, s.old_squares = s.old_n + 1, s.old_sum + old, s.old_squares + old * old
    s.new_n, s.new_sum, s.new_squares = s.new_n + 1, s.new_sum + new, s.new_squares + new * new
    # The floor makes one piece of a stream that moves only by rounding.
    share, floor = 1 / s.old_n, _FLAT * value
    mean = s.old_sum * share
    s.variance = max(s.old_squares * share - mean * mean, floor * floor)
    if 2 * s.new_n >= s.history:
        s.old_n, s.old_base = s.new_n, s.new_base
        s.old_sum, s.old_squares = s.new_sum, s.new_squares
        s.new_n = s.new_sum = s.new_squares = 0.0


@helper
def _close(s: Record, meanings: Floats, piece: Record) -> None:
    """End the open piece at the latest sample, where the next one starts."""
    piece.start, piece.length = s.seen - 1 - s.length, s.length
    piece.level, piece.increment = s.origin, s.last - s.origin
    unit, length = math.sqrt(s.variance), float(s.length)
    symbol = name_piece(meanings, s.symbols, length, piece.increment, SHORT_SPAN, unit, s.alpha)
    piece.symbol, s.symbols = symbol, max(s.symbols, symbol + 1)
    s.origin, s.length, s.squares, s.moment = s.last, 0, 0.0, 0.0


@inline
def _extends(s: Record, value: float) -> bool:
    height, length = value - s.origin, s.length + 1.0
    squares, moment = s.squares + height * height, s.moment + length * height
    if s.length and not fits(length, height, squares, moment, s.tol * s.variance):
        return False
    s.length, s.squares, s.moment = s.length + 1, squares, moment
    return True


@kernel
def advance(x: Floats, streams: Records, meanings: Floats, pieces: Records) -> int:
    """Take samples, and return how many pieces they completed: at most one each."""
    s, count = streams[0], 0
    for at in range(len(x)):
        value = cleaned(x[at])
        missing = math.isnan(value)
        if not missing and not s.scale:
            _track_variance(s, value)
        if s.length < 0:
            s.origin, s.length = value, 0
        elif missing or s.length == s.max_length or not _extends(s, value):
            if s.length:
                _close(s, meanings, pieces[count])
                count += 1
            if not missing:
                _extends(s, value)
        s.length = -1 if missing else s.length
        s.last, s.seen = value, s.seen + 1
    return count


@kernel
def flush(streams: Records, meanings: Floats, pieces: Records) -> int:
    if streams[0].length < 1:
        return 0
    _close(streams[0], meanings, pieces[0])
    return 1
