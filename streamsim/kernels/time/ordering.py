"""Turn each series' points into samples that are in order, evenly spaced, and there only once.

Points on the beat take a short path here. `waiting.py` and `behind.py` deal with all others.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Records, helper, inline, kernel
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.core.windows import EPSILON, cleaned
from streamsim.kernels.time.arrival import SampleBatch, SlottedPoints, sort_by_series, stamp
from streamsim.kernels.time.behind import catch_up, repeats_after_backfill, restart, take_behind
from streamsim.kernels.time.fingerprints import (
    LANDMARK_EVERY,
    RECENT,
    fingerprint,
    has_landmark,
    is_replaced_by,
    set_landmark,
)
from streamsim.kernels.time.jumps import FEWEST_TO_BELIEVE
from streamsim.kernels.time.queues import FREE_COUNT, VALUES, WHEN, free, new_node
from streamsim.kernels.time.series import LONGEST_BREAK, MOST_TIES, Timeline
from streamsim.kernels.time.spacing import (
    LONG,
    after_beat,
    blend,
    counted_step,
    is_long,
    is_pause,
    is_regular,
    learn_step,
)
from streamsim.kernels.time.units import in_seconds
from streamsim.kernels.time.waiting import enqueue, release

SAMPLES_PER_POINT = LONGEST_BREAK + 1

_ROUNDING = 2 * EPSILON


class ClockArrays(NamedTuple):
    series: Records
    memories: Records
    waiting: Records
    behind: Records
    pool: Floats
    tallies: Records
    calls: Records


@inline
def _read_times(line: Timeline, times: Floats, ordered: Ints, seconds: Floats) -> None:
    state, backward = line.state, 0
    for at in range(len(ordered)):
        time = times[np.uint64(ordered[at])]
        if not math.isnan(time):
            before = state.arrived if state.per_second else -math.inf
            time = in_seconds(state, time)
            backward += time < before
        seconds[at] = time
    line.tally.backward += backward


@inline
def _copy(line: Timeline, values: Floats, ordered: Ints, seconds: Floats) -> None:
    """Make a sample of each point."""
    samples, at, position, missing = line.samples, line.call.at, line.state.position, 0
    for index in range(len(ordered)):
        source, complete = np.uint64(ordered[index]), True
        for channel in range(len(values)):
            value = samples[channel, np.uint64(at + index)] = cleaned(values[channel, source])
            complete &= not math.isnan(value)
        missing += not complete
        stamp(samples, at + index, seconds[index], position + index, ordered[index])
    line.tally.missing += missing
    line.call.at += len(ordered)
    line.state.position += 0 if line.call.step else len(ordered)


@inline
def _learn_beats(line: Timeline, seconds: Floats) -> int:
    """Do as `learn_step` for as long as the times keep the beat, and return for how many."""
    state, count = line.state, 0
    newest, spacing, jitter, loss = state.newest, state.spacing, state.jitter, state.loss
    mean_step, beats, steps = state.mean_step, int(state.beats), int(state.steps)
    longest = line.call.horizon if line.call.step else math.inf
    beat_weight, step_weight = 1.0 / beats, 1.0 / steps
    for time in seconds:
        step = time - newest
        if not (_ROUNDING * abs(time) < step < LONG * spacing and step <= longest):
            break
        if counted_step(beats, steps) != (beats, steps):
            beats, steps = counted_step(beats, steps)
            beat_weight, step_weight = 1.0 / beats, 1.0 / steps
        spacing, jitter, loss = after_beat(spacing, jitter, loss, step, beat_weight)
        newest, mean_step, count = time, blend(mean_step, step, step_weight), count + 1
    state.newest, state.spacing, state.jitter, state.loss = newest, spacing, jitter, loss
    state.mean_step, state.beats, state.steps = mean_step, beats, steps
    if count:
        state.long_steps, state.paused = 0, False
    return count


@inline
def _learn_while_steady(line: Timeline, seconds: Floats) -> int:
    """Return how many times are on the beat, or after a long step that can be no hole or pause."""
    state, count = line.state, 0
    while True:
        count += _learn_beats(line, seconds[count:])
        if count == len(seconds) or not is_long(state, seconds[count]):
            return count
        if line.call.step or is_regular(state) or is_pause(state, seconds[count]):
            return count
        learn_step(state, seconds[count], False)
        count += 1


@inline
def _count_ties(line: Timeline, seconds: Floats) -> int:
    """Return how many points only go on with a coarse time that has already proved shared."""
    state, count = line.state, 0
    in_doubt = line.waiting.size or state.is_behind or state.resent_ties or state.untimed
    if state.coarse and state.ties > 1 and not (in_doubt or line.call.step):
        while count < len(seconds) and seconds[count] == state.newest:
            count += 1
    return count


@inline
def _remember(line: Timeline, values: Floats, ordered: Ints, seconds: Floats, tied: bool) -> None:
    """Leave what `put_sample` would, without the fingerprints that later ones would replace."""
    state, memory, taken, count = line.state, line.memory, line.state.taken, len(ordered)
    for at in range(-taken % LANDMARK_EVERY, count, LANDMARK_EVERY):
        if has_landmark(taken + at) and not is_replaced_by(taken + at, taken + count):
            mark = state.first_tie if tied else fingerprint(seconds[at], values[:, ordered[at]])
            set_landmark(memory, taken + at, seconds[at], mark)
    for at in range(max(0, count - RECENT), count):
        memory.recent[(taken + at) % RECENT] = fingerprint(seconds[at], values[:, ordered[at]])
    line.pool[state.previous, WHEN] = state.newest
    for channel in range(len(values)):
        line.pool[state.previous, VALUES + channel] = cleaned(values[channel, ordered[count - 1]])
    state.taken += count
    if tied:
        state.ties, state.disordered = (
            min(state.ties + count, MOST_TIES),
            max(state.disordered - count, 0),
        )
    else:
        state.ties, state.first_tie = 1, memory.recent[(state.taken - 1) % RECENT]


@helper
def _take(line: Timeline, time: float, values: Floats) -> None:
    state = line.state
    if abs(time - state.newest) <= min(_ROUNDING * abs(time), state.spacing / 8):
        time = state.newest  # the same time, worked out in another way
    node = new_node(line.pool, time, values)
    if state.backfill and repeats_after_backfill(line, node):
        line.tally.repeated += 1
        free(line.pool, node)
    elif state.taken and time < state.newest and not state.untimed:
        take_behind(line, node)
    else:
        if state.is_behind:
            catch_up(line, node)
        enqueue(line, node)
        state.is_behind = False
    release(line, -math.inf)
    state.steady = state.steps > 1 and not (
        line.waiting.size
        or state.is_behind
        or state.backfill
        or state.coarse
        or state.disordered
        or state.copies
        or line.call.lateness > 0
    )


@helper
def _reach(line: Timeline, until: float) -> None:
    """Held points that may yet prove a resend stay held, since a stream can go on after a flush."""
    if until == math.inf and line.behind.size and line.state.doubts >= FEWEST_TO_BELIEVE:
        restart(line)
    release(line, until)


@inline
def _take_run(line: Timeline, values: Floats, ordered: Ints, seconds: Floats) -> None:
    state, done = line.state, 0
    while done < len(ordered):
        line.call.cause, stop = ordered[done], done
        while stop < len(ordered) and math.isnan(seconds[stop]):
            stop += 1
        if stop > done:
            if state.taken or line.waiting.size:
                _reach(line, math.inf)
            state.untimed, state.steady, state.beats = True, False, 0
        else:
            tied = not state.steady
            stop += (
                _count_ties(line, seconds[done:])
                if tied
                else _learn_while_steady(line, seconds[done:])
            )
            if stop > done:
                _remember(line, values, ordered[done:stop], seconds[done:stop], tied)
        if stop > done:
            _copy(line, values, ordered[done:stop], seconds[done:stop])
        else:
            _take(line, seconds[done], values[:, ordered[done]])
        done = max(stop, done + 1)


@inline
def _held(line: Timeline) -> int:
    return int(line.waiting.size + line.behind.size + line.state.copies)


@kernel
def put_in_order(points: SlottedPoints, arrays: ClockArrays, batch: SampleBatch) -> int:
    """Make the samples that some points release, and return how many runs there are.

    Returns 0, and changes nothing, if the pool or the batch has no room for the points. Returns
    minus the count if it stopped before a run whose samples might not fit: see `CALL`.
    """
    runs, tally, call, size = batch.runs, arrays.tallies[0], arrays.calls[0], len(points.slots)
    arriving, count, call.runs = math.isnan(call.until), int(call.runs), 0
    if not count:
        if size > min(len(runs), arrays.pool[0, FREE_COUNT]):
            return 0
        call.at = call.run = 0
        count = sort_by_series(points, arrays.series, tally, batch) if arriving else size
    for run in range(call.run, count):
        slot = runs[run, ROW] if arriving else points.slots[run]
        line = Timeline(
            arrays.series[slot],
            arrays.memories[slot],
            arrays.waiting[slot],
            arrays.behind[slot],
            arrays.pool,
            batch.samples,
            tally,
            call,
        )
        begin, held = call.at, 0 if line.state.steady else _held(line)
        first, stop = (runs[run, BEGIN], runs[run, STOP]) if arriving else (0, 1)
        wanted = begin + (stop - first + held) * SAMPLES_PER_POINT
        if wanted > batch.samples.shape[1]:
            call.run, call.wanted = run, wanted
            return -count
        if arriving:
            ordered, seconds = batch.order[first:stop], batch.seconds[first:stop]
            _read_times(line, points.times, ordered, seconds)
            _take_run(line, points.values, ordered, seconds)
        else:
            call.cause = run
            _reach(line, call.until)
        tally.waiting += (0 if line.state.steady else _held(line)) - held
        runs[run, ROW], runs[run, BEGIN], runs[run, STOP] = slot, begin, call.at
    return count
