"""Looks up when and where windows of samples lie, for the events that tell of them."""

from streamsim.kernels.core.jit import Floats, Ints, inline, kernel
from streamsim.kernels.time.arrival import POSITION, TIME


@inline
def _stamps(ring: Floats, seen: int, batch: Floats, begin: int, index: int) -> tuple[float, float]:
    if index < seen:
        return ring[index % len(ring), -2], ring[index % len(ring), -1]
    column = begin + index - seen
    if begin < 0 or column >= batch.shape[1]:
        raise IndexError("a window ends after its series' newest sample")
    return batch[TIME, column], batch[POSITION, column]


@kernel
def locate(
    windows: Ints, rings: Floats, seen: Ints, batch: Floats, positions: Ints, times: Floats
) -> None:
    """Each column of `windows` has a row, a start, an end, and where the row begins in `batch`.

    Its column of `positions` gets the start and the end, and that of `times` the times of the first
    sample and the last. The batch has yet to be recorded in the rings.
    """
    for at in range(windows.shape[1]):
        row, start, end, begin = windows[0, at], windows[1, at], windows[2, at], windows[3, at]
        times[0, at], first = _stamps(rings[row], seen[row], batch, begin, start)
        times[1, at], last = _stamps(rings[row], seen[row], batch, begin, end - 1)
        positions[0, at], positions[1, at] = first, last + 1
