"""The samples that the clock makes of recorded series, for searches that take them whole."""

import numpy as np

from streamsim.formats.chunk import Codes
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.time.arrival import SlottedPoints
from streamsim.kernels.time.spacing import LONG
from streamsim.monitor.clock import Clock


def has_holes(owners: Codes, times: Floats) -> bool:
    """Tell whether any series' steps are so uneven that the clock might add or drop a sample."""
    within = owners[1:] == owners[:-1]
    if not len(steps := np.diff(times)[within]):
        return False
    starts = np.flatnonzero(np.diff(owners[1:][within], prepend=-1))
    longest, shortest = np.maximum.reduceat(steps, starts), np.minimum.reduceat(steps, starts)
    return bool((longest >= LONG * shortest).any())


def samples_of(owners: Codes, values: Floats, times: Floats) -> tuple[Codes, Floats]:
    """Return the clock's samples, a series at a time, and the series of each."""
    clock, slots, parts = Clock(), [], []

    def keep(runs: Ints, samples: Floats) -> None:
        slots.append(runs[:, ROW].repeat(runs[:, STOP] - runs[:, BEGIN]).astype(np.int32))
        parts.append(samples[:, : runs[-1, STOP]].copy())

    clock.admit_new(int(owners[-1]) + 1, len(values))
    for begin in range(0, len(times), size := clock.most_points):
        part = slice(begin, begin + size)
        points = owners[part].astype(np.int64), values[:, part].copy(), times[part].copy()
        keep(*clock.arrange(SlottedPoints(*points)))
    for slot in clock.holding().tolist():
        keep(*clock.drain(slot, len(values)))
    owners = np.concatenate(slots)
    order = np.argsort(owners, kind="stable")
    return owners[order], np.concatenate(parts, axis=1).take(order, axis=1)
