"""The moments of many windows in constant time each, as a stand-in for `take_moments`.

Every window holds one *pivot*, a sample whose position is a multiple of the length. Sums run from
it backwards and forwards, so a window's result depends on nothing but its samples and its position.
"""

import numpy as np

from streamsim.kernels.core.jit import Floats, helper
from streamsim.kernels.core.windows import moments
from streamsim.kernels.profile.table import DF, MEAN, SAMPLE

_MOST_CANCELLED = 256.0  # past this, the pivot is an outlier and the window is summed directly


@helper
def take_block_moments(table: Floats, first: int, stop: int, length: int, dropped: int) -> None:
    """Do what `take_moments` does, within rounding. The table starts at position `dropped`."""
    share = 1.0 / length
    for channel in range(len(table)):
        x, means, energies = table[channel, SAMPLE], table[channel, MEAN], table[channel, DF]
        begin = first
        while begin < stop:
            pivot = begin + -(begin + dropped) % length
            origin, end = x[pivot], min(pivot + 1, stop)
            sums = squares = 0.0
            for back in range(pivot + 1 - begin):
                at = np.uint64(pivot - back)
                sums, squares = sums + (x[at] - origin), squares + (x[at] - origin) ** 2
                means[at], energies[at] = sums, squares
            sums = squares = 0.0
            for last in range(pivot, end + length - 1):
                term = x[np.uint64(last)] - origin
                sums, squares = sums + term, squares + term * term
                if last + 1 - length >= begin:
                    at = np.uint64(last + 1 - length)
                    total, total_squares = means[at] + sums, energies[at] + squares
                    mean, energy = (
                        origin - x[at] + total * share,
                        total_squares - total * total * share,
                    )
                    if total_squares > _MOST_CANCELLED * energy:
                        mean, energy = moments(x, last + 1 - length, length)
                    means[at], energies[at] = mean, energy
            begin = end
