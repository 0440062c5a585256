"""Hand a batch's runs to the rules that want them."""

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Ints, kernel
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
