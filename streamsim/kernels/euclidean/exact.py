"""The one float64 comparison of a window with a template, whichever screen let the window by."""

import math
from typing import NamedTuple

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, stay_out_of_line
from streamsim.kernels.core.windows import all_flat, fit, measure, squared_distance


class Library(NamedTuple):
    starts: Ints  # of each template, and then the end of the last
    values: Floats  # end to end, by channel
    frames: Floats
    normalize: bool


class ExactWork(NamedTuple):
    flat: Floats
    block_size: int
    frames: Floats  # of one window
    library: Library


@inline
def length_of(library: Library, index: int) -> int:
    return int(library.starts[index + 1] - library.starts[index])


@inline
def compare(
    x: Floats, start: int, frames: Floats, library: Library, index: int, limit: float
) -> tuple[float, float, float]:
    """Return a measured window's cost, scale and offset, or any cost over `limit`."""
    (starts, values, _, normalize), wanted = library, library.frames[index]
    if normalize and all_flat(frames) and not all_flat(wanted):
        return math.inf, 0.0, 0.0
    begin, length = starts[index], length_of(library, index)
    cost = squared_distance(x, start, frames, values, begin, wanted, length, normalize, limit)
    scale, offset = fit(frames, wanted) if cost <= limit else (0.0, 0.0)
    return cost, scale, offset


@helper
def measure_and_compare(
    work: ExactWork, index: int, start: int, limit: float
) -> tuple[float, float, float]:
    stay_out_of_line()
    measure(work.flat, start, length_of(work.library, index), work.frames)
    return compare(work.flat, start, work.frames, work.library, index, limit)
