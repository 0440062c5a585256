"""STAMPI (Yeh et al., 2016) over a bounded history: each new window's nearest earlier one.

The table is a flat buffer with slack, slid back when full, since a ring would not vectorise.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.ring import copy
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.core.windows import cleaned
from streamsim.kernels.profile.groups import sweep_in_groups
from streamsim.kernels.profile.keys import NO_KEY, diagonal_of, has_neighbor
from streamsim.kernels.profile.sweep import Covariances, Diagonals, first_at_least, sweep
from streamsim.kernels.profile.table import (
    SAMPLE,
    Metric,
    Windows,
    anchor_period,
    describe,
    describe_again,
    distance_between,
    take_moments,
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

ROWS_AT_ONCE = 512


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


@inline
def newest_windows(cursor: Record, count: int) -> tuple[int, int]:
    """Return the range of the table's windows that its last samples end."""
    stop = max(cursor.used + 1 - cursor.length, 0)
    return max(stop - count, 0), stop


@helper
def begin_rows(profile: ProfileState, which: int, row_keys: Floats) -> Any:
    """Describe the windows that the newest samples end, once their moments have been taken.

    There is a row key for each of those samples. Return the arguments for their `sweep`.
    """
    cursor, count = profile.cursors[which], len(row_keys)
    (first, stop), metric = newest_windows(cursor, count), metric_of(cursor)
    right = profile.keys[RIGHT] if len(profile.keys) and which == CURRENT else row_keys[:0]
    for at in range(count):
        row_keys[at] = NO_KEY
    for window in range(first, stop):
        forced = (cursor.dropped + window) % anchor_period(cursor.length) == 0
        if describe(profile.table, window, metric, profile.peaks[cursor.side], forced):
            profile.anchors[cursor.anchors] = window
            cursor.anchors += 1
        if len(right):
            right[window] = NO_KEY
    rows, columns = windows_of(profile, cursor, first, stop), windows_of(profile, cursor, 0, stop)
    old, new = profile.covariances[profile.cursors[CURRENT].side], profile.covariances[cursor.side]
    carried, keys = Covariances(old, new, False), row_keys[count - stop + first :]
    return rows, columns, diagonals_of(cursor), metric, carried, keys, right


@inline
def _resolve(profile: ProfileState, which: int, distances: Floats, neighbors: Ints) -> None:
    """Replace the newest windows' keys by their distances, and name their neighbours."""
    cursor, table = profile.cursors[which], profile.table
    first, shift = cursor.used + 1 - cursor.length - len(distances), diagonals_of(cursor).shift
    for at in range(len(distances)):
        key, window = distances[at], first + at
        distances[at], neighbors[at] = np.nan, -1
        if len(profile.keys) and which == CURRENT and window >= 0:
            profile.keys[LEFT, window] = key
        if has_neighbor(key):
            neighbor = window + shift + diagonal_of(key)
            distances[at] = distance_between(table, window, table, neighbor, metric_of(cursor))
            neighbors[at] = cursor.dropped + neighbor


def _extending_by(sweeper: Callable[..., None]) -> Callable[..., float]:
    """Make a kernel for each way to sweep, so that small inputs need not compile the screen."""

    def extend(
        profile: ProfileState, which: int, samples: Floats, distances: Floats, neighbors: Ints
    ) -> float:
        """Give each new window's distance and neighbour's position, or NaN and -1.

        Return the first distance. With `which` set to TRIED, a single sample is tried and the
        current state stays valid until `accept`.
        """
        cursors, table, done = profile.cursors, profile.table, 0
        while done < samples.shape[1]:
            count = min(make_room(profile), ROWS_AT_ONCE, samples.shape[1] - done)
            if which == TRIED:
                old_side = cursors[CURRENT].side
                cursors[TRIED] = cursors[CURRENT]
                cursors[TRIED].side = 1 - old_side
                copy(profile.peaks[old_side], profile.peaks[1 - old_side])
            cursor, part = cursors[which], slice(done, done + count)
            for channel in range(len(table)):
                for at in range(count):
                    table[channel, SAMPLE, cursor.used + at] = cleaned(samples[channel, done + at])
            cursor.used += count
            first, stop = newest_windows(cursor, count)
            take_moments(table, first, stop, cursor.length)
            sweeper(*begin_rows(profile, which, distances[part]))
            _resolve(profile, which, distances[part], neighbors[part])
            done += count
        return float(distances[0]) if len(distances) else np.nan

    extend.__qualname__ += f"_{sweeper.__name__}"
    return kernel(extend)


extend, extend_in_groups = _extending_by(sweep), _extending_by(sweep_in_groups)


@kernel
def accept(profile: ProfileState) -> None:
    """Make the point last tried part of a left-only profile."""
    profile.cursors[CURRENT] = profile.cursors[TRIED]


@kernel
def rebuild(profile: ProfileState) -> None:
    """Describe every window again from the samples and the anchors, as after a restore."""
    cursor = profile.cursors[CURRENT]
    _, stop = newest_windows(cursor, 0)
    take_moments(profile.table, 0, stop, cursor.length)
    describe_again(profile.table, stop, metric_of(cursor), profile.anchors[: cursor.anchors])
