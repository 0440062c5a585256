"""Compare every window of one series with every window of itself or of another."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.profile import join
from streamsim.kernels.profile.groups import band_start, pays
from streamsim.kernels.profile.join import Comparison, Neighborhoods
from streamsim.kernels.profile.keys import NO_KEY
from streamsim.kernels.profile.sweep import BAND, Covariances, Diagonals
from streamsim.kernels.profile.table import BASE, MISSING, Metric, Windows
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.online.top_k import new_tree
from streamsim.workers import OnProgress, in_threads

MAX_JOIN_POINTS = 4_000_000  # a key has room for 2**22 diagonals

Result = TypeVar("Result")

# The last matrix profile of one pair of series, by its metric, zone and count of windows left out.
Memo = dict[tuple[Metric, int, int], tuple[Floats, Ints]]

_SWEEP, _RESOLVE, _NEIGHBORHOODS = map(Pinned, (join.sweep_part, join.resolve, join.neighborhoods))
_SWEEP_IN_GROUPS = Pinned(join.sweep_part_in_groups)

_MOST_ROWS = 1 << 16  # in one task
_MOST_NEIGHBORS = 1 << 17  # held at once by one thread


def check_size(points: int) -> None:
    if points > MAX_JOIN_POINTS:
        raise InputError(f"a join takes at most {MAX_JOIN_POINTS:,} points, not {points:,}")


@dataclass
class Join:
    """The work is cut up in the same way for any number of threads, so results are the same too."""

    job: Comparison
    threads: int
    report: OnProgress
    memo: Memo

    def nearest(self) -> tuple[Floats, Ints]:
        """Return each row's least squared distance and its neighbour, or NaN and -1."""
        rows, _, metric, criteria = self.job
        key = metric, criteria.zone, int(np.count_nonzero(rows.table[0, BASE] == MISSING))
        if key not in self.memo:
            self.memo.clear()
            self.memo[key] = self._resolved(*self._least_keys())
        squares, neighbors = self.memo[key]
        return squares.copy(), neighbors.copy()

    def sides(self) -> list[tuple[Floats, Ints]]:
        """Return what `nearest` does among earlier windows, and among later ones, of one series."""
        earlier, later = self._least_keys()
        neither = np.full(len(later), NO_KEY)
        return [self._resolved(earlier, neither), self._resolved(neither, later)]

    def _resolved(self, row_keys: Floats, column_keys: Floats) -> tuple[Floats, Ints]:
        squares, neighbors = np.empty(self.job.rows.stop), np.empty(self.job.rows.stop, np.int64)
        _RESOLVE.call(self.job, row_keys, column_keys, neighbors, squares)
        return squares, neighbors

    def _least_keys(self) -> tuple[Floats, Floats]:
        """Return the rows' keys, and the columns' within one series, whose pairs meet once."""
        rows, columns, metric, criteria = self.job
        height, width, mirrored = rows.stop, columns.stop, criteria.zone >= 0
        shift = 1 - height
        stop = -shift - criteria.zone if mirrored else width - shift
        kernel = _SWEEP_IN_GROUPS if pays(len(rows.table), stop) else _SWEEP
        by_thread: dict[int, tuple[Floats, Floats, Floats]] = {}

        def buffers() -> tuple[Floats, Floats, Floats]:
            covariances = aligned_zeros((len(rows.table), round_up(max(stop, 0) + WIDTH, WIDTH)))
            return covariances, np.full(height, NO_KEY), np.full((width + WIDTH) * mirrored, NO_KEY)

        def crossing(band: int) -> range:
            return range(max(-shift - band - BAND + 1, 0), min(width - shift - band, height))

        def work(band: int) -> int:
            if (thread := threading.get_ident()) not in by_thread:
                by_thread[thread] = buffers()
            (covariances, row_keys, column_keys), span = by_thread[thread], crossing(band)
            part = Windows(rows.table, rows.anchors, span.start, span.stop)
            diagonals = Diagonals(shift, max(band, 0), min(band + BAND, stop))
            fresh, row_keys = Covariances(covariances, covariances, True), row_keys[span.start :]
            kernel.call(part, columns, diagonals, metric, fresh, row_keys, column_keys)
            return len(span)

        bands = [band_start(stop, turn) for turn in range(-(-stop // BAND))]
        done, total = 0, sum(len(crossing(band)) for band in bands)
        for swept in in_threads(work, bands, self.threads):
            done += swept
            self.report(done / total)
        _, row_keys, column_keys = zip(*by_thread.values() or [buffers()], strict=True)
        return np.min(row_keys, axis=0), np.min(column_keys, axis=0)

    def neighborhoods(
        self, size: int, summarize: Callable[[Neighborhoods], Result]
    ) -> Iterator[Result]:
        """Find up to `size` neighbours of each row. Only what `summarize` makes of them is kept."""
        job, height, width = self.job, self.job.rows.stop, self.job.columns.stop
        # One more than can exist, so that a set that is too large is never complete.
        size = min(size, (width - 1) // (job.criteria.apart + 1) + 2)
        # Starting afresh costs about as much as a sixteenth of a window's length in rows.
        block = min(max(2 * job.metric.length, 256), _MOST_ROWS)
        chunk = max(_MOST_NEIGHBORS // size, 1)

        def work(begin: int) -> list[Result]:
            stop, tree, summaries = min(begin + block, height), new_tree(width + WIDTH), []
            covariances = aligned_zeros((len(job.rows.table), round_up(width + block, 8) + WIDTH))
            for first in range(begin, stop, chunk):
                starts = np.empty((min(chunk, stop - first), size), np.int64)
                counts, squares = np.empty(len(starts), np.int64), np.empty(starts.shape)
                found = Neighborhoods(first, counts, starts, squares)
                _NEIGHBORHOODS.call(job, 1 - stop, first == begin, covariances, tree, found)
                summaries.append(summarize(found))
            return summaries

        tasks = range(0, height, block)
        for done, summaries in enumerate(in_threads(work, tasks, self.threads), 1):
            yield from summaries
            self.report(done / len(tasks))
