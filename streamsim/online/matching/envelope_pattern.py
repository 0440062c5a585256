"""The settings of envelope matching, and a pattern indexed for it."""

import math

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.envelope import copies, stitching, window_index
from streamsim.online.matching.method import Layouts, MethodOptions
from streamsim.validation import as_count, as_real

MAX_SAMPLES = 1024  # in a window, a gap or a stride
MAX_LINKS = 1 << 26  # about 3 GiB
LEAST_FRACTION = 0.1
_LEAST_COUNTS = {"window": 3, "max_gap": 0, "min_length": 1, "stride": 1}
# At an epsilon of 1, a flat window would lie within the envelope of any other.
_BOUNDS = {"epsilon": (0, 0.99), "min_fraction": (LEAST_FRACTION, 1), "scale_tolerance": (1, 1e9)}

# Wide tolerances stand real noise, but would let a random walk fit a short pattern by chance.
_SHORTEST_LONG = 64
_SHORT_TOLERANCES = {"epsilon": 0.3, "scale_tolerance": 1.2, "min_fraction": 0.85}
_LONG_TOLERANCES = {"epsilon": 0.5, "scale_tolerance": 1.5, "min_fraction": 0.8}

_BUILD = Pinned(window_index.build)


class EnvelopeOptions(MethodOptions):
    window: int | None = None
    epsilon: float | None = None
    max_gap: int | None = None
    min_fraction: float | None = None
    min_length: int | None = None
    scale_tolerance: float | None = None
    stride: int | None = None

    def __post_init__(self) -> None:
        for name, least in _LEAST_COUNTS.items():
            if (value := getattr(self, name)) is not None:
                most = 1 << 30 if name == "min_length" else MAX_SAMPLES
                setattr(self, name, as_count(value, f"{name} (in samples)", least, most))
        for name, (lowest, highest) in _BOUNDS.items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, as_real(value, name, lowest, highest))


def _lowest(values: Floats) -> Ints:
    """Return where the least of the first 1, 2, 3... values is."""
    is_record = values == np.minimum.accumulate(values)
    return np.maximum.accumulate(np.where(is_record, np.arange(len(values)), 0))


def refuse_channels(samples: Floats, label: str) -> None:
    if len(samples) != 1:
        raise InputError(f"envelope matching takes one channel, but {label} has {len(samples)}")


class EnvelopePattern:
    """A pattern's indexed windows. Defaults suit matches of up to `usable` samples."""

    def __init__(
        self, values: Floats, label: str, options: EnvelopeOptions, usable: int, on_stream: bool
    ) -> None:
        refuse_channels(values, label)
        self.length = values.shape[1]
        self.window = window = options.window or min(max(usable // 8, 4), 64)
        if usable < window:
            raise InputError(f"the window is {window} points, but there are only {usable} to match")
        self.max_gap = window if options.max_gap is None else options.max_gap
        # Time and state shrink with the stride, and each fault hides about a stride more.
        sparse = max(min(usable // 64, window // 4), 1)
        stride = options.stride or (sparse if on_stream else 1)
        if stride > window:
            raise InputError(f"stride is {stride}, but the window is only {window} points")
        last = self.length - window
        self.starts = starts = np.append(np.arange(0, last, stride), last)
        count, depth = len(starts), window + self.max_gap + 1
        if count * depth > MAX_LINKS:
            raise InputError(
                f"the length of {label} times (window + max_gap) / stride is over "
                f"{MAX_LINKS:,}: choose a smaller window or max_gap, or a larger stride"
            )
        min_length = options.min_length or min(2 * window, usable)
        self.min_length, self.stride = min_length, stride
        usual = _SHORT_TOLERANCES if usable < _SHORTEST_LONG else _LONG_TOLERANCES
        self.epsilon, self.scale_tolerance, self.min_fraction = (
            usual[name] if (given := getattr(options, name)) is None else given
            for name in ("epsilon", "scale_tolerance", "min_fraction")
        )
        tolerances = (self.epsilon, self.scale_tolerance, 0.0, math.inf, 0.0)
        settings = np.array([(window, self.max_gap, min_length, *tolerances)], stitching.SETTINGS)
        shapes, extents = np.zeros((count, window)), np.zeros(count, window_index.EXTENT)
        bits = np.zeros((-(-count // window_index.WORD), window, window_index.BINS), np.int64)
        index = window_index.ShapeIndex(shapes, extents, bits)
        _BUILD.call(values[0], starts, self.epsilon, index)
        places = np.zeros(count, stitching.PLACE)
        places["start"] = starts
        places["before"] = np.searchsorted(starts + window, starts, side="right")
        places["far_before"] = np.searchsorted(starts + window, starts - self.max_gap)
        bins, found = np.zeros(window, np.int64), np.zeros(count, np.int64)
        self.arrays = stitching.IndexedPattern(
            settings, index, places, np.zeros(window), bins, found
        )
        self.original = copies.Original(values[0], _lowest(values[0]), _lowest(-values[0]))
        # The arrays of a `ChainState`, which start as zeros.
        self.state_layouts: Layouts = {
            "most": ((depth,), np.int64),
            "covers": ((depth, count), np.int32),
            "links": ((depth, count), stitching.LINK),
            "chains": ((count + 1,), stitching.LINK),
        }
