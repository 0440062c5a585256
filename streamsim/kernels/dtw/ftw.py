"""Nearest neighbours under DTW, by lower bounds over ever finer segments."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, parallel_kernel
from streamsim.kernels.dtw.warping import fill_scope, lay, no_trail, segment_count, sweep

# Sequences end to end by channel, and where each begins, with the end of the last.
Packed = tuple[Floats, Ints]

# A table, its scope, and room for one sequence's segments.
Scratch = tuple[Floats, Ints, Floats]

# A bound and the distance add their terms in different orders, so equal ones can round apart.
_ROUNDING = 1 + 1e-9


@helper
def _segment(x: Floats, begin: int, length: int, shift: int, segments: Floats, into: int) -> None:
    """Write the length, and each channel's lowest and highest value, of every segment."""
    for segment in range(segment_count(length, shift)):
        first, at = segment << shift, np.uint64(into + segment)
        size = min(1 << shift, length - first)
        segments[0, at] = size
        for channel in range(len(x)):
            values = x[channel, begin + first :]
            low = high = values[0]
            for step in range(size):
                low, high = min(low, values[step]), max(high, values[step])
            segments[1 + 2 * channel, at], segments[2 + 2 * channel, at] = low, high


@parallel_kernel
def summarise(sequences: Packed, first: int, shift: int, summaries: Packed) -> None:
    """Cut the sequences from `first` on into segments of `1 << shift` samples."""
    values, edges = sequences
    for index in range(first, len(edges) - 1):
        length = edges[index + 1] - edges[index]
        _segment(values, edges[index], length, shift, summaries[0], summaries[1][index])


@inline
def _cost(
    query: Floats, length: int, band: int, shift: int, limit: float, scratch: Scratch
) -> float:
    table, scope, _ = scratch
    rows, columns = segment_count(query.shape[1], shift), segment_count(length, shift)
    fill_scope(query.shape[1], length, band, shift, scope)
    return sweep(table, scope, rows, columns, len(query), shift > 0, limit, no_trail(table, scope))


@parallel_kernel
def lower_bounds(
    query: Floats,
    query_segments: Floats,
    edges: Ints,
    summaries: Packed,
    band: int,
    shift: int,
    scratch: Scratch,
    bounds: Floats,
) -> None:
    """Bound every sequence's squared distance from below, by its stored segments (LBS)."""
    segments, places = summaries
    lay(query_segments, 0, query_segments.shape[1], False, scratch[0])
    for index in range(len(bounds)):
        lay(segments, places[index], places[index + 1] - places[index], True, scratch[0])
        bounds[index] = _cost(query, edges[index + 1] - edges[index], band, shift, np.inf, scratch)


@inline
def _rank(index: int, cost: float, indexes: Ints, costs: Floats) -> None:
    at = len(costs) - 1
    if (cost, index) < (costs[at], indexes[at]):
        while at and (cost, index) < (costs[at - 1], indexes[at - 1]):
            costs[at], indexes[at] = costs[at - 1], indexes[at - 1]
            at -= 1
        costs[at], indexes[at] = cost, index


@parallel_kernel
def refine(
    query: Floats,
    query_levels: Packed,
    sequences: Packed,
    order: Ints,
    bounds: Floats,
    band: int,
    shifts: Ints,
    scratch: Scratch,
    indexes: Ints,
    costs: Floats,
    removed: Ints,
) -> None:
    """Take sequences in the order of their coarsest bounds, and keep the nearest in `indexes`.

    `shifts` runs from the coarsest level down to 0, the samples themselves. `costs` starts as
    infinity, and `removed` counts what each level rules out.
    """
    (values, edges), (levels, places), (table, _, segments) = sequences, query_levels, scratch
    for done, index in enumerate(order):
        limit = costs[-1] * _ROUNDING
        if bounds[index] > limit:
            removed[0] += len(order) - done
            return
        begin, length = edges[index], edges[index + 1] - edges[index]
        for level in range(1 if limit < np.inf else len(shifts) - 1, len(shifts)):
            shift = shifts[level]
            ours, at, theirs, their_at = query, 0, values, begin
            if shift:
                _segment(values, begin, length, shift, segments, 0)
                ours, at, theirs, their_at = levels, places[level], segments, 0
            lay(ours, at, segment_count(query.shape[1], shift), False, table)
            lay(theirs, their_at, segment_count(length, shift), True, table)
            cost = _cost(query, length, band, shift, limit, scratch)
            if cost > limit:
                removed[level] += 1
                break
            if not shift:
                _rank(index, cost, indexes, costs)
