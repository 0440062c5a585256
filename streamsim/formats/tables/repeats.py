"""Notices, in times without a zone, the hour that a local clock repeats when it goes back."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

_HOUR = 3600
_NIGHT = (23, 0, 1, 2, 3)
_LEAST_STEP = 300  # seconds; a shorter step against the order is a row that came a little late
_CROWDED = 1.75  # times the rows of the hours on either side


def find_repeat(times: NDArray[np.float64], steps: NDArray[np.float64]) -> int | None:
    """Return the first point that a repeated hour puts against the others' order, if any.

    `steps` lead to `times`, each from the point before in its series.
    """
    back, forth = np.flatnonzero(steps < 0), np.flatnonzero(steps > 0)
    against = min(back, forth, key=len)
    if len(against) > (len(back) + len(forth)) / 3:  # the rows have no order
        return None
    far = against[np.abs(steps[against]) >= _LEAST_STEP].tolist()
    return next((row for row in far if is_repeat(times[row], steps[row])), None)


def is_repeat(time: float, step: float) -> bool:
    """Tell whether a step to `time`, against the rows' order, stays inside a repeated hour."""
    hour = time // _HOUR
    return abs(step) >= _LEAST_STEP and (time - step) // _HOUR == hour and _repeats_somewhere(hour)


def find_crowd(sorted_times: Iterable[NDArray[np.float64]]) -> float | None:
    """Return the start of an hour that holds two hours' rows, where their order tells nothing."""
    counts: Counter[float] = Counter()
    for times in sorted_times:
        hours, sizes = np.unique(np.floor(times / _HOUR), return_counts=True)
        counts.update(dict(zip(hours.tolist(), sizes.tolist(), strict=True)))
    for hour, count in counts.items():
        usual = max(counts[hour - 1], counts[hour + 1])
        if usual and count >= _CROWDED * usual and _repeats_somewhere(hour):
            return hour * _HOUR
    return None


def repeat_cause(time: float) -> str:
    return (
        f"the hour from {_start_of(time // _HOUR):%Y-%m-%d %H:%M} comes twice, as where daylight "
        "saving ends; pass the clock's zone, as in --timezone Europe/Berlin, or --timezone UTC "
        "if the rows are only out of order"
    )


def _start_of(hour: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(hours=hour)


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]


@cache
def _repeats_somewhere(hour: float) -> bool:
    if hour % 24 not in _NIGHT or not 0 < hour < 10**6:
        return False
    first = _start_of(hour) + timedelta(minutes=59)
    second = first.replace(fold=1)
    return any(
        first.replace(tzinfo=zone).timestamp() < second.replace(tzinfo=zone).timestamp()
        for zone in _zones()
    )
