"""Offer a template's copies, and the chains that cover enough of it and of their own span.

A chain costs 1 less its fraction. A copy costs its error less 1, so that it outranks every chain.
"""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, helper, inline
from streamsim.kernels.core.occurrences import Ledger, offer
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.envelope.copies import LEAST_ERROR, Original, fit, longest_begun
from streamsim.kernels.envelope.stitching import ChainState, IndexedPattern, PieceLog, advance


class EnvelopeWork(NamedTuple):
    flat: Floats
    block_size: int
    template: int
    pattern: IndexedPattern
    original: Original
    empty_log: PieceLog


@inline
def _offer_best(
    ledger: Ledger, work: EnvelopeWork, state: ChainState, row: int, slot: int, end: int
) -> None:
    settings, places, template = work.pattern.settings[0], work.pattern.places, work.template
    covers, links = state.covers[slot], state.links[slot]
    length = places[-1].start + settings.window
    best, best_window = 0.0, 0
    for window in range(len(covers)):
        if covers[window] >= settings.min_length:
            link = links[window]
            fraction = 2 * (link.before + covers[window]) / (length + end - link.start)
            if fraction > best:
                best, best_window = fraction, window
    link, to_come = links[best_window], places[-1].start - places[best_window].start
    if best < settings.rate:
        return
    if offer(ledger, row, template, link.start, end, 1 - best, link.scale, link.offset) and to_come:
        # The rest of the template may yet follow, after a gap.
        ledger.holds[row, template].due += to_come + settings.max_gap


@inline
def _offer_copy(ledger: Ledger, work: EnvelopeWork, x: Floats, row: int, end: int) -> bool:
    """Offer the copy that ends `x`, if there is one. `x` is a sample longer than the template."""
    settings, length = work.pattern.settings[0], len(x) - 1
    error, scale, offset = fit(work.original, x[1:], length)
    if error == np.inf or scale < settings.min_scale or scale > settings.max_scale:
        return False
    if fit(work.original, x, length)[0] == np.inf:
        # It is a new occurrence, even if lookalikes have passed ever since the last.
        ledger.holds[row, work.template].blocked = 0
    offer(ledger, row, work.template, end - length, end, error - 1, scale, offset)
    return True


@helper
def _wait_for_copy(ledger: Ledger, work: EnvelopeWork, x: Floats, row: int, end: int) -> None:
    """Keep back a match that overlaps a copy under way, and whose cooldown would hide it."""
    hold, length = ledger.holds[row, work.template], len(x) - 1
    latest = min(hold.start + ledger.terms[work.template].cooldown, hold.end - 1)
    most = min(length - 1, end - hold.next_start)
    if hold.cost > LEAST_ERROR - 1:
        begun = longest_begun(work.original, x, end - latest, most)
        if begun:
            hold.due += length - begun


@inline
def _match(ledger: Ledger, work: EnvelopeWork, states: ChainState, new: NewSamples) -> None:
    """Advance one template. `states` has a row for each series."""
    row, settings = new.row, work.pattern.settings[0]
    state = ChainState(states.most[row], states.covers[row], states.links[row], states.chains[row])
    for at in range(new.size):
        x, end = work.flat[0, at : at + new.at + 1], new.seen + at + 1
        newest = x[len(x) - settings.window :]
        slot = advance(work.pattern, state, newest, end - settings.window, work.empty_log)
        if not _offer_copy(ledger, work, x, row, end) and state.most[slot] >= settings.min_length:
            _offer_best(ledger, work, state, row, slot, end)
        if ledger.holds[row, work.template].due == end:
            _wait_for_copy(ledger, work, x, row, end)


scan = scan_kernel(_match)
