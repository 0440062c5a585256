"""Each window's nearest earlier one in its best channel, its best two, and so on.

This is mSTAMP (Yeh, Kavantzas and Keogh, 2017), except that squared distances add.
"""

import math
from typing import NamedTuple

from streamsim.kernels.core.jit import Floats, Ints, inline, kernel, parallel_kernel
from streamsim.kernels.core.simd import (
    WIDTH,
    keep_first,
    least,
    load,
    maximum,
    minimum,
    ramp,
    splat,
    store,
    tag,
)
from streamsim.kernels.profile.join import Comparison, Criteria, row_squares
from streamsim.kernels.profile.keys import NO_KEY
from streamsim.kernels.profile.sweep import Diagonals
from streamsim.kernels.profile.table import MISSING, Metric, Windows, distance_between

pair_distance = kernel(distance_between)


class Channels(NamedTuple):
    """A table for each channel on its own, and its anchors, which `anchor_counts` cuts short."""

    tables: Floats
    anchors: Ints
    anchor_counts: Ints
    windows: int


class Scratch(NamedTuple):
    covariances: Floats  # [channel, diagonal]
    squares: Floats  # by column
    ordered: Floats  # [rank, column of the band]: each cell's least squares, rising


@inline
def _insert(squares: Floats, count: int, ordered: Floats, known: int) -> None:
    """Sort one more channel's squares in among the `known` ones of each cell."""
    for at in range(0, count, WIDTH):
        rising = keep_first(load(squares, at), count - at, math.inf)
        for rank in range(min(known, len(ordered))):
            held = load(ordered, (rank, at))
            store(ordered, (rank, at), minimum(held, rising))
            rising = maximum(held, rising)
        if known < len(ordered):
            store(ordered, (known, at), rising)


@inline
def _lower_keys(ordered: Floats, begin: int, count: int, keys: Floats) -> None:
    for rank in range(len(ordered)):
        best = splat(NO_KEY)
        for at in range(0, count, WIDTH):
            sums = load(ordered, (rank, at))
            if rank:
                sums += load(ordered, (rank - 1, at))
                store(ordered, (rank, at), sums)
            costs = minimum(maximum(sums, 1 / MISSING), MISSING)
            best = minimum(tag(costs, ramp(begin + at)), best)
        keys[rank] = min(keys[rank], least(best))


@parallel_kernel
def sweep_subsets(
    channels: Channels, metric: Metric, band: Diagonals, scratch: Scratch, keys: Floats
) -> None:
    """Lower `keys[row, size - 1]`, whose tags are columns, by the cells of a band."""
    nearest, first_row = Criteria(math.inf, 1.0, 0, 0), max(1 - band.shift - band.stop, 0)
    for row in range(first_row, channels.windows):
        begin = max(row + band.shift, 0)
        count = row + band.shift + band.stop - begin
        for channel in range(len(channels.tables)):
            anchors = channels.anchors[channel, : channels.anchor_counts[channel]]
            own = Windows(channels.tables[channel], anchors, 0, channels.windows)
            job, carried = Comparison(own, own, metric, nearest), scratch.covariances[channel:]
            row_squares(job, row, band, carried, row == first_row, scratch.squares)
            _insert(scratch.squares[begin:], count, scratch.ordered, channel)
        _lower_keys(scratch.ordered, begin, count, keys[row])
