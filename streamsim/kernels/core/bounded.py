"""Offer windows whose cost is known only within bounds, and measure those that decide something.

A window that is sure to pass, and sure to be better or worse than the one held, is offered with
its upper bound for a cost. The one held is measured exactly before it can be reported.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, inline
from streamsim.kernels.core.occurrences import Ledger, offer


class Candidate(NamedTuple):
    at: int  # where it starts in the flat samples
    start: int
    end: int
    low: float
    high: float  # infinite if it may fail for another reason than its cost


class Held(NamedTuple):
    """The window that the ledger holds with only an upper bound for its cost."""

    at: int
    low: float


MEASURED = Held(-1, 0.0)  # there is no such window


@inline
def passes(terms: Record, cost: float, scale: float) -> bool:
    return cost <= terms.limit and cost < math.inf and terms.min_scale <= scale <= terms.max_scale


@inline
def _sure_under(terms: Record) -> float:
    """Return the cost under which a window passes whatever its scale."""
    return float(terms.limit if terms.min_scale == 0 and terms.max_scale == math.inf else 0.0)


@inline
def skip_idle(terms: Record, hold: Record, end: int, lows: Floats, highs: Floats) -> int:
    """Take the windows that end from `end` on, while they pass and change nothing. Count them.

    They prolong an occurrence, which has either been reported or holds a better window.
    """
    if hold.last_pass != end - 1 or not (hold.due or hold.blocked):
        return 0
    most = min(len(lows), hold.due + 1 - end) if hold.due else len(lows)
    floor, ceiling, count = hold.cost if hold.due else 0.0, _sure_under(terms), 0
    while count < most and lows[np.uint64(count)] >= floor and highs[np.uint64(count)] < ceiling:
        count += 1
    hold.last_pass += count
    return count


def bounded_offers(
    exact: Callable[[Any, int, int, float], tuple[float, float, float]],
) -> tuple[Callable[..., Held], Callable[..., None]]:
    """Make `consider`, for each candidate in turn, and `measure_held`, for after the last.

    `exact(work, template, at, limit)` returns a window's cost, scale and offset, or any cost over
    `limit`. `consider` drops a candidate that turns out to cost more than `cutoff`.
    """

    @inline
    def measure_held(ledger: Ledger, work: Any, row: int, template: int, held: Held) -> None:
        if held.at >= 0:
            hold = ledger.holds[row, template]
            hold.cost, hold.scale, hold.offset = exact(work, template, held.at, hold.cost)

    @inline
    def consider(
        ledger: Ledger,
        work: Any,
        row: int,
        template: int,
        held: Held,
        window: Candidate,
        cutoff: float,
    ) -> Held:
        terms, hold = ledger.terms[template], ledger.holds[row, template]
        at, start, end, low, high = window
        holding, best_low = hold.due >= end, held.low if held.at >= 0 else hold.cost
        sure = high < _sure_under(terms) and (not holding or high < best_low or low >= hold.cost)
        if not (sure and holding):
            measure_held(ledger, work, row, template, held)
            held = MEASURED
        cost, scale, offset = (high, 0.0, 0.0) if sure else exact(work, template, at, cutoff)
        if sure or (cost <= cutoff and passes(terms, cost, scale)):
            taken = offer(ledger, row, template, start, end, cost, scale, offset)
            held = Held(at, low) if taken and sure else held
        return held

    return consider, measure_held
