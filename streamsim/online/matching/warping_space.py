"""Working memory for the DTW sweep."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.dtw.warping import DIAGONALS, MARGIN
from streamsim.online.arrays import aligned_zeros, round_up


def warping_space(features: int, length: int) -> tuple[Floats, Ints]:
    """Return a table and a scope for sequences of up to `length`."""
    table = aligned_zeros((DIAGONALS + 2 * features, round_up(length, WIDTH) + 2 * MARGIN))
    return table, np.empty((2, length + 1), np.int64)
