"""Take the slow movement out of a series, and thin what is left."""

import numpy as np

from streamsim.kernels.core.jit import Floats, kernel
from streamsim.kernels.core.windows import EPSILON, FLAT_ROUNDINGS, LARGEST_VALUE

REACH = 32  # samples on each side that make the trend


@kernel
def detrend(x: Floats, scratch: Floats, out: Floats) -> None:
    """Give each sample less the mean of those around it. `scratch` has two rows like `x`.

    Only pairs that lie equally far on both sides count, so that a straight line gives 0 at its
    ends and around missing values too. A sample that is missing, or has no such pair, gives NaN.
    """
    pairs, sizes, count = scratch[0], scratch[1], len(x)
    for at in range(count):
        out[at] = pairs[at] = sizes[at] = 0.0
    for reach in range(1, min(REACH, (count - 1) // 2) + 1):
        for at in range(count - 2 * reach):
            own = np.uint64(at + reach)  # unsigned, so that the loop vectorises
            before, after = x[np.uint64(at)], x[np.uint64(at + 2 * reach)]
            present = (abs(before) <= LARGEST_VALUE) & (abs(after) <= LARGEST_VALUE)
            out[own] += (x[own] - before) + (x[own] - after) if present else 0.0
            sizes[own] += abs(before) + abs(after) if present else 0.0
            pairs[own] += 1.0 if present else 0.0
    for at in range(count):
        # Rounding errors have patterns of their own, which z-normalising would blow up.
        rest = out[at] if abs(out[at]) > FLAT_ROUNDINGS * EPSILON * sizes[at] else 0.0
        known = pairs[at] > 0 and abs(x[at]) <= LARGEST_VALUE
        out[at] = rest / (2 * pairs[at] + 1) if known else np.nan


@kernel
def thin(x: Floats, factor: int, out: Floats) -> None:
    """Give the mean of the samples that are present in each run of `factor`."""
    for at in range(len(out)):
        total = present = 0.0
        for value in x[at * factor : (at + 1) * factor]:
            if value == value:
                total, present = total + value, present + 1
        out[at] = total / present
