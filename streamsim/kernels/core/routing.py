"""Hand a batch's runs to the rules that want them, and keep what their events will look back on."""

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, kernel
from streamsim.kernels.core.ring import BEGIN, ROW, STOP


@kernel
def select(runs: Ints, rows_by_slot: NDArray[np.int32], selected: Ints) -> int:
    """Copy the runs that have samples and a row (stored plus 1), and return how many."""
    count = 0
    for run in range(len(runs)):
        slot = runs[run, ROW]
        if slot < len(rows_by_slot) and rows_by_slot[slot] and runs[run, BEGIN] < runs[run, STOP]:
            selected[count, ROW] = rows_by_slot[slot] - 1
            selected[count, BEGIN], selected[count, STOP] = runs[run, BEGIN], runs[run, STOP]
            count += 1
    return count


@kernel
def record(runs: Ints, samples: Floats, rings: Floats, seen: Ints) -> None:
    """Append each run's samples to its ring, `[row, sample, field]`."""
    size = rings.shape[1]
    for run in range(len(runs)):
        row, begin, stop = runs[run, ROW], runs[run, BEGIN], runs[run, STOP]
        first = max(begin, stop - size)
        place = (seen[row] + first - begin) % size
        for at in range(first, stop):
            for field in range(rings.shape[2]):
                rings[row, place, field] = samples[field, at]
            place = place + 1 if place + 1 < size else 0
        seen[row] += stop - begin
