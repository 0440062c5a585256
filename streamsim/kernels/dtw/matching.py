"""Match templates against series under banded DTW, warping in full only where that decides."""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.bounded import MEASURED, Candidate, bounded_offers
from streamsim.kernels.core.jit import Floats, Record, helper, inline, stay_out_of_line
from streamsim.kernels.core.occurrences import NEVER, Ledger
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.core.windows import EPSILON, all_flat, fit, frame_of, measure
from streamsim.kernels.dtw.screen import (
    WarpScreen,
    WarpTemplates,
    cost_range,
    refine,
    screen_windows,
    take_in,
)
from streamsim.kernels.dtw.warping import DIAGONALS, MARGIN, WarpSpace, fill_scope, lay, sweep


class WarpWork(NamedTuple):
    flat: Floats
    block_size: int
    frames: Floats  # of one window
    space: WarpSpace
    library: WarpTemplates


@helper
def _exact(work: WarpWork, index: int, start: int, limit: float) -> tuple[float, float, float]:
    """Return a window's cost, scale and offset. The cost may be infinite if it is over `limit`."""
    stay_out_of_line()
    flat, _, frames, space, library = work
    template, wanted, table = library.records[index], library.frames[index], space.table
    length, normalize = template.length, library.normalize
    measure(flat, start, length, frames)
    if normalize and all_flat(frames) and not all_flat(wanted):
        return np.inf, 0.0, 0.0
    lay(flat, start, length, False, table)
    lay(library.values, template.at, length, True, table)
    for channel in range(len(flat)):
        origin, mean, weight = frame_of(frames, channel, normalize)
        values = table[DIAGONALS + 2 * channel, MARGIN:]
        for at in range(length):
            values[at] = (values[at] - origin - mean) * weight
    fill_scope(length, length, template.band, 0, space.scope)
    stretch = length if normalize else 1
    give_up = limit / stretch * (1 + 4 * EPSILON)
    cost = sweep(space, length, length, len(flat), False, give_up)
    scale, offset = fit(frames, wanted)
    return cost * stretch, scale, offset


_consider, _measure_held = bounded_offers(_exact)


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


@inline
def _match_template(
    ledger: Ledger, work: WarpWork, screen: WarpScreen, new: NewSamples, index: int
) -> None:
    library, row, count, first_end = work.library, new.row, new.size, new.seen + 1
    terms, hold, template = ledger.terms[index], ledger.holds[row, index], library.records[index]
    start = new.at + 1 - template.length
    screen_windows(library, index, terms.limit, start, count, screen)
    sums, bars, weights = screen.sums, screen.bars, screen.weights[0]
    failure = refined_to = whole_to = 0
    refined_cutoff, held = 0.0, MEASURED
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
        # A weight of 0 marks a window that is flat, or that float32 cannot describe.
        high = high if window < whole_to and weights[window] > 0 else np.inf
        candidate = Candidate(start + window, begin, end, low, high)
        held = _consider(ledger, work, row, index, held, candidate, cutoff)
    _measure_held(ledger, work, row, index, held)


@inline
def _match(ledger: Ledger, work: WarpWork, screen: WarpScreen, new: NewSamples) -> None:
    take_in(work.flat, new.at + new.size, screen)
    for index in range(len(ledger.terms)):
        _match_template(ledger, work, screen, new, index)


scan = scan_kernel(_match)
