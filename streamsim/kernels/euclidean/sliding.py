"""The distance from one template to every window: directly, or from dot products made by FFT."""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel
from streamsim.kernels.core.prefix import SQUARES, accumulate, estimate
from streamsim.kernels.core.windows import (
    ENERGY,
    EPSILON,
    MEAN,
    ORIGIN,
    WEIGHT,
    cleaned,
    is_flat,
    measure,
    squared_distance,
)

# A template's values and frames, and room for one window's frames.
Pattern = tuple[Floats, Floats, Floats]

# Prefix sums `[block, channel]` and their origins, and room for a block's errors and allowances.
Blocks = tuple[Floats, Floats, Floats, Floats]

_TOLERANCE = 5e-9  # half of what exactness allows
RELATIVE_ERROR = 1e-6  # of a squared distance itself, so that close windows keep their order


@kernel
def copy_cleaned(source: Floats, target: Floats, start: int) -> None:
    """Copy samples to `target[:, start:]`, with NaN for every kind of missing value."""
    for channel in range(len(source)):
        values, line = source[channel], target[channel, start:]
        for at in range(len(values)):
            line[at] = cleaned(values[at])


@helper
def _squared_at(x: Floats, start: int, pattern: Pattern, normalize: bool) -> float:
    """Return one window's squared distance, or NaN if it has a gap."""
    values, wanted, frames = pattern
    length = values.shape[1]
    if normalize:
        measure(x, start, length, frames)
    return squared_distance(x, start, frames, values, 0, wanted, length, normalize, math.inf)


@kernel
def direct(x: Floats, start: int, pattern: Pattern, normalize: bool, squares: Floats) -> float:
    """Give the squared distances of windows from `start` on, and return the first."""
    for at in range(len(squares)):
        squares[at] = _squared_at(x, start + at, pattern, normalize)
    return float(squares[0])


@kernel
def direct_at(x: Floats, starts: Ints, pattern: Pattern, normalize: bool, squares: Floats) -> None:
    """Give the squared distances of chosen windows."""
    for at in range(len(squares)):
        squares[at] = _squared_at(x, starts[at], pattern, normalize)


@kernel
def lay_out(x: Floats, start: int, stride: int, blocks: Blocks, shifted: Floats) -> None:
    """Cut overlapping blocks for the transform, each less its origin and with 0 in its gaps."""
    prefix, origins, _, _ = blocks
    size = shifted.shape[2]
    for block in range(len(shifted)):
        for channel in range(len(x)):
            samples, line = x[channel, start + block * stride :][:size], shifted[block, channel]
            origin = accumulate(samples, len(samples), prefix[block, channel])
            origins[block, channel] = origin
            for at in range(len(samples)):
                line[at] = 0.0 if math.isnan(samples[at]) else samples[at] - origin
            for at in range(len(samples), size):
                line[at] = 0.0


@inline
def _add_channel(
    blocks: Blocks,
    block: int,
    channel: int,
    dots: Floats,
    wanted: Floats,
    length: int,
    normalize: bool,
    squares: Floats,
) -> None:
    """Add one channel's share to a block's squared distances, their errors and allowances."""
    prefix, origin = blocks[0][block, channel], blocks[1][block, channel]
    errors, allowances = blocks[2], blocks[3]
    count = len(squares) + length - 1
    norm = math.sqrt(prefix[SQUARES, count])
    # The bound of Percival (2003) on a convolution by FFT; the template has norm 1.
    dot_error = 8 * EPSILON * math.log2(len(dots)) * norm
    if normalize:
        shaped = 1.0 if wanted[WEIGHT] else 0.0
        for at in range(len(squares)):
            mean, energy, error = estimate(prefix, at, length, count)
            weight = 0.0 if energy == 0 else 1 / math.sqrt(energy)
            correlation = dots[at] * weight * shaped
            doubt = error * weight * weight
            unsure = (energy > 0) & ((doubt > 0.01) | is_flat(origin + mean, energy / 4, length))
            squares[at] += length * ((1.0 if energy > 0 else 0.0) + shaped - 2 * correlation)
            error = 2 * length * (dot_error * weight + 0.51 * abs(correlation) * doubt)
            errors[at] += np.inf if unsure else error
            allowances[at] += 2 * length
    else:
        own, spread = wanted[ENERGY], math.sqrt(wanted[ENERGY])
        from_level, level = origin - wanted[ORIGIN], wanted[MEAN]
        gap_error = 2 * EPSILON * (math.sqrt(count) * norm + abs(from_level) + abs(level))
        for at in range(len(squares)):
            mean, energy, error = estimate(prefix, at, length, count)
            gap = from_level + (mean - level)
            squares[at] += energy + own - 2 * spread * dots[at] + length * gap * gap
            error += 2 * spread * dot_error + length * gap_error * (2 * abs(gap) + gap_error)
            errors[at] += error
            allowances[at] += energy + own


@kernel
def from_dots(
    x: Floats,
    start: int,
    blocks: Blocks,
    dots: Floats,
    pattern: Pattern,
    normalize: bool,
    squares: Floats,
) -> None:
    """Turn `dots[block, channel]` into squared distances, directly where the bound is too wide."""
    length, errors, allowances = pattern[0].shape[1], blocks[2], blocks[3]
    stride = dots.shape[2] - length + 1
    for block in range(len(dots)):
        part = squares[block * stride :][:stride]
        for at in range(len(part)):
            part[at] = errors[at] = allowances[at] = 0.0
        for channel in range(len(x)):
            wanted, its_dots = pattern[1][channel], dots[block, channel]
            _add_channel(blocks, block, channel, its_dots, wanted, length, normalize, part)
        for at in range(len(part)):
            allowed = _TOLERANCE * (allowances[at] + (0.0 if normalize else part[at]))
            if not (errors[at] <= min(allowed, RELATIVE_ERROR * part[at]) or math.isnan(part[at])):
                part[at] = _squared_at(x, start + block * stride + at, pattern, normalize)
