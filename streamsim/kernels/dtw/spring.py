"""SPRING: DTW against every stretch of a stream at once, in one column of cells.

Cell i holds the cheapest alignment of the template's first i + 1 samples with a stretch that ends
now, and where that stretch starts. Only a template's first `live` cells can be within its limit.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline
from streamsim.kernels.core.occurrences import Ledger, offer
from streamsim.kernels.core.scan import NewSamples, scan_kernel

TEMPLATE = np.dtype([("at", "i8"), ("length", "i8"), ("max_length", "i8")])
CELL = np.dtype([("cost", "f8"), ("start", "i8")])


class SpringWork(NamedTuple):
    flat: Floats
    block_size: int
    templates: Records
    values: Floats  # end to end, by sample
    point: Floats


class SpringState(NamedTuple):
    cells: Records  # by series, the templates' end to end
    live: Ints  # by series and template


@inline
def _cheaper(cost: float, start: int, other_cost: float, other_start: int) -> tuple[float, int]:
    """Among equals the later start wins, or a flat lead-in would join the match."""
    other = (other_cost < cost) | ((other_cost == cost) & (other_start > start))
    return other_cost if other else cost, other_start if other else start


@inline
def _advance(
    cells: Records, live: int, values: Floats, point: Floats, now: int, oldest: int, limit: float
) -> int:
    """Take the sample at `now`, drop stretches that start before `oldest`, and return `live`."""
    corner = left = 0.0
    corner_start = left_start = now
    still_live = 0
    for at in range(len(cells)):
        cell = cells[at]
        above_start = cell.start
        above = cell.cost if at < live and above_start >= oldest else np.inf
        cost, start = _cheaper(corner, corner_start, above, above_start)
        cost, start = _cheaper(cost, start, left, left_start)
        if at >= live and cost == np.inf:
            break
        for channel in range(len(point)):
            gap = point[channel] - values[at, channel]
            cost += gap * gap
        if cost <= limit and cost < np.inf:
            still_live = at + 1
        else:
            cost = np.inf
        cell.cost, cell.start = cost, start
        corner, corner_start, left, left_start = above, above_start, cost, start
    return still_live


@helper
def _is_contested(hold: Record, cells: Records) -> bool:
    """Say whether an alignment under way overlaps the one held, and could still beat it."""
    rivals = 0
    for cell in cells:
        rivals += (cell.cost < hold.cost) & (cell.start < hold.end)
    return rivals > 0


@inline
def _match(ledger: Ledger, work: SpringWork, state: SpringState, new: NewSamples) -> None:
    row, lives = new.row, state.live[new.row]
    for index, template in enumerate(work.templates):
        hold, limit, live = ledger.holds[row, index], ledger.terms[index].limit, lives[index]
        cells = state.cells[row, template.at : template.at + template.length]
        values = work.values[template.at :]
        for step in range(new.size):
            for channel in range(len(work.point)):
                work.point[channel] = work.flat[channel, step]
            end = new.seen + step + 1
            oldest = max(end - template.max_length, hold.end if hold.due < end else 0)
            live = _advance(cells, live, values, work.point, end - 1, oldest, limit)
            if live == len(cells):
                last = cells[live - 1]
                offer(ledger, row, index, last.start, end, last.cost, math.nan, math.nan)
            if hold.due == end < hold.start + template.max_length:
                hold.due += _is_contested(hold, cells[:live])
        lives[index] = live


scan = scan_kernel(_match)
