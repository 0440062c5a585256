"""Points as they arrive, sorted by series, and the samples that the clock makes of them.

Samples have a row for each channel and then three stamps. A break in time becomes samples of
NaN that take no position, so later stages need only know about missing values.
"""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline
from streamsim.kernels.core.ring import BEGIN, ROW, STOP

# Stamps, counted from the last row. CAUSE is the index of the point that released the sample.
TIME, POSITION, CAUSE = -3, -2, -1
STAMPS = 3

# `Stats` says what each counts.
_COUNTERS = "points missing backward pauses late wild interpolated repeated restarts waiting"
TALLY = np.dtype([(name, "i8") for name in _COUNTERS.split()])


class SlottedPoints(NamedTuple):
    slots: Ints  # each point's series
    values: Floats  # by channel
    times: Floats  # in any unit that `units.py` reads; NaN where there is none


class SampleBatch(NamedTuple):
    order: Ints  # the points, by series
    seconds: Floats  # their times, in that order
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
def write_break(samples: Floats, at: int, position: int, cause: int) -> int:
    for channel in range(len(samples) - STAMPS):
        samples[channel, at] = np.nan
    stamp(samples, at, np.nan, position, cause)
    return at + 1
