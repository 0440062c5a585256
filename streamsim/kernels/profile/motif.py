"""Notice when a stream first repeats a shape.

For each retained window, `known_since` has 0 or the sample count since which its shape has been
known to repeat. That passes from a window's nearest neighbour to itself, so a shape stays known
for as long as it keeps turning up within the history, and is forgotten after that.

Row `FIRM` covers only windows that took part in a repeat. Row `LOOSE` spreads to their
surroundings and to near misses, and silences marginal repeats alone. Without it, a signal that
hovers at the threshold would be discovered again and again.
"""

import math
from typing import NamedTuple

from streamsim.kernels.core.jit import Floats, Ints, helper, inline
from streamsim.kernels.core.occurrences import Ledger, expire, offer
from streamsim.kernels.core.windows import (
    all_flat,
    frame_of,
    measure,
    moments,
    squared_distance,
    squared_gap,
)
from streamsim.kernels.profile.keys import diagonal_of, has_neighbor
from streamsim.kernels.profile.stampi import CURRENT, ProfileState, diagonals_of
from streamsim.kernels.profile.table import SAMPLE

FIRM, LOOSE = range(2)

# A repeat is marginal, or a miss near, within this factor of the squared threshold.
_MARGIN = 2.0
_EXACT = 1e-16  # of the squared threshold: only rounding is left


class Wanted(NamedTuple):
    """The repeats that a rule asks for, and room to measure a pair of windows."""

    template: Floats  # what they must resemble, unless it is 0 points long
    frames: Floats  # `[NEW, EARLIER or TEMPLATE, channel, column]`
    every_repeat: bool


NEW, EARLIER, TEMPLATE = range(3)


@inline
def _set_known(known_since: Ints, window: int, since: int) -> None:
    place = window % len(known_since)
    known_since[place] = min(known_since[place], since) if known_since[place] else since


@inline
def _around(known_since: Ints, window: int, length: int, newest: int) -> tuple[int, int]:
    reach = length // 4
    return max(window - reach, newest + 1 - len(known_since), 0), min(window + reach, newest) + 1


@helper
def _is_known(known_since: Ints, windows: tuple[int, int], start: int) -> bool:
    # What became known after the window at `start` began belongs to the repeat that is under way.
    for window in range(*windows):  # noqa: SIM110 (numba compiles no generators)
        if 0 < known_since[window % len(known_since)] <= start:
            return True
    return False


@helper
def _note_repeat(known_since: Ints, start: int, neighbor: int, length: int, marginal: bool) -> bool:
    """Note a pair of windows that passed, and say whether their shape is new."""
    firm, loose = known_since[FIRM], known_since[LOOSE]
    known = _is_known(firm, (neighbor, neighbor + 1), start) or (
        marginal and _is_known(loose, _around(loose, neighbor, length, start), start)
    )
    for row in (firm, loose):
        since = row[neighbor % len(row)] or start + length
        _set_known(row, neighbor, since)
        _set_known(row, start, since)
    return not known


@helper
def _cost(profile: ProfileState, wanted: Wanted, start: int, neighbor: int, limit: float) -> float:
    """Return the squared distance of a pair, or infinity if the rule does not want it."""
    cursor, table, frames = profile.cursors[CURRENT], profile.table, wanted.frames
    length, normalize, template = cursor.length, cursor.normalize != 0, wanted.template
    i, j, squares, unlikeness = start - cursor.dropped, neighbor - cursor.dropped, 0.0, 0.0
    for channel in range(len(table)):
        x, one = table[channel, SAMPLE : SAMPLE + 1], slice(channel, channel + 1)
        new, earlier, model = frames[NEW, one], frames[EARLIER, one], frames[TEMPLATE, one]
        measure(x, i, length, new)
        measure(x, j, length, earlier)
        a, b = frame_of(new, 0, normalize), frame_of(earlier, 0, normalize)
        squares += squared_gap(x[0], i, a, x[0], j, b, length, math.inf)
        if template.shape[1]:
            values = template[one]
            unlikeness += squared_distance(x, i, new, values, 0, model, length, normalize, limit)
    # Squared from the distance, which events then give with the bits that a profile would.
    distance = math.sqrt(squares * length if normalize else squares)
    flat = normalize and (all_flat(frames[NEW]) or all_flat(frames[EARLIER]))
    return math.inf if flat or unlikeness > limit else distance * distance


@inline
def _offer(
    profile: ProfileState, ledger: Ledger, row: int, start: int, neighbor: int, cost: float
) -> None:
    """Offer a repeat. Its hold keeps the neighbour as `detail` and the cost as `offset`."""
    cursor, table = profile.cursors[CURRENT], profile.table
    rank, column = cost, start - cursor.dropped
    if cost <= _EXACT * ledger.terms[0].limit:
        # An exact copy repeats from its first sample on. Prefer the window that holds most of it.
        rank = 0.0
        for channel in range(len(table)):
            rank -= moments(table[channel, SAMPLE], column, cursor.length)[1]
    if offer(ledger, row, 0, start, start + cursor.length, rank, 0.0, cost):
        ledger.holds[row, 0].detail = neighbor


@helper
def judge(
    profile: ProfileState, known_since: Ints, wanted: Wanted, keys: Floats, ledger: Ledger, row: int
) -> None:
    """Take the keys of the windows that a series' newest samples end, and report what is due."""
    cursor, reports, loose = ledger.cursors[row], ledger.reports, known_since[LOOSE]
    length, limit = profile.cursors[CURRENT].length, ledger.terms[0].limit
    shift = diagonals_of(profile.cursors[CURRENT]).shift
    for at in range(len(keys)):
        end = cursor.seen = cursor.seen + 1
        start, cost = end - length, math.inf
        place, neighbor = start % len(loose), start + shift + diagonal_of(keys[at])
        known_since[FIRM, place] = loose[place] = 0
        if has_neighbor(keys[at]):
            cost = _cost(profile, wanted, start, neighbor, limit)
        if cost <= _MARGIN * limit and cost < math.inf:
            if cost > limit:
                loose[place] = loose[neighbor % len(loose)]
            else:
                new = _note_repeat(known_since, start, neighbor, length, _MARGIN * cost > limit)
                if new or wanted.every_repeat:
                    _offer(profile, ledger, row, start, neighbor, cost)
        waiting = ledger.reported[0]
        expire(ledger, row, end)
        if ledger.reported[0] > waiting:
            for middle in (reports[waiting].start, reports[waiting].detail):
                for window in range(*_around(loose, middle, length, start)):
                    _set_known(loose, window, end)
