"""The bags of many whole series, as the rows of a sparse matrix."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, parallel_kernel
from streamsim.kernels.core.windows import cleaned
from streamsim.kernels.sax.bags import COUNT, KEY, WORDS_AT_ONCE, changes, find
from streamsim.kernels.sax.words import SaxScratch, spell

_UNTIL = COUNT  # in the table of all words: one past the word's latest entry


class SparseCounts(NamedTuple):
    starts: Ints  # of each series' entries
    columns: Ints  # each entry's word, as a row of the table
    counts: Ints


@helper
def _spell_series(x: Floats, spelling: Record, scratch: SaxScratch, words: Ints) -> None:
    flat = scratch.flat[0]
    block = len(flat) - spelling.window + 1
    for begin in range(0, len(words), block):
        source = x[begin : begin + len(flat)]
        for at in range(len(source)):
            flat[at] = cleaned(source[at])
        spell(flat, spelling, scratch.prefix, scratch.notes, words[begin : begin + block])


@helper
def _count_series(words: Ints, table: Ints, entries: SparseCounts, start: int, by_key: bool) -> int:
    """Write a series' entries from `start` on, and return where they stop."""
    columns, counts, stop, last_key = entries.columns, entries.counts, start, 0
    for begin in range(0, len(words), WORDS_AT_ONCE):
        part = words[begin : begin + WORDS_AT_ONCE]
        pending, last_key = changes(part, last_key), part[-1] + 1
        while pending:
            key = part[np.uint64(trailing_zeros(pending))] + 1
            pending &= pending - 1
            if key:
                row = np.uint64(key if by_key else find(table, key))
                # No branch: whether a word is new to its series is as good as random.
                new = table[row, _UNTIL] <= start
                entry = np.uint64(table[row, _UNTIL] - 1 + new * (stop + 1 - table[row, _UNTIL]))
                columns[np.uint64(stop)], counts[np.uint64(stop)] = row, 0
                counts[entry] += 1
                table[row, KEY], table[row, _UNTIL] = key, np.int64(entry) + 1
                stop += new
    return stop


@parallel_kernel
def fill_rows(
    samples: Floats,
    edges: Ints,
    spellings: Records,
    scratch: SaxScratch,
    spelt: Ints,
    table: Ints,
    entries: SparseCounts,
) -> None:
    """Count the words of each `samples[edges[i] : edges[i + 1]]`.

    `table` is an empty bag with room for all the words. If it has a row for every possible key,
    nothing is hashed. The entries have one place to spare.
    """
    spelling, starts = spellings[0], entries.starts
    by_key = len(table) > spelling.steps[0] * spelling.alphabet
    for series in range(len(edges) - 1):
        x = samples[edges[series] : edges[series + 1]]
        words = spelt[: max(len(x) - spelling.window + 1, 0)]
        _spell_series(x, spelling, scratch, words)
        starts[series + 1] = _count_series(words, table, entries, starts[series], by_key)


@parallel_kernel
def number_words(table: Ints, rows: Ints, columns: Ints) -> None:
    """Replace rows of the table by their places in `rows`."""
    for place in range(len(rows)):
        table[rows[place], COUNT] = place
    for at in range(len(columns)):
        columns[at] = table[np.uint64(columns[at]), COUNT]
