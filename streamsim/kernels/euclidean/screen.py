"""Rule out most pairs of a window and a template, without losing one that matches.

Each side is sketched by its segment means and the norm of what they leave out. The distance
between two sketches never exceeds that between the windows. Two more features carry the norms
and the threshold, so a pair can be dropped whenever the dot product of its sketches is negative.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, Records, Singles, helper, inline
from streamsim.kernels.core.prefix import SUMS, estimate
from streamsim.kernels.core.simd import (
    SINGLE_WIDTH,
    WIDTH,
    Lanes,
    fma,
    load,
    not_below,
    splat,
    store,
)
from streamsim.kernels.core.windows import frame_of, is_flat
from streamsim.kernels.euclidean.exact import Library

SEGMENTS = 16
BUNDLE = 4 * SINGLE_WIDTH  # sketches tested at once

# Templates of one length, numbered from `first` up to `stop`. Raw sketches measure from `level`
# in multiples of `unit`, to stay within the range of float32.
GROUP = np.dtype(
    [
        ("length", "i8"),
        ("first", "i8"),
        ("stop", "i8"),
        ("segments", "i8"),
        ("level", "f8"),
        ("unit", "f8"),
        ("edges", "i8", SEGMENTS + 1),
        ("widths", "f8", SEGMENTS),
        ("inverse_roots", "f8", SEGMENTS),
    ]
)

# Rows of a sketch. After these, each channel has its level, its residual and its segments.
NORM, THRESHOLD, CHANNELS_FROM = range(3)

# Rows of a channel's notes on a tile of windows.
MEANS, WEIGHTS, ENERGIES, RESIDUALS = range(4)

_TRUSTED_ERROR = 1e-5  # relative; a window whose moments are less sure is never ruled out
_SLACK = 1e-4
_SLACK_PER_FEATURE = 2e-7  # float32 rounding


class SketchedTemplates(NamedTuple):
    library: Library
    sketches: Singles  # a column for each template
    groups: Records


class SketchWork(NamedTuple):
    flat: Floats
    block_size: int
    prefix: Floats  # sums of the flat samples less `origins`
    origins: Floats
    notes: Floats  # on a tile of windows
    sketches: Singles  # a column for each window of the tile
    frames: Floats  # of one window


class Tile(NamedTuple):
    """Consecutive windows of one length, in the series in `row`."""

    row: int
    start: int  # of the first, in the flat samples
    first_end: int  # in the series
    length: int


@inline
def feature_count(group: Record, channels: int) -> int:
    return int(CHANNELS_FROM + channels * (group.segments + 2))


@helper
def sketch(work: SketchWork, start: int, count: int, group: Record, normalize: bool) -> None:
    """Sketch `count` consecutive windows of the flat samples."""
    x, notes, sketches = work.flat, work.notes, work.sketches
    channels, length = len(x), group.length
    accumulated = start + count + length
    keep = 0.5 * (1 - _SLACK - _SLACK_PER_FEATURE * feature_count(group, channels))
    norms = sketches[NORM]
    for at in range(count):
        norms[at] = 0.0
    for channel in range(channels):
        sums, origin, firsts = work.prefix[channel], work.origins[channel], x[channel, start:]
        means, weights = notes[channel, MEANS], notes[channel, WEIGHTS]
        energies, residuals = notes[channel, ENERGIES], notes[channel, RESIDUALS]
        row = feature_count(group, channel)
        for at in range(count):
            mean, energy, error = estimate(sums, start + at, length, accumulated)
            unsure = (error > _TRUSTED_ERROR * energy) | is_flat(origin + mean, energy / 4, length)
            weight = 1 / math.sqrt(energy) if normalize else 1 / group.unit
            weight = (np.nan if unsure else weight) if energy > 0 else 0.0
            means[at], weights[at] = mean, weight
            energies[at] = np.inf if math.isnan(energy) else energy * weight * weight
        _project(sums[SUMS], start, count, group, notes[channel], sketches[row + 2 :])
        levels, leftovers = sketches[row], sketches[row + 1]
        from_level = origin - group.level
        level_weight = 0.0 if normalize else math.sqrt(length) / group.unit
        for at in range(count):
            energy = energies[at]
            gap = firsts[at] - group.level if energy == 0 else from_level + means[at]
            level = gap * level_weight
            levels[at] = level
            left = max(energy - residuals[at], 0.0) + 4 * _TRUSTED_ERROR * energy
            leftovers[at] = math.sqrt(np.float32(0.0 if energy == np.inf else left))
            norms[at] -= keep * (energy + level * level)


@inline
def _project(
    sums: Floats, start: int, count: int, group: Record, notes: Floats, rows: Singles
) -> None:
    for at in range(0, count, WIDTH):
        minus_means, weights = load(notes, (MEANS, at)) * -1.0, load(notes, (WEIGHTS, at))
        before = load(sums, start + at)
        explained = splat(0.0)
        for segment in range(group.segments):
            after = load(sums, start + at + group.edges[segment + 1])
            centred = fma(minus_means, group.widths[segment], after - before)
            coordinate = centred * (weights * group.inverse_roots[segment])
            store(rows, (segment, at), coordinate)
            explained = fma(coordinate, coordinate, explained)
            before = after
        store(notes, (RESIDUALS, at), explained)


@inline
def bundle_dots(
    many: Singles, first: int, one: Singles, column: int, features: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the dot products of a column of `one` with `BUNDLE` columns of `many`."""
    a = b = c = d = splat(np.float32(0.0))
    for feature in range(features):
        factor = one[feature, np.uint64(column)]
        a = fma(load(many, (feature, first)), factor, a)
        b = fma(load(many, (feature, first + SINGLE_WIDTH)), factor, b)
        c = fma(load(many, (feature, first + 2 * SINGLE_WIDTH)), factor, c)
        d = fma(load(many, (feature, first + 3 * SINGLE_WIDTH)), factor, d)
    return a, b, c, d


