"""Follows each series' times, and tells a step backwards from the return after wild times."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import Codes, grown, kept_rows, renumbered
from streamsim.kernels.core.jit import Floats, Record, Records, inline, kernel
from streamsim.kernels.time.jumps import FEWEST_TO_BELIEVE, JUMP_SPACINGS, is_jump

# A jump is a time far ahead of its series. The next points show it to be sound or wild.
SOUND, BACKWARD, JUMP, WILD = range(4)
TIMING = np.dtype([("last", "<f8"), ("spacing", "<f8")])  # of the trusted times; NaN if unknown
_NO_TIMING = np.array((np.nan, np.nan), TIMING)
_SPACING_WEIGHT = 1 / 16

# A series during one call: its points that are not yet trusted, and the latest time that is.
_DOUBTED = np.dtype(
    [("count", "i8"), ("points", "i8", (FEWEST_TO_BELIEVE,)), ("before", "f8"), ("end", "f8")]
)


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
        self._ends = np.empty(0)

    def judge(self, codes: Codes, times: Floats) -> Judged:
        if carried := len(self._jump_codes):
            codes = np.concatenate([self._jump_codes, codes])
            times = np.concatenate([self._jump_times, times])
        # One compiled form serves all: numba would make another for arrays that are read-only.
        codes, times = np.require(codes, None, ["C", "W"]), np.require(times, None, ["C", "W"])
        self.timings = grown(self.timings, int(codes.max()) + 1, _NO_TIMING)
        doubted = np.zeros(len(self.timings), _DOUBTED)
        doubted["end"] = grown(self._ends, len(doubted), -np.inf)[: len(doubted)]
        verdicts, steps = np.zeros(len(codes), np.int8), np.empty(len(codes))
        _judge(codes, times, self.timings, doubted, verdicts, steps)
        jumps, self._ends = np.flatnonzero(verdicts == JUMP), doubted["end"]
        self._jump_codes, self._jump_times = codes[jumps], times[jumps]
        return Judged(carried, codes, times, verdicts, steps)

    def keep(self, kept: NDArray[np.bool_]) -> None:
        self.timings, self._ends = kept_rows(self.timings, kept), kept_rows(self._ends, kept)
        stay = kept[self._jump_codes]
        self._jump_codes = renumbered(self._jump_codes[stay], kept)
        self._jump_times = self._jump_times[stay]

    def is_beyond(self, codes: Codes, times: Floats) -> NDArray[np.bool_]:
        """Flag the times far ahead of where their series have got to."""
        ends = self._ends.copy()
        np.maximum.at(ends, self._jump_codes, self._jump_times)
        return np.asarray(is_jump(times - ends[codes], self.timings["spacing"][codes]))


@inline
def _trust(timing: Record, doubted: Record, time: float) -> None:
    step, spacing = time - timing.last, timing.spacing
    if step > 0 and not spacing / 2 < step < spacing * 2:  # steady steps skip the slow update
        timing.spacing += (min(step, JUMP_SPACINGS * spacing) - spacing) * _SPACING_WEIGHT
    timing.last, doubted.end = time, max(doubted.end, time)


@inline
def _trust_oldest(timing: Record, doubted: Record, times: Floats, ended: bool) -> None:
    """Trust the doubted points that are no jump, or have enough others behind them."""
    while doubted.count:
        time = times[doubted.points[0]]
        unknown = np.isnan(timing.last) and not ended  # even a first time can be wild
        if doubted.count < FEWEST_TO_BELIEVE and (
            unknown or is_jump(time - timing.last, timing.spacing)
        ):
            return
        _trust(timing, doubted, time)
        doubted.count -= 1
        for place in range(doubted.count):
            doubted.points[place] = doubted.points[place + 1]


@inline
def _start_timings(codes: Codes, times: Floats, timings: Records, series: Records) -> None:
    """Start a new series from its shortest step."""
    for code in range(len(series)):
        series[code].before = timings[code].last
        series[code].count = np.isnan(timings[code].spacing)
    for point in range(len(codes)):
        timing, doubted = timings[codes[point]], series[codes[point]]
        if doubted.count:
            step, doubted.before = times[point] - doubted.before, times[point]
            if step > 0 and not timing.spacing <= step:
                timing.spacing = step
    for code in range(len(series)):
        series[code].before, series[code].count = timings[code].last, 0


@kernel
def _judge(
    codes: Codes,
    times: Floats,
    timings: Records,
    series: Records,
    verdicts: NDArray[np.int8],
    steps: Floats,
) -> None:
    _start_timings(codes, times, timings, series)
    for point in range(len(codes)):
        code, time = np.uint64(codes[point]), times[point]
        timing, doubted = timings[code], series[code]
        steps[point], doubted.before = time - doubted.before, time
        earlier = timing.last
        while doubted.count:
            last = doubted.points[doubted.count - 1]
            if not is_jump(times[last] - time, timing.spacing):
                earlier = times[last]
                break
            verdicts[last] = WILD
            doubted.count -= 1
        verdicts[point] = BACKWARD if time < earlier else SOUND
        doubted.points[doubted.count] = point
        doubted.count += 1
        _trust_oldest(timing, doubted, times, False)
    for each in range(len(series)):
        _trust_oldest(timings[each], series[each], times, True)
        for place in range(series[each].count):
            verdicts[series[each].points[place]] = JUMP
