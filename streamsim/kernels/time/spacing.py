"""Learn how a series is spaced in time, and so tell a hole from its usual ways.

A step is a *beat* if it is under one and a half spacings, and *long* otherwise. A series is
*regular* if its beats agree and few points are missing. Only a regular series can have holes.
"""

import math

from streamsim.kernels.core.jit import Record, helper, inline
from streamsim.kernels.time.jumps import JUMP_SPACINGS, is_jump

SPACING_FIELDS = [
    ("newest", "f8"),  # the latest time among the samples
    ("spacing", "f8"),  # the recent mean of the beats
    ("jitter", "f8"),  # their mean distance from it
    ("loss", "f8"),  # points missing for each that came
    ("mean_step", "f8"),  # of all steps, over a longer past
    ("beats", "i2"),  # how many steps the first three average
    ("steps", "i2"),  # and how many the last does
    ("long_steps", "i2"),  # in a row
    ("paused", "i1"),  # the last step was a pause
    ("bursts", "i1"),  # the last gap looked like one between two bursts
    ("gap_end", "f8"),
    ("cycle", "f8"),  # from the end of one gap to that of the next
    ("skip_end", "f8"),  # a skip is a step of two spacings
    ("skip_cycle", "f4"),  # in spacings
    ("even_skips", "i4"),  # grows while skips come at equal distances
]

LONG = 1.5
LONGEST_FILL = 5  # points; a straight line across more would make up a shape

_BEAT_MEMORY = 64
_STEP_MEMORY = 1024
_FEWEST_BEATS = 4
_MOST_JITTER = 1 / 8  # of the spacing, and less in proportion over the first `_SURE_BEATS`
_SURE_BEATS = 32
_JITTERS_IN_A_HOLE = 7.0
_MOST_LOSS = 1 / 3
_LOSS_OF_ONE_HOLE = 3  # at most, so that one outage does not make a series irregular
_NEW_RATE_STEPS = 6
_GAP_STEPS = 8.0
_BURST_SECONDS, _BURST_POINTS = 2.0, 128  # a burst is within one or the other
_EVEN_SKIPS = 6


@inline
def blend(mean: float, value: float, weight: float) -> float:
    return mean * (1 - weight) + value * weight


@inline
def counted_step(beats: int, steps: int) -> tuple[int, int]:
    return min(beats + 1, _BEAT_MEMORY), min(steps + 1, _STEP_MEMORY)


@inline
def after_beat(
    spacing: float, jitter: float, loss: float, step: float, weight: float
) -> tuple[float, float, float]:
    jitter = blend(jitter, abs(step - spacing), weight)
    # Left alone, both would sink into subnormal numbers, which are slow.
    return blend(spacing, step, weight), jitter + 1e-100, blend(loss, 1e-100, weight)


@inline
def is_regular(state: Record) -> bool:
    most_jitter = _MOST_JITTER * min(state.beats, _SURE_BEATS) / _SURE_BEATS * state.spacing
    return bool(
        state.beats >= _FEWEST_BEATS and state.jitter < most_jitter and state.loss < _MOST_LOSS
    )


@inline
def is_long(state: Record, time: float) -> bool:
    return bool(state.steps and time - state.newest >= LONG * state.spacing)


@helper
def _ends_burst(state: Record, time: float) -> bool:
    """Tell whether a gap follows a short burst, and outlasts it or keeps the rhythm of the last."""
    burst, cycle = state.newest - state.gap_end, time - state.gap_end
    return bool(
        burst <= max(_BURST_SECONDS, _BURST_POINTS * state.spacing)
        and (time - state.newest > burst or abs(cycle - state.cycle) < cycle / 10)
    )


@helper
def _is_usual_gap(state: Record, time: float) -> bool:
    """Tell whether a long step is only the wait for the next burst of a sender that stamps them."""
    return bool(
        state.bursts and time - state.newest <= 10 * state.cycle and _ends_burst(state, time)
    )


@helper
def is_pause(state: Record, time: float) -> bool:
    far = is_long(state, time) and is_jump(time - state.newest, state.mean_step)
    return far and not _is_usual_gap(state, time)


@helper
def _is_tick(seconds: float) -> bool:
    """Tell whether clocks count in this unit, as Windows does in 1/64 s and a calendar in days."""
    found = False
    binary = 2.0 ** min(round(math.log2(seconds)), 0)
    for tick in (10.0 ** round(math.log10(seconds)), binary, 60.0, 3600.0, 86400.0):
        found |= abs(seconds - tick) < tick / 100
    return found


@helper
def points_missing(state: Record, time: float) -> int:
    """Return how many points a regular series lacks before one at `time`."""
    step = time - state.newest
    if not (is_long(state, time) and is_regular(state)):
        return 0
    missing = round(min(step / state.spacing, 1e9)) - 1
    if step <= state.spacing + _JITTERS_IN_A_HOLE * state.jitter:
        return 0
    if missing > LONGEST_FILL:
        return 0 if _is_usual_gap(state, time) else missing
    if missing == 1 and state.even_skips >= _EVEN_SKIPS:
        # Milliseconds at 800 Hz go 1, 1, 1, 2: the spacing is then the least that times can show.
        return int(not _is_tick(state.spacing))
    return missing


@helper
def _learn_long(state: Record, time: float, weight: float) -> None:
    step = time - state.newest
    spacings = round(min(step / state.spacing, 1e9))
    if step > _GAP_STEPS * state.mean_step or (spacings > LONGEST_FILL + 1 and is_regular(state)):
        cycle, usual = time - state.gap_end, _is_usual_gap(state, time)
        state.bursts = _ends_burst(state, time)
        state.cycle, state.gap_end = blend(state.cycle, cycle, 0.25) if usual else cycle, time
    if spacings == 2:
        cycle = (time - state.skip_end) / state.spacing
        even = abs(cycle - state.skip_cycle) < 1.5 + max(cycle, state.skip_cycle) / 8
        state.even_skips = min(state.even_skips + 1, 64) if even else state.even_skips // 2
        state.skip_end, state.skip_cycle = time, min(cycle, 1e9)
    if spacings <= LONGEST_FILL + 1:
        state.jitter = blend(state.jitter, abs(step - spacings * state.spacing), weight)
    state.loss = blend(state.loss, min(spacings - 1, _LOSS_OF_ONE_HOLE), weight)


@helper
def learn_step(state: Record, time: float, new_rate: bool) -> None:
    """Take note of a sample that is later than the newest."""
    step, pause, long = time - state.newest, is_pause(state, time), is_long(state, time)
    if (pause and state.paused) or (state.steps == 1 and is_jump(state.mean_step, step)):
        state.steps, pause = 0, False  # a much slower rate, or a first time that was wild
    state.long_steps = state.long_steps + 1 if long else 0
    if new_rate or not state.steps or not state.beats or state.long_steps >= _NEW_RATE_STEPS:
        state.spacing, state.beats, state.long_steps, long = step, 0, 0, False
    if long:
        _learn_long(state, time, 1.0 / min(state.beats + 1, _BEAT_MEMORY))
    state.beats, state.steps = counted_step(state.beats, state.steps)
    if not long:
        state.spacing, state.jitter, state.loss = after_beat(
            state.spacing, state.jitter, state.loss, step, 1.0 / state.beats
        )
    counted = JUMP_SPACINGS * state.mean_step if pause else step
    state.mean_step = blend(state.mean_step, counted, 1.0 / state.steps)
    state.newest, state.paused = time, pause
