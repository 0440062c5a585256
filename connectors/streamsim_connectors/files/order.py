"""Follows each series' times, and tells a step backwards from the return after one wild time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import Codes, grown
from streamsim.kernels.core.jit import Floats, Record, Records, inline, kernel
from streamsim.kernels.time.arrival import PAUSE_FACTOR

# A leap is a time far ahead of its series. The next point shows it to be sound or wild.
SOUND, BACKWARD, LEAP, WILD = range(4)
PACE = np.dtype([("last", "<f8"), ("spacing", "<f8")])  # of the trusted times; NaN if unknown
_NO_PACE = np.array((np.nan, np.nan), PACE)
_SPACING_WEIGHT = 1 / 16


class Judged(NamedTuple):
    """The leaps left open by the last call, and then the `len(codes) - carried` new points."""

    carried: int
    codes: Codes
    times: Floats
    verdicts: NDArray[np.int8]
    steps: Floats  # from the series' point before


class OrderCheck:
    def __init__(self, saved: bytes = b"") -> None:
        self.paces = np.frombuffer(saved, PACE).copy()
        self._leap_codes, self._leap_times = np.empty(0, np.int32), np.empty(0)

    def judge(self, codes: Codes, times: Floats) -> Judged:
        if carried := len(self._leap_codes):
            codes = np.concatenate([self._leap_codes, codes])
            times = np.concatenate([self._leap_times, times])
        # One compiled form serves all: numba would make another for arrays that are read-only.
        codes, times = np.require(codes, None, ["C", "W"]), np.require(times, None, ["C", "W"])
        self.paces = grown(self.paces, int(codes.max()) + 1, _NO_PACE)
        newest = np.full(len(self.paces), -1)
        verdicts, steps = np.zeros(len(codes), np.int8), np.empty(len(codes))
        _judge(codes, times, self.paces, newest, verdicts, steps)
        leaps = np.flatnonzero(verdicts == LEAP)
        self._leap_codes, self._leap_times = codes[leaps], times[leaps]
        return Judged(carried, codes, times, verdicts, steps)

    def is_beyond(self, codes: Codes, times: Floats) -> NDArray[np.bool_]:
        """Flag the times far ahead of where their series have got to."""
        ends = self.paces["last"].copy()
        ends[self._leap_codes] = self._leap_times
        return np.asarray(times - ends[codes] > PAUSE_FACTOR * self.paces["spacing"][codes])


@inline
def _trust(pace: Record, time: float) -> None:
    step, spacing = time - pace.last, pace.spacing
    if step > 0 and not spacing / 2 < step < spacing * 2:  # steady steps skip the slow update
        pace.spacing += (min(step, PAUSE_FACTOR * spacing) - spacing) * _SPACING_WEIGHT
    pace.last = time


@inline
def _start_paces(codes: Codes, times: Floats, paces: Records, newest: NDArray[np.intp]) -> None:
    """Start a new series from its shortest step, so that even its first time can be doubted."""
    for point in range(len(codes)):
        pace, before = paces[codes[point]], newest[codes[point]]
        if before >= 0 or np.isnan(pace.spacing):
            step = times[point] - (pace.last if before < 0 else times[before])
            newest[codes[point]] = point
            if step > 0 and not pace.spacing <= step:
                pace.spacing = step
    for code in range(len(newest)):
        newest[code] = -1


@kernel
def _judge(
    codes: Codes,
    times: Floats,
    paces: Records,
    newest: NDArray[np.intp],
    verdicts: NDArray[np.int8],
    steps: Floats,
) -> None:
    """`newest` is scratch space for each series' latest point, and comes filled with -1."""
    _start_paces(codes, times, paces, newest)
    for point in range(len(codes)):
        code, time = np.uint64(codes[point]), times[point]
        pace, before = paces[code], newest[code]
        newest[code] = point
        earlier = pace.last if before < 0 else times[np.uint64(before)]
        steps[point] = time - earlier
        if earlier - time > PAUSE_FACTOR * pace.spacing and not time < pace.last:
            verdicts[before] = WILD
        else:
            _trust(pace, earlier)
            verdicts[point] = BACKWARD if time < earlier else SOUND
    for series in range(len(newest)):
        pace, last = paces[series], newest[series]
        if last >= 0 and times[last] - pace.last > PAUSE_FACTOR * pace.spacing:
            verdicts[last] = LEAP
        elif last >= 0:
            _trust(pace, times[last])
