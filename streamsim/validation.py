"""Check what callers pass, and convert it to what kernels take."""

import numbers
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.limits import MAX_CHANNELS, MAX_WINDOW

_NUMBERS = (numbers.Real, Decimal, np.bool_)


def as_number(value: Any) -> float:
    """Return one sample as a float, NaN if it is missing."""
    if isinstance(value, _NUMBERS):
        try:
            return float(value)
        except OverflowError:
            return np.nan
    if value is None or type(value).__name__ == "NAType":
        return np.nan
    raise InputTypeError(f"a value must be a number or None, not {value!r:.80}")


def as_array(values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"expected rows of one length, not {values!r:.80}") from error


def as_floats(values: ArrayLike) -> Floats:
    """Return samples of any shape as float64, NaN where they are missing."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    array = as_array(values)
    if array.dtype.kind in "OUS":
        # From the original, since one string in a list turns its numbers into strings too.
        items = np.asarray(values, object).flat
        array = np.array([as_number(item) for item in items]).reshape(array.shape)
    elif array.dtype.kind not in "biuf" and array.size:
        raise InputTypeError(f"values must be numbers or None, not {array.dtype}")
    array = array.astype(np.float64, copy=False)
    return np.where(values.mask, np.nan, array) if np.ma.isMA(values) else array


def as_samples(values: ArrayLike, channels: int | None = None) -> Floats:
    """Turn `(points,)` or `(points, channels)` into the `(channels, points)` that kernels read.

    A frame's columns of dates or durations are not channels.
    """
    array = as_floats(_without_times(values) if hasattr(values, "columns") else values)
    if array.ndim == 1:
        array = array.reshape(-1, 1 if array.size else channels or 1)
    if array.ndim != 2 or not 1 <= array.shape[1] <= MAX_CHANNELS:
        raise InputError(
            "values must have the shape (points,) or (points, channels), with at most "
            f"{MAX_CHANNELS} channels, not {array.shape}"
        )
    if channels is not None and array.shape[1] != channels:
        raise InputError(f"expected {channels} channel(s) a point, but got {array.shape[1]}")
    return for_kernels(array.T)


def _without_times(frame: Any) -> Any:
    import narwhals.stable.v2 as nw  # slow to load, and arrays do not need it

    if len(set(map(str, frame.columns))) < len(frame.columns):  # which narwhals refuses
        return frame
    table = nw.from_native(frame, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        return frame
    kept = [at for at, dtype in enumerate(table.schema.dtypes()) if not dtype.is_temporal()]
    return table[:, kept].to_native() if 0 < len(kept) < table.shape[1] else frame


def for_kernels(array: Floats) -> Floats:
    """Copy an array unless it is aligned, in C order and writable, or numba would compile again."""
    return array if array.flags.carray else array.copy()  # `np.require` takes ten times as long


def by_point(samples: Floats) -> Floats:
    """Undo `as_samples`."""
    return samples[0] if len(samples) == 1 else samples.T


def as_point(value: Any, channels: int | None = None) -> Floats:
    """Turn a number, or one number for each channel, into a batch of one point."""
    return as_samples(as_floats(value)[None], channels)


def as_template(values: ArrayLike, label: str = "the template") -> Floats:
    """Return a private copy of a complete pattern, as `(channels, points)`."""
    if isinstance(values, str):
        raise InputTypeError(f"{label} must be an array of numbers, not the text {values!r:.80}")
    template = as_samples(values).copy()
    as_count(template.shape[1], f"the length of {label}", 2, MAX_WINDOW)
    refuse_missing(template, label)
    return template


def refuse_missing(samples: Floats, label: str) -> None:
    if not (present := np.abs(samples) <= LARGEST_VALUE).all():
        where = f"at position {np.argmin(present.all(axis=0))}"
        raise InputError(f"{label} has a missing value (NaN, infinity or over 1e140) {where}")


def as_count(value: Any, label: str, least: int, most: int) -> int:
    """Return a whole-number setting that lies in a range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputTypeError(f"{label} must be a whole number, not {value!r:.80}")
    if not least <= int(value) <= most:
        raise InputError(f"{label} must be from {least:,} to {most:,}, not {value}")
    return int(value)


def as_real(value: Any, label: str, least: float, most: float = np.inf) -> float:
    """Return a numeric setting that lies in a range."""
    if isinstance(value, bool) or not isinstance(value, _NUMBERS):
        raise InputTypeError(f"{label} must be a number, not {value!r:.80}")
    if not least <= (number := as_number(value)) <= most:
        allowed = f"at least {least:g}" if most == np.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{label} must be {allowed}, not {value!s:.80}")
    return number


def as_flag(value: Any, label: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(f"{label} must be true or false, not {value!r:.80}")
    return bool(value)
