"""Follows points in their order of arrival, and learns how long each series may be silent."""

import math

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, Record, helper, inline, kernel
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.silence.review import is_shared_gap, review, share_gap
from streamsim.kernels.silence.state import (
    LONGEST_WAITS,
    NOTHING,
    NULLS,
    OPEN,
    RECOVERED,
    STOPPED,
    Fleet,
    feed_time,
    report,
    set_rate,
)
from streamsim.kernels.time.arrival import CAUSE, POSITION, STAMPS, TIME

WARM_UP = 16  # samples
_LEAST_SECONDS, _LEAST_UNTIMED = 300.0, 64.0
_SPACINGS = 5.0
_SPACING_MEMORY = 256
_FADE, _OUTAGE_FADE = 1 - 1 / 2048, 1 - 1 / 64
# A series adds to the flow once in this much of its spacing. So the flow runs only while about
# half of the traffic comes, however many points the rest send.
_LEAST_SHARE = 0.45


@inline
def _learn(waits: Record, wait: float, patience: float) -> None:
    """One outage teaches nothing. Another soon after it does, as after a change of rate."""
    usual = wait if wait <= patience else min(wait, waits.outage)
    waits.longest = max(waits.longest * _FADE, usual, 1e-100)
    waits.outage = max(waits.outage * _OUTAGE_FADE, 1e-100) if wait <= patience else wait


@inline
def _longest_gap(one: Record, after: float) -> float:
    """Return how far apart the series' own values may be."""
    if one.timed and not math.isnan(after):
        return after
    least = _LEAST_SECONDS if one.timed else _LEAST_UNTIMED
    usual = max(least, _SPACINGS * one.spacing, LONGEST_WAITS * one.gaps.longest)
    return float(usual) if one.samples >= WARM_UP else math.inf


@helper
def _take_sample(fleet: Fleet, row: int, samples: Floats, at: int) -> None:
    one, stamps = fleet.series[row], len(samples)
    time, position = samples[stamps + TIME, at], int(samples[stamps + POSITION, at])
    point, good, timed = int(samples[stamps + CAUSE, at]), False, not math.isnan(time)
    for channel in range(stamps - STAMPS):
        good |= not math.isnan(samples[channel, at])
    if one.timed and not (timed or good):
        return  # a break
    moment = time if timed else float(position)
    if not one.samples or one.timed != timed:
        one.timed, one.samples, one.nulls_began = timed, 0, math.nan
        one.moment = one.good_moment = one.turn_began = moment
        one.good_position, one.heard_moment = position, math.inf
    allowed, step = _longest_gap(one, fleet.after), max(moment - one.moment, 0.0)
    feed = fleet.feeds[0]
    if step > allowed and one.told == NOTHING and not is_shared_gap(feed, one.moment, allowed):
        share_gap(feed, one.moment, allowed, True)
        report(fleet, row, STOPPED, point, moment, 0)
    if one.samples:
        weight = 1 / min(one.samples, _SPACING_MEMORY)
        one.spacing += (min(step, allowed) - one.spacing) * weight
    one.samples, one.moment, one.next_position = one.samples + 1, moment, position + 1
    if good:
        if one.told == OPEN:
            report(fleet, row, RECOVERED, point, moment, 0)
        _learn(one.gaps, moment - one.good_moment, allowed)
        one.told, one.nulls_began = NOTHING, math.nan
        one.good_moment, one.good_position = moment, position
    elif not moment >= one.nulls_began:
        one.nulls_began = moment
    elif moment - one.nulls_began > allowed and one.told != OPEN:
        report(fleet, row, NULLS, point, moment, 0)


@inline
def _vote(feed: Record, time: float, tolerance: float) -> None:
    """Keep the present with the majority, so that a few wrong clocks do not move it."""
    if abs(time - feed.present) <= tolerance:
        feed.present, feed.votes = max(feed.present, time), min(feed.votes + 1, feed.expected)
    elif feed.votes > 1:
        feed.votes -= 1
    else:
        feed.present = time


