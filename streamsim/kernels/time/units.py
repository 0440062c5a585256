"""Numeric times as seconds. A series keeps the unit that the size of its first time suggests."""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, Records, inline, kernel

# As seconds, this lies in the year 5138. Larger numbers are epoch milli-, micro- or nanoseconds.
LARGEST_SECONDS = 1e11
EARLIEST_DATE, _LATEST_DATE = 9.5e8, 4.1e9  # the years 2000 and 2100

UNIT_FIELDS = [
    ("per_second", "f8"),  # 0 until the first time
    ("arrived", "f8"),  # the time of the last point to arrive
]


@inline
def per_second_by_size(number: float) -> float:
    size = abs(number)
    if size < LARGEST_SECONDS:
        return 1.0
    return 1e3 if size < 1e3 * LARGEST_SECONDS else 1e6 if size < 1e6 * LARGEST_SECONDS else 1e9


@inline
def _is_near(time: float, other: float) -> bool:
    return other / 2 <= time <= other * 2


@inline
def _is_date(seconds: float) -> bool:
    return EARLIEST_DATE < seconds < _LATEST_DATE


@inline
def in_seconds(state: Record, number: float) -> float:
    """Read a series' next time. A date of this century is recognised in any unit."""
    by_size = per_second_by_size(number)
    if not state.per_second:
        state.per_second = by_size
    seconds = number if state.per_second == 1 else number / state.per_second
    if by_size != state.per_second and not _is_near(seconds, state.arrived):
        other = number / by_size
        # Small numbers may be a counter that has started again, unless the series is at a date.
        is_date = _is_date(other) and (by_size > 1 or _is_date(state.arrived))
        if is_date or _is_near(other, state.arrived):
            seconds = other
    state.arrived = seconds
    return seconds


@kernel
def convert(codes: np.ndarray, times: Floats, units: Records) -> None:
    """Turn the times of many series into seconds, in place."""
    for point in range(len(times)):
        if not math.isnan(times[point]):
            times[point] = in_seconds(units[codes[point]], times[point])
