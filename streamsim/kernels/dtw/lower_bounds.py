"""Bounds on banded DTW for sixteen consecutive windows at once, one in each float32 lane.

The cascade is LB_Keogh, then Lemire's second pass (LB_Improved), then the warping itself, which
stops once its cheapest cell and the bounds on what is left pass every lane's bar. Callers allow
for the rounding.
"""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core import simd
from streamsim.kernels.core.jit import Ints, Record, Singles, helper, inline, stay_out_of_line
from streamsim.kernels.core.simd import Lanes, fma, load, maximum, minimum, not_below, splat, store

# Rows of one channel of a template: its values, the least and greatest within the band of each,
# and those again in the order that LB_Keogh visits them.
VALUES, LOWS, HIGHS, ORDERED_LOWS, ORDERED_HIGHS = range(5)

# Layers of the work array, each with a row of lanes for every position.
_CLAMPED, _TERMS, _LOWEST, _HIGHEST = range(4)
_CELLS = _CLAMPED  # the clamped windows are finished with by then
LAYERS = 4

CHECK_EVERY = 16  # the ordered rows are padded to a multiple of this
STRIP = 4  # rows warped together, so that one's wait for its neighbour hides behind the others

_INFINITY = np.float32(np.inf)
_ZERO = np.float32(0.0)


class BoundSpace(NamedTuple):
    spent: Singles  # each lane's cost in the channels so far
    bars: Singles  # the cost that each lane must not pass
    work: Singles
    gates: Singles  # room for twice the band and twice a strip


class ScaledWindows(NamedTuple):
    """Consecutive windows of one channel. A sample enters each as `sample * weight + shift`."""

    samples: Singles
    weights: Lanes
    shifts: Lanes


class _StripEdge(NamedTuple):
    """The last column that a strip has reached."""

    corner: Lanes  # the cell above it
    cells: tuple[Lanes, Lanes, Lanes, Lanes]
    cheapest: Lanes  # in the strip's last row


