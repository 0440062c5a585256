"""Points from before a series' newest sample: repeats, late points, or a clock that started again.

They are held until they show which. One that the series remembers makes them a resend. If they
cannot be one, and keep coming, the clock has restarted and all are kept. If the series goes on
from its newest time first, they were stragglers.
"""

import math

from streamsim.kernels.core.jit import helper, inline
from streamsim.kernels.time.fingerprints import RECENT, is_landmark, is_recent, passes_landmark
from streamsim.kernels.time.jumps import FEWEST_TO_BELIEVE, is_believed, is_jump
from streamsim.kernels.time.queues import WHEN, discard, free, insert, remove
from streamsim.kernels.time.series import (
    FILLING,
    MOST_HELD,
    REPEATING,
    Timeline,
    fingerprint_of,
    put_break,
    put_sample,
)
from streamsim.kernels.time.spacing import LONG, is_regular
from streamsim.kernels.time.units import EARLIEST_DATE
from streamsim.kernels.time.waiting import enqueue, note_lateness, release

_LATEST_STEPS = 1000  # a point later than this teaches nothing about how long to wait


@inline
def _is_in_hole(line: Timeline, time: float) -> bool:
    return bool(line.state.hole_begin < time < line.state.hole_end)


@inline
def _is_believed(line: Timeline) -> bool:
    return is_believed(line.state.doubts, line.state.doubts * line.state.mean_step)


@helper
def _may_resend_hole(line: Timeline) -> bool:
    """Tell whether held points ran into a hole from before it, as a resend of it all would."""
    state = line.state
    from_before = state.resending or line.pool[line.behind.first, WHEN] <= state.hole_begin
    in_hole = line.behind.size > 0 and _is_in_hole(line, state.behind_time)
    return bool(in_hole and from_before and not state.contradicted)


@inline
def _follows(line: Timeline, time: float) -> bool:
    """Tell whether a time goes on from that of the last point, which was behind."""
    state = line.state
    step = abs(time - state.behind_time)
    return not is_jump(step, state.mean_step) or bool(state.bursts and step < 2 * state.cycle)


@helper
def _drop_held(line: Timeline) -> None:
    state, first = line.state, line.pool[line.behind.first, WHEN]
    began = line.memory.landmark_times[0]
    count = discard(line.pool, line.behind, 0)
    if state.resending or (is_regular(state) and first >= max(began, state.hole_end)):
        line.tally.repeated += count
    elif is_jump(began - first, state.mean_step):
        line.tally.wild += count
    else:
        line.tally.late += count
    state.doubts, state.contradicted = 0, False


@inline
def _note_backfill(line: Timeline, first: float, in_hole: bool) -> None:
    """Note what the series has had, in case points from `first` on run into it."""
    state, memory = line.state, line.memory
    # Other times than dates may come again, and with the same value, after any restart.
    before_all = EARLIEST_DATE <= first < memory.landmark_times[0]
    state.backfill = FILLING * (in_hole or before_all)
    state.had_from = state.hole_end if in_hole else memory.landmark_times[0]
    state.had_mark = state.hole_mark if in_hole else memory.landmarks[0]


@helper
def repeats_after_backfill(line: Timeline, node: int) -> bool:
    """Tell whether a backfill has run on into the points that the series had before it."""
    state, time = line.state, line.pool[node, WHEN]
    if fingerprint_of(line.pool, node) == state.had_mark:
        state.backfill = REPEATING
    if time > (state.had_until if state.backfill == REPEATING else state.had_from):
        state.backfill = 0
    return bool(state.backfill == REPEATING and time >= state.had_from)


