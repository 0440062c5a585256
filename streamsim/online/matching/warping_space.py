"""Working memory for the DTW sweep."""

import numpy as np

from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.dtw.warping import DIAGONALS, MARGIN, WarpSpace
from streamsim.online.arrays import aligned_zeros, round_up

_NO_PATH = np.empty(0), np.empty(0, np.int64)


def warping_space(features: int, length: int, cells: int = 0) -> WarpSpace:
    """Make room for sequences of up to `length`, and to keep as many `cells` as a path needs."""
    table = aligned_zeros((DIAGONALS + 2 * features, round_up(length, WIDTH) + 2 * MARGIN))
    kept = (np.empty(cells), np.empty(2 * length, np.int64)) if cells else _NO_PATH
    return WarpSpace(table, np.empty((2, length + 1), np.int64), *kept)
