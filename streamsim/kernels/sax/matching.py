"""Compare the bag of a series' latest samples with each template's, by their cosine.

Counts, dot products and squared norms are whole numbers, so they never drift. Templates of one
length form a group, which shares one live bag. Each channel has words of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.occurrences import Ledger, offer
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.sax.bags import COUNT, KEY, count_word, find
from streamsim.kernels.sax.words import NO_WORD, spell

# A group's templates, and its parts of a series' bags and recent words and of the index.
_PARTS = ("bag", "bag_stop", "recent", "windows", "index", "index_stop")
GROUP = np.dtype([(name, "i8") for name in ("length", "first", "stop", *_PARTS)])

# `floor` is a little under the squared cosine that passes, times the template's `squares`.
TEMPLATE = np.dtype([("squares", "f8"), ("floor", "f8"), ("first", "i8"), ("stop", "i8")])

# One word of one template. Each template's entries lie together, commonest first.
ENTRY = np.dtype([("key", "i8"), ("count", "i8"), ("template", "i8"), ("next", "i8")])

MOST_WORDS = 8


class BagWork(NamedTuple):
    flat: Floats
    prefix: Floats
    notes: Floats
    block_size: int
    words: Ints  # of the block, by channel
    shares: Ints  # with `places`, room to rank words
    places: Ints
    groups: Records
    spellings: Records  # one for each group
    templates: Records
    entries: Records  # entry 0 is unused, and ends each chain of entries that share a key
    first_entries: Ints  # for each group, a bag from each key to the head of its chain


class BagState(NamedTuple):
    """Each has a row for every series."""

    bags: Ints
    recent_words: Ints
    tallies: Records
    dots: Ints
    complete: Ints  # each group's windows since a missing value


@helper
def _leading_words(bag: Ints, entries: Records, dot: int, shares: Ints, places: Ints) -> int:
    """Pack the places, from 1, of the fewest entries that make up over half of a dot product."""
    for rank in range(MOST_WORDS):
        shares[rank] = 0
    for place in range(len(entries)):
        share = entries[place].count * bag[find(bag, entries[place].key), COUNT]
        rank = MOST_WORDS
        while rank and share > shares[rank - 1]:
            rank -= 1
            shares[rank + 1], places[rank + 1] = shares[rank], places[rank]
        shares[rank], places[rank] = share, place + 1
    radix, packed, place_value, explained = len(entries) + 1, 0, 1, 0
    for rank in range(MOST_WORDS):
        if 2 * explained > dot or not shares[rank] or place_value > (1 << 62) // radix:
            break
        packed += places[rank] * place_value
        explained, place_value = explained + shares[rank], place_value * radix
    return packed


@inline
def _adjust(dots: Ints, index: Ints, entries: Records, key: int, change: int) -> None:
    entry = index[find(index, key), COUNT] if key else 0
    while entry:
        dots[entries[entry].template] += change * entries[entry].count
        entry = entries[entry].next


@inline
def _offer_passing(
    ledger: Ledger, work: BagWork, state: BagState, row: int, group: Record, squares: int, end: int
) -> bool:
    """Offer the latest samples to each template that they resemble, and say if any came close."""
    close, dots = False, state.dots[row]
    for number in range(group.first, group.stop):
        template, dot = work.templates[number], float(dots[number])
        if dot * dot >= template.floor * squares:
            close = True
            cost = max(2 - 2 * dot / math.sqrt(template.squares * squares), 0.0)
            passes = cost <= ledger.terms[number].limit
            if passes and offer(ledger, row, number, end - group.length, end, cost, 1.0, 0.0):
                bag = state.bags[row, group.bag : group.bag_stop]
                entries = work.entries[template.first : template.stop]
                words = _leading_words(bag, entries, dots[number], work.shares, work.places)
                ledger.holds[row, number].detail = words
    return close


@inline
def _match_group(
    ledger: Ledger, work: BagWork, state: BagState, new: NewSamples, number: int
) -> None:
    row, group, channels = new.row, work.groups[number], len(work.words)
    index = work.first_entries[group.index : group.index_stop]
    bag, tallies = state.bags[row, group.bag : group.bag_stop], state.tallies[row, number]
    dots, complete, stale = state.dots[row], state.complete[row, number], True
    for at in range(new.size):
        squares, complete = 0, complete + 1
        for channel in range(channels):
            word = work.words[channel, at]
            recent = state.recent_words[row, channel, group.recent :][: group.windows]
            complete = 0 if word == NO_WORD else complete
            word = NO_WORD if word == NO_WORD else word * channels + channel
            left, entered = count_word(bag, recent, tallies[channel], word)
            _adjust(dots, index, work.entries, left, -1)
            _adjust(dots, index, work.entries, entered, 1)
            squares += tallies[channel].squares
            stale |= (left | entered) != 0
        if stale and complete >= group.windows:
            stale = _offer_passing(ledger, work, state, row, group, squares, new.seen + at + 1)
    state.complete[row, number] = complete


@inline
def _match(ledger: Ledger, work: BagWork, state: BagState, new: NewSamples) -> None:
    for number, spelling in enumerate(work.spellings):
        if number == 0 or spelling.window != work.spellings[number - 1].window:
            for channel in range(len(work.flat)):
                x = work.flat[channel, new.at + 1 - spelling.window :]
                spell(x, spelling, work.prefix, work.notes, work.words[channel, : new.size])
        _match_group(ledger, work, state, new, number)


scan = scan_kernel(_match)


@kernel
def chain(entries: Records, first: int, stop: int, index: Ints) -> None:
    """Link the entries that share a key, and put the head of each chain in an empty index."""
    for entry in range(first, stop):
        row = find(index, entries[entry].key)
        entries[entry].next = index[row, COUNT]
        index[row, KEY], index[row, COUNT] = entries[entry].key, entry
