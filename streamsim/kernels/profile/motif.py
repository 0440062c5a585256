"""Notice when a stream first repeats a shape.

For each retained window, `known_since` has 0 or the sample count since which its shape has been
known to repeat. That passes from a window's nearest neighbour to itself, so a shape stays known
for as long as it keeps turning up within the history, and is forgotten after that.

Row `FIRM` covers only windows that took part in a repeat. Row `LOOSE` spreads to their
surroundings and to near misses, and silences marginal repeats alone. Without it, a signal that
hovers at the threshold would be discovered again and again.
"""

import math

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel
from streamsim.kernels.core.occurrences import Ledger, expire, offer
from streamsim.kernels.core.windows import measure, moments, squared_distance
from streamsim.kernels.euclidean.sliding import Query
from streamsim.kernels.profile.stampi import CURRENT, ROWS_AT_ONCE, ProfileState, make_room, step
from streamsim.kernels.profile.table import BASE, SAMPLE

FIRM, LOOSE = range(2)

# A repeat is marginal, or a miss near, within this factor of the squared threshold.
_MARGIN = 2.0
_EXACT = 1e-16  # of the squared threshold: only rounding is left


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
def _is_eligible(
    profile: ProfileState, template: Query, start: int, neighbor: int, limit: float
) -> bool:
    cursor, table = profile.cursors[CURRENT], profile.table
    values, wanted, frames, normalize = template
    column, length = start - cursor.dropped, values.shape[1]
    if normalize and min(table[0, BASE, column], table[0, BASE, neighbor - cursor.dropped]) == 0:
        return False
    if not length:
        return True
    squares = 0.0
    for channel in range(len(table)):
        x, one = table[channel, SAMPLE : SAMPLE + 1], slice(channel, channel + 1)
        measure(x, column, length, frames)
        squares += squared_distance(
            x, column, frames, values[one], 0, wanted[one], length, normalize, limit
        )
    return squares <= limit


@helper
def _offer(profile: ProfileState, ledger: Ledger, start: int, neighbor: int, cost: float) -> None:
    """Offer a repeat. Its hold keeps the neighbour as `detail` and the cost as `offset`."""
    cursor, table = profile.cursors[CURRENT], profile.table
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
    profile: ProfileState,
    ledger: Ledger,
    known_since: Ints,
    template: Query,
    every_repeat: bool,
    samples: Floats,
    begin: int,
    stop: int,
    distances: Floats,
    neighbors: Ints,
) -> int:
    """Advance by a run of samples, and return how many reports wait.

    Repeats must resemble the template, unless that is 0 points long.
    """
    cursor, reports, loose = ledger.cursors[0], ledger.reports, known_since[LOOSE]
    length, limit = profile.cursors[CURRENT].length, ledger.terms[0].limit
    while begin < stop:
        count = min(make_room(profile), ROWS_AT_ONCE, stop - begin)
        step(profile, CURRENT, samples, begin, distances[:count], neighbors[:count])
        begin += count
        for at in range(count):
            end = cursor.seen = cursor.seen + 1
            start, neighbor, cost = end - length, neighbors[at], distances[at] * distances[at]
            place = start % len(loose)
            known_since[FIRM, place] = loose[place] = 0
            near = cost <= _MARGIN * limit and cost < math.inf
            if near and _is_eligible(profile, template, start, neighbor, limit):
                if cost > limit:
                    loose[place] = loose[neighbor % len(loose)]
                else:
                    marginal = _MARGIN * cost > limit
                    new = _note_repeat(known_since, start, neighbor, length, marginal)
                    if new or every_repeat:
                        _offer(profile, ledger, start, neighbor, cost)
            waiting = ledger.reported[0]
            expire(ledger, 0, end)
            if ledger.reported[0] > waiting:
                for middle in (reports[waiting].start, reports[waiting].detail):
                    for window in range(*_around(loose, middle, length, start)):
                        _set_known(loose, window, end)
    return int(ledger.reported[0])
