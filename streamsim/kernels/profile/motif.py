"""Notice when a stream first repeats a shape.

Each retained window carries two marks, each 0 or the sample count since which its shape has been
known to repeat. Marks pass from a window's nearest neighbour to itself, so a shape stays known
for as long as it keeps turning up within the history, and is forgotten after that.

The *firm* mark goes only to windows that took part in a repeat. The *loose* mark spreads to their
surroundings and to near misses, and silences marginal repeats alone. Without it, a signal that
hovers at the threshold would be discovered again and again.
"""

import math

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel
from streamsim.kernels.core.occurrences import Ledger, expire, offer
from streamsim.kernels.core.windows import measure, moments, squared_distance
from streamsim.kernels.profile.stampi import CURRENT, ROWS_AT_ONCE, Profile, make_room, step
from streamsim.kernels.profile.sweep import BASE, SAMPLE

FIRM, LOOSE = range(2)

# A repeat is marginal, or a miss near, within this factor of the squared threshold.
_MARGIN = 2.0
_EXACT = 1e-16  # of the squared threshold: only rounding is left

# A template that repeats must resemble (0 points long if there is none), its frames, and scratch.
Likeness = tuple[Floats, Floats, Floats]


@inline
def _mark(marks: Ints, window: int, since: int) -> None:
    place = window % len(marks)
    marks[place] = min(marks[place], since) if marks[place] else since


@inline
def _around(marks: Ints, window: int, length: int, newest: int) -> tuple[int, int]:
    reach = length // 4
    return max(window - reach, newest + 1 - len(marks), 0), min(window + reach, newest) + 1


@helper
def _is_known(marks: Ints, windows: tuple[int, int], start: int) -> bool:
    # Marks made since the window at `start` began belong to the repeat that is under way.
    for window in range(*windows):  # noqa: SIM110 (numba compiles no generators)
        if 0 < marks[window % len(marks)] <= start:
            return True
    return False


@helper
def _note_repeat(marks: Ints, start: int, neighbor: int, length: int, marginal: bool) -> bool:
    """Mark a pair of windows that passed, and say whether their shape is new."""
    firm, loose = marks[FIRM], marks[LOOSE]
    known = _is_known(firm, (neighbor, neighbor + 1), start) or (
        marginal and _is_known(loose, _around(loose, neighbor, length, start), start)
    )
    for kind in (firm, loose):
        since = kind[neighbor % len(kind)] or start + length
        _mark(kind, neighbor, since)
        _mark(kind, start, since)
    return not known


@helper
def _is_eligible(
    profile: Profile, likeness: Likeness, start: int, neighbor: int, limit: float
) -> bool:
    cursor, table = profile[0][CURRENT], profile[1]
    column, normalize = start - cursor.dropped, cursor.normalize != 0
    if normalize and min(table[0, BASE, column], table[0, BASE, neighbor - cursor.dropped]) == 0:
        return False
    template, template_frames, frames = likeness
    if not template.shape[1]:
        return True
    squares = 0.0
    for channel in range(len(table)):
        x, one = table[channel, SAMPLE : SAMPLE + 1], slice(channel, channel + 1)
        measure(x, column, cursor.length, frames)
        squares += squared_distance(
            x,
            column,
            frames,
            template[one],
            0,
            template_frames[one],
            cursor.length,
            normalize,
            limit,
        )
    return squares <= limit


@helper
def _offer(profile: Profile, ledger: Ledger, start: int, neighbor: int, cost: float) -> None:
    """Offer a repeat. Its hold keeps the neighbour as `detail` and the cost as `offset`."""
    cursor, table = profile[0][CURRENT], profile[1]
    rank, column = cost, start - cursor.dropped
    if cost <= _EXACT * ledger.terms[0].limit:
        # An exact copy repeats from its first sample on. Prefer the window that holds most of it.
        rank = 0.0
        for channel in range(len(table)):
            rank -= moments(table[channel, SAMPLE], column, cursor.length)[1]
    if offer(ledger, 0, 0, start, start + cursor.length, rank, 0.0, cost):
        ledger.holds[0, 0].detail = neighbor


@kernel
def scan(
    profile: Profile,
    ledger: Ledger,
    marks: Ints,
    likeness: Likeness,
    every_repeat: bool,
    samples: Floats,
    run: tuple[int, int],
    distances: Floats,
    neighbors: Ints,
) -> int:
    """Advance by a run of samples, and return how many reports wait."""
    terms, cursors, _, reports, reported = ledger
    length, limit = profile[0][CURRENT].length, terms[0].limit
    loose, (begin, stop) = marks[LOOSE], run
    while begin < stop:
        count = min(make_room(profile), ROWS_AT_ONCE, stop - begin)
        step(profile, CURRENT, samples, begin, distances[:count], neighbors[:count])
        begin += count
        for at in range(count):
            cursors[0].seen += 1
            end = cursors[0].seen
            start, neighbor, cost = end - length, neighbors[at], distances[at] * distances[at]
            place = start % len(loose)
            marks[FIRM, place] = loose[place] = 0
            near = cost <= _MARGIN * limit and cost < math.inf
            if near and _is_eligible(profile, likeness, start, neighbor, limit):
                if cost > limit:
                    loose[place] = loose[neighbor % len(loose)]
                else:
                    new = _note_repeat(marks, start, neighbor, length, _MARGIN * cost > limit)
                    if new or every_repeat:
                        _offer(profile, ledger, start, neighbor, cost)
            waiting = reported[0]
            expire(ledger, 0, end)
            if reported[0] > waiting:
                for middle in (reports[waiting].start, reports[waiting].detail):
                    for window in range(*_around(loose, middle, length, start)):
                        _mark(loose, window, end)
    return int(reported[0])
