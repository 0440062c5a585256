"""The last few samples of a series, kept in a ring and laid out flat for a block of work."""

import numpy as np

from streamsim.kernels.core.jit import Floats, helper, inline
from streamsim.kernels.core.windows import cleaned

# Columns of `runs`: the samples from `BEGIN` up to `STOP` of a batch belong to the state in `ROW`.
ROW, BEGIN, STOP = range(3)


@inline
def copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@helper
def remember(ring: Floats, seen: int, fresh: Floats) -> None:
    """Write samples into a one-channel ring that has had `seen` before them."""
    kept = min(len(fresh), len(ring))
    if kept:
        at = (seen + len(fresh) - kept) % len(ring)
        before_wrap = min(kept, len(ring) - at)
        copy(fresh[len(fresh) - kept :][:before_wrap], ring[at:])
        copy(fresh[len(fresh) - kept + before_wrap :], ring)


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
        remember(ring[channel], seen, fresh)
