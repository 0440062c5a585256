"""The last few samples of a series, kept in a ring: sample n is at n modulo the ring's size."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel
from streamsim.kernels.core.windows import cleaned

# Columns of `runs`: the samples from `BEGIN` up to `STOP` of a batch belong to the state in `ROW`.
ROW, BEGIN, STOP = range(3)


@inline
def copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@inline
def _remember(ring: Floats, seen: int, samples: Floats, begin: int, stop: int) -> None:
    """Write `samples[:, begin:stop]` into a ring, by channel, that has had `seen` before them."""
    size = ring.shape[1]
    first = max(begin, stop - size)
    if first < stop:
        at = (seen + first - begin) % size
        wrap = min(stop, first + size - at)
        for channel in range(len(ring)):
            copy(samples[channel, first:wrap], ring[channel, at:])
            if wrap < stop:
                copy(samples[channel, wrap:stop], ring[channel])


@helper
def unroll(ring: Floats, seen: int, samples: Floats, begin: int, stop: int, flat: Floats) -> None:
    """Lay the ring and then `samples[:, begin:stop]` into `flat`, and move the ring on.

    All arrays are by channel. The first new sample lands at the ring's size, and whatever would
    precede the stream's start is NaN.
    """
    size = ring.shape[1]
    oldest = seen % size if size else 0
    for channel in range(ring.shape[0]):
        line, source = flat[channel], samples[channel, begin:stop]
        copy(ring[channel, oldest:], line)
        copy(ring[channel, :oldest], line[size - oldest :])
        for at in range(size - seen):
            line[at] = np.nan
        fresh = line[size : size + len(source)]
        for at in range(len(source)):
            fresh[at] = cleaned(source[at])
    _remember(ring, seen, flat, size, size + stop - begin)


@kernel
def record(runs: Ints, samples: Floats, rings: Floats, seen: Ints) -> None:
    """Append each run's samples to its ring. These rings are `[row, sample, channel]`."""
    for run in range(len(runs)):
        row, begin, stop = runs[run, ROW], runs[run, BEGIN], runs[run, STOP]
        _remember(rings[row].T, seen[row], samples, begin, stop)
        seen[row] += stop - begin


def move_rings(old: Floats, new: Floats, seen: Ints) -> None:
    """Copy `[row, channel, sample]` rings into ones of any size. The rest becomes NaN."""
    if old.shape == new.shape:
        new[...] = old
        return
    new[...] = np.nan
    rows, sizes = np.arange(len(seen))[:, None], (old.shape[2], new.shape[2])
    sources, targets = ((seen[:, None] - 1 - np.arange(min(sizes))) % size for size in sizes)
    new[rows, :, targets] = old[rows, :, sources]
