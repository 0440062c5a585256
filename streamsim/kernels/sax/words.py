"""Spell each window of a series as a SAX word, coded as a number in the base of the alphabet.

`word_at` is the definition. `spell` reaches the same words from prefix sums, and hands a window
back to `word_at` when rounding could have moved a segment across a breakpoint.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core import simd
from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.prefix import SUMS, accumulate, estimate
from streamsim.kernels.core.ring import unroll
from streamsim.kernels.core.simd import WIDTH, fma, load, maximum, minimum, splat, store, total
from streamsim.kernels.core.windows import is_flat, moments

NO_WORD = -1
MAX_ALPHABET = 26
MAX_WORD_BITS = 52  # codes are put together in float64

# Segment k runs from `edges[k] + fractions[k]` to the next such point.
SPELLING = np.dtype(
    [
        ("window", "i8"),
        ("letters", "i8"),
        ("alphabet", "i8"),
        ("flat_word", "i8"),
        ("last_word", "i8"),
        ("cuts", "f8", (MAX_ALPHABET - 1,)),
        ("edges", "i8", (MAX_WORD_BITS + 1,)),
        ("fractions", "f8", (MAX_WORD_BITS + 1,)),
    ]
)

TILE = 256
PADDING = 2 * WIDTH  # readable elements past the end of a row of prefix sums

# Rows of a tile's notes. A doubt is the most by which a segment's mean can be off.
_MEAN, _SPREAD, _PER_DOUBT, _CODE, _SURE = range(5)
NOTES = 5

_FEW = 4  # up to this many windows, prefix sums cost more than they save
_DOUBTS_PER_ERROR = 16.0
_SMALLEST_ENERGY = 1e-250  # below it, squares underflow and the error bound fails


class SaxScratch(NamedTuple):
    flat: Floats  # samples by channel
    prefix: Floats  # one channel's sums
    notes: Floats  # on one tile


@inline
def _segment_mean(x: Floats, start: int, spelling: Record, segment: int) -> float:
    """Return a segment's mean, relative to the window's first sample."""
    origin = x[start]
    first, stop = start + spelling.edges[segment], start + spelling.edges[segment + 1]
    rest = (stop - first - 1) % WIDTH + 1
    sums = simd.keep_first(simd.load_first(x, stop - rest, rest) - origin, rest, 0.0)
    for at in range(first, stop - rest, WIDTH):
        sums += load(x, at) - origin
    area = total(sums) - spelling.fractions[segment] * (x[first] - origin)
    if spelling.fractions[segment + 1]:
        area += spelling.fractions[segment + 1] * (x[stop] - origin)
    return float(area * spelling.letters / spelling.window)


@helper
def word_at(x: Floats, start: int, spelling: Record) -> int:
    mean, energy = moments(x, start, spelling.window)
    if math.isnan(energy):
        return NO_WORD
    if is_flat(x[start] + mean, energy, spelling.window):
        return int(spelling.flat_word)
    per_spread = math.sqrt(spelling.window) / math.sqrt(energy)
    word = 0
    for segment in range(spelling.letters):
        height = (_segment_mean(x, start, spelling, segment) - mean) * per_spread
        word *= spelling.alphabet
        for cut in range(spelling.alphabet - 1):
            word += height >= spelling.cuts[cut]
    return word


@inline
def _note_windows(
    prefix: Floats, origin: float, start: int, count: int, summed: int, window: int, notes: Floats
) -> None:
    means, spreads, per_doubts = notes[_MEAN], notes[_SPREAD], notes[_PER_DOUBT]
    for at in range(count):
        mean, energy, error = estimate(prefix, start + at, window, summed)
        spread = math.sqrt(energy * (1.0 / window))
        nearly_flat = is_flat(origin + mean, 0.5 * (energy - error), window)
        unsafe = nearly_flat | (energy < _SMALLEST_ENERGY)
        means[at], spreads[at] = mean, spread
        per_doubts[at] = 0.0 if unsafe else spread * (window / _DOUBTS_PER_ERROR) / error


@inline
def _note_words(sums: Floats, start: int, count: int, spelling: Record, notes: Floats) -> None:
    """Each breakpoint votes 1 if a segment is surely above it, -1 if below, else in between.

    A window's `_SURE` note reaches 1 only if all its votes are whole.
    """
    per_width = spelling.letters / spelling.window
    for at in range(0, count, WIDTH):
        mean, spread = load(notes, (_MEAN, at)), load(notes, (_SPREAD, at))
        per_doubt = load(notes, (_PER_DOUBT, at))
        cut_unit, level = (0.0 - spread) * per_doubt, (0.0 - mean) * per_doubt
        gain = per_doubt * per_width
        votes, sure = splat(0.0), splat(1.0 - spelling.letters * (spelling.alphabet - 1))
        left = load(sums, start + at)
        for segment in range(1, spelling.letters + 1):
            edge = start + at + spelling.edges[segment]
            right = load(sums, edge)
            if spelling.fractions[segment]:
                right = fma(load(sums, edge + 1) - right, spelling.fractions[segment], right)
            height = fma(right - left, gain, level)
            left, letter, squares = right, splat(0.0), splat(0.0)
            for cut in range(spelling.alphabet - 1):
                vote = minimum(maximum(fma(cut_unit, spelling.cuts[cut], height), -1.0), 1.0)
                letter, squares = letter + vote, fma(vote, vote, squares)
            sure += squares
            votes = fma(votes, float(spelling.alphabet), letter)
        store(notes, (_CODE, at), (votes + float(spelling.last_word)) * 0.5)
        store(notes, (_SURE, at), sure)


@helper
def spell(x: Floats, spelling: Record, prefix: Floats, notes: Floats, words: Ints) -> None:
    """Fill `words` with those of the windows at `x[0]`, `x[1]` and so on."""
    if len(words) <= _FEW:
        for at in range(len(words)):
            words[at] = word_at(x, at, spelling)
        return
    summed = len(words) + spelling.window - 1
    origin = accumulate(x, summed, prefix)
    spreads, codes, sure = notes[_SPREAD], notes[_CODE], notes[_SURE]
    for start in range(0, len(words), TILE):
        tile = words[start : start + TILE]
        _note_windows(prefix, origin, start, len(tile), summed, spelling.window, notes)
        _note_words(prefix[SUMS], start, len(tile), spelling, notes)
        unsure = 0
        for at in range(len(tile)):
            tile[at] = NO_WORD if math.isnan(spreads[at]) else int(codes[at])
            unsure += sure[at] < 1.0
        for at in range(len(tile) if unsure else 0):
            if sure[at] < 1.0 and not math.isnan(spreads[at]):
                constant = spreads[at] == 0.0
                tile[at] = spelling.flat_word if constant else word_at(x, start + at, spelling)


@kernel
def spell_stream(
    samples: Floats, ring: Floats, seen: int, spellings: Records, scratch: SaxScratch, words: Ints
) -> None:
    """Spell the window that ends at each new sample. The ring holds one whole window."""
    block = scratch.flat.shape[1] - ring.shape[1]
    for begin in range(0, len(words), block):
        part = words[begin : begin + block]
        unroll(ring, seen + begin, samples, begin, begin + len(part), scratch.flat)
        spell(scratch.flat[0, 1:], spellings[0], scratch.prefix, scratch.notes, part)


@kernel
def spell_point(point: Floats, ring: Floats, seen: int, spellings: Records, flat: Floats) -> int:
    """Spell the window that ends at one new sample.

    That overwrites only a sample that no window needs, so it is a peek until `seen` moves on.
    """
    unroll(ring, seen, point, 0, 1, flat)
    return word_at(flat[0], 1, spellings[0])
