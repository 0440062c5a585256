"""The distance from one template to every window: directly, or from dot products made by FFT."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core import windows
from streamsim.kernels.core.jit import Floats, Ints, helper, kernel
from streamsim.kernels.core.windows import EPSILON, cleaned, measure
from streamsim.kernels.euclidean.dots import (
    Block,
    Dots,
    Estimates,
    add_channel,
    lay_block,
    norm_of,
    transform_error,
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
            prefix = blocks.prefix[block, channel]
            blocks.origins[block, channel] = lay_block(samples, prefix, line, False)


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
            prefix, count = blocks.prefix[block, channel], len(part) + length - 1
            error = transform_error(dots.shape[2], EPSILON) * norm_of(prefix, count)
            add_channel(
                Block(prefix, blocks.origins[block, channel], count),
                Dots(dots[block, channel], 0, 1.0, error),
                query.frames[channel],
                length,
                query.normalize,
                Estimates(part, errors, allowances),
            )
        for at in range(len(part)):
            allowed = _TOLERANCE * (allowances[at] + (0.0 if query.normalize else part[at]))
            if not (errors[at] <= min(allowed, RELATIVE_ERROR * part[at]) or math.isnan(part[at])):
                part[at] = _squared_at(x, start + block * spacing + at, query)
