"""Takes a match rule's windows in any form, and brings them to one spacing and order."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_WINDOW
from streamsim.names import checked_channel_names
from streamsim.online.matching.sampled import Sampled, stretched
from streamsim.times import to_duration
from streamsim.validation import as_count, as_template, by_point

_SHORTEST_SPACING = 1e-9


def _is_frame(given: Any) -> bool:
    if isinstance(given, list | tuple | np.ndarray):
        return False
    from streamsim.frames.libraries import is_frame  # slow to load, and no command needs it

    return is_frame(given)


def as_sampled(window: Any, label: str, spacing: Any = None, names: Any = None) -> Sampled:
    """Check an array, a frame or a `Sampled`. A spacing or names that are given replace its own."""
    if _is_frame(window):
        from streamsim.frames.recording import as_recording

        frame = as_recording(window)
        named = len(frame.channel_names) > 1 and not all(map(str.isdigit, frame.channel_names))
        window = Sampled(frame.values, frame.spacing, frame.channel_names * named)
    given = window if isinstance(window, Sampled) else Sampled(window)
    samples, spacing = (
        as_template(given.values, label),
        given.spacing if spacing is None else spacing,
    )
    names = checked_channel_names((given.channel_names or None) if names is None else names)
    if names and len(names) != len(samples):
        raise InputError(f"there are {len(names)} channel_names for {len(samples)} channel(s)")
    seconds = None if spacing is None else to_duration(spacing, "spacing", _SHORTEST_SPACING)
    return Sampled(by_point(samples), seconds, tuple(names))


def like_template(windows: Any, template: Sampled) -> Iterator[Floats]:
    """Yield counter-examples with the template's spacing and order of channels."""
    wanted = "unless must be a list of windows, as in [[0, 5, 1], [0, 1, 5]]"
    if isinstance(windows, str) or _is_frame(windows) or not np.iterable(windows):
        raise InputTypeError(f"{wanted}, not {windows!r:.80}")
    for number, given in enumerate(windows, 1):
        if not np.iterable(given):
            raise InputTypeError(f"{wanted}, even if there is only one")
        label = f"counter-example {number}"
        window = as_sampled(given, label).in_order_of(template.channel_names, label)
        length = window.length_at(template.spacing)
        # One that was cut on a coarser grid can be no more exact than a cell of that.
        if window.spacing and abs(length - len(template.values)) < length / len(window.values):
            length = len(template.values)
        as_count(length, f"the length of {label} at the template's spacing", 2, MAX_WINDOW)
        yield window.values if length == len(window.values) else stretched(window.values, length)
