"""Advances many series by their runs of samples, and stops wherever there is news to report."""

import math

import numpy as np

from streamsim.kernels.core.jit import (
    Floats,
    Ints,
    Record,
    Records,
    helper,
    inline,
    parallel_kernel,
)
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.novelty import channel, incident, level, relation
from streamsim.kernels.novelty.incident import CLOSED, NOTHING, OPEN, RECOVERED
from streamsim.kernels.novelty.peaks import BLOCK
from streamsim.kernels.novelty.state import State
from streamsim.kernels.novelty.verdict import HIGHEST_SCORE, LEVEL, RELATION, faded, overrule

# Where a scan stands: the run, the next sample of the batch, and what the one before it brought.
CURSOR = np.dtype([("run", "i8"), ("at", "i8"), ("news", "i8")])

_NOTABLE = 0.5  # a slow change began when its score got this high
_OF_LARGEST_SHARE = 0.25  # a channel with this much of a part in a broken relation is named


@helper
def _judge_relation(state: State, row: int) -> None:
    """Give the relation's score to the channels that have most to do with it."""
    settings, channels = state.settings[0], state.channels[row]
    is_ready = True
    for one in channels:
        if one.unbroken < level.RECENT:
            return
        is_ready &= not one.hushed and one.level.age > settings.warm_up
    for view in range(relation.VIEWS):
        own, matrices = state.relations[row, view], state.matrices[row, view]
        score = relation.judge(own, matrices, channels, view) * settings.sensitivity
        largest = 0.0
        for one in channels:
            largest = max(largest, one.shares[view])
        for one in channels:
            is_named = one.shares[view] >= _OF_LARGEST_SHARE * largest
            if is_ready and is_named and channel.is_wanted(settings, channel.local_change(one)):
                overrule(one.verdict, faded(score / one.level.tail), RELATION, level.RECENT)
        if own.age % BLOCK == 0:
            relation.close_block(own, matrices, channels, view)


@inline
def _note_stamps(state: State, row: int, time: float, position: int) -> None:
    series = state.series[row]
    series.times[series.seen & (level.RECENT - 1)] = time
    series.positions[series.seen & (level.RECENT - 1)] = position
    if len(state.scales):
        block = series.seen // BLOCK % state.block_times.shape[1]
        if series.seen % BLOCK == 0 or math.isnan(state.block_times[row, block]):
            state.block_times[row, block] = time
        if series.seen % BLOCK == 0:
            state.block_positions[row, block] = position
        place = series.seen % state.time_offsets.shape[1]
        state.time_offsets[row, place] = time - state.block_times[row, block]
        state.position_offsets[row, place] = position - state.block_positions[row, block]
    series.seen += 1


@helper
def _describe(series: Record, channels: Records, index: int, score: float) -> None:
    """Make the present alert the incident's latest page, and work out when it began."""
    strongest, page = channels[index], series.incident
    incident.describe(page, strongest.verdict, score)
    page.speaker, page.is_normalized = index, strongest.is_normalized
    page.onset, page.onset_time = series.stirred - 1, series.stirred_time
    page.onset_position = series.stirred_position
    if page.cause == LEVEL:
        length = level.onset(strongest.level, strongest.verdict)
        page.onset = max(series.seen - length, page.dropped)
        page.onset_time = series.times[page.onset & (level.RECENT - 1)]
        page.onset_position = series.positions[page.onset & (level.RECENT - 1)]
    for one in channels:
        one.fired = one.verdict.score >= 1


@helper
def _follow_incident(state: State, row: int, index: int, score: float, time: float) -> int:
    settings, series, channels = state.settings[0], state.series[row], state.channels[row]
    current, verdict = series.incident, channels[index].verdict
    if current.phase == OPEN:
        news = incident.follow(current, channels[current.channel], index, verdict, score)
        if NOTHING < news < RECOVERED:
            _describe(series, channels, index, score)
        return news
    is_new = current.phase == CLOSED
    if is_new:
        incident.begin(current, index, verdict)
        _describe(series, channels, index, score)
    is_due = series.seen - current.onset >= settings.sustain_samples
    is_due &= not time - current.onset_time < settings.sustain_seconds
    if is_new:
        return incident.open_now(current) if is_due else NOTHING
    news = incident.sustain(current, channels[current.channel], score, is_due)
    if current.phase == CLOSED:
        current.dropped = series.seen
        if current.cause == LEVEL:  # or the windows that hold it would outlast `sustain`
            channels[current.channel].hushed = 2 * settings.longest_window
    return news


@parallel_kernel
def scan(
    state: State, runs: Ints, samples: Floats, stamps: Floats, scores: Floats, cursors: Records
) -> bool:
    """Go on from the cursor, and return True at the first sample that brings news of an incident.

    `samples[channel, at]` gets `scores[at]`. `stamps` has their times, in seconds or NaN, and their
    positions, as the clock gives them. Either of those two arrays may be empty. Runs lie in order.
    """
    cursor = cursors[0]
    for run in range(cursor.run, len(runs)):
        row = runs[run, ROW]
        series, channels = state.series[row], state.channels[row]
        for at in range(max(runs[run, BEGIN], cursor.at), runs[run, STOP]):
            time = stamps[0, at] if len(stamps) else np.nan
            position = int(stamps[1, at]) if len(stamps) else series.seen
            # A sample that the clock has filled in repeats the position before it.
            previous = series.positions[(series.seen - 1) & (level.RECENT - 1)]
            is_filled = series.seen > 0 and position == previous
            _note_stamps(state, row, time, position)
            for index in range(len(channels)):
                is_missing = is_filled and not channel.bears_filling(state, row, index)
                channel.judge(state, row, index, np.nan if is_missing else samples[index, at], time)
            if state.relations.shape[1]:
                _judge_relation(state, row)
            score, strongest = np.nan, 0
            for index in range(len(channels)):
                if channels[index].verdict.score > score or math.isnan(score):
                    score, strongest = channels[index].verdict.score, index
            score = HIGHEST_SCORE if score > HIGHEST_SCORE else score
            if len(scores):
                scores[at] = score
            if score < _NOTABLE:
                series.stirred = 0
            elif score >= _NOTABLE and not series.stirred:
                series.stirred, series.stirred_time = series.seen, time
                series.stirred_position = position
            if score >= 1 or (series.incident.phase != CLOSED and not math.isnan(score)):
                news = _follow_incident(state, row, strongest, score, time)
                if news != NOTHING:
                    cursor.run, cursor.at, cursor.news = run, at + 1, news
                    return True
    cursor.run = cursor.at = 0
    return False
