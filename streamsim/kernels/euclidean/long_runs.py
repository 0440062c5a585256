"""Match templates against long runs of samples, from dot products made by overlap-save FFT.

Two blocks of the series are transformed at once, as the real and the imaginary part, and every
template of about one length shares that. A bound on the correlation drops most windows. The rest
get a close estimate of their cost, and are measured only where that leaves a doubt.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamsim.kernels.core.bounded import MEASURED, Candidate, bounded_offers, skip_idle
from streamsim.kernels.core.jit import (
    Floats,
    Ints,
    Record,
    Records,
    Singles,
    helper,
    inline,
    stay_out_of_line,
)
from streamsim.kernels.core.occurrences import Ledger
from streamsim.kernels.core.prefix import estimate
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.core.simd import SINGLE_WIDTH, load, maximum, not_below, store
from streamsim.kernels.core.windows import is_flat
from streamsim.kernels.euclidean import dots, fft
from streamsim.kernels.euclidean.dots import Block, Dots, Estimates
from streamsim.kernels.euclidean.exact import ExactWork, Library, length_of, measure_and_compare

# The templates from `first` up to `stop` share transforms of `size` points, each of which gives
# `spacing` windows. Their spectra lie end to end from column `at`, as if each had zeros put before
# it up to the `longest`.
BAND = np.dtype([(name, "i8") for name in ("first", "stop", "size", "longest", "spacing", "at")])

STRETCH = 256  # windows estimated at once

_SHARED_GAINS = 1.06  # templates up to this many times as long as the shortest share its gains


class Transforms(NamedTuple):
    bands: Records
    least_scores: Floats  # by template: a match's correlations add up to at least this
    twiddles: Singles
    templates: Singles  # spectra by channel, divided by their size
    spectra: Singles  # by channel and block, like the next five
    dots: Singles
    gains: Singles
    prefix: Floats
    origins: Floats
    norms: Floats
    counts: Ints  # of each block's samples
    scores: Singles  # of the windows of one block, in one channel or more
    estimates: Floats  # of a stretch


class _Windows(NamedTuple):
    """One template's windows in one of the two blocks."""

    template: int
    part: int
    size: int
    first: int  # where the first starts in the block
    at: int  # and in the flat samples
    start: int  # and in the series
    dot_error: float


_consider, _measure_held = bounded_offers(measure_and_compare)


@inline
def _block(space: Transforms, channel: int, part: int) -> Block:
    return Block(space.prefix[channel, part], space.origins[channel, part], space.counts[part])


@helper
def _take_in(flat: Floats, start: int, count: int, band: Record, space: Transforms) -> None:
    """Transform the two blocks that hold `count` windows of the longest template from `start`."""
    for channel in range(len(flat)):
        for part in range(2):
            windows = min(count - part * band.spacing, band.spacing)
            size = space.counts[part] = windows + band.longest - 1 if windows > 0 else 0
            samples = flat[channel, start + part * band.spacing :][:size]
            prefix, line = space.prefix[channel, part], space.spectra[channel, part, : band.size]
            space.origins[channel, part] = dots.lay_block(samples, prefix, line, True)
            space.norms[channel, part] = dots.norm_of(prefix, size)
        first: Any = np.int64(0)  # a literal would have the transform compiled a second time
        fft.transform(space.spectra[channel], first, band.size, space.twiddles)


@helper
def _fill_gains(space: Transforms, longest: int, length: int) -> None:
    """Bound the factors that take dot products to correlations, for `length` up to twice that.

    A window has at least the energy of any part of it. The gain is infinite where the window may
    be flat, and 0 where a sample is missing.
    """
    for channel in range(len(space.gains)):
        for part in range(2):
            (prefix, origin, count), gains = (
                _block(space, channel, part),
                space.gains[channel, part],
            )
            per_energy = 1 / space.norms[channel, part] ** 2
            for at in range(count - longest + 1):
                mean, energy, error = estimate(prefix, longest - length + at, length, count)
                least = max(energy - error, 0.0)
                share = 0.0 if is_flat(origin + mean, least / 4, length) else least * per_energy
                gain = np.float32(1.0) / np.sqrt(np.float32(share))
                gains[at] = 0.0 if math.isnan(energy) else gain


@helper
def _add_scores(
    products: Singles, gains: Singles, error: float, more: bool, scores: Singles
) -> None:
    """Add the most that one channel can correlate to the scores, or replace them unless `more`."""
    stay_out_of_line()
    for at in range(0, len(scores), SINGLE_WIDTH):
        most = maximum(load(products, at) + error, 0.0) * load(gains, at)
        store(scores, at, most + load(scores, at) if more else most)


