"""Dynamic time warping, swept along anti-diagonals, between samples or between segments.

The cells of one anti-diagonal do not depend on each other. With the second sequence reversed,
they and their predecessors lie side by side in memory.

The *features* of a sample are its channels. Those of a segment are its length, then each channel's
lowest and highest value.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core import simd
from streamsim.kernels.core.jit import Floats, Ints, helper, inline, parallel_kernel
from streamsim.kernels.core.simd import WIDTH, Lanes, fma, load, maximum, minimum, splat, store
from streamsim.kernels.core.simd_shuffles import keep_within, shift_in
from streamsim.kernels.core.windows import LARGEST_VALUE

MARGIN = 2 * WIDTH  # unused elements at each end of a table's rows
DIAGONALS = 2  # rows of a table before the features

FIRST, LAST = range(2)  # rows of a scope

# Bands other than a width in samples.
UNBOUNDED = 1 << 40
ITAKURA = -1

_TRIM_EVERY = 16


class WarpSpace(NamedTuple):
    table: Floats  # two anti-diagonals, then a row of each sequence for every feature
    scope: Ints  # the first and last column that a path may visit in each row
    cells: Floats  # every cell's cost, to trace a path; empty if none is wanted
    places: Ints  # where in `cells` each anti-diagonal's row 0 would be


@inline
def _columns(row: int, rows: int, columns: int, band: int) -> tuple[int, int]:
    if band != ITAKURA:
        first, last = row - band - max(rows - columns, 0), row + band + max(columns - rows, 0)
    elif rows == 1:
        first, last = 0, columns
    else:
        # Slopes from 1/2 to 2 of the diagonal's, and the diagonal itself, so that a path exists.
        along, whole = row * (columns - 1), (rows - 1) * (columns - 1)
        longer = max(rows, columns) - 1
        low = min(max(along, 4 * along - 2 * whole), 2 * along - longer)
        high = max(min(4 * along, whole + along), 2 * along + longer)
        first, last = -(-low // (2 * rows - 2)), high // (2 * rows - 2)
    return max(first, 0), min(last, columns - 1)


@inline
def segment_count(length: int, shift: int) -> int:
    return ((length - 1) >> shift) + 1


@helper
def fill_scope(rows: int, columns: int, band: int, shift: int, scope: Ints) -> None:
    """Allow each pair of segments, of `1 << shift` samples, that holds a pair within the band."""
    count = segment_count(rows, shift)
    for row in range(count):
        top, bottom = row << shift, min((row + 1) << shift, rows) - 1
        scope[FIRST, row] = _columns(top, rows, columns, band)[0] >> shift
        scope[LAST, row] = _columns(bottom, rows, columns, band)[1] >> shift
    scope[FIRST, count] = UNBOUNDED


@helper
def lay(features: Floats, begin: int, count: int, second: bool, table: Floats) -> None:
    """Copy `count` columns of features into a table, as its first or second sequence."""
    for feature in range(len(features)):
        source = features[feature, begin : begin + count]
        target = table[DIAGONALS + 2 * feature + second, MARGIN:]
        if second:
            for at in range(count):
                target[at] = source[np.uint64(count - 1 - at)]
        else:
            for at in range(count):
                target[at] = source[at]


@inline
def _add_costs(
    best: Lanes, table: Floats, at: int, across: int, channels: int, segments: bool
) -> Lanes:
    if not segments:
        for row in range(DIAGONALS, DIAGONALS + 2 * channels, 2):
            gap = load(table, (row, at)) - load(table, (row + 1, across))
            best = fma(gap, gap, best)
        return best
    length = minimum(load(table, (DIAGONALS, at)), load(table, (DIAGONALS + 1, across)))
    for row in range(DIAGONALS + 2, DIAGONALS + 2 + 4 * channels, 4):
        above = load(table, (row, at)) - load(table, (row + 3, across))
        below = load(table, (row + 1, across)) - load(table, (row + 2, at))
        gap = maximum(maximum(above, below), 0.0)
        best = fma(gap * length, gap, best)
    return best


@inline
def _advance(
    table: Floats, older: int, low: int, high: int, skew: int, channels: int, segments: bool
) -> None:
    """Overwrite the older diagonal with the next, and put infinity on both sides of it."""
    begin = (MARGIN + low - 1) & -WIDTH
    places, count = simd.ramp(begin - MARGIN - low), splat(high + 1 - low)
    carried = splat(np.inf)
    for at in range(begin, MARGIN + high + 2, WIDTH):
        beside = load(table, (1 - older, at))
        either = minimum(beside, load(table, (older, at)))
        best = minimum(shift_in(carried, either), beside)
        costs = _add_costs(best, table, at, at + skew, channels, segments)
        store(table, (older, at), keep_within(costs, places, count))
        carried = either
        places += WIDTH


@helper
def sweep(
    space: WarpSpace, rows: int, columns: int, channels: int, segments: bool, limit: float
) -> float:
    """Return the cost of the cheapest path, or infinity if it is over `limit`.

    Cells over the limit are dropped as they appear.
    """
    table, scope, cells, places = space
    for at in range(2 * MARGIN):
        table[0, at] = table[1, at] = np.inf
    table[0, MARGIN - 1] = 0.0
    low = reach = least_column = kept = 0
    for diagonal in range(rows + columns - 1):
        older, skew = diagonal & 1, columns - 1 - diagonal
        low += low + scope[LAST, np.uint64(low)] < diagonal
        reach += reach + 1 + scope[FIRST, np.uint64(reach + 1)] <= diagonal
        high = min(reach, diagonal - least_column)
        if channels == 1 and not segments:  # with constants, the common case has no inner loop
            _advance(table, older, low, high, skew, 1, False)
        else:
            _advance(table, older, low, high, skew, channels, segments)
        if len(cells):
            places[diagonal] = kept - low
            for at in range(MARGIN + low, MARGIN + high + 1):
                cells[kept] = table[older, at]
                kept += 1
        if diagonal % _TRIM_EVERY == _TRIM_EVERY - 1 and limit < np.inf:
            # Every path crosses one of the last two diagonals, and never turns back.
            first, last = np.uint64(MARGIN + low - 1), np.uint64(MARGIN + high)
            while first <= last and min(table[0, first], table[1, first]) > limit:
                first += np.uint64(1)
            if first > last:
                return np.inf
            while min(table[0, last], table[1, last]) > limit:
                last -= np.uint64(1)
            low = max(low, int(np.int64(first)) - MARGIN)
            least_column = max(least_column, diagonal - 1 - int(np.int64(last)) + MARGIN)
    cost: float = table[(rows + columns) & 1, MARGIN + rows - 1]
    return cost if cost <= limit else np.inf


@inline
def _complete(x: Floats) -> bool:
    missing = 0
    for channel in range(len(x)):
        for at in range(x.shape[1]):
            missing += not abs(x[channel, at]) <= LARGEST_VALUE
    return missing == 0


@parallel_kernel
def pair_cost(a: Floats, b: Floats, band: int, space: WarpSpace) -> float:
    """Return the squared DTW distance, or NaN if a value is missing."""
    if not (_complete(a) and _complete(b)):
        return math.nan
    rows, columns = a.shape[1], b.shape[1]
    lay(a, 0, rows, False, space.table)
    lay(b, 0, columns, True, space.table)
    fill_scope(rows, columns, band, 0, space.scope)
    return sweep(space, rows, columns, len(a), False, math.inf)


@parallel_kernel
def scope_size(rows: int, columns: int, band: int) -> int:
    """Count the cells within a band."""
    size = 0
    for row in range(rows):
        first, last = _columns(row, rows, columns, band)
        size += last + 1 - first
    return size


@parallel_kernel
def trace(space: WarpSpace, rows: int, columns: int, path: Ints) -> int:
    """Fill the end of `path` with the cheapest path's cells, and return where they begin."""
    _, scope, cells, places = space
    row, column, at = rows - 1, columns - 1, len(path) - 1
    path[at, 0], path[at, 1] = row, column
    while row or column:
        best, best_row, best_column = np.inf, row, column
        for i, j in ((row - 1, column - 1), (row - 1, column), (row, column - 1)):
            if i >= 0 and scope[FIRST, i] <= j <= scope[LAST, i]:
                cost = cells[places[i + j] + i]
                if cost < best:
                    best, best_row, best_column = cost, i, j
        row, column, at = best_row, best_column, at - 1
        path[at, 0], path[at, 1] = row, column
    return at
