"""Joins of whole series, in pieces that threads can share. `sweep` computes the cells."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel, parallel_kernel
from streamsim.kernels.core.simd import TAG_MASK
from streamsim.kernels.core.top_k import Flags, MinTree, lowest_index, lowest_value, refresh, strike
from streamsim.kernels.core.windows import EPSILON
from streamsim.kernels.profile.groups import sweep_in_groups
from streamsim.kernels.profile.keys import NO_KEY, has_neighbor, neighbor_of
from streamsim.kernels.profile.sweep import Covariances, Diagonals, sweep
from streamsim.kernels.profile.table import (
    BASE,
    MISSING,
    WEIGHT,
    Metric,
    Windows,
    anchor_period,
    describe,
    distance_between,
    is_missing,
    take_moments,
)

_KEY_ERROR = 1e-7  # relative to a cell's scale, and well above what the keys lose


class Criteria(NamedTuple):
    """What counts as a neighbour: a squared distance passes if `sign * it <= sign * limit`."""

    limit: float
    sign: float  # 1 for the nearest windows, -1 for the farthest
    zone: int  # how far a window's trivial matches reach, or -1 between two series
    apart: int  # results start more than this far from one another


class Comparison(NamedTuple):
    rows: Windows
    columns: Windows
    metric: Metric
    criteria: Criteria


class Neighborhoods(NamedTuple):
    """For consecutive rows: their numbers of neighbours, and each one's start and distance."""

    first_row: int
    counts: Ints
    starts: Ints
    squares: Floats


sweep_part, sweep_part_in_groups = parallel_kernel(sweep), parallel_kernel(sweep_in_groups)


@kernel
def tabulate(
    table: Floats, metric: Metric, banned: Flags, ban_flat: bool, peaks: Floats, anchors: Ints
) -> int:
    """Describe every window, the banned ones as if missing, and return the number of anchors."""
    count = 0
    take_moments(table, 0, len(banned), metric.length)
    for window in range(len(banned)):
        anchor = describe(table, window, metric, peaks, window % anchor_period(metric.length) == 0)
        if banned[window] or (ban_flat and metric.normalize and table[0, BASE, window] == 0):
            table[0, BASE, window] = MISSING
            for channel in range(len(table)):
                table[channel, WEIGHT, window] = 0.0
        elif anchor:
            anchors[count] = window
            count += 1
    return count


@inline
def _squared(a: Windows, i: int, b: Windows, j: int, metric: Metric) -> float:
    distance = distance_between(a.table, i, b.table, j, metric)
    return distance * distance


@kernel
def resolve(
    job: Comparison, row_keys: Floats, column_keys: Floats, neighbors: Ints, squares: Floats
) -> None:
    """Give each row's neighbour and exact squared distance from its keys, or -1 and NaN."""
    rows, columns, metric = job.rows, job.columns, job.metric
    for row in range(rows.stop):
        column_key = column_keys[row] if len(column_keys) else NO_KEY
        column = neighbors[row] = neighbor_of(row, 1 - rows.stop, row_keys[row], column_key)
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
def row_squares(
    job: Comparison, row: int, diagonals: Diagonals, covariances: Floats, fresh: bool, out: Floats
) -> None:
    """Put a row's rough squared distances, or infinity, in `out[column]`, on some diagonals.

    Unless `fresh`, the covariances are the previous row's. `out` has `WIDTH + 1` spare elements.
    """
    columns, offset = job.columns, row + diagonals.shift
    begin = max(offset + diagonals.first, columns.first)
    keys = out[begin : max(min(offset + diagonals.stop, columns.stop), begin)]
    for at in range(len(keys)):
        keys[at] = NO_KEY
    rows = Windows(job.rows.table, job.rows.anchors, row, row + 1)
    carried = Covariances(covariances, covariances, fresh)
    sweep(rows, columns, diagonals, job.metric, carried, out[-1:], out)
    _to_squares(keys, columns.table[0, BASE, begin:], job.metric, job.criteria.sign)


@helper
def _gather(job: Comparison, row: int, tree: MinTree, starts: Ints, squares: Floats) -> int:
    """Take a row's neighbours from the tree. Exact distances decide the threshold."""
    table, metric, limit, sign = job.rows.table, job.metric, job.criteria.limit, job.criteria.sign
    scale = len(table) * metric.length if metric.normalize else table[0, BASE, row] + limit
    rough_limit = sign * limit + _KEY_ERROR * scale
    count = 0
    while count < len(starts) and lowest_value(tree) < rough_limit + 1 / MISSING:
        column = lowest_index(tree)
        square = _squared(job.rows, row, job.columns, column, metric)
        passes = sign * square <= sign * limit + 4 * EPSILON * limit
        if passes:
            starts[count], squares[count] = column, square
            count += 1
        strike(tree, column, job.criteria.apart if passes else 0)
    return count


@parallel_kernel
def neighborhoods(
    job: Comparison,
    shift: int,
    fresh: bool,
    covariances: Floats,
    tree: MinTree,
    found: Neighborhoods,
) -> None:
    """Find the neighbours of consecutive rows. The tree has `WIDTH` values to spare."""
    table, width = job.rows.table, job.columns.stop
    spare = tree.nodes[width : tree.levels[1]]
    for at in range(len(found.counts)):
        row, found.counts[at] = found.first_row + at, 0
        if is_missing(table, row):
            continue
        diagonals = Diagonals(shift, 0, width - row - shift)
        # The last spare element is the root, which `refresh` writes over.
        row_squares(job, row, diagonals, covariances, fresh and at == 0, tree.nodes)
        for column in range(len(spare)):
            spare[column] = math.inf
        refresh(tree, 0, width)
        if job.criteria.zone >= 0:
            strike(tree, row, job.criteria.zone)
        found.counts[at] = _gather(job, row, tree, found.starts[at], found.squares[at])


@parallel_kernel
def tightest(
    columns: Windows, metric: Metric, found: Neighborhoods, bound: float
) -> tuple[int, float]:
    """Return the full neighbourhood whose largest pairwise distance is least, and that distance.

    The index is -1 if none is within `bound`.
    """
    starts, size, best = found.starts, found.starts.shape[1], -1
    for at in range(len(starts)):
        if found.counts[at] < size:
            continue
        extent = 0.0
        for member in range(size):
            extent = max(extent, found.squares[at, member])
        for member in range(size - 1, 0, -1):
            if extent > bound:
                break
            for other in range(member):
                square = _squared(columns, starts[at, member], columns, starts[at, other], metric)
                extent = max(extent, square)
        if extent < bound or (extent == bound and best < 0):
            best, bound = at, extent
    return best, bound