@helper
def _next_stretch(scores: Singles, begin: int, needed: float) -> tuple[int, int]:
    """Return the next stretch of vectors in each of which a score may be what is needed."""
    stay_out_of_line()
    while begin < len(scores) and not not_below(load(scores, begin), needed):
        begin += SINGLE_WIDTH
    stop, most = begin + SINGLE_WIDTH, min(begin + STRETCH, len(scores))
    while stop < most and not_below(load(scores, stop), needed):
        stop += SINGLE_WIDTH
    return begin, stop


@inline
def _bound_costs(
    library: Library, space: Transforms, windows: _Windows, begin: int, count: int
) -> tuple[Floats, Floats]:
    """Return the least and the greatest cost of a stretch of windows."""
    wanted, length = library.frames[windows.template], length_of(library, windows.template)
    lows, highs, sizes = space.estimates[0, :count], space.estimates[1], space.estimates[2]
    for at in range(count):
        lows[at] = highs[at] = sizes[at] = 0.0
    sums, part, first = Estimates(lows, highs, sizes), windows.part, windows.first + begin
    for channel in range(len(wanted)):
        block, values = _block(space, channel, part), space.dots[channel, part, begin:]
        products = Dots(values, first, space.norms[channel, part], windows.dot_error)
        dots.add_channel(block, products, wanted[channel], length, library.normalize, sums)
    flat_cost = length * dots.shaped_channels(wanted) if library.normalize else 0.0
    for at in range(count):
        lows[at], highs[at] = dots.cost_range(lows[at], highs[at], sizes[at], flat_cost)
    return lows, highs


@inline
def _offer_block(
    ledger: Ledger, work: ExactWork, space: Transforms, row: int, windows: _Windows
) -> None:
    library, index, part, count = work.library, windows.template, windows.part, windows.size
    terms, hold, length = ledger.terms[index], ledger.holds[row, index], length_of(library, index)
    scores = space.scores[: (count + SINGLE_WIDTH - 1) & -SINGLE_WIDTH]
    limit, needed = terms.limit, space.least_scores[index]
    for channel in range(len(work.flat)):
        products, gains = space.dots[channel, part], space.gains[channel, part]
        _add_scores(products, gains, windows.dot_error, channel > 0, scores)
    held, stop = MEASURED, 0
    while True:
        begin, stop = _next_stretch(scores, stop, needed)
        if begin >= count:
            break
        lows, highs = _bound_costs(library, space, windows, begin, min(stop, count) - begin)
        at = 0
        while at < len(lows):
            low, high = lows[np.uint64(at)], highs[np.uint64(at)]
            if low <= limit:
                place, start = windows.at + begin + at, windows.start + begin + at
                window = Candidate(place, start, start + length, low, high)
                held = _consider(ledger, work, row, index, held, window, limit)
                at += skip_idle(terms, hold, window.end + 1, lows[at + 1 :], highs[at + 1 :])
            at += 1
    _measure_held(ledger, work, row, index, held)


@inline
def _match(ledger: Ledger, work: ExactWork, space: Transforms, new: NewSamples) -> None:
    for band in space.bands:
        size, longest, spacing = band.size, band.longest, band.spacing
        # Each of the two blocks has norm 1.
        dot_error = math.sqrt(2) * dots.transform_error(size, dots.SINGLE_EPSILON)
        for done in range(0, new.size, 2 * spacing):
            _take_in(work.flat, new.at + done + 1 - longest, new.size - done, band, space)
            gains_length = 0
            for index in range(band.first, band.stop):
                length = length_of(work.library, index)
                if length > _SHARED_GAINS * gains_length:
                    _fill_gains(space, longest, length)
                    gains_length = length
                column = band.at + (index - band.first) * size
                for channel in range(len(work.flat)):
                    spectrum, wanted = space.spectra[channel], space.templates[channel]
                    products = space.dots[channel]
                    fft.correlate(spectrum, wanted, column, size, space.twiddles, products)
                for part in range(2 if space.counts[1] else 1):
                    count = space.counts[part] - longest + 1
                    shift = done + part * spacing + 1 - length
                    at, start = new.at + shift, new.seen + shift
                    windows = _Windows(index, part, count, longest - length, at, start, dot_error)
                    _offer_block(ledger, work, space, new.row, windows)


scan = scan_kernel(_match)
