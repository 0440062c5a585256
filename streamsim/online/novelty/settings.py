"""Turns the options of a novelty detector into what its kernels read."""

import math
from datetime import timedelta
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Records
from streamsim.kernels.novelty.peaks import BLOCK
from streamsim.kernels.novelty.shape import SCALE
from streamsim.kernels.novelty.state import SETTINGS
from streamsim.kernels.novelty.stillness import WINDOW as STILL_WINDOW
from streamsim.limits import DEFAULT_HISTORY, MAX_CHANNELS, MAX_HISTORY
from streamsim.times import to_duration
from streamsim.validation import as_count, as_flag, as_real

Direction = Literal["both", "up", "down"]

# The ring, its stride, the length in points, and the weights of the raw, centred and z-normalised
# distances.
_SCALES = (
    (0, 1, 4, (1, 1, 0)),
    (1, 2, 8, (2, 2, 0)),
    (1, 2, 32, (0, 0, 3)),
    (2, 4, 16, (2, 2, 0)),
    (2, 4, 32, (0, 0, 3)),
)
_LEVEL_BAR = 2.3
_RANGE_MARGIN = 0.4
_LONGEST_WINDOW = 128
_MOST_POINTS = 64  # a longer fixed window is watched on an averaged copy
_WARM_UP_BLOCKS = 4
_MOST_CAUTION = 8
_LEAST_HISTORY = 2048
_WINDOWS_IN_HISTORY = 16


class Options(NamedTuple):
    """Options that have been checked already."""

    window: int | None = None
    sensitivity: float = 1.0
    history: int = DEFAULT_HISTORY
    channels: int = 1
    shape: bool = True
    direction: Direction = "both"
    min_change: float | None = None
    sustain_samples: int = 0
    sustain_seconds: float = 0.0

    @property
    def warm_up(self) -> int:
        """How many samples come before the first score."""
        return int(settings_for(self)["warm_up"][0])

    @property
    def longest_window(self) -> int:
        """The most samples that a report's window can have."""
        return self.window or (_LONGEST_WINDOW if self.shape else STILL_WINDOW)


def checked_options(
    window: Any,
    sensitivity: Any,
    history: Any,
    channels: Any,
    shape: Any,
    direction: Any,
    min_change: Any,
    sustain: Any = None,
) -> Options:
    """Check what a user gave, and fill in the default history."""
    if window is not None:
        window = as_count(window, "window", 3, MAX_HISTORY // _WINDOWS_IN_HISTORY)
    if not as_flag(shape, "shape") and window is not None:
        raise InputError("window sets the length of the shapes to watch, so it needs shape")
    if not (isinstance(direction, str) and direction in get_args(Direction)):
        raise InputError(f'direction must be "both", "up" or "down", not {direction!r:.80}')
    least = max(_LEAST_HISTORY, _WINDOWS_IN_HISTORY * (window or 0))
    history = max(DEFAULT_HISTORY, least) if history is None else history
    return Options(
        window,
        as_real(sensitivity, "sensitivity", 0.001, 1000),
        as_count(history, "history", least, MAX_HISTORY),
        as_count(channels, "channels", 1, MAX_CHANNELS),
        bool(shape),
        direction,  # type: ignore[arg-type]
        None if min_change is None else as_real(min_change, "min_change", 0),
        *_samples_and_seconds(sustain),
    )


def _samples_and_seconds(sustain: Any) -> tuple[int, float]:
    if isinstance(sustain, str | timedelta | np.timedelta64):
        seconds = to_duration(sustain, "sustain")
        if isinstance(sustain, str) and not sustain.strip()[-1].isalpha():
            raise InputError(
                f'sustain needs a unit, as in "10m", or a number of samples, not {sustain!r:.80}'
            )
        return 0, seconds
    label = 'sustain, unless it is a duration such as "10m",'
    return 0 if sustain is None else as_count(sustain, label, 0, MAX_HISTORY), 0.0


def scales_for(options: Options) -> Records:
    if options.window is None:
        scales = np.array(list(_SCALES) if options.shape else [], SCALE)
    else:
        stride = 1 << ((options.window - 1) // _MOST_POINTS).bit_length()
        scales = np.array([(int(stride > 1), stride, options.window // stride, (2, 2, 3))], SCALE)
    scales["weights"] /= scales["weights"].sum()
    return scales


def settings_for(options: Options) -> Records:
    settings, window = np.zeros(1, SETTINGS), options.window
    least = options.min_change or 0.0
    block = BLOCK * max(1, (window or 0) // (2 * BLOCK))
    settings["sensitivity"] = options.sensitivity
    settings["least_rise"] = math.inf if options.direction == "down" else least
    settings["least_fall"] = math.inf if options.direction == "up" else least
    settings["has_min_change"] = options.min_change is not None
    settings["sustain_samples"] = options.sustain_samples
    settings["sustain_seconds"] = options.sustain_seconds
    settings["warm_up"] = max(_WARM_UP_BLOCKS * BLOCK, 2 * (window or 0) + 2 * block)
    settings["shape_only"] = window is not None
    settings["level_bar"], settings["range_margin"] = _LEVEL_BAR, _RANGE_MARGIN
    # One window has no others to average out its chance peaks, which shrink with its length.
    settings["shape_weight"] = 1.0 if window is None else min(math.sqrt(window) / 5, 1.5)
    # A short history has seen few of the shapes that are normal, and each channel can err.
    settings["channel_caution"] = (
        _WARM_UP_BLOCKS * BLOCK * (min(options.channels, _MOST_CAUTION) - 1)
    )
    settings["least_past"] = _WARM_UP_BLOCKS * BLOCK if window is None else BLOCK
    settings["shape_caution"] = settings["least_past"] + settings["channel_caution"]
    settings["shape_block"] = block
    # The coarsest ring reaches back over the whole history.
    settings["ring_size"] = options.history // (
        4 if window is None or window > 2 * _MOST_POINTS else 1
    )
    settings["longest_window"] = window or _LONGEST_WINDOW
    return settings
