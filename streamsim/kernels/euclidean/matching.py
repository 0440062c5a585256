"""Match many templates against many series: screen, then decide on the exact distance."""

import math

from numba.cpython.unsafe.numbers import trailing_zeros

from streamsim.kernels.core.jit import Floats, Ints, Records, Singles, helper, inline, kernel
from streamsim.kernels.core.occurrences import Ledger, expire, offer
from streamsim.kernels.core.prefix import is_constant
from streamsim.kernels.core.ring import BEGIN, ROW, STOP, unroll
from streamsim.kernels.core.simd import SINGLE_WIDTH, count_bits
from streamsim.kernels.core.windows import (
    ENERGY,
    MEAN,
    ORIGIN,
    WEIGHT,
    all_flat,
    fit,
    frame_of,
    measure,
    squared_distance,
)
from streamsim.kernels.euclidean.screen import (
    BUNDLE,
    accumulate_channels,
    feature_count,
    sift,
    sketch,
    survivors,
)

TILE = 256  # windows sketched at once: their sketches stay in the first-level cache
PADDING = 2 * SINGLE_WIDTH  # readable elements past the end of a row of samples

# Where each template starts, their values end to end, their frames and sketches, and groups.
Library = tuple[Ints, Floats, Floats, Singles, Records]

# Flat samples, their prefix sums and those sums' origins; a tile's notes and sketches; one frame.
Scratch = tuple[Floats, Floats, Floats, Floats, Singles, Floats]

_FEW = 8  # up to this many windows, vectorise over templates instead
_WORTH_SIFTING = 4  # survivors among 16 windows


@kernel
def sketch_template(x: Floats, group: Records, normalize: bool, scratch: Scratch) -> None:
    """Leave the sketch of all of `x` in the first column of the scratch sketches."""
    _, prefix, origins, notes, sketches, _ = scratch
    accumulate_channels(x, x.shape[1], prefix, origins)
    sketch(x, prefix, origins, 0, 1, group[0], normalize, notes, sketches)


@helper
def _decide(
    ledger: Ledger,
    library: Library,
    normalize: bool,
    row: int,
    template: int,
    x: Floats,
    start: int,
    length: int,
    frames: Floats,
    end: int,
) -> None:
    """Offer the window at `x[:, start]`, which `frames` describes, if it passes."""
    starts, values, all_frames, _, _ = library
    terms, wanted = ledger.terms[template], all_frames[template]
    if normalize and all_flat(frames) and not all_flat(wanted):
        return
    at = starts[template]
    cost = squared_distance(x, start, frames, values, at, wanted, length, normalize, terms.limit)
    if cost <= terms.limit and cost < math.inf:
        scale, offset = fit(frames, wanted)
        if terms.min_scale <= scale <= terms.max_scale:
            offer(ledger, row, template, end - length, end, cost, scale, offset)


@inline
def _measure(flat: Floats, prefix: Floats, start: int, length: int, frames: Floats) -> None:
    """As `measure`, but at no cost for a stuck sensor, whose every window fits a flat template."""
    for channel in range(len(flat)):
        if not is_constant(prefix[channel], start, length):
            measure(flat, start, length, frames)
            return
        frames[channel, ORIGIN] = flat[channel, start]
        frames[channel, MEAN] = frames[channel, WEIGHT] = frames[channel, ENERGY] = 0.0


@inline
def _sifted(
    alive: int,
    library: Library,
    scratch: Scratch,
    normalize: bool,
    template: int,
    limit: float,
    start: int,
    at: int,
    length: int,
) -> int:
    flat, _, origins, notes, _, _ = scratch
    values = library[1][0, library[0][template] :][:length]
    frame = frame_of(library[2][template], 0, normalize)
    kept = 0
    for shift in range(0, BUNDLE, SINGLE_WIDTH):
        part = alive >> shift & 0xFFFF
        if count_bits(part) >= _WORTH_SIFTING:
            x = flat[0, start + at + shift :]
            part = sift(part, x, origins[0], notes[0], at + shift, values, frame, normalize, limit)
        kept |= part << shift
    return kept


@inline
def _match_tile(
    ledger: Ledger,
    library: Library,
    scratch: Scratch,
    normalize: bool,
    row: int,
    group_index: int,
    start: int,
    count: int,
    first_end: int,
) -> None:
    """Match `count` windows, from `start` in the flat samples, with one group of templates."""
    flat, prefix, origins, notes, sketches, frames = scratch
    group, templates = library[4][group_index], library[3]
    length, features = group.length, feature_count(group, len(flat))
    sketch(flat, prefix, origins, start, count, group, normalize, notes, sketches)
    few = count <= _FEW
    outer = (0, count) if few else (group.first, group.stop)
    inner = (group.first, group.stop) if few else (0, count)
    many, one = (templates, sketches) if few else (sketches, templates)
    measured = -1
    for fixed in range(*outer):
        for first in range(inner[0], inner[1], BUNDLE):
            alive = survivors(many, first, inner[1] - first, one, fixed, features)
            if alive and not (few or (normalize and all_flat(library[2][fixed]))):
                limit = ledger.terms[fixed].limit
                alive = _sifted(
                    alive, library, scratch, normalize, fixed, limit, start, first, length
                )
            while alive:
                other = first + trailing_zeros(alive)
                alive &= alive - 1
                window, template = (fixed, other) if few else (other, fixed)
                if window != measured:
                    _measure(flat, prefix, start + window, length, frames)
                    measured = window
                at, end = start + window, first_end + window
                _decide(ledger, library, normalize, row, template, flat, at, length, frames, end)


@kernel
def scan(
    runs: Ints,
    samples: Floats,
    rings: Floats,
    ledger: Ledger,
    library: Library,
    scratch: Scratch,
    normalize: bool,
) -> int:
    """Advance each series by its run of samples, and return how many reports wait."""
    flat, prefix, origins, _, _, _ = scratch
    context, groups = rings.shape[2], library[4]
    block = flat.shape[1] - context - PADDING
    for run in range(len(runs)):
        row = runs[run, ROW]
        cursor = ledger.cursors[row]
        for begin in range(runs[run, BEGIN], runs[run, STOP], block):
            count = min(block, runs[run, STOP] - begin)
            unroll(rings[row], cursor.seen, samples, begin, begin + count, flat)
            accumulate_channels(flat, context + count, prefix, origins)
            for group in range(len(groups)):
                for done in range(0, count, TILE):
                    start = context + 1 - groups[group].length + done
                    windows, first_end = min(TILE, count - done), cursor.seen + done + 1
                    _match_tile(
                        ledger, library, scratch, normalize, row, group, start, windows, first_end
                    )
            cursor.seen += count
        expire(ledger, row, cursor.seen)
    return int(ledger.reported[0])
