"""The exact search that finds an event's closest earlier window."""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, kernel
from streamsim.kernels.core.windows import ENERGY, measure, squared_distance


@kernel
def closest_earlier(x: Floats, length: int, normalize: bool, frames: Floats) -> tuple[int, float]:
    """Return the start and distance of the window nearest the last one of `x[channel]`, or -1.

    Only windows that end before it starts count. `frames` is scratch space for two windows.
    """
    last = x.shape[1] - length
    measure(x, last, length, frames[0])
    nearest, squares = -1, np.inf
    for start in range(last - length + 1):
        measure(x, start, length, frames[1])
        if not math.isnan(frames[1, 0, ENERGY]):
            found = squared_distance(
                x, last, frames[0], x, start, frames[1], length, normalize, squares
            )
            if found < squares:
                nearest, squares = start, found
    return nearest, math.sqrt(squares)
