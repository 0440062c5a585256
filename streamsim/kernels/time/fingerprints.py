"""What a series remembers of its past points, to tell a repeat from a clock that was set back.

It knows all of the last 64. Before those it knows only *landmarks*: a few from its start, where
a restarted clock lands, and recent ones at distances that double.
"""

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, helper, inline
from streamsim.kernels.core.windows import cleaned

RECENT = 64
LANDMARK_EVERY = 8  # no other index has one

_EARLY, _LANDMARKS = 6, 16  # the early ones are the points 0, 8, 32, 128, 512 and 2,048
_LAST_EARLY = 2 << 2 * (_EARLY - 1)
_TICKS = 8192.0  # in a second: times that differ only by rounding have one fingerprint

MEMORY = np.dtype(
    [
        ("recent", "u4", (RECENT,)),
        ("landmarks", "u4", (_LANDMARKS,)),
        ("landmark_times", "f8", (_LANDMARKS,)),
        ("known_after", "f8"),  # every point after this time is in `recent`
        ("next_known_after", "f8"),
    ]
)


@inline
def _mixed(bits: np.uint64, number: float) -> np.uint64:
    bits = (bits ^ np.float64(number + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)


@inline
def fingerprint(time: float, values: Floats) -> np.uint32:
    bits = _mixed(np.uint64(0), np.rint(time * _TICKS))
    for value in values:
        bits = _mixed(bits, cleaned(value))
    return np.uint32(bits >> np.uint64(32))


@inline
def has_landmark(index: int) -> bool:
    return index % (RECENT // 2) == 0 or index == LANDMARK_EVERY


@inline
def is_replaced_by(index: int, count: int) -> bool:
    """Tell whether a landmark is sure to have given way by the time there are so many points."""
    return index > _LAST_EARLY and index + 2 * (index & -index) < count


@helper
def set_landmark(memory: Record, index: int, time: float, mark: np.uint32) -> None:
    """`time` is the newest when the point at `index` came, and `mark` that of the first at it."""
    if index <= _LAST_EARLY:
        for place in range(_LANDMARKS):
            if index == 0 or (0 < place < _EARLY and index == 2 << 2 * place):
                memory.landmark_times[place], memory.landmarks[place] = time, mark
    if index != LANDMARK_EVERY:
        place = _EARLY
        while place < _LANDMARKS - 1 and not index & (RECENT // 2 << place - _EARLY):
            place += 1
        memory.landmark_times[place], memory.landmarks[place] = time, mark
        memory.known_after = memory.next_known_after if index else time
        memory.next_known_after = time


@helper
def is_recent(memory: Record, count: int, mark: np.uint32) -> bool:
    found = False
    for place in range(min(count, RECENT)):
        found |= memory.recent[place] == mark
    return found


@helper
def is_landmark(memory: Record, time: float, mark: np.uint32) -> bool:
    found = False
    for place in range(_LANDMARKS):
        at_its_time = abs(memory.landmark_times[place] - time) <= 1 / _TICKS
        found |= at_its_time and memory.landmarks[place] == mark
    return found


@helper
def passes_landmark(memory: Record, first: float, before: float, time: float) -> bool:
    """Tell whether points that began at `first` step over a landmark from `before` to `time`."""
    found = False
    for place in range(_LANDMARKS):
        found |= (
            first < memory.landmark_times[place] and before <= memory.landmark_times[place] < time
        )
    return found
