"""Sort a batch of points by series, and turn them into evenly spaced samples.

The output has a row for each channel and then three stamps. A break in time becomes one sample of
NaN that takes no position, so later stages need only know about missing values.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.core.windows import cleaned
from streamsim.kernels.time.jumps import JUMP_SPACINGS, is_jump

# Stamps, counted from the last row. CAUSE is the index of the point that released the sample.
TIME, POSITION, CAUSE = -3, -2, -1
STAMPS = 3

SERIES = np.dtype(
    [
        ("position", "i8"),
        ("last_point", "i8"),  # the monitor's point count at this series' latest
        ("run", "i8"),  # scratch: 1 more than its run in the batch being sorted
        ("times", "i8"),  # how many of its points had one
        ("last_time", "f8"),
        ("time_before", "f8"),
        ("spacing", "f8"),
        ("steps", "i4"),  # how many the spacing averages
        ("paused", "i4"),
    ]
)

TALLY = np.dtype(
    [
        (name, "i8")
        for name in ("points", "missing", "backward", "pauses", "late", "wild", "interpolated")
    ]
)

_SPACING_MEMORY = 1024


class SlottedPoints(NamedTuple):
    slots: Ints  # each point's series
    values: Floats  # by channel
    times: Floats  # NaN where there is none


class SampleBatch(NamedTuple):
    order: Ints  # the points, by series
    runs: Ints
    samples: Floats


@helper
def sort_by_series(
    points: SlottedPoints, series: Records, tally: Record, batch: SampleBatch
) -> int:
    """Fill in the order and its runs, in order of first appearance, and return how many runs."""
    slots, order, runs = points.slots, batch.order, batch.runs
    count = 0
    for slot in slots:
        state = series[slot]
        if not state.run:
            runs[count, ROW], runs[count, STOP] = slot, 0
            count += 1
            state.run = count
    if count == 1:
        runs[0, BEGIN], runs[0, STOP] = 0, len(slots)
        for point in range(len(slots)):
            order[point] = point
    else:
        for slot in slots:
            runs[series[slot].run - 1, STOP] += 1
        begin = 0
        for run in range(count):
            size = runs[run, STOP]
            runs[run, BEGIN] = runs[run, STOP] = begin
            begin += size
        for point in range(len(slots)):
            run = series[slots[point]].run - 1
            order[runs[run, STOP]] = point
            runs[run, STOP] += 1
    for run in range(count):
        state = series[runs[run, ROW]]
        state.run, state.last_point = 0, tally.points + order[runs[run, STOP] - 1]
    tally.points += len(slots)
    return count


@inline
def stamp(samples: Floats, at: int, time: float, position: int, cause: int) -> None:
    rows, column = len(samples), np.uint64(at)
    samples[rows + TIME, column] = time
    samples[rows + POSITION, column] = position
    samples[rows + CAUSE, column] = cause


@helper
def write_break(samples: Floats, at: int, state: Record, tally: Record, cause: int) -> int:
    for channel in range(len(samples) - STAMPS):
        samples[channel, at] = np.nan
    stamp(samples, at, np.nan, state.position, cause)
    tally.pauses += 1
    return at + 1


@inline
def _is_pause(state: Record, time: float) -> bool:
    """Note a point's time, and say whether a pause precedes it."""
    # From the later of two, so that coming back from one wild early time is no pause.
    step = time - max(state.last_time, state.time_before)
    first = state.times == 0
    state.time_before, state.last_time = time if first else state.last_time, time
    state.times += 1
    if first or step <= 0:
        return False
    longest = JUMP_SPACINGS * state.spacing
    pause = bool(state.steps > 0 and is_jump(step, state.spacing))
    if pause and state.paused:
        # Two in a row are a new, slower rate.
        state.steps, pause = 0, False
    if state.steps == 1 and is_jump(state.spacing, step):
        state.steps = 0  # the first time was wild
    state.paused = pause
    state.steps = min(state.steps + 1, _SPACING_MEMORY)
    state.spacing += ((longest if pause else step) - state.spacing) * (1.0 / state.steps)
    return pause


@helper
def _until_pause(state: Record, tally: Record, times: Floats, ordered: Ints, first: int) -> int:
    """Note the times from `ordered[first]` on, up to and including that of one after a pause."""
    backward, at = 0, first
    while at < len(ordered):
        time = times[np.uint64(ordered[np.uint64(at)])]
        if not math.isnan(time):
            backward += state.times > 0 and time < state.last_time
            if _is_pause(state, time):
                break
        at += 1
    tally.backward += backward
    return at


@helper
def _copy(points: SlottedPoints, ordered: Ints, position: int, samples: Floats, at: int) -> int:
    """Make samples of some points of one series, and return how many have a missing value."""
    values, times = points.values, points.times
    missing = 0
    for index, point in enumerate(ordered):
        source, complete = np.uint64(point), True
        for channel in range(len(values)):
            value = samples[channel, np.uint64(at + index)] = cleaned(values[channel, source])
            complete &= not math.isnan(value)
        missing += not complete
        stamp(samples, at + index, times[source], position + index, point)
    return missing


@kernel
def in_arrival_order(
    points: SlottedPoints, series: Records, tallies: Records, batch: SampleBatch
) -> int:
    """Make a sample of each point, and return how many runs there are."""
    (order, runs, samples), tally = batch, tallies[0]
    count = sort_by_series(points, series, tally, batch)
    at = 0
    for run in range(count):
        state, ordered = series[runs[run, ROW]], order[runs[run, BEGIN] : runs[run, STOP]]
        runs[run, BEGIN] = at
        copied = noted = 0
        while copied < len(ordered):
            stop = _until_pause(state, tally, points.times, ordered, noted)
            tally.missing += _copy(points, ordered[copied:stop], state.position, samples, at)
            state.position += stop - copied
            at += stop - copied
            if stop < len(ordered):
                at = write_break(samples, at, state, tally, ordered[stop])
            copied, noted = stop, stop + 1
        runs[run, STOP] = at
    return count
