"""Whole series of one or more channels, as the classifiers and the figures take them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.frames.libraries import is_frame
from streamsim.frames.recording import Recording, as_recording
from streamsim.limits import MAX_CHANNELS
from streamsim.validation import as_floats


def as_case(series: Any) -> Recording:
    """Read a frame, a dict of channels, or an array whose shorter axis is its channels.

    The values are `(points, channels)`, also for one channel.
    """
    if isinstance(series, Mapping):
        channels = {str(name): as_floats(values) for name, values in series.items()}
        if len(shapes := {values.shape for values in channels.values()}) != 1:
            raise InputError(f"a series' channels must be equally long, not {sorted(shapes)}")
        case = Recording(np.stack(list(channels.values()), -1), None, tuple(channels))
    else:
        case = as_recording(series)
        flipped = case.values.ndim == 2 and 0 < len(case.values) < case.values.shape[1]
        if flipped and not is_frame(series):
            case = case._replace(values=case.values.T)
    values = case.values[:, None] if case.values.ndim == 1 else case.values
    if values.ndim != 2 or not 1 <= values.shape[1] <= MAX_CHANNELS:
        raise InputError(
            f"a series must have points of 1 to {MAX_CHANNELS} channels, "
            f"not the shape {np.shape(series)}"
        )
    return case._replace(values=values)


def like_first(case: Recording, first: Recording) -> Recording:
    """Return a case with the channels of an earlier one, in its order, or refuse it."""
    if (count := case.values.shape[1]) != (wanted := first.values.shape[1]):
        raise InputError(f"a series has {count} channel(s), but the first had {wanted}")
    return case.in_order_of(first.channel_names)


def outline(case: Recording) -> Recording:
    """Return what `like_first` needs of a case, with none of its points."""
    return Recording(case.values[:0].copy(), None, case.channel_names)
