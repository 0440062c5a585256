"""STAMPI (Yeh et al., 2016) over a bounded history: each new window's nearest earlier one.

The table is a flat buffer with slack, slid back when full, since a ring would not vectorise.
"""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.ring import copy
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.core.windows import cleaned
from streamsim.kernels.profile.keys import NO_KEY, diagonal_of, has_neighbor
from streamsim.kernels.profile.sweep import Covariances, Diagonals, first_at_least, sweep
from streamsim.kernels.profile.table import (
    SAMPLE,
    Metric,
    Windows,
    anchor_period,
    describe,
    distance_between,
)

CURSOR = np.dtype(
    [
        ("length", "i8"),
        ("history", "i8"),
        ("exclusion", "i8"),  # a neighbour starts more than this many samples away
        ("normalize", "i8"),
        ("dropped", "i8"),  # the position of the table's first sample
        ("used", "i8"),
        ("anchors", "i8"),
        ("side", "i8"),  # which of the two covariance rows and peaks is current
    ]
)

# The second cursor is the state after a point that has only been tried.
CURRENT, TRIED = range(2)

# Rows of the keys, which only a two-sided profile keeps.
LEFT, RIGHT = range(2)

ROWS_AT_ONCE = 256


class ProfileState(NamedTuple):
    cursors: Records
    table: Floats
    covariances: Floats  # [side, channel, diagonal]
    peaks: Floats  # [side, channel]
    anchors: Ints
    keys: Floats


@inline
def metric_of(cursor: Record) -> Metric:
    return Metric(cursor.length, cursor.normalize != 0)


@inline
def diagonals_of(cursor: Record) -> Diagonals:
    """Return the diagonals on which a window meets its possible earlier neighbours."""
    longest_lag = cursor.history - cursor.length
    return Diagonals(-longest_lag, 0, longest_lag - cursor.exclusion)


@inline
def windows_of(profile: ProfileState, cursor: Record, first: int, stop: int) -> Windows:
    return Windows(profile.table, profile.anchors[: cursor.anchors], first, stop)


@helper
def make_room(profile: ProfileState) -> int:
    """Slide the table back if it is full, and return how many samples now fit."""
    cursor, table, anchors = profile.cursors[CURRENT], profile.table, profile.anchors
    capacity = table.shape[2] - WIDTH
    if cursor.used == capacity:
        # One sample before the history stays, since a window is described from the one before.
        gone = capacity - cursor.history - 1
        for channel in range(len(table)):
            for plane in range(table.shape[1]):
                _slide(table[channel, plane], gone)
        for side in range(len(profile.keys)):
            _slide(profile.keys[side], gone)
        expired = first_at_least(anchors[: cursor.anchors], gone)
        cursor.anchors -= expired
        for at in range(cursor.anchors):
            anchors[at] = anchors[at + expired] - gone
        cursor.dropped += gone
        cursor.used -= gone
    return int(capacity - cursor.used)


@helper
def _slide(plane: Floats, gone: int) -> None:
    # In pieces that do not overlap, so that the copy vectorises.
    for at in range(0, len(plane) - gone, gone):
        copy(plane[at + gone : at + 2 * gone], plane[at:])


@helper
def step(
    profile: ProfileState, which: int, x: Floats, begin: int, distances: Floats, neighbors: Ints
) -> None:
    """Append one sample for each element of `distances`, which `make_room` must have allowed.

    Gives each new window's distance and neighbour's position, or NaN and -1. With `which` set to
    TRIED, a single sample is tried and the current state stays valid until `accept`.
    """
    cursors, table, peaks, keys = profile.cursors, profile.table, profile.peaks, profile.keys
    old_side = cursors[CURRENT].side
    if which == TRIED:
        cursors[TRIED] = cursors[CURRENT]
        cursors[TRIED].side = 1 - old_side
        copy(peaks[old_side], peaks[1 - old_side])
    cursor = cursors[which]
    length, count, metric = cursor.length, len(distances), metric_of(cursor)
    for channel in range(len(table)):
        for at in range(count):
            table[channel, SAMPLE, cursor.used + at] = cleaned(x[channel, begin + at])
    first = cursor.used + 1 - length
    cursor.used += count
    for at in range(count):
        distances[at], neighbors[at] = NO_KEY, -1
    ready, stop = max(first, 0), max(first + count, 0)
    for window in range(ready, stop):
        forced = (cursor.dropped + window) % anchor_period(length) == 0
        if describe(table, window, metric, peaks[cursor.side], forced):
            profile.anchors[cursor.anchors] = window
            cursor.anchors += 1
    two_sided = len(keys) > 0 and which == CURRENT
    right = keys[RIGHT] if two_sided else distances[:0]
    for window in range(ready, stop if two_sided else 0):
        right[window] = NO_KEY
    rows, columns = windows_of(profile, cursor, ready, stop), windows_of(profile, cursor, 0, stop)
    carried = Covariances(profile.covariances[old_side], profile.covariances[cursor.side], False)
    diagonals = diagonals_of(cursor)
    sweep(rows, columns, diagonals, metric, carried, distances[ready - first :], right)
    for at in range(count):
        key, window = distances[at], first + at
        distances[at] = np.nan
        if two_sided and window >= 0:
            keys[LEFT, window] = key
        if has_neighbor(key):
            neighbor = window + diagonals.shift + diagonal_of(key)
            distances[at] = distance_between(table, window, table, neighbor, metric)
            neighbors[at] = cursor.dropped + neighbor


@kernel
def accept(profile: ProfileState) -> None:
    """Make the point last tried part of a left-only profile."""
    profile.cursors[CURRENT] = profile.cursors[TRIED]


@kernel
def extend(
    profile: ProfileState, which: int, samples: Floats, distances: Floats, neighbors: Ints
) -> float:
    """As `step`, for any number of samples. Return the first distance."""
    done = 0
    while done < samples.shape[1]:
        stop = min(done + min(make_room(profile), ROWS_AT_ONCE), samples.shape[1])
        step(profile, which, samples, done, distances[done:stop], neighbors[done:stop])
        done = stop
    return float(distances[0]) if len(distances) else np.nan


@kernel
def rebuild(profile: ProfileState, scratch_peaks: Floats) -> None:
    """Describe every window again from the samples and the anchors, as after a restore."""
    cursor, table, next_anchor = profile.cursors[CURRENT], profile.table, 0
    for window in range(cursor.used + 1 - cursor.length):
        forced = next_anchor < cursor.anchors and profile.anchors[next_anchor] == window
        next_anchor += forced
        for channel in range(len(table)):
            scratch_peaks[channel] = 0.0
        describe(table, window, metric_of(cursor), scratch_peaks, forced)
