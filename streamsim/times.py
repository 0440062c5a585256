"""Timestamps and durations as seconds."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.time.units import LARGEST_SECONDS, per_second_by_size
from streamsim.validation import as_array, as_floats, as_number, as_real, for_kernels

Length = int | str | timedelta  # a number of points, or a duration

_REGULAR = 0.75  # the share of steps that must be near the usual one
_LARGEST_NANOSECONDS = 1e20
_NOT_A_TIME = np.iinfo(np.int64).min

_UNIT_SECONDS = {"ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}


def as_time(time: Any) -> float:
    """Read a date or ISO 8601 text as seconds, and leave a number in its unit, for the clock.

    No zone means UTC, and no time gives NaN.
    """
    if isinstance(time, str):
        try:
            time = datetime.fromisoformat(time.strip())
        except ValueError:
            raise InputError(f"a time given as text must be ISO 8601, not {time!r:.80}") from None
    if isinstance(time, date):
        if time != time:  # pandas' NaT
            return np.nan
        moment = time if isinstance(time, datetime) else datetime(time.year, time.month, time.day)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if isinstance(time, np.datetime64 | np.timedelta64):
        return float(as_times([time])[0])
    if isinstance(time, timedelta):
        return time.total_seconds()
    try:
        number = as_number(time)
    except TypeError:
        raise InputTypeError(f"a time must be a number, a date or text, not {time!r:.80}") from None
    _check_size(abs(number))
    return number


def as_times(times: ArrayLike) -> Floats:
    """Apply `as_time` to many times."""
    array = as_array(times)
    if array.ndim != 1:
        raise InputError(f"times must have one dimension, not the shape {array.shape}")
    if array.dtype.kind in "Mm":
        microseconds = array.astype(f"{array.dtype.kind}8[us]", copy=False).view(np.int64)
        seconds: Floats = microseconds / 1e6
        seconds[microseconds == _NOT_A_TIME] = np.nan
        return seconds
    if array.dtype.kind in "OU":
        return np.array([as_time(time) for time in array.tolist()], np.float64)
    numbers = as_floats(array)
    _check_size(max(np.fmax.reduce(numbers, initial=0.0), -np.fmin.reduce(numbers, initial=0.0)))
    return for_kernels(numbers)


def _check_size(size: float) -> None:
    if size >= _LARGEST_NANOSECONDS:
        raise InputError(f"{size:g} is too large for a time, even in nanoseconds")


def to_seconds(time: Any) -> float:
    """Read a time that belongs to no series, so that only its size can tell its unit."""
    number = as_time(time)
    return number if math.isnan(number) else number / per_second_by_size(number)


def to_seconds_array(times: ArrayLike) -> Floats:
    """Apply `to_seconds` to many times."""
    numbers = as_times(times)
    bounds = [np.abs(numbers) >= LARGEST_SECONDS * factor for factor in (1e6, 1e3, 1)]
    per_second: Floats = np.select(bounds, [1e9, 1e6, 1e3], 1.0)
    return numbers / per_second


def to_duration(value: Any, label: str, least: float = 0.0) -> float:
    """Read seconds, a timedelta, or text such as "250ms", "5s", "10m", "2h" or "1d"."""
    if isinstance(value, timedelta | np.timedelta64):
        value = as_time(value)
    elif isinstance(value, str):
        parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", value[:80])
        if not parts or (parts[2] or "s") not in _UNIT_SECONDS:
            raise InputError(
                f'{label} must be a duration such as "250ms", "5s" or "2h", not {value!r:.80}'
            )
        value = float(parts[1]) * _UNIT_SECONDS[parts[2] or "s"]
    return as_real(value, label, least, LARGEST_SECONDS)


def spacing_of(times: Floats | None) -> float | None:
    """Return the seconds from one point to the next, or None without times or a steady rate."""
    if times is None or len(times) < 2:
        return None
    steps = np.diff(times)
    # Their mean, since rounded times make the median as much as a tick too short or long.
    usual = steps[np.abs(steps - (middle := np.median(steps))) < middle / 2]
    return float(usual.mean()) if len(usual) >= _REGULAR * len(steps) else None


def is_duration(length: Any) -> bool:
    """Tell a length such as "2m" from a number of points."""
    return isinstance(length, str | timedelta | np.timedelta64)


def length_text(duration: Any, label: str) -> str:
    """Check a duration that stands for a number of points, and return it as text with a unit."""
    seconds = to_duration(duration, label)
    if not isinstance(duration, str):
        return f"{np.format_float_positional(seconds, trim='-')}s"
    if not duration.strip()[-1].isalpha():
        raise InputError(f'{label} needs a unit, as in "2m", or a number, not {duration!r:.80}')
    return duration


def points_in(length: Any, spacing: float | None, label: str) -> Any:
    """Return the points in a duration, at `spacing` seconds each. Anything else stays as it is."""
    if not is_duration(length):
        return length
    seconds = to_duration(length_text(length, label), label)
    if spacing is None:
        raise InputError(
            f"{label}={length!r:.80} is a duration, which needs evenly spaced times; "
            "give a number of points"
        )
    if (points := round(seconds / spacing)) < 2:
        raise InputError(f"{label}={length!r:.80} is under 2 points, which are {spacing:g} s apart")
    return points
