"""Compare the bag of a series' latest samples with each template's, by their cosine.

Counts, dot products and squared norms are whole numbers, so they never drift. Templates of one
length form a group, which shares one live bag. Each channel has words of its own.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.occurrences import Ledger, expire, offer
from streamsim.kernels.core.ring import BEGIN, ROW, STOP, unroll
from streamsim.kernels.sax.bags import COUNT, KEY, count_word, find
from streamsim.kernels.sax.words import NO_WORD, SaxScratch, spell

# A group's templates, and its parts of a series' bags and trails and of the index.
_PARTS = ("bag", "bag_stop", "trail", "windows", "index", "index_stop")
GROUP = np.dtype([(name, "i8") for name in ("length", "first", "stop", *_PARTS)])

# `floor` is a little under the squared cosine that passes, times the template's `squares`.
TEMPLATE = np.dtype([("squares", "f8"), ("floor", "f8"), ("first", "i8"), ("stop", "i8")])

# One word of one template. Each template's entries lie together, commonest first.
ENTRY = np.dtype([("key", "i8"), ("count", "i8"), ("template", "i8"), ("next", "i8")])

MOST_WORDS = 8

# Groups, their spellings, templates, entries, a bag from each key to its first entry, and room to
# rank words. Entry 0 is unused, and ends each chain of entries that share a key.
Library = tuple[Records, Records, Records, Records, Ints, Ints]

# By series: bags, trails, tallies, dot products, and each group's windows since a missing value.
State = tuple[Ints, Ints, Records, Ints, Ints]


@helper
def _leading_words(bag: Ints, entries: Records, dot: int, top: Ints) -> int:
    """Pack the places, from 1, of the fewest entries that make up over half of a dot product."""
    shares, places = top[0], top[1]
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
    ledger: Ledger,
    library: Library,
    row: int,
    group: Record,
    bag: Ints,
    dots: Ints,
    squares: int,
    end: int,
) -> bool:
    """Offer the latest samples to each template that they resemble, and say if any came close."""
    close = False
    for number in range(group.first, group.stop):
        template, dot = library[2][number], float(dots[number])
        if dot * dot >= template.floor * squares:
            close = True
            cost = max(2 - 2 * dot / math.sqrt(template.squares * squares), 0.0)
            passes = cost <= ledger.terms[number].limit
            if passes and offer(ledger, row, number, end - group.length, end, cost, 1.0, 0.0):
                entries = library[3][template.first : template.stop]
                words = _leading_words(bag, entries, dots[number], library[5])
                ledger.holds[row, number].detail = words
    return close


@inline
def _match_group(
    ledger: Ledger, library: Library, state: State, row: int, number: int, words: Ints, count: int
) -> None:
    group, entries, channels = library[0][number], library[3], len(words)
    index = library[4][group.index : group.index_stop]
    bag, trails = state[0][row, group.bag : group.bag_stop], state[1][row]
    tallies, dots, clear = state[2][row, number], state[3][row], state[4][row, number]
    seen, stale = ledger.cursors[row].seen, True
    for at in range(count):
        squares, clear = 0, clear + 1
        for channel in range(channels):
            word, trail = words[channel, at], trails[channel, group.trail :][: group.windows]
            clear = 0 if word == NO_WORD else clear
            word = NO_WORD if word == NO_WORD else word * channels + channel
            left, entered = count_word(bag, trail, tallies[channel], word)
            _adjust(dots, index, entries, left, -1)
            _adjust(dots, index, entries, entered, 1)
            squares += tallies[channel].squares
            stale |= (left | entered) != 0
        if stale and clear >= group.windows:
            stale = _offer_passing(ledger, library, row, group, bag, dots, squares, seen + at + 1)
    state[4][row, number] = clear


@kernel
def scan(
    runs: Ints,
    samples: Floats,
    rings: Floats,
    state: State,
    ledger: Ledger,
    library: Library,
    scratch: SaxScratch,
    words: Ints,
) -> int:
    """Advance each series by its run of samples, and return how many reports wait."""
    flat, prefix, notes = scratch
    context, block = rings.shape[2], words.shape[1]
    for run in range(len(runs)):
        row = runs[run, ROW]
        cursor = ledger.cursors[row]
        for begin in range(runs[run, BEGIN], runs[run, STOP], block):
            count = min(block, runs[run, STOP] - begin)
            unroll(rings[row], cursor.seen, samples, begin, begin + count, flat)
            for number in range(len(library[0])):
                spelling = library[1][number]
                if number == 0 or spelling.window != library[1][number - 1].window:
                    for channel in range(len(flat)):
                        x = flat[channel, context + 1 - spelling.window :]
                        spell(x, spelling, prefix, notes, words[channel, :count])
                _match_group(ledger, library, state, row, number, words, count)
            cursor.seen += count
        expire(ledger, row, cursor.seen)
    return int(ledger.reported[0])


@kernel
def chain(entries: Records, first: int, stop: int, index: Ints) -> None:
    """Link the entries that share a key, and put the head of each chain in an empty index."""
    for entry in range(first, stop):
        row = find(index, entries[entry].key)
        entries[entry].next = index[row, COUNT]
        index[row, KEY], index[row, COUNT] = entries[entry].key, entry
