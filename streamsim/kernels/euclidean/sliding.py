"""The distance from one template to every window: directly, or from dot products made by FFT."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core import windows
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
)

_TOLERANCE = 5e-9  # half of what exactness allows
RELATIVE_ERROR = 1e-6  # of a squared distance itself, so that close windows keep their order


class Query(NamedTuple):
    values: Floats
    frames: Floats
    window_frames: Floats  # scratch
    normalize: bool


class FFTBlocks(NamedTuple):
    prefix: Floats  # sums by [block, channel]
    origins: Floats
    errors: Floats  # scratch for one block, as are the allowances
    allowances: Floats


@kernel
def copy_cleaned(source: Floats, target: Floats, start: int) -> None:
    """Copy samples to `target[:, start:]`, with NaN for every kind of missing value."""
    for channel in range(len(source)):
        values, line = source[channel], target[channel, start:]
        for at in range(len(values)):
            line[at] = cleaned(values[at])


@helper
def _squared_at(x: Floats, start: int, query: Query) -> float:
    """Return one window's squared distance, or NaN if it has a gap."""
    (values, wanted, frames, normalize), length = query, query.values.shape[1]
    if normalize:
        measure(x, start, length, frames)
    return windows.squared_distance(
        x, start, frames, values, 0, wanted, length, normalize, math.inf
    )


@kernel
def direct(x: Floats, first: int, offsets: Ints, query: Query, squares: Floats) -> float:
    """Give the squared distances of the windows at `first + offsets`, and return the first."""
    for at in range(len(squares)):
        squares[at] = _squared_at(x, first + offsets[at], query)
    return float(squares[0]) if len(squares) else np.nan


@kernel
def lay_out(x: Floats, start: int, spacing: int, blocks: FFTBlocks, shifted: Floats) -> None:
    """Cut overlapping blocks for the transform, each less its origin and with 0 in its gaps."""
    size = shifted.shape[2]
    for block in range(len(shifted)):
        for channel in range(len(x)):
            samples, line = x[channel, start + block * spacing :][:size], shifted[block, channel]
            origin = accumulate(samples, len(samples), blocks.prefix[block, channel])
            blocks.origins[block, channel] = origin
            for at in range(len(samples)):
                line[at] = 0.0 if math.isnan(samples[at]) else samples[at] - origin
            for at in range(len(samples), size):
                line[at] = 0.0


@inline
def _add_channel(
    blocks: FFTBlocks, block: int, channel: int, dots: Floats, query: Query, squares: Floats
) -> None:
    """Add one channel's share to a block's squared distances, their errors and allowances."""
    prefix, origin = blocks.prefix[block, channel], blocks.origins[block, channel]
    errors, allowances = blocks.errors, blocks.allowances
    wanted, length = query.frames[channel], query.values.shape[1]
    count = len(squares) + length - 1
    norm = math.sqrt(prefix[SQUARES, count])
    # The bound of Percival (2003) on a convolution by FFT; the template has norm 1.
    dot_error = 8 * EPSILON * math.log2(len(dots)) * norm
    if query.normalize:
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
    x: Floats, start: int, blocks: FFTBlocks, dots: Floats, query: Query, squares: Floats
) -> None:
    """Turn `dots[block, channel]` into squared distances, directly where the bound is too wide."""
    length, errors, allowances = query.values.shape[1], blocks.errors, blocks.allowances
    spacing = dots.shape[2] - length + 1
    for block in range(len(dots)):
        part = squares[block * spacing :][:spacing]
        for at in range(len(part)):
            part[at] = errors[at] = allowances[at] = 0.0
        for channel in range(len(x)):
            _add_channel(blocks, block, channel, dots[block, channel], query, part)
        for at in range(len(part)):
            allowed = _TOLERANCE * (allowances[at] + (0.0 if query.normalize else part[at]))
            if not (errors[at] <= min(allowed, RELATIVE_ERROR * part[at]) or math.isnan(part[at])):
                part[at] = _squared_at(x, start + block * spacing + at, query)
