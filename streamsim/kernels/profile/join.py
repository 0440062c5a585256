"""Joins of whole series, in pieces that threads can share. `sweep` computes the cells."""

import math

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel, parallel_kernel
from streamsim.kernels.core.simd import TAG_MASK
from streamsim.kernels.core.top_k import Tree, lowest_index, lowest_value, refresh, strike
from streamsim.kernels.core.windows import EPSILON
from streamsim.kernels.profile.stampi import distance_between, is_missing
from streamsim.kernels.profile.sweep import (
    BASE,
    MISSING,
    NO_KEY,
    WEIGHT,
    Metric,
    anchor_period,
    describe,
    has_neighbor,
    sweep,
)

# A table of windows, its anchors, and how many windows it has.
Side = tuple[Floats, Ints, int]

# The largest squared distance, the zones around a row and around each of its neighbours (the
# first is -1 between two series), and 1 for the nearest neighbours or -1 for the farthest.
Terms = tuple[float, int, int, float]

# For some rows: how many neighbours each has, where they start, and their squared distances.
Neighborhoods = tuple[Ints, Ints, Floats]

_KEY_ERROR = 1e-7  # relative to a cell's scale, and well above what the keys lose


@kernel
def tabulate(
    table: Floats,
    metric: Metric,
    banned: NDArray[np.bool_],
    ban_flat: bool,
    peaks: Floats,
    anchors: Ints,
) -> int:
    """Describe every window, the banned ones as if missing, and return the number of anchors."""
    count = 0
    for window in range(len(banned)):
        anchor = describe(table, window, metric, peaks, window % anchor_period(metric[0]) == 0)
        if banned[window] or (ban_flat and metric[1] and table[0, BASE, window] == 0):
            table[0, BASE, window] = MISSING
            for channel in range(len(table)):
                table[channel, WEIGHT, window] = 0.0
        elif anchor:
            anchors[count] = window
            count += 1
    return count


@parallel_kernel
def sweep_part(
    rows: Side,
    row_range: tuple[int, int],
    columns: Side,
    shift: int,
    diagonals: tuple[int, int],
    metric: Metric,
    covariances: Floats,
    row_keys: Floats,
    column_keys: Floats,
) -> None:
    """Lower the keys of some rows, and of the columns if they have any, on some diagonals."""
    sweep(
        rows[0], rows[1], row_range, columns[0], columns[1], (0, columns[2]), shift, diagonals,
        metric, True, covariances, covariances, row_keys, column_keys,
    )  # fmt: skip


@inline
def _squared(a: Floats, i: int, b: Floats, j: int, metric: Metric) -> float:
    distance = distance_between(a, i, b, j, metric[0], metric[1])
    return distance * distance


@kernel
def measure_pairs(
    rows: Floats, columns: Floats, metric: Metric, neighbors: Ints, squares: Floats
) -> None:
    """Give each row's exact squared distance to its neighbour, or NaN where that is -1."""
    for row in range(len(neighbors)):
        column = neighbors[row]
        squares[row] = np.nan if column < 0 else _squared(rows, row, columns, column, metric)


@inline
def _to_squares(keys: Floats, bases: Floats, metric: Metric, sign: float) -> None:
    """Turn the keys that one row left on its columns into rough squared distances."""
    length, normalize = metric
    factor = sign * 2 * (length if normalize else 1)
    for at in range(len(keys)):
        cost = np.int64(np.float64(keys[at]).view(np.int64) & ~TAG_MASK).view(np.float64)
        floor = 1.0 if normalize else bases[at]
        keys[at] = (cost - floor) * factor if has_neighbor(cost) else math.inf


@helper
def _gather(
    rows: Floats,
    row: int,
    columns: Floats,
    metric: Metric,
    terms: Terms,
    tree: Tree,
    starts: Ints,
    squares: Floats,
) -> int:
    """Take a row's neighbours from the tree. Exact distances decide the threshold."""
    limit, _, zone, sign = terms
    scale = len(rows) * metric[0] if metric[1] else rows[0, BASE, row] + limit
    rough_limit = sign * limit + _KEY_ERROR * scale
    count = 0
    while count < len(starts) and lowest_value(tree) < rough_limit + 1 / MISSING:
        column = lowest_index(tree)
        square = _squared(rows, row, columns, column, metric)
        passes = sign * square <= sign * limit + 4 * EPSILON * limit
        if passes:
            starts[count], squares[count] = column, square
            count += 1
        strike(tree, column, zone if passes else 0)
    return count


@parallel_kernel
def neighborhoods(
    rows: Side,
    first: int,
    columns: Side,
    shift: int,
    metric: Metric,
    fresh: bool,
    covariances: Floats,
    terms: Terms,
    tree: Tree,
    row_key: Floats,
    found: Neighborhoods,
) -> None:
    """Find the neighbours of consecutive rows. The tree has `WIDTH` values to spare."""
    counts, starts, squares = found
    width = columns[2]
    keys, spare = tree[0][:width], tree[0][width : tree[1][1]]
    for at in range(len(counts)):
        row, counts[at] = first + at, 0
        if is_missing(rows[0], row):
            continue
        for column in range(width):
            keys[column] = NO_KEY
        sweep(
            rows[0], rows[1], (row, row + 1), columns[0], columns[1], (0, width), shift,
            (0, width - row - shift), metric, fresh and at == 0, covariances, covariances,
            row_key, tree[0],
        )  # fmt: skip
        _to_squares(keys, columns[0][0, BASE], metric, terms[3])
        for column in range(len(spare)):
            spare[column] = math.inf
        refresh(tree, 0, width)
        if terms[1] >= 0:
            strike(tree, row, terms[1])
        counts[at] = _gather(rows[0], row, columns[0], metric, terms, tree, starts[at], squares[at])


@parallel_kernel
def tightest(
    columns: Floats, metric: Metric, found: Neighborhoods, bound: float
) -> tuple[int, float]:
    """Return the full neighbourhood whose largest pairwise distance is least, and that distance.

    The index is -1 if none is within `bound`.
    """
    counts, starts, squares = found
    size, best = starts.shape[1], -1
    for at in range(len(counts)):
        if counts[at] < size:
            continue
        extent = 0.0
        for member in range(size):
            extent = max(extent, squares[at, member])
        for member in range(size - 1, 0, -1):
            if extent > bound:
                break
            for other in range(member):
                square = _squared(columns, starts[at, member], columns, starts[at, other], metric)
                extent = max(extent, square)
        if extent < bound or (extent == bound and best < 0):
            best, bound = at, extent
    return best, bound
