"""STAMPI (Yeh et al., 2016) over a bounded history: each new window's nearest earlier one.

The table is a flat buffer with slack, slid back when full, since a ring would not vectorise.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.ring import copy
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.core.windows import RAW_FRAME, cleaned, squared_gap
from streamsim.kernels.profile.sweep import (
    BASE,
    MEAN,
    MISSING,
    NO_KEY,
    SAMPLE,
    WEIGHT,
    anchor_period,
    describe,
    diagonal_of,
    first_at_least,
    has_neighbor,
    sweep,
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

# Cursors, table, covariances `[side, channel, diagonal]`, peaks `[side, channel]`, anchors, keys.
Profile = tuple[Records, Floats, Floats, Floats, Ints, Floats]


@inline
def longest_lag(cursor: Record) -> int:
    return int(cursor.history - cursor.length)


@helper
def distance_between(a: Floats, i: int, b: Floats, j: int, length: int, normalize: bool) -> float:
    """Return the exact distance between two complete windows of tables."""
    squares = 0.0
    for channel in range(len(a)):
        one, other = a[channel], b[channel]
        i_frame = (one[SAMPLE, i], one[MEAN, i], one[WEIGHT, i]) if normalize else RAW_FRAME
        j_frame = (other[SAMPLE, j], other[MEAN, j], other[WEIGHT, j]) if normalize else RAW_FRAME
        squares += squared_gap(one[SAMPLE], i, i_frame, other[SAMPLE], j, j_frame, length, math.inf)
    return math.sqrt(squares * length if normalize else squares)


@helper
def make_room(profile: Profile) -> int:
    """Slide the table back if it is full, and return how many samples now fit."""
    cursors, table, _, _, anchors, keys = profile
    cursor, capacity = cursors[CURRENT], table.shape[2] - WIDTH
    if cursor.used == capacity:
        # One window more than the history needs stays, so that no diagonal begins at column 0.
        gone = capacity - cursor.history
        for channel in range(len(table)):
            for plane in range(table.shape[1]):
                _slide(table[channel, plane], gone)
        for side in range(len(keys)):
            _slide(keys[side], gone)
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
    profile: Profile, which: int, samples: Floats, begin: int, distances: Floats, neighbors: Ints
) -> None:
    """Append one sample for each element of `distances`, which `make_room` must have allowed.

    Gives each new window's distance and neighbour's position, or NaN and -1. With `which` set to
    TRIED, a single sample is tried and the current state stays valid until `accept`.
    """
    cursors, table, covariances, peaks, anchors, keys = profile
    old_side = cursors[CURRENT].side
    if which == TRIED:
        cursors[TRIED] = cursors[CURRENT]
        cursors[TRIED].side = 1 - old_side
        copy(peaks[old_side], peaks[1 - old_side])
    cursor = cursors[which]
    length, count = cursor.length, len(distances)
    metric = length, cursor.normalize != 0
    for channel in range(len(table)):
        for at in range(count):
            table[channel, SAMPLE, cursor.used + at] = cleaned(samples[channel, begin + at])
    first = cursor.used + 1 - length
    cursor.used += count
    for at in range(count):
        distances[at], neighbors[at] = NO_KEY, -1
    ready, stop = max(first, 0), max(first + count, 0)
    for window in range(ready, stop):
        forced = (cursor.dropped + window) % anchor_period(length) == 0
        if describe(table, window, metric, peaks[cursor.side], forced):
            anchors[cursor.anchors] = window
            cursor.anchors += 1
    two_sided = len(keys) > 0 and which == CURRENT
    right = keys[RIGHT] if two_sided else distances[:0]
    if two_sided:
        for window in range(ready, stop):
            right[window] = NO_KEY
    lag, listed = longest_lag(cursor), anchors[: cursor.anchors]
    sweep(
        table, listed, (ready, stop), table, listed, (0, stop), -lag, (0, lag - cursor.exclusion),
        metric, False, covariances[old_side], covariances[cursor.side],
        distances[ready - first :], right,
    )  # fmt: skip
    for at in range(count):
        key, window = distances[at], first + at
        distances[at] = np.nan
        if two_sided and window >= 0:
            keys[LEFT, window] = key
        if has_neighbor(key):
            neighbor = window - lag + diagonal_of(key)
            distances[at] = distance_between(table, window, table, neighbor, length, metric[1])
            neighbors[at] = cursor.dropped + neighbor


@kernel
def accept(profile: Profile) -> None:
    """Make the point last tried part of a left-only profile."""
    profile[0][CURRENT] = profile[0][TRIED]


@helper
def advance(
    profile: Profile, which: int, samples: Floats, distances: Floats, neighbors: Ints
) -> None:
    """As `step`, for any number of samples."""
    done = 0
    while done < samples.shape[1]:
        stop = min(done + min(make_room(profile), ROWS_AT_ONCE), samples.shape[1])
        step(profile, which, samples, done, distances[done:stop], neighbors[done:stop])
        done = stop


@kernel
def extend(
    profile: Profile, which: int, samples: Floats, distances: Floats, neighbors: Ints
) -> float:
    """Advance a profile, and return the first distance."""
    advance(profile, which, samples, distances, neighbors)
    return float(distances[0]) if len(distances) else np.nan


@kernel
def rebuild(profile: Profile, scratch_peaks: Floats) -> None:
    """Describe every window again from the samples and the anchors, as after a restore."""
    cursors, table, _, _, anchors, _ = profile
    cursor, next_anchor = cursors[CURRENT], 0
    for window in range(cursor.used + 1 - cursor.length):
        forced = next_anchor < cursor.anchors and anchors[next_anchor] == window
        next_anchor += forced
        for channel in range(len(table)):
            scratch_peaks[channel] = 0.0
        describe(table, window, (cursor.length, cursor.normalize != 0), scratch_peaks, forced)


@inline
def is_missing(table: Floats, window: int) -> bool:
    return bool(table[0, BASE, window] == MISSING)
