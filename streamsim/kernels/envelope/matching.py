"""Offer the chains of an envelope match that cover enough of a template and of their own span."""

from typing import NamedTuple

from streamsim.kernels.core.jit import Floats, inline
from streamsim.kernels.core.occurrences import Ledger, offer
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.envelope.stitching import ChainState, IndexedPattern, PieceLog, advance


class EnvelopeWork(NamedTuple):
    flat: Floats
    block_size: int
    template: int
    pattern: IndexedPattern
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
def _match(ledger: Ledger, work: EnvelopeWork, states: ChainState, new: NewSamples) -> None:
    """Advance one template. `states` has a row for each series."""
    row, settings = new.row, work.pattern.settings[0]
    state = ChainState(states.most[row], states.covers[row], states.links[row], states.chains[row])
    for at in range(new.size):
        x, end = work.flat[0, at:], new.seen + at + 1
        slot = advance(work.pattern, state, x, end - settings.window, work.empty_log)
        if state.most[slot] >= settings.min_length:
            _offer_best(ledger, work, state, row, slot, end)


scan = scan_kernel(_match)
