"""Points at or past a series' newest sample: they wait, sorted, while any may be missing."""

import math

from streamsim.kernels.core.jit import helper, inline
from streamsim.kernels.time.fingerprints import RECENT, is_recent
from streamsim.kernels.time.jumps import (
    FEWEST_TO_BELIEVE,
    WAIT_POINTS,
    WAIT_SECONDS,
    is_believed,
    is_jump,
)
from streamsim.kernels.time.queues import WHEN, discard, free, insert, last_until, next_of, remove
from streamsim.kernels.time.series import (
    COARSE_CHANGES,
    MOST_HELD,
    Timeline,
    fingerprint_of,
    have_equal_values,
    put_break,
    put_fill,
    put_sample,
)
from streamsim.kernels.time.spacing import (
    LONGEST_FILL,
    is_pause,
    is_regular,
    learn_step,
    points_missing,
)

_DISORDER_MEMORY = 1024  # samples
_COPIES_OF_COARSE = 4  # at a series' start; no sender repeats a point so often
_GRID_POINTS_TO_BELIEVE = 3
_WIDER = 1.25
_MANY_TIES = 8


@inline
def note_lateness(line: Timeline, late_by: float) -> None:
    state = line.state
    state.lateness = max(2 * late_by, state.lateness if state.disordered else 0.0)
    state.disordered = _DISORDER_MEMORY


@inline
def _lateness(line: Timeline) -> float:
    if not math.isnan(line.call.lateness):
        return float(line.call.lateness)
    return float(line.state.lateness) if line.state.disordered else 0.0


@helper
def _settle_copies(line: Timeline, kept: bool) -> None:
    state = line.state
    for _ in range(state.copies if kept else 0):
        put_sample(line, int(state.previous), state.newest)
        state.coarse = COARSE_CHANGES
    line.tally.repeated += 0 if kept else state.copies
    state.copies = 0


@helper
def _is_repeat(line: Timeline, node: int, after: int) -> bool:
    state, pool, time = line.state, line.pool, line.pool[node, WHEN]
    tied = state.taken > 0 and not state.untimed and time == state.newest
    known = tied and is_recent(line.memory, state.taken, fingerprint_of(pool, node))
    tied_with_waiting = after > 0 and pool[after, WHEN] == time
    if not state.coarse:
        return known or (tied_with_waiting and have_equal_values(pool, node, after))
    forgotten = tied and state.resent_ties - line.waiting.size > RECENT
    resent = state.resent_ties > 0 and (known or forgotten or tied_with_waiting)
    state.resent_ties = state.resent_ties - 1 if resent else 0
    return bool(resent)


@helper
def _drop_if_wild(line: Timeline, time: float) -> None:
    """Drop waiting points far past `time`, once enough others have ignored them."""
    state, pool, call = line.state, line.pool, line.call
    ahead = pool[line.waiting.last, WHEN] - time
    if call.step:
        state.overtaken += ahead > call.horizon
        wild, reach = state.overtaken >= _GRID_POINTS_TO_BELIEVE, call.horizon
    elif state.steps and is_jump(ahead, state.mean_step) and ahead > _lateness(line):
        state.overtaken += 1
        wild = is_believed(state.overtaken, state.overtaken * state.mean_step)
        reach = max(_lateness(line), 2 * WAIT_POINTS * state.mean_step)
    else:
        note_lateness(line, ahead)
        return
    if wild:
        line.tally.wild += discard(pool, line.waiting, last_until(pool, line.waiting, time + reach))
        state.overtaken = 0


@helper
def enqueue(line: Timeline, node: int) -> None:
    """Put a point in its place among the waiting ones, unless it is a repeat."""
    state, pool, time = line.state, line.pool, line.pool[node, WHEN]
    after = last_until(pool, line.waiting, time)
    if not _is_repeat(line, node, after):
        _settle_copies(line, time == state.newest)
        insert(pool, line.waiting, after, node)
        if node != line.waiting.last:
            _drop_if_wild(line, time)
        return
    if state.steps < 2 and not state.coarse and not state.is_behind and time == state.newest:
        state.copies += 1
        if state.copies >= _COPIES_OF_COARSE:
            _settle_copies(line, True)
    else:
        line.tally.repeated += 1
    free(pool, node)


@inline
def _is_far(line: Timeline, time: float) -> bool:
    if line.call.step:
        return bool(time - line.state.newest > line.call.horizon)
    return is_pause(line.state, time)


@helper
def _missing(line: Timeline, time: float) -> int:
    """Count the points missing before the first that waits. Later ones may have caught up."""
    state = line.state
    missing = 0 if line.call.step or state.coarse else points_missing(state, time)
    if not missing:
        return 0
    spacings = (line.pool[line.waiting.last, WHEN] - state.newest) / state.spacing
    return max(0, min(missing, round(min(spacings, 1e9)) - int(line.waiting.size)))


