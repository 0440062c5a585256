"""Questions about the windows that a streaming profile retains."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, helper, inline, kernel
from streamsim.kernels.profile import stampi
from streamsim.kernels.profile.keys import (
    NO_KEY,
    column_key_wins,
    diagonal_of,
    has_neighbor,
    neighbor_of,
)
from streamsim.kernels.profile.stampi import (
    CURRENT,
    LEFT,
    RIGHT,
    ProfileState,
    metric_of,
    windows_of,
)
from streamsim.kernels.profile.sweep import Covariances, sweep
from streamsim.kernels.profile.table import distance_between, is_missing


@inline
def _retained(cursor: Record) -> tuple[int, int]:
    return max(cursor.used - cursor.history, 0), max(cursor.used + 1 - cursor.length, 0)


@helper
def _repair(profile: ProfileState, use_right: bool) -> None:
    """Find new left neighbours for the windows whose own have been evicted, where it matters."""
    cursor, left, right = profile.cursors[CURRENT], profile.keys[LEFT], profile.keys[RIGHT]
    oldest, stop = _retained(cursor)
    columns, diagonals = windows_of(profile, cursor, oldest, stop), stampi.diagonals_of(cursor)
    spare = profile.covariances[1 - cursor.side]
    fresh = Covariances(spare, spare, True)
    # Starting a sweep afresh costs about as much as this many more rows.
    bridge = cursor.length // 2 + 8
    first = last = -1
    for window in range(oldest, stop + 1):
        stale = window < stop and has_neighbor(left[window])
        stale = stale and window + diagonals.shift + diagonal_of(left[window]) < oldest
        stale = stale and not (use_right and column_key_wins(left[window], right[window]))
        if first >= 0 and (window == stop or window - last > bridge):
            for row in range(first, last + 1):
                left[row] = NO_KEY
            rows = windows_of(profile, cursor, first, last + 1)
            sweep(rows, columns, diagonals, metric_of(cursor), fresh, left[first:], left[:0])
            first = -1
        if stale:
            first, last = window if first < 0 else first, window


@kernel
def nearest(
    profile: ProfileState, use_left: bool, use_right: bool, distances: Floats, neighbors: Ints
) -> None:
    """Give each retained window's nearest retained neighbour on the chosen sides."""
    cursor, table, keys = profile.cursors[CURRENT], profile.table, profile.keys
    if use_left:
        _repair(profile, use_right)
    oldest, stop = _retained(cursor)
    metric, shift = metric_of(cursor), stampi.diagonals_of(cursor).shift
    for window in range(oldest, stop):
        left = keys[LEFT, window] if use_left else NO_KEY
        right = keys[RIGHT, window] if use_right else NO_KEY
        at, neighbor = window - oldest, neighbor_of(window, shift, left, right)
        distances[at], neighbors[at] = np.nan, -1
        if neighbor >= 0 and not is_missing(table, window):
            distances[at] = distance_between(table, window, table, neighbor, metric)
            neighbors[at] = cursor.dropped + neighbor


@kernel
def newest_row(profile: ProfileState, distances: Floats) -> None:
    """Give the distance from the newest window to each retained one that may be its neighbour."""
    cursor, table = profile.cursors[CURRENT], profile.table
    oldest, stop = _retained(cursor)
    newest, metric = stop - 1, metric_of(cursor)
    for window in range(oldest, stop):
        missing = is_missing(table, window) or is_missing(table, newest)
        distances[window - oldest] = np.nan
        if newest - window > cursor.exclusion and not missing:
            distances[window - oldest] = distance_between(table, newest, table, window, metric)
