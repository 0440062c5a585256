"""Follows each series' times, and tells a step backwards from the return after one wild time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import Codes, grown
from streamsim.kernels.core.jit import Floats, Record, Records, inline, kernel
from streamsim.kernels.time.jumps import JUMP_SPACINGS, is_jump

# A jump is a time far ahead of its series. The next point shows it to be sound or wild.
SOUND, BACKWARD, JUMP, WILD = range(4)
TIMING = np.dtype([("last", "<f8"), ("spacing", "<f8")])  # of the trusted times; NaN if unknown
_NO_TIMING = np.array((np.nan, np.nan), TIMING)
_SPACING_WEIGHT = 1 / 16


class Judged(NamedTuple):
    """The jumps left open by the last call, and then the `len(codes) - carried` new points."""

    carried: int
    codes: Codes
    times: Floats
    verdicts: NDArray[np.int8]
    steps: Floats  # from the series' point before


class OrderCheck:
    def __init__(self, saved: bytes = b"") -> None:
        self.timings = np.frombuffer(saved, TIMING).copy()
        self._jump_codes, self._jump_times = np.empty(0, np.int32), np.empty(0)

    def judge(self, codes: Codes, times: Floats) -> Judged:
        if carried := len(self._jump_codes):
            codes = np.concatenate([self._jump_codes, codes])
            times = np.concatenate([self._jump_times, times])
        # One compiled form serves all: numba would make another for arrays that are read-only.
        codes, times = np.require(codes, None, ["C", "W"]), np.require(times, None, ["C", "W"])
        self.timings = grown(self.timings, int(codes.max()) + 1, _NO_TIMING)
        newest = np.full(len(self.timings), -1)
        verdicts, steps = np.zeros(len(codes), np.int8), np.empty(len(codes))
        _judge(codes, times, self.timings, newest, verdicts, steps)
        jumps = np.flatnonzero(verdicts == JUMP)
        self._jump_codes, self._jump_times = codes[jumps], times[jumps]
        return Judged(carried, codes, times, verdicts, steps)

    def is_beyond(self, codes: Codes, times: Floats) -> NDArray[np.bool_]:
        """Flag the times far ahead of where their series have got to."""
        ends = self.timings["last"].copy()
        ends[self._jump_codes] = self._jump_times
        return np.asarray(is_jump(times - ends[codes], self.timings["spacing"][codes]))


@inline
def _trust(timing: Record, time: float) -> None:
    step, spacing = time - timing.last, timing.spacing
    if step > 0 and not spacing / 2 < step < spacing * 2:  # steady steps skip the slow update
        timing.spacing += (min(step, JUMP_SPACINGS * spacing) - spacing) * _SPACING_WEIGHT
    timing.last = time


@inline
def _start_timings(codes: Codes, times: Floats, timings: Records, newest: NDArray[np.intp]) -> None:
    """Start a new series from its shortest step, so that even its first time can be doubted."""
    for point in range(len(codes)):
        timing, before = timings[codes[point]], newest[codes[point]]
        if before >= 0 or np.isnan(timing.spacing):
            step = times[point] - (timing.last if before < 0 else times[before])
            newest[codes[point]] = point
            if step > 0 and not timing.spacing <= step:
                timing.spacing = step
    for code in range(len(newest)):
        newest[code] = -1


@kernel
def _judge(
    codes: Codes,
    times: Floats,
    timings: Records,
    newest: NDArray[np.intp],
    verdicts: NDArray[np.int8],
    steps: Floats,
) -> None:
    """`newest` is scratch space for each series' latest point, and comes filled with -1."""
    _start_timings(codes, times, timings, newest)
    for point in range(len(codes)):
        code, time = np.uint64(codes[point]), times[point]
        timing, before = timings[code], newest[code]
        newest[code] = point
        earlier = timing.last if before < 0 else times[np.uint64(before)]
        steps[point] = time - earlier
        if is_jump(earlier - time, timing.spacing) and not time < timing.last:
            verdicts[before] = WILD
        else:
            _trust(timing, earlier)
            verdicts[point] = BACKWARD if time < earlier else SOUND
    for series in range(len(newest)):
        timing, last = timings[series], newest[series]
        if last >= 0 and is_jump(times[last] - timing.last, timing.spacing):
            verdicts[last] = JUMP
        elif last >= 0:
            _trust(timing, times[last])