@helper
def _begins_turn(fleet: Fleet, row: int) -> bool:
    feed = fleet.feeds[0]
    if feed.turn_row == row:
        return False
    if feed.turn_row >= 0:
        last = fleet.series[feed.turn_row]
        last.turn_span = max(last.moment - last.turn_began, last.turn_span / 2, 1e-100)
        last.turns = 1
    feed.turn_row, fleet.series[row].turn_began = row, fleet.series[row].moment
    return True


@inline
def _note_return(feed: Record, one: Record) -> None:
    """If a series has been away, others may be about to follow it, and it may bring a backlog."""
    missed = feed.present - one.heard_time - one.patience
    if one.moment < one.heard_moment - one.patience:  # its clock has started afresh
        one.backlog_end = one.latest_heard = -math.inf
    elif missed > 0:
        one.backlog_end = one.heard_moment + missed
    if one.in_crowd or (missed > 0 and one.patience and not one.absent):
        feed.return_time, feed.return_flow = feed_time(feed), feed.flow
        feed.away_since, feed.away_patience = one.heard_time, one.patience
    one.absent = one.in_crowd = one.leads = False


@helper
def _hear(fleet: Fleet, row: int) -> None:
    """Take note of a point, even one that the clock holds back or drops."""
    one, feed = fleet.series[row], fleet.feeds[0]
    is_current = one.moment >= one.backlog_end
    _note_return(feed, one)
    if one.moment >= one.backlog_end:
        _vote(feed, one.moment, max(_LEAST_SECONDS, _SPACINGS * one.spacing))
    now = max(feed_time(feed), one.moment)
    set_rate(feed, one, 1 / one.spacing if one.spacing > 1e-12 else 0.0)
    # Within its usual turn, a series says nothing about the others: theirs are still to come.
    counts = _begins_turn(fleet, row)
    counts |= bool(one.turns) and one.moment - one.turn_began > 2 * one.turn_span
    counts &= is_current and one.moment >= feed.advanced - one.patience  # nor does its backlog
    is_due = feed.flow - one.counted_flow >= _LEAST_SHARE * one.spacing
    if counts and one.rate and (is_due or one.counted_flow < feed.thinned_flow):
        one.counted_flow = feed.flow
        feed.flow += 1 / max(feed.rate, one.rate)
    elif not one.rate:
        one.counted_flow = -math.inf
    if 0 < one.patience < math.inf and now > one.latest_heard:
        _learn(one.delays, now - one.latest_heard, one.patience)
    one.latest_heard, one.heard_moment = max(one.latest_heard, now), one.moment
    one.heard_time, one.heard_flow, one.patience = now, feed.flow, _longest_gap(one, fleet.after)
    if math.isnan(fleet.after):
        one.patience = max(one.patience, LONGEST_WAITS * one.delays.longest)


@kernel
def scan(
    fleet: Fleet, arrivals: Ints, rows_by_slot: NDArray[np.int32], runs: Ints, samples: Floats
) -> None:
    """Take a batch's points, given by their slots, and the samples that they released."""
    series, feed = fleet.series, fleet.feeds[0]
    for run in range(len(runs)):
        one = series[runs[run, ROW]]
        one.cursor, one.stop = runs[run, BEGIN], runs[run, STOP]
    for point in range(len(arrivals)):
        row = rows_by_slot[arrivals[point]] - 1 if arrivals[point] < len(rows_by_slot) else -1
        if row < 0:
            continue
        one = series[row]
        while one.cursor < one.stop and samples[len(samples) + CAUSE, one.cursor] <= point:
            _take_sample(fleet, row, samples, one.cursor)
            one.cursor += 1
        if one.timed:
            _hear(fleet, row)
            if feed.flow > feed.next_review:
                review(fleet, point)
    for run in range(len(runs)):
        one = series[runs[run, ROW]]
        for at in range(one.cursor, one.stop):
            _take_sample(fleet, runs[run, ROW], samples, at)
        one.cursor = one.stop = 0