@helper
def _has_slowed(line: Timeline, step: float) -> bool:
    """Tell whether the next few waiting points are as far apart as this step."""
    pool, node = line.pool, int(line.waiting.first)
    for _ in range(min(line.waiting.size - 1, 2 * FEWEST_TO_BELIEVE)):
        if pool[next_of(pool, node), WHEN] - pool[node, WHEN] < 0.8 * step:
            return False
        node = next_of(pool, node)
    return bool(line.waiting.size >= FEWEST_TO_BELIEVE)


@inline
def _spreads(line: Timeline) -> bool:
    """Tell whether points that share a time may belong in several cells of a grid."""
    state, step = line.state, line.call.step
    return bool(step and state.coarse and (not state.steps or state.spacing > _WIDER * step))


@helper
def _must_wait(line: Timeline, until: float) -> bool:
    state, call, count = line.state, line.call, line.waiting.size
    time, latest = line.pool[line.waiting.first, WHEN], line.pool[line.waiting.last, WHEN]
    if until == math.inf or count >= MOST_HELD or state.untimed:
        return False
    if _spreads(line) and latest == time:
        return bool(until < time + state.spacing)
    # Time that passes without points counts for the points that it would have brought.
    passed = until - time
    points = max(count, passed / state.spacing if state.steps else 0.0)
    seconds = max(latest - time, passed)
    if state.taken and _is_far(line, time):
        if call.step:
            return bool(count < _GRID_POINTS_TO_BELIEVE and passed < 0)
        return not is_believed(points, seconds) or seconds < _lateness(line)
    if call.step or (state.taken and time == state.newest):
        return False
    hole = state.taken > 0 and _missing(line, time) > 0
    brief = points <= WAIT_POINTS and seconds + state.spacing < WAIT_SECONDS
    if hole and brief and math.isnan(call.lateness):
        return True
    return bool((hole or not is_regular(state) or state.coarse > 0) and seconds < _lateness(line))


@helper
def _move_on(line: Timeline, time: float) -> None:
    """Make the time of the first waiting point the newest, across whatever lies before it."""
    state = line.state
    if state.taken and time > state.newest:
        far, missing = _is_far(line, time), _missing(line, time)
        slowed = missing > 0 and _has_slowed(line, time - state.newest)
        if far or (missing and not slowed):
            state.hole_begin, state.hole_end = state.newest, time
            state.hole_mark = fingerprint_of(line.pool, line.waiting.first)
            if 0 < missing <= LONGEST_FILL and not far:
                put_fill(line, int(line.waiting.first), missing)
            elif not line.call.step and not (far and state.paused):
                put_break(line, missing)
        if state.coarse and not have_equal_values(line.pool, line.waiting.first, state.previous):
            state.coarse -= 1
        state.overtaken = 0 if far else state.overtaken
        learn_step(state, time, slowed)
    else:
        state.newest = state.gap_end = time
    state.ties = 0


@helper
def _width_and_share(line: Timeline, time: float) -> tuple[float, int, int]:
    """For points that share a time, return its length, how many wait, and how many in all."""
    state, pool = line.state, line.pool
    count, node = 0, int(line.waiting.first)
    while node and pool[node, WHEN] == time:
        count, node = count + 1, next_of(pool, node)
    begun = time == state.newest
    total = count + (state.ties if begun else 0)
    width = state.spacing
    if node:
        width = min(width if state.steps else math.inf, pool[node, WHEN] - time)
    elif not begun:
        total = max(total, state.ties)  # a flush has cut them short
    steady = is_regular(state) and state.ties > 1
    spread = width > _WIDER * line.call.step and (total >= _MANY_TIES or steady)
    return width if spread else 0.0, count, total


@helper
def release(line: Timeline, until: float) -> None:
    """Make samples of the points that need wait no longer, if time has reached `until`."""
    state, pool, waiting = line.state, line.pool, line.waiting
    if until == math.inf:
        _settle_copies(line, False)
    while waiting.size and not _must_wait(line, until):
        time = pool[waiting.first, WHEN]
        if until >= time and state.overtaken >= waiting.size and _is_far(line, time):
            line.tally.wild += discard(pool, waiting, 0)
            break
        width, count, total = _width_and_share(line, time) if _spreads(line) else (0.0, 1, 1)
        if not state.taken or time != state.newest:
            _move_on(line, time)
        for _ in range(count):
            if state.ties:
                state.coarse = COARSE_CHANGES
            offset = width * (state.ties + 0.5) / total
            put_sample(line, remove(pool, waiting, 0), time + offset if width else time)
    if not waiting.size:
        state.overtaken = 0
