"""The loop that takes a batch of many series through a match method, a block at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

from streamsim.kernels.core.jit import Floats, Ints, Pinned, parallel_kernel
from streamsim.kernels.core.occurrences import Ledger, expire
from streamsim.kernels.core.ring import BEGIN, ROW, STOP, unroll


class NewSamples(NamedTuple):
    """A block of `size` samples of the series in `row`, which has had `seen` before them."""

    row: int
    seen: int
    size: int
    at: int  # where the first lies in the flat samples


def scan_kernel(match: Callable[[Ledger, Any, Any, NewSamples], None]) -> Pinned:
    """Make the kernel that advances each series by its run, and returns how many reports wait.

    It lays a series' ring and up to `work.block_size` new samples into `work.flat`, and calls
    `match`, which offers the windows that pass. `extra` is whatever else the method needs. A method
    that goes through a batch more than once says which pass is the `last`.
    """

    def scan(
        runs: Ints,
        samples: Floats,
        rings: Floats,
        ledger: Ledger,
        work: Any,
        extra: Any,
        last: bool,
    ) -> int:
        for run in range(len(runs)):
            row, stop = runs[run, ROW], runs[run, STOP]
            seen = ledger.cursors[row].seen
            for begin in range(runs[run, BEGIN], stop, work.block_size):
                size = min(work.block_size, stop - begin)
                unroll(rings[row], seen, samples, begin, begin + size, work.flat)
                match(ledger, work, extra, NewSamples(row, seen, size, rings.shape[2]))
                seen += size
            if last:
                ledger.cursors[row].seen = seen
                expire(ledger, row, seen)
        return int(ledger.reported[0])

    scan.__qualname__ = match.__module__  # so that each method has a cache file of its own
    return Pinned(parallel_kernel(scan))
