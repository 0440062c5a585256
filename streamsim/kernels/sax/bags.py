"""Count words: a run of equal ones counts once, and old ones may leave again.

A *bag* is a hash table with a power of two of `(key, count)` rows. `recent` is a ring of the keys
of the retained windows. A key is a word plus one, so that zeros are an empty bag and ring.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from streamsim.kernels.core.jit import Ints, Record, Records, inline, kernel

KEY, COUNT = range(2)

# The newest key, the oldest one's place in the ring, distinct words, and their squared counts.
TALLY = np.dtype([("last", "i8"), ("oldest", "i8"), ("distinct", "i8"), ("squares", "i8")])

WORDS_AT_ONCE = 49  # one word, then whole vectors of them

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@inline
def _home(bag: Ints, key: int) -> int:
    fraction = np.uint64(key) * _GOLDEN >> _HALF
    return int(np.int64(fraction * np.uint64(len(bag)) >> _HALF))


@inline
def find(bag: Ints, key: int) -> int:
    """Return the row that holds a key, or else the empty row where it belongs."""
    row = _home(bag, key)
    while bag[row, KEY] != key and bag[row, KEY] != 0:
        row = (row + 1) & (len(bag) - 1)
    return row


@inline
def add(bag: Ints, tally: Record, key: int) -> None:
    row = find(bag, key)
    count = bag[row, COUNT]
    bag[row, KEY], bag[row, COUNT] = key, count + 1
    tally.distinct += count == 0
    tally.squares += 2 * count + 1


@inline
def _remove(bag: Ints, tally: Record, key: int) -> None:
    hole, mask = find(bag, key), len(bag) - 1
    bag[hole, COUNT] -= 1
    tally.squares -= 2 * bag[hole, COUNT] + 1
    if bag[hole, COUNT]:
        return
    tally.distinct -= 1
    # Later keys that probed past this row move up, so that no search stops short of them.
    row = (hole + 1) & mask
    while bag[row, KEY]:
        if (row - _home(bag, bag[row, KEY])) & mask >= (row - hole) & mask:
            bag[hole, KEY], bag[hole, COUNT] = bag[row, KEY], bag[row, COUNT]
            hole = row
        row = (row + 1) & mask
    bag[hole, KEY] = bag[hole, COUNT] = 0


@inline
def count_word(bag: Ints, recent: Ints, tally: Record, word: int) -> tuple[int, int]:
    """Take the next window's word. Return the keys whose counts fell and rose, or zeros.

    With an empty ring, no word ever leaves.
    """
    key, left = word + 1, 0
    if len(recent):
        oldest, recent[tally.oldest] = recent[tally.oldest], key
        tally.oldest = tally.oldest + 1 if tally.oldest + 1 < len(recent) else 0
        if oldest != recent[tally.oldest] and oldest:
            left = oldest
            _remove(bag, tally, left)
    entered = key if key != tally.last else 0
    if entered:
        add(bag, tally, entered)
    tally.last = key
    return left, entered


@inline
def changes(words: Ints, last_key: int) -> int:
    """Return a bit for each of up to `WORDS_AT_ONCE` words, set if it differs from the last."""
    bits = int(words[0] + 1 != last_key)
    for at in range(len(words) - 1):
        bits |= int(words[at + 1] != words[at]) << (at + 1)
    return bits


@kernel
def count_words(bag: Ints, recent: Ints, tallies: Records, words: Ints) -> int:
    """Count words until the bag needs to grow, and return how many that was."""
    tally = tallies[0]
    for begin in range(0, len(words), WORDS_AT_ONCE):
        part = words[begin : begin + WORDS_AT_ONCE]
        if 2 * tally.distinct + len(part) >= len(bag):
            return begin
        # Without a ring a repeat does nothing, and skipping it saves a mispredicted branch.
        pending = (1 << len(part)) - 1 if len(recent) else changes(part, tally.last)
        while pending:
            count_word(bag, recent, tally, part[trailing_zeros(pending)])
            pending &= pending - 1
    return len(words)


@kernel
def move(old: Ints, new: Ints) -> None:
    """Put `(key, count)` rows into an empty bag."""
    for row in range(len(old)):
        if old[row, KEY]:
            target = find(new, old[row, KEY])
            new[target, KEY], new[target, COUNT] = old[row, KEY], old[row, COUNT]