@inline
def _excess(values: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return values - minimum(maximum(values, low), high)


@inline
def _sixteen(block: ScaledWindows, first: int) -> ScaledWindows:
    """Take sixteen of a block's windows, with their weights and shifts as lanes."""
    return ScaledWindows(
        block.samples[first:], load(block.weights, first), load(block.shifts, first)
    )


@inline
def _sample(windows: ScaledWindows, at: int) -> Lanes:
    return fma(load(windows.samples, at), windows.weights, windows.shifts)


@inline
def _strip(of: ScaledWindows, row: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return _sample(of, row), _sample(of, row + 1), _sample(of, row + 2), _sample(of, row + 3)


@helper
def add_keogh(
    block: ScaledWindows, template: Record, rows: Singles, order: Ints, bars: Singles, sums: Singles
) -> None:
    """Add one channel's LB_Keogh to the sum of each window, or enough of it to pass the bar."""
    at, length = template.at, template.length
    lows, highs, order = rows[ORDERED_LOWS, at:], rows[ORDERED_HIGHS, at:], order[at:]
    for window in range(0, len(sums), simd.SINGLE_WIDTH):
        windows = _sixteen(block, window)
        bar, even, odd = load(bars, window), load(sums, window), splat(_ZERO)
        for first in range(0, length, CHECK_EVERY):
            if not not_below(bar, even + odd):
                break
            for step in range(CHECK_EVERY):
                place = np.uint64(first + step)
                gap = _excess(_sample(windows, order[place]), lows[place], highs[place])
                even, odd = odd, fma(gap, gap, even)
        store(sums, window, even + odd)


@inline
def _first_pass(windows: ScaledWindows, lows: Singles, highs: Singles, work: Singles) -> Lanes:
    total = splat(_ZERO)
    for at in range(len(lows)):
        values = _sample(windows, at)
        clamped = minimum(maximum(values, lows[at]), highs[at])
        store(work, (_CLAMPED, at, 0), clamped)
        total = fma(values - clamped, values - clamped, total)
    return total


@inline
def _second_pass(template: Singles, band: int, block: int, work: Singles) -> Lanes:
    """Measure one band's width of the template against the envelope of the clamped windows.

    The samples around each place are some of those around the first, and then some later ones.
    """
    last, base, total = len(template) - 1, max(block - band, 0), splat(_ZERO)
    low, high = splat(_INFINITY), splat(-_INFINITY)
    for at in range(min(block + band, last), base - 1, -1):
        values = load(work, (_CLAMPED, at, 0))
        low, high = minimum(low, values), maximum(high, values)
        store(work, (_LOWEST, at - base, 0), low)
        store(work, (_HIGHEST, at - base, 0), high)
    low, high = splat(_INFINITY), splat(-_INFINITY)
    for at in range(block, min(block + 2 * band, last) + 1):
        values, behind = load(work, (_CLAMPED, min(at + band, last), 0)), max(at - band - base, 0)
        low, high = minimum(low, values), maximum(high, values)
        lowest = minimum(low, load(work, (_LOWEST, behind, 0)))
        highest = maximum(high, load(work, (_HIGHEST, behind, 0)))
        gap = _excess(splat(template[np.uint64(at)]), lowest, highest)
        store(work, (_TERMS, at, 0), gap * gap)
        total += gap * gap
    return total


@inline
def _cell(gap: Lanes, corner: Lanes, above: Lanes, left: Lanes) -> Lanes:
    return fma(gap, gap, minimum(minimum(corner, above), left))


@inline
def _cross(
    edge: _StripEdge, strip: Lanes, template: Singles, work: Singles, span: range, gates: Singles
) -> _StripEdge:
    """Carry a strip across some columns. Unless empty, `gates` close the cells outside the band."""
    corner, (a, b, c, d), cheapest = edge
    for step in range(len(span)):
        column = span.start + step
        value, above = template[np.uint64(column)], load(work, (_CELLS, column, 0))
        p, q, r, s = strip[0] - value, strip[1] - value, strip[2] - value, strip[3] - value
        if len(gates):
            p, q = p + gates[step + 3], q + gates[step + 2]
            r, s = r + gates[step + 1], s + gates[step]
        new_a = _cell(p, corner, above, a)
        new_b = _cell(q, a, new_a, b)
        new_c = _cell(r, b, new_b, c)
        corner, a, b, c, d = above, new_a, new_b, new_c, _cell(s, c, new_c, d)
        store(work, (_CELLS, column, 0), d)
        cheapest = minimum(cheapest, d)
    return _StripEdge(corner, (a, b, c, d), cheapest)


@helper
def tighten(
    block: ScaledWindows,
    window: int,
    template: Record,
    rows: Singles,
    alive: int,
    space: BoundSpace,
) -> bool:
    """Add one channel's DTW to what is spent, for the 16 windows from `window` on.

    Return False if it added only a lower bound, having found each lane in `alive` over its bar.
    """
    stay_out_of_line()
    at, length, band, (_, _, work, gates) = template.at, template.length, template.band, space
    values, windows = rows[VALUES, at : at + length], _sixteen(block, window)
    lows, highs = rows[LOWS, at : at + length], rows[HIGHS, at : at + length]
    spent, bars, far = load(space.spent, 0), load(space.bars, 0), splat(_INFINITY)
    rest = spent + _first_pass(windows, lows, highs, work)
    for first in range(0, length, 2 * band + 1):
        rest += _second_pass(values, band, first, work)
        if not alive & not_below(bars, rest):
            store(space.spent, 0, rest)
            return False
    for column in range(length):
        store(work, (_CELLS, column, 0), far)
    for place in range(2 * band + 2 * STRIP - 1):
        gates[place] = _ZERO if STRIP - 1 <= place < 2 * band + STRIP else _INFINITY
    edge, reached = _StripEdge(far, (far, far, far, far), splat(_ZERO)), 0
    for row in range(0, length, STRIP):
        if not alive & not_below(bars, rest + edge.cheapest):
            store(space.spent, 0, rest + edge.cheapest)
            return False
        first, stop = max(row - band, 0), min(row + band + STRIP, length)
        inner = min(max(row - band + STRIP - 1, 0), stop)
        outer = max(min(row + band + 1, stop), inner)
        corner = load(work, (_CELLS, first - 1, 0)) if first else far
        edge = _StripEdge(corner if row else splat(_ZERO), (far, far, far, far), far)
        strip = _strip(windows, row)
        edge = _cross(edge, strip, values, work, range(first, inner), gates[first - row + band :])
        edge = _cross(edge, strip, values, work, range(inner, outer), gates[:0])
        edge = _cross(edge, strip, values, work, range(outer, stop), gates[outer - row + band :])
        # What is left is the first pass for later rows, and the second for columns out of reach.
        for done in range(row, min(row + STRIP, length)):
            gap = _excess(_sample(windows, done), lows[np.uint64(done)], highs[np.uint64(done)])
            rest -= gap * gap
        for column in range(reached, stop):
            rest -= load(work, (_TERMS, column, 0))
        reached = stop
    store(space.spent, 0, spent + edge.cells[(length - 1) % STRIP])
    return True
