"""What a series does at each time of day and day of the week, at any sampling rate.

For each quarter of an hour, a *slot*, of the last two weeks, the calendar keeps the mean and the
highest scores of a rise and of a fall. Surprises that come at the same time on other days are
excused, and a mean that is unlike those days' is an alert.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Record, helper, inline
from streamsim.kernels.novelty.level import RECENT
from streamsim.kernels.novelty.peaks import KEPT_BLOCKS, decode, encode, file_peak, usual_peak
from streamsim.kernels.novelty.verdict import (
    ROUTINE,
    Limits,
    expect,
    least_change,
    overrule,
)

SLOT_SECONDS = 900
SLOTS_A_DAY = 96
DAYS = 15
_BLOCK_SLOTS = 8

CALENDAR = np.dtype(
    [
        ("means", "f4", (SLOTS_A_DAY, DAYS)),  # from the channel's origin; NaN for an empty slot
        ("scores", "u1", (SLOTS_A_DAY, DAYS, 2)),
        ("peaks", "u2", KEPT_BLOCKS),  # of the excess, by blocks of slots
    ],
    align=True,
)

ROUTINE_STATE = np.dtype(
    [
        ("slot", "i8"),  # since the epoch
        ("count", "i8"),  # of samples in it; 0 before the first
        ("total", "f8"),
        ("last_count", "i8"),
        ("last_mean", "f8"),  # NaN unless the slot just before had samples
        ("low", "f8"),  # the means of like days lie from here to `high`; NaN with too few
        ("high", "f8"),
        ("margin", "f8"),
        ("excess", "f8"),  # of the trailing mean over those
        ("lasting", "f8"),  # the part of the excess that has gone on for hours
        ("peak", "f8"),
        ("usual_peak", "f8"),
        ("judged_slots", "i8"),
        ("rise", "f4"),  # the highest scores in this slot
        ("fall", "f4"),
        ("usual_rise", "f4"),  # what divides scores in this slot, 1 or more
        ("usual_fall", "f4"),
    ],
    align=True,
)

_EXCUSE = 1.6  # runs of a job differ, and so does the noise that they are measured by
_OF_USUAL_PEAK = 3.0
_OF_SWING = 0.2
_OF_SHIFT = 0.08
_CAUTION = 12.0
_LASTING_RATE = 0.15  # a slot
_LEAST_BLOCKS = 12
_TINY = 1e-150

# A score is kept in a byte: the codes of `peaks`, at 8 steps a doubling from 1/16 up.
_BYTE_SHIFT = 5
_BYTE_ZERO = (127 - 4) << 3


@inline
def _place(slot: int) -> tuple[int, int]:
    return slot % SLOTS_A_DAY, slot // SLOTS_A_DAY % DAYS


@inline
def _to_byte(score: float) -> int:
    return min(max((encode(score) >> _BYTE_SHIFT) - _BYTE_ZERO, 0), 255)


@inline
def _mean(calendar: Record, slot: int, days_ago: int) -> float:
    return float(calendar.means[_place(slot - days_ago * SLOTS_A_DAY)])


@inline
def _highest_score(calendar: Record, slot: int, side: int, days_ago: int) -> int:
    code = 0
    for near in range(slot - 1, slot + 2):
        time_of_day, day = _place(near - days_ago * SLOTS_A_DAY)
        code = max(code, int(calendar.scores[time_of_day, day, side]))
    return code


@helper
def _usual_score(calendar: Record, slot: int, side: int) -> float:
    """Return the score reached at about this time on most days, or in both of the last weeks."""
    first = second = third = fourth = code = 0
    for days_ago in range(1, 8):
        code = _highest_score(calendar, slot, side, days_ago)
        fourth = max(fourth, min(third, code))
        third = max(third, min(second, code))
        first, second = max(first, code), max(second, min(first, code))
    usual = max(fourth, min(code, _highest_score(calendar, slot, side, 14)))
    return max(_EXCUSE * decode((usual + _BYTE_ZERO) << _BYTE_SHIFT), 1.0)


@helper
def _like_days(calendar: Record, slot: int, reach: int) -> tuple[float, float]:
    """Return the range of the means within `reach` slots on like days, or NaNs without two."""
    low, high, most = np.inf, -np.inf, 0
    for near in range(slot - reach, slot + reach + 1):
        week_ago, yesterday = _mean(calendar, near, 7), _mean(calendar, near, 1)
        # Yesterday knows of recent changes, but may have been another kind of day.
        carried = yesterday + (week_ago - _mean(calendar, near, 8))
        means = week_ago, _mean(calendar, near, 14), carried
        if math.isnan(carried):
            means = week_ago, _mean(calendar, near, 2), yesterday
        known = 0
        for mean in means:
            if not math.isnan(mean):
                low, high, known = min(low, mean), max(high, mean), known + 1
        most = max(most, known)
    return (low, high) if most >= 2 else (np.nan, np.nan)


@helper
def _close_slot(state: Record, calendar: Record, origin: float) -> None:
    time_of_day, day = _place(state.slot)
    state.last_mean, state.last_count = state.total / state.count, state.count
    calendar.means[time_of_day, day] = state.last_mean - origin
    calendar.scores[time_of_day, day, 0] = _to_byte(state.rise)
    calendar.scores[time_of_day, day, 1] = _to_byte(state.fall)
    if not math.isnan(state.low):
        state.lasting += _LASTING_RATE * (state.excess - state.lasting)
        state.judged_slots += 1
        if state.judged_slots % _BLOCK_SLOTS == 0:
            blocks = state.judged_slots // _BLOCK_SLOTS
            file_peak(calendar.peaks, blocks - 1, state.peak)
            state.peak, state.usual_peak = 0.0, usual_peak(calendar.peaks, blocks, 10)


@helper
def _open_slot(state: Record, calendar: Record, slot: int, origin: float, shift: float) -> None:
    skipped = SLOTS_A_DAY * DAYS
    if state.count:
        _close_slot(state, calendar, origin)
        skipped = min(slot - state.slot - 1, skipped)
    for empty in range(slot - skipped, slot):
        time_of_day, day = _place(empty)
        calendar.means[time_of_day, day] = state.last_mean = np.nan
        calendar.scores[time_of_day, day, 0] = calendar.scores[time_of_day, day, 1] = 0
    state.slot, state.count, state.total, state.rise, state.fall = slot, 0, 0.0, 0.0, 0.0
    state.usual_rise = _usual_score(calendar, slot, 0)
    state.usual_fall = _usual_score(calendar, slot, 1)
    low, high = _like_days(calendar, slot, 1)
    state.low, state.high, state.margin = origin + low, origin + high, np.inf
    blocks = state.judged_slots // _BLOCK_SLOTS
    if blocks >= _LEAST_BLOCKS:
        # Where the series swings about this time, a little early or late makes a large difference.
        low, high = _like_days(calendar, slot, 2)
        margin = _OF_USUAL_PEAK * state.usual_peak + _OF_SWING * (high - low)
        margin += _OF_SHIFT * shift * math.sqrt(RECENT / max(state.last_count, RECENT))
        state.margin = margin * (1 + _CAUTION / blocks)


@inline
def start(state: Record) -> None:
    """Forget everything. The calendar is wiped at the next sample that has a time."""
    state.count = state.last_count = state.judged_slots = 0
    state.excess = state.lasting = state.peak = state.usual_peak = 0.0
    state.usual_rise = state.usual_fall = 1.0
    state.low = state.high = np.nan


@inline
def follow(
    state: Record, calendar: Record, value: float, time: float, origin: float, shift: float
) -> None:
    """Take a sample. One whose time has gone back counts in the newest slot.

    `shift` is the change in a mean of `RECENT` samples that would be a surprise.
    """
    slot = math.floor(time / SLOT_SECONDS)
    if slot > state.slot or not state.count:
        _open_slot(state, calendar, slot, origin, shift)
    state.count += 1
    state.total += value


@inline
def excuse(state: Record, rise: float, fall: float) -> tuple[float, float]:
    """Note the scores of a rise and of a fall, and return what is left of them at this time."""
    state.rise, state.fall = max(state.rise, rise), max(state.fall, fall)
    return rise / state.usual_rise, fall / state.usual_fall


@inline
def judge(
    state: Record, limits: Limits, wanted: Limits, sensitivity: float, verdict: Record
) -> None:
    """Score the mean of the last quarter of an hour against like days."""
    mean = state.total / state.count
    if state.count < state.last_count:
        mean += (1 - state.count / state.last_count) * (state.last_mean - mean)
    if math.isnan(mean + state.low):
        return
    edge = min(max(mean, state.low), state.high)
    excess = state.excess = mean - edge
    fresh = abs(excess) - max(math.copysign(1, excess) * state.lasting, 0.0)
    state.peak = max(state.peak, fresh)
    if fresh <= 0 or abs(excess) < least_change(wanted, excess):
        return
    below = max(state.margin, limits.fall, _TINY) / sensitivity
    above = max(state.margin, limits.rise, _TINY) / sensitivity
    if overrule(verdict, fresh / (above if excess > 0 else below), ROUTINE, 1):
        expect(verdict, mean, edge, edge - state.low + below, state.high - edge + above)