@helper
def restart(line: Timeline) -> None:
    """End the series' old clock, and start a new one with the held points."""
    state = line.state
    first = line.pool[line.behind.first, WHEN]
    backlog = line.behind.size > 0 and _is_in_hole(line, first)
    if _may_resend_hole(line):
        backlog = True
        while line.pool[line.behind.first, WHEN] <= state.hole_begin:  # it has had these
            free(line.pool, remove(line.pool, line.behind, 0))
            line.tally.repeated += 1
    _note_backfill(line, first, backlog)
    release(line, math.inf)
    state.had_until = state.newest
    if backlog or line.call.step:
        put_break(line, 0)
    line.tally.restarts += state.steps > 0
    state.taken = state.doubts = 0
    state.hole_begin = state.hole_end = 0.0
    state.is_behind = state.resending = state.contradicted = False
    while line.behind.size:
        enqueue(line, remove(line.pool, line.behind, 0))


@helper
def catch_up(line: Timeline, node: int) -> None:
    """Settle the held points, now that one has come that is not behind."""
    state, time = line.state, line.pool[node, WHEN]
    resent = time == state.newest and fingerprint_of(line.pool, node) == state.first_tie
    if resent:
        state.resending = True
        state.resent_ties = state.ties + line.waiting.size if state.coarse else 0
    elif state.contradicted and state.doubts >= FEWEST_TO_BELIEVE and _follows(line, time):
        restart(line)
    elif _may_resend_hole(line) and _is_believed(line):
        restart(line)  # they ended in the hole, so they were its backlog
    _drop_held(line)
    state.resending = False


@helper
def _hold(line: Timeline, node: int, unseen: bool, known: bool) -> None:
    """`unseen`: the series had no point near this time. `known`: it remembers all that it had."""
    state, pool, time = line.state, line.pool, line.pool[node, WHEN]
    # A resend may itself lack the very point that is a landmark.
    adjacent = not is_regular(state) or time - state.behind_time < LONG * state.spacing
    if line.behind.size and adjacent:
        first = pool[line.behind.first, WHEN]
        state.contradicted |= passes_landmark(line.memory, first, state.behind_time, time)
    state.contradicted |= known and not unseen and time >= state.hole_end
    state.doubts = state.doubts + 1 if unseen or state.contradicted else 0
    insert(pool, line.behind, int(line.behind.last), node)


@helper
def take_behind(line: Timeline, node: int) -> None:
    state, memory, call, time = line.state, line.memory, line.call, line.pool[node, WHEN]
    if state.is_behind and not _follows(line, time):
        _drop_held(line)
        state.resending = False
    mark, late_by = fingerprint_of(line.pool, node), state.newest - time
    # Coarse times leave only the value to go by, and of many values one may agree by chance.
    comparable = not (state.coarse and state.is_behind and time == state.behind_time)
    in_hole, known = _is_in_hole(line, time), state.taken <= RECENT or time > memory.known_after
    unseen = in_hole or time < memory.landmark_times[0]
    if call.step:  # the grid deals with what is merely late
        near = late_by <= call.horizon or not (unseen or is_jump(late_by, call.horizon))
    else:
        near = known and not in_hole and not is_jump(late_by, state.mean_step)
    # A fingerprint that agreed by chance would cost all the held points, so its time must fit too.
    recent = (known or not line.behind.size) and is_recent(memory, state.taken, mark)
    if recent or (comparable and is_landmark(memory, time, mark)):
        state.resending = True
        insert(line.pool, line.behind, int(line.behind.last), node)
        _drop_held(line)
    elif line.behind.size or not near:
        if in_hole and not call.step and late_by < _LATEST_STEPS * state.mean_step:
            note_lateness(line, late_by)
        _hold(line, node, unseen, known)
    elif call.step:
        put_sample(line, node, time)
    else:
        note_lateness(line, late_by)
        state.doubts += 1
        if time < state.hole_end:  # its place has been filled
            line.tally.late += 1
            free(line.pool, node)
        else:
            put_sample(line, node, time)
    state.is_behind, state.behind_time = True, time
    full = line.behind.size >= MOST_HELD
    if full and state.resending:
        _drop_held(line)
    elif (
        full
        or (_is_believed(line) and not _may_resend_hole(line))
        or (line.behind.size and not state.steps)  # one time is no more credible than another
    ):
        restart(line)
