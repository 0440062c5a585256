"""Match templates against series under banded DTW, warping in full only where it decides something.

A window that is sure to pass, and sure to be better or worse than the one held, is offered with
an upper bound for its cost. The one held is measured exactly before it can be reported.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import (
    Floats,
    Ints,
    Record,
    helper,
    inline,
    kernel,
    stay_out_of_line,
)
from streamsim.kernels.core.occurrences import NEVER, Ledger, expire, offer
from streamsim.kernels.core.ring import BEGIN, ROW, STOP, unroll
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.core.windows import EPSILON, all_flat, fit, frame_of, measure
from streamsim.kernels.dtw.lower_bounds import WEIGHTS
from streamsim.kernels.dtw.screen import (
    BARS,
    SUMS,
    Library,
    Screen,
    cost_range,
    refine,
    screen_windows,
    take_in,
)
from streamsim.kernels.dtw.warping import DIAGONALS, MARGIN, fill_scope, lay, no_trail, sweep

BLOCK = 4096  # new samples at once

# Flat samples, one window's frames, and the sweep's table and scope.
Exact = tuple[Floats, Floats, Floats, Ints]


@helper
def _measure_window(
    library: Library, index: int, normalize: bool, start: int, limit: float, exact: Exact
) -> tuple[float, float, float]:
    """Return a window's cost, scale and offset. The cost may be infinite if it is over `limit`."""
    stay_out_of_line()
    flat, frames, table, scope = exact
    template, wanted = library[0][index], library[1][index]
    length = template.length
    measure(flat, start, length, frames)
    if normalize and all_flat(frames) and not all_flat(wanted):
        return np.inf, 0.0, 0.0
    lay(flat, start, length, False, table)
    lay(library[2], template.at, length, True, table)
    for channel in range(len(flat)):
        origin, mean, weight = frame_of(frames, channel, normalize)
        values = table[DIAGONALS + 2 * channel, MARGIN:]
        for at in range(length):
            values[at] = (values[at] - origin - mean) * weight
    fill_scope(length, length, template.band, 0, scope)
    stretch = length if normalize else 1
    give_up = limit / stretch * (1 + 4 * EPSILON)
    cost = sweep(table, scope, length, length, len(flat), False, give_up, no_trail(table, scope))
    scale, offset = fit(frames, wanted)
    return cost * stretch, scale, offset


@inline
def _cutoff(terms: Record, hold: Record, start: int, end: int, to_failure: int) -> float:
    """Return the largest cost at which a window could change what is reported, or -1.

    That a window merely passes matters only while the next occurrence waits for one to fail.
    """
    next_start = hold.start + terms.cooldown + 1 if hold.due else hold.next_start
    if hold.blocked and end <= hold.last_pass + 1 and start + to_failure > next_start:
        return float(terms.limit)
    if hold.due >= end:
        return float(hold.cost)
    return -1.0 if start < next_start else float(terms.limit)


@helper
def _match_block(
    ledger: Ledger,
    library: Library,
    normalize: bool,
    row: int,
    index: int,
    start: int,
    count: int,
    screen: Screen,
    exact: Exact,
) -> None:
    """Match one template with `count` windows, from `start` in the flat samples."""
    terms, hold, template = ledger.terms[index], ledger.holds[row, index], library[0][index]
    screen_windows(library, index, normalize, terms.limit, start, count, screen)
    sums, bars, weights = screen[4][SUMS], screen[4][BARS], screen[3][0, WEIGHTS]
    any_scale = terms.min_scale == 0 and terms.max_scale == np.inf
    first_end = ledger.cursors[row].seen + 1
    failure = refined_to = whole_to = 0
    refined_cutoff = held_low = 0.0
    unmeasured = -1  # the window held, if its cost is only an upper bound
    for window in range(count):
        if sums[window] > bars[window]:
            continue
        while failure < count and (failure < window or sums[failure] <= bars[failure]):
            failure += 1
        end = first_end + window
        begin = end - template.length
        cutoff = _cutoff(terms, hold, begin, end, failure - window if failure < count else NEVER)
        low, high = cost_range(template, screen, window)
        if low > cutoff:
            continue
        if window >= whole_to and (window >= refined_to or cutoff > refined_cutoff):
            refined_to, refined_cutoff = window + SINGLE_WIDTH, cutoff
            if refine(library, index, cutoff, start, window, count, screen):
                whole_to = refined_to
            low, high = cost_range(template, screen, window)
            if low > cutoff:
                continue
        holding = hold.due >= end
        # A weight of 0 marks a window that is flat, or that float32 cannot describe.
        sure = window < whole_to and any_scale and weights[window] > 0 and high < terms.limit
        best_low = held_low if unmeasured >= 0 else hold.cost
        sure = sure and (not holding or high < best_low or low >= hold.cost)
        if unmeasured >= 0 and not (sure and holding):
            hold.cost, hold.scale, hold.offset = _measure_window(
                library, index, normalize, start + unmeasured, hold.cost, exact
            )
            unmeasured = -1
        if sure:
            if offer(ledger, row, index, begin, end, high, 0.0, 0.0):
                unmeasured, held_low = window, low
            continue
        cost, scale, offset = _measure_window(
            library, index, normalize, start + window, cutoff, exact
        )
        if cost <= cutoff and cost < math.inf and terms.min_scale <= scale <= terms.max_scale:
            offer(ledger, row, index, begin, end, cost, scale, offset)
    if unmeasured >= 0:
        hold.cost, hold.scale, hold.offset = _measure_window(
            library, index, normalize, start + unmeasured, hold.cost, exact
        )


@kernel
def scan(
    runs: Ints,
    samples: Floats,
    rings: Floats,
    ledger: Ledger,
    library: Library,
    normalize: bool,
    screen: Screen,
    exact: Exact,
) -> int:
    """Advance each series by its run of samples, and return how many reports wait."""
    flat, context = exact[0], rings.shape[2]
    for run in range(len(runs)):
        row = runs[run, ROW]
        cursor = ledger.cursors[row]
        for begin in range(runs[run, BEGIN], runs[run, STOP], BLOCK):
            count = min(BLOCK, runs[run, STOP] - begin)
            unroll(rings[row], cursor.seen, samples, begin, begin + count, flat)
            take_in(flat, context + count, screen)
            for index in range(len(library[0])):
                start = context + 1 - library[0][index].length
                _match_block(ledger, library, normalize, row, index, start, count, screen, exact)
            cursor.seen += count
        expire(ledger, row, cursor.seen)
    return int(ledger.reported[0])
