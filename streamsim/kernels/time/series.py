"""The clock's state for one series, and how a point of it is written as a sample."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, helper, inline
from streamsim.kernels.time.arrival import STAMPS, stamp, write_break
from streamsim.kernels.time.fingerprints import RECENT, fingerprint, has_landmark, set_landmark
from streamsim.kernels.time.queues import VALUES, WHEN, free
from streamsim.kernels.time.spacing import SPACING_FIELDS
from streamsim.kernels.time.units import UNIT_FIELDS

SERIES = np.dtype(
    [
        ("position", "i8"),
        ("last_point", "i8"),  # the monitor's point count at this series' latest
        ("taken", "i8"),  # timed points since the series' clock started
        ("run", "i4"),  # scratch: 1 more than its run in the batch being sorted
        ("previous", "i4"),  # the node of the last timed sample
        ("ties", "i4"),  # points at the newest time
        ("first_tie", "u4"),  # the fingerprint of the first of them
        ("channels", "i2"),
        ("steady", "i1"),  # nothing is in doubt, so a point on the beat is a sample at once
        ("untimed", "i1"),  # the last point had no time
        ("coarse", "i4"),  # while positive, points share times, so an equal one is no repeat
        *UNIT_FIELDS,
        *SPACING_FIELDS,
        ("hole_begin", "f8"),  # the times around the last hole that was given up
        ("hole_end", "f8"),
        ("had_from", "f8"),  # during a backfill, the times that the series had before it
        ("had_until", "f8"),
        ("hole_mark", "u4"),  # the fingerprint of the point at `hole_end`
        ("had_mark", "u4"),  # and of that at `had_from`
        ("lateness", "f8"),  # how late its points have been seen to come
        ("disordered", "i4"),  # for how many more samples that counts
        ("overtaken", "i4"),  # points that came far before a waiting one
        ("copies", "i4"),  # of one of the first samples: repeats, unless times prove coarse
        ("resent_ties", "i4"),  # coarse points still to come from a resend
        ("behind_time", "f8"),  # of the last point, if that was behind the newest
        ("doubts", "i4"),  # such points in a row that cannot be repeats
        ("is_behind", "i1"),
        ("resending", "i1"),  # one of them was a repeat
        ("contradicted", "i1"),  # they differ from what is remembered
        ("backfill", "i1"),  # FILLING until it meets that point, and then REPEATING
    ]
)

# What one call of the kernel is told, and where it has got to.
CALL = np.dtype(
    [
        ("lateness", "f8"),  # to wait at holes; NaN for the default
        ("step", "f8"),  # of the grid that follows, or 0
        ("horizon", "f8"),  # the longest step that such a grid bridges, lateness included
        ("until", "f8"),  # NaN, or the points only name series whose time has reached this
        ("at", "i8"),
        ("cause", "i8"),
        ("run", "i8"),  # the first that had no room for its samples
        ("runs", "i8"),  # 0, or how many there are, to go on from that one
        ("wanted", "i8"),  # the room that it needs
    ]
)

# A break has as many samples as its hole, less any multiple of this. A rule that averages blocks of
# samples then finds the same points in a block as it would have without the hole.
LONGEST_BREAK = 16
MOST_HELD = 1 << 15  # points in one queue
FILLING, REPEATING = 1, 2
MOST_TIES = 1 << 30
COARSE_CHANGES = 64  # of value with no shared time, after which times no longer count as coarse


class Timeline(NamedTuple):
    """One series' state, and where its samples go."""

    state: Record
    memory: Record
    waiting: Record  # points past the newest sample, by time
    behind: Record  # points before it, as they came
    pool: Floats
    samples: Floats
    tally: Record
    call: Record


@inline
def fingerprint_of(pool: Floats, node: int) -> np.uint32:
    return fingerprint(pool[node, WHEN], pool[node, VALUES:])


@helper
def have_equal_values(pool: Floats, node: int, other: int) -> bool:
    equal = True
    for column in range(VALUES, pool.shape[1]):
        a, b = pool[node, column], pool[other, column]
        equal &= a == b or (math.isnan(a) and math.isnan(b))
    return equal


@inline
def put_break(line: Timeline, missing: int) -> None:
    """`missing` is 0 if unknown. A grid counts its own breaks, and takes this one as a restart."""
    for _ in range(max(missing - 1, 0) % LONGEST_BREAK + 1):
        line.call.at = write_break(line.samples, line.call.at, line.state.position, line.call.cause)
    line.tally.pauses += not line.call.step


@inline
def put_fill(line: Timeline, node: int, missing: int) -> None:
    """Bridge a hole with a straight line. Its samples share the position of the point before."""
    pool, before, call = line.pool, line.state.previous, line.call
    for index in range(missing):
        share = (index + 1) / (missing + 1)
        for channel in range(len(line.samples) - STAMPS):
            first = pool[before, VALUES + channel]
            line.samples[channel, call.at] = first + (pool[node, VALUES + channel] - first) * share
        time = line.state.newest + (pool[node, WHEN] - line.state.newest) * share
        stamp(line.samples, call.at, time, line.state.position - 1, call.cause)
        call.at += 1
    line.tally.interpolated += missing


@helper
def put_sample(line: Timeline, node: int, time: float) -> None:
    """Write a node as a sample at `time`, remember it, and keep it as the previous one."""
    state, pool, call = line.state, line.pool, line.call
    complete = True
    for channel in range(len(line.samples) - STAMPS):
        value = line.samples[channel, call.at] = pool[node, VALUES + channel]
        complete &= not math.isnan(value)
    line.tally.missing += not complete
    stamp(line.samples, call.at, time, state.position, call.cause)
    call.at += 1
    state.position += not call.step
    mark = line.memory.recent[state.taken % RECENT] = fingerprint_of(pool, node)
    if pool[node, WHEN] == state.newest:
        state.first_tie = state.first_tie if state.ties else mark
        state.ties = min(state.ties + 1, MOST_TIES)
    if has_landmark(state.taken):
        set_landmark(line.memory, state.taken, state.newest, state.first_tie)
    state.taken += 1
    state.disordered -= state.disordered > 0
    if state.previous and state.previous != node:
        free(pool, state.previous)
    state.previous, state.untimed = node, False