@inline
def survivors(
    many: Singles, first: int, count: int, one: Singles, column: int, features: int
) -> int:
    """Return a bit for each of up to `BUNDLE` columns of `many` that `one`'s does not rule out."""
    a, b, c, d = bundle_dots(many, first, one, column, features)
    bits = not_below(a, 0.0) | not_below(b, 0.0) << SINGLE_WIDTH
    bits |= not_below(c, 0.0) << 2 * SINGLE_WIDTH | not_below(d, 0.0) << 3 * SINGLE_WIDTH
    return int(bits if count >= BUNDLE else bits & ((1 << count) - 1))


@inline
def sift(
    alive: int,
    work: SketchWork,
    library: Library,
    tile: Tile,
    at: int,
    index: int,
    limit: float,
) -> int:
    """Clear the bits of `alive`, for a tile's 16 windows from `at` on, that one channel rules out.

    Survivors come in runs, and all windows survive a noise-like template. Side by side they cost a
    fraction of their exact distances, and the first few samples often settle them.
    """
    x, origin, notes = work.flat[0, tile.start + at :], work.origins[0], work.notes[0]
    template, normalize = (
        library.values[0, library.starts[index] :][: tile.length],
        library.normalize,
    )
    reach = math.sqrt(limit / len(template)) + 10 * _SLACK if normalize else math.sqrt(limit)
    bound = reach * reach * (1 + _SLACK)
    template_origin, mean, weight = frame_of(library.frames[index], 0, normalize)
    low_means = high_means = low = high = splat(0.0)
    low_weights = high_weights = splat(1.0)
    if normalize:
        low_means, high_means = load(notes, (MEANS, at)), load(notes, (MEANS, at + WIDTH))
        low_weights, high_weights = load(notes, (WEIGHTS, at)), load(notes, (WEIGHTS, at + WIDTH))
    else:
        origin = 0.0
    for first in range(0, len(template) - WIDTH + 1, WIDTH):
        for step in range(WIDTH):
            sample = first + step
            wanted = (template_origin - template[np.uint64(sample)] + mean) * weight
            gap = fma(load(x, sample) - origin - low_means, low_weights, wanted)
            low = fma(gap, gap, low)
            gap = fma(load(x, sample + WIDTH) - origin - high_means, high_weights, wanted)
            high = fma(gap, gap, high)
        alive &= not_below(bound, low) | not_below(bound, high) << WIDTH
        if not alive:
            break
    return alive
