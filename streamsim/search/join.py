"""Compare every window of one series with every window of itself or of another."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.simd import TAG_BITS, TAG_MASK, WIDTH
from streamsim.kernels.profile import join
from streamsim.kernels.profile.join import Neighborhoods, Side, Terms
from streamsim.kernels.profile.sweep import (
    BAND,
    BASE,
    MISSING,
    NO_KEY,
    PLANES,
    SAMPLE,
    Metric,
    has_neighbor,
)
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.search.ranking import new_tree
from streamsim.search.workers import Report, in_threads

MAX_JOIN_POINTS = 4_000_000  # a key has room for 2**22 diagonals

Summary = TypeVar("Summary")

# The last matrix profile of one pair of series, by its zone and its count of windows left out.
Memo = dict[tuple[int, int], tuple[Floats, Ints]]

_MOST_ROWS = 1 << 16  # in one task
_MOST_NEIGHBORS = 1 << 17  # held at once by one thread


def tabulate(
    x: Floats, metric: Metric, ban_flat: bool, banned: NDArray[np.bool_] | None = None
) -> Side:
    """Describe the windows of `x[channel]`. Banned ones take no part in a join."""
    channels, points = x.shape
    count = points - metric[0] + 1
    # The odd width keeps the planes from sharing cache sets.
    table = aligned_zeros((channels, PLANES, round_up(points + WIDTH, 512) + 9 * WIDTH))
    table[:, SAMPLE, :points] = x
    anchors = np.empty(count, np.int64)
    banned = np.zeros(count, bool) if banned is None else banned
    listed = join.tabulate(table, metric, banned, ban_flat, np.zeros(channels), anchors)
    return table, anchors[:listed].copy(), count


@dataclass
class Join:
    """`zone` is how far a window's trivial matches reach, or -1 between two series.

    The work is cut up in the same way for any number of threads, so results are the same too.
    """

    rows: Side
    columns: Side
    metric: Metric
    zone: int
    threads: int
    report: Report
    memo: Memo

    def nearest(self) -> tuple[Floats, Ints]:
        """Return each row's least squared distance and its neighbour, or NaN and -1."""
        key = self.zone, int(np.count_nonzero(self.rows[0][0, BASE] == MISSING))
        found = self.memo.get(key) or self._nearest()
        self.memo.clear()
        self.memo[key] = found
        return found[0].copy(), found[1].copy()

    def _nearest(self) -> tuple[Floats, Ints]:
        shift, rows = 1 - self.rows[2], np.arange(self.rows[2])
        row_keys, column_keys = self._least_keys(shift)
        neighbors = rows + shift + (row_keys.view(np.int64) & TAG_MASK)
        if len(column_keys):
            # Each pair was met once, with the earlier window as the column.
            bits = column_keys[: len(rows)].view(np.int64)
            later = bits >> TAG_BITS < row_keys.view(np.int64) >> TAG_BITS
            neighbors[later] = (rows - shift - (TAG_MASK - (bits & TAG_MASK)))[later]
            row_keys = np.minimum(row_keys, bits.view(np.float64))
        neighbors[~has_neighbor(row_keys)] = -1  # type: ignore[arg-type]
        squares = np.empty(len(rows))
        join.measure_pairs(self.rows[0], self.columns[0], self.metric, neighbors, squares)
        return squares, neighbors

    def _least_keys(self, shift: int) -> tuple[Floats, Floats]:
        height, width, mirrored = self.rows[2], self.columns[2], self.zone >= 0
        stop = -shift - self.zone if mirrored else width - shift
        # Bands of diagonals, with the rows that cross them.
        bands = [
            ((max(-shift - band - BAND + 1, 0), min(width - shift - band, height)), band)
            for band in range(0, stop, BAND)
        ]
        by_thread: dict[int, tuple[Floats, Floats, Floats]] = {}

        def buffers() -> tuple[Floats, Floats, Floats]:
            covariances = aligned_zeros((len(self.rows[0]), round_up(max(stop, 0) + WIDTH, WIDTH)))
            return covariances, np.full(height, NO_KEY), np.full((width + WIDTH) * mirrored, NO_KEY)

        def work(task: tuple[tuple[int, int], int]) -> int:
            if (thread := threading.get_ident()) not in by_thread:
                by_thread[thread] = buffers()
            (covariances, row_keys, column_keys), (span, band) = by_thread[thread], task
            join.sweep_part(
                self.rows, span, self.columns, shift, (band, min(band + BAND, stop)),
                self.metric, covariances, row_keys[span[0] :], column_keys,
            )  # fmt: skip
            return span[1] - span[0]

        done, total = 0, sum(span[1] - span[0] for span, _ in bands)
        for swept in in_threads(work, bands, self.threads):
            done += swept
            self.report(done / total)
        _, row_keys, column_keys = zip(*by_thread.values() or [buffers()], strict=True)
        return np.min(row_keys, axis=0), np.min(column_keys, axis=0)

    def neighborhoods(
        self,
        size: int,
        limit: float,
        sign: float,
        apart: int,
        summarize: Callable[[int, Neighborhoods], Summary],
    ) -> Iterator[Summary]:
        """Find up to `size` neighbours of each row, more than `apart` from one another.

        `summarize` gets the first of some rows and their neighbours, which are not kept.
        """
        height, width = self.rows[2], self.columns[2]
        terms: Terms = limit, self.zone, apart, sign
        # One more than can exist, so that a set that is too large is never complete.
        size = min(size, (width - 1) // (apart + 1) + 2)
        # Starting afresh costs about as much as a sixteenth of a window's length in rows.
        block = min(max(2 * self.metric[0], 256), _MOST_ROWS)
        chunk = max(_MOST_NEIGHBORS // size, 1)

        def work(begin: int) -> list[Summary]:
            stop, tree, summaries = min(begin + block, height), new_tree(width + WIDTH), []
            covariances = aligned_zeros((len(self.rows[0]), round_up(width + block, 8) + WIDTH))
            for first in range(begin, stop, chunk):
                shape = (min(chunk, stop - first), size)
                found = np.empty(shape[0], np.int64), np.empty(shape, np.int64), np.empty(shape)
                join.neighborhoods(
                    self.rows, first, self.columns, 1 - stop, self.metric, first == begin,
                    covariances, terms, tree, np.zeros(1), found,
                )  # fmt: skip
                summaries.append(summarize(first, found))
            return summaries

        tasks = range(0, height, block)
        for done, summaries in enumerate(in_threads(work, tasks, self.threads), 1):
            yield from summaries
            self.report(done / len(tasks))
