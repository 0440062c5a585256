"""Nearest neighbours under DTW, by lower bounds over ever finer segments."""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, parallel_kernel
from streamsim.kernels.dtw.warping import WarpSpace, fill_scope, lay, segment_count, sweep

# A bound and the distance add their terms in different orders, so equal ones can round apart.
_ROUNDING = 1 + 1e-9


class Packed(NamedTuple):
    values: Floats  # sequences end to end, by feature
    edges: Ints  # where each begins, and the end of the last


class WarpQuery(NamedTuple):
    samples: Floats
    band: int
    shifts: Ints  # each level has segments of `1 << shift` samples, from the coarsest down to 1
    levels: Packed  # the query's segments at each level but the last
    space: WarpSpace
    segments: Floats  # room for those of one sequence


class NearestSoFar(NamedTuple):
    indexes: Ints
    costs: Floats  # they start as infinity
    removed: Ints  # how many sequences each level has ruled out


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
        _segment(values, edges[index], length, shift, summaries.values, summaries.edges[index])


@inline
def _cost(query: WarpQuery, length: int, shift: int, limit: float) -> float:
    channels, our_length = query.samples.shape
    rows, columns = segment_count(our_length, shift), segment_count(length, shift)
    fill_scope(our_length, length, query.band, shift, query.space.scope)
    return sweep(query.space, rows, columns, channels, shift > 0, limit)


@parallel_kernel
def lower_bounds(query: WarpQuery, edges: Ints, summaries: Packed, bounds: Floats) -> None:
    """Bound every sequence's squared distance from below, by its coarsest segments (LBS)."""
    (segments, places), table = summaries, query.space.table
    lay(query.levels.values, 0, query.levels.edges[1], False, table)
    for index in range(len(bounds)):
        lay(segments, places[index], places[index + 1] - places[index], True, table)
        bounds[index] = _cost(query, edges[index + 1] - edges[index], query.shifts[0], np.inf)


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
    query: WarpQuery, sequences: Packed, order: Ints, bounds: Floats, nearest: NearestSoFar
) -> None:
    """Take sequences in the order of their coarsest bounds, and keep the nearest."""
    (values, edges), (indexes, costs, removed) = sequences, nearest
    samples, shifts, table = query.samples, query.shifts, query.space.table
    for done, index in enumerate(order):
        limit = costs[-1] * _ROUNDING
        if bounds[index] > limit:
            removed[0] += len(order) - done
            return
        begin, length = edges[index], edges[index + 1] - edges[index]
        for level in range(1 if limit < np.inf else len(shifts) - 1, len(shifts)):
            shift = shifts[level]
            ours, at, theirs, their_at = samples, 0, values, begin
            if shift:
                _segment(values, begin, length, shift, query.segments, 0)
                ours, at = query.levels.values, query.levels.edges[level]
                theirs, their_at = query.segments, 0
            lay(ours, at, segment_count(samples.shape[1], shift), False, table)
            lay(theirs, their_at, segment_count(length, shift), True, table)
            cost = _cost(query, length, shift, limit)
            if cost > limit:
                removed[level] += 1
                break
            if not shift:
                _rank(index, cost, indexes, costs)
