"""Spell each window of a series as a SAX word, coded as a number in the base of the alphabet.

`word_at` is the definition. `spell` reaches the same words from prefix sums, and hands a window
back to `word_at` when rounding could have moved a segment across a breakpoint.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamsim.kernels.core import simd
from streamsim.kernels.core.jit import (
    Floats,
    Ints,
    Record,
    Records,
    helper,
    inline,
    intrinsic,
    kernel,
)
from streamsim.kernels.core.prefix import SUMS, accumulate, estimate
from streamsim.kernels.core.ring import unroll
from streamsim.kernels.core.simd import WIDTH, fma, load, splat, store, total
from streamsim.kernels.core.windows import is_flat, moments

NO_WORD = -1
MAX_ALPHABET = 26
MAX_WORD_BITS = 52

# Segment k runs from `edges[k] + fractions[k]` to the next such point.
SPELLING = np.dtype(
    [
        ("window", "i8"),
        ("letters", "i8"),
        ("alphabet", "i8"),
        ("flat_word", "i8"),
        ("steps", "i8", (MAX_WORD_BITS,)),  # what one letter higher adds to the code, by segment
        ("cuts", "f8", (MAX_ALPHABET - 1,)),
        ("edges", "i8", (MAX_WORD_BITS + 1,)),
        ("fractions", "f8", (MAX_WORD_BITS + 1,)),
    ]
)

TILE = 256
PADDING = 2 * WIDTH  # readable elements past the end of a row of prefix sums

# Rows of a tile's notes. A segment's height is its sum times the gain, plus the level, and the
# doubt is the most by which that can be off.
_ENERGY, _GAIN, _LEVEL, _DOUBT = range(4)
NOTES = 4

_UNSURE = -2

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
    prefix: Floats,
    origin: float,
    start: int,
    count: int,
    summed: int,
    spelling: Record,
    notes: Floats,
) -> None:
    energies, gains, levels, doubts = notes[_ENERGY], notes[_GAIN], notes[_LEVEL], notes[_DOUBT]
    window, per_width = spelling.window, spelling.letters / spelling.window
    for at in range(count):
        mean, energy, error = estimate(prefix, start + at, window, summed)
        nearly_flat = is_flat(origin + mean, 0.5 * (energy - error), window)
        safe = (energy >= _SMALLEST_ENERGY) & (not nearly_flat)
        per_energy = 1.0 / energy
        per_spread = math.sqrt(window * per_energy) if safe else 0.0
        energies[at], gains[at], levels[at] = energy, per_spread * per_width, -mean * per_spread
        doubts[at] = _DOUBTS_PER_ERROR * error * per_energy if safe else math.inf


@intrinsic
def _add_where_reached(typing: Any, codes: Any, steps: Any, heights: Any, cuts: Any) -> Any:
    """Add the step to the code in each lane whose height is at least the cut."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        reached = builder.fcmp_ordered(">=", values[2], values[3])
        return builder.select(reached, builder.add(values[0], values[1]), values[0])

    return codes(codes, steps, heights, cuts), build


@intrinsic
def _agreed(typing: Any, lowest: Any, highest: Any) -> Any:
    """Return the code in each lane where both are the same, and otherwise `_UNSURE`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unsure = values[0].type([_UNSURE] * WIDTH)
        return builder.select(builder.icmp_signed("==", *values), values[0], unsure)

    return lowest(lowest, highest), build


@inline
def _spell_tile(
    sums: Floats, start: int, spelling: Record, cuts: int, notes: Floats, tile: Ints
) -> None:
    """Spell each window with all its heights lowered by the doubt, and again with them raised."""
    for at in range(0, len(tile), WIDTH):
        gain, level = load(notes, (_GAIN, at)), load(notes, (_LEVEL, at))
        low_level, high_level = level - load(notes, (_DOUBT, at)), level + load(notes, (_DOUBT, at))
        lowest = highest = splat(0)
        left = load(sums, start + at)
        for segment in range(spelling.letters):
            edge, fraction = (
                start + at + spelling.edges[segment + 1],
                spelling.fractions[segment + 1],
            )
            right = load(sums, edge)
            if fraction:
                right = fma(load(sums, edge + 1) - right, fraction, right)
            low, high = fma(right - left, gain, low_level), fma(right - left, gain, high_level)
            left, step = right, splat(spelling.steps[segment])
            for letter in range(cuts):
                cut = splat(spelling.cuts[letter])
                lowest = _add_where_reached(lowest, step, low, cut)
                highest = _add_where_reached(highest, step, high, cut)
        if at + WIDTH <= len(tile):
            store(tile, at, _agreed(lowest, highest))
        else:
            simd.store_first(tile, at, _agreed(lowest, highest), len(tile) - at)


@helper
def spell(x: Floats, spelling: Record, prefix: Floats, notes: Floats, words: Ints) -> None:
    """Fill `words` with those of the windows at `x[0]`, `x[1]` and so on."""
    if len(words) <= _FEW:
        for at in range(len(words)):
            words[at] = word_at(x, at, spelling)
        return
    summed = len(words) + spelling.window - 1
    origin = accumulate(x, summed, prefix)
    energies = notes[_ENERGY]
    for start in range(0, len(words), TILE):
        tile = words[start : start + TILE]
        _note_windows(prefix, origin, start, len(tile), summed, spelling, notes)
        if spelling.alphabet == 4:  # the default, for which the loop over the cuts is unrolled
            _spell_tile(prefix[SUMS], start, spelling, 3, notes, tile)
        else:
            _spell_tile(prefix[SUMS], start, spelling, spelling.alphabet - 1, notes, tile)
        signs = 0
        for at in range(len(tile)):
            signs |= tile[at]
        for at in range(len(tile) if signs < 0 else 0):
            if tile[at] != _UNSURE:
                continue
            if energies[at] > 0:
                tile[at] = word_at(x, start + at, spelling)
            else:
                tile[at] = spelling.flat_word if energies[at] == 0 else NO_WORD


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
