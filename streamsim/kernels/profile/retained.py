"""Questions about the windows that a streaming profile retains."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, helper, inline, kernel
from streamsim.kernels.core.simd import TAG_BITS, TAG_MASK
from streamsim.kernels.profile.stampi import (
    CURRENT,
    LEFT,
    RIGHT,
    Profile,
    distance_between,
    is_missing,
    longest_lag,
)
from streamsim.kernels.profile.sweep import NO_KEY, diagonal_of, has_neighbor, sweep


@inline
def _retained(cursor: Record) -> tuple[int, int]:
    return max(cursor.used - cursor.history, 0), max(cursor.used + 1 - cursor.length, 0)


@inline
def _right_wins(left_key: float, right_key: float) -> bool:
    right_cost = np.float64(right_key).view(np.int64) >> TAG_BITS
    return bool(right_cost < np.float64(left_key).view(np.int64) >> TAG_BITS)


@helper
def _repair(profile: Profile, use_right: bool, covariances: Floats) -> None:
    """Find new left neighbours for the windows whose own have been evicted, where it matters."""
    cursors, table, _, _, anchors, keys = profile
    cursor = cursors[CURRENT]
    oldest, stop = _retained(cursor)
    lag, listed, left = longest_lag(cursor), anchors[: cursor.anchors], keys[LEFT]
    # Starting a sweep afresh costs about as much as this many more rows.
    bridge = cursor.length // 2 + 8
    first = last = -1
    for window in range(oldest, stop + 1):
        stale = window < stop and has_neighbor(left[window])
        stale = stale and window - lag + diagonal_of(left[window]) < oldest
        stale = stale and not (use_right and _right_wins(left[window], keys[RIGHT, window]))
        if first >= 0 and (window == stop or window - last > bridge):
            for row in range(first, last + 1):
                left[row] = NO_KEY
            sweep(
                table, listed, (first, last + 1), table, listed, (oldest, stop), -lag,
                (0, lag - cursor.exclusion), (cursor.length, cursor.normalize != 0), True,
                covariances, covariances, left[first:], left[:0],
            )  # fmt: skip
            first = -1
        if stale:
            first, last = window if first < 0 else first, window


@kernel
def nearest(
    profile: Profile, use_left: bool, use_right: bool, distances: Floats, neighbors: Ints
) -> None:
    """Give each retained window's nearest retained neighbour on the chosen sides."""
    cursors, table, covariances, _, _, keys = profile
    cursor = cursors[CURRENT]
    if use_left:
        _repair(profile, use_right, covariances[1 - cursor.side])
    oldest, stop = _retained(cursor)
    lag, length, normalize = longest_lag(cursor), cursor.length, cursor.normalize != 0
    for window in range(oldest, stop):
        left = keys[LEFT, window] if use_left else NO_KEY
        right = keys[RIGHT, window] if use_right else NO_KEY
        if _right_wins(left, right):
            key, neighbor = right, window + lag - (TAG_MASK - diagonal_of(right))
        else:
            key, neighbor = left, window - lag + diagonal_of(left)
        at = window - oldest
        distances[at], neighbors[at] = np.nan, -1
        if has_neighbor(key) and not is_missing(table, window):
            distances[at] = distance_between(table, window, table, neighbor, length, normalize)
            neighbors[at] = cursor.dropped + neighbor


@kernel
def newest_row(profile: Profile, distances: Floats) -> None:
    """Give the distance from the newest window to each retained one that may be its neighbour."""
    cursor, table = profile[0][CURRENT], profile[1]
    oldest, stop = _retained(cursor)
    newest, length, normalize = stop - 1, cursor.length, cursor.normalize != 0
    for window in range(oldest, stop):
        distance = np.nan
        if newest - window > cursor.exclusion and not (
            is_missing(table, window) or is_missing(table, newest)
        ):
            distance = distance_between(table, newest, table, window, length, normalize)
        distances[window - oldest] = distance
