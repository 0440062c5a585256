"""Offer the chains of an envelope match that cover enough of a template and of their own span."""

from streamsim.kernels.core.jit import Floats, Ints, Records, inline, kernel
from streamsim.kernels.core.occurrences import Ledger, expire, offer
from streamsim.kernels.core.ring import BEGIN, ROW, STOP, unroll
from streamsim.kernels.envelope.stitching import Log, Pattern, State, advance

BLOCK = 1024  # new samples at once

# A template's ring of recent samples and then its state, each with a row for every series.
Series = tuple[Floats, Ints, Records, Records, Records]


@inline
def _offer_best(
    ledger: Ledger, row: int, template: int, pattern: Pattern, state: State, slot: int, end: int
) -> None:
    settings, covers, links = pattern[0][0], state[1][slot], state[2][slot]
    places = pattern[2]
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


@kernel
def scan(
    runs: Ints,
    samples: Floats,
    series: Series,
    ledger: Ledger,
    template: int,
    pattern: Pattern,
    flat: Floats,
    no_log: Log,
) -> int:
    """Advance one template through each run of samples. The last template moves the series on."""
    rings, most, covers, links, chains = series
    settings = pattern[0][0]
    for run in range(len(runs)):
        row = runs[run, ROW]
        state, seen = (most[row], covers[row], links[row], chains[row]), ledger.cursors[row].seen
        for begin in range(runs[run, BEGIN], runs[run, STOP], BLOCK):
            count = min(BLOCK, runs[run, STOP] - begin)
            unroll(rings[row], seen, samples, begin, begin + count, flat)
            for at in range(count):
                seen += 1
                slot = advance(pattern, state, flat[0, at:], seen - settings.window, no_log)
                if most[row, slot] >= settings.min_length:
                    _offer_best(ledger, row, template, pattern, state, slot, seen)
        if template == len(ledger.terms) - 1:
            ledger.cursors[row].seen = seen
            expire(ledger, row, seen)
    return int(ledger.reported[0])
