"""The latest points of every series, in bounded memory."""

from collections.abc import Container, Iterator, Mapping

import numpy as np

from streamsim.formats.chunk import Chunk, SeriesNumbering, group_by, grown
from streamsim_connectors.web.samples import Floats, Samples, in_seconds

SHARED_BYTES = 8 << 20
MOST_BYTES = 256 << 20  # which only series that keep their fewest points can reach
FEWEST, MOST = 128, 4096  # points of a series
_NEVER = np.iinfo(np.int64).max


class SeriesTails:
    """A ring for each series, and all of the last chunk, whose events are yet to come.

    `first_rows` has the position of the next point of each series that is already under way.
    """

    def __init__(self, channels: int, first_rows: Mapping[str, int]) -> None:
        self._first_rows, self._numbering = first_rows, SeriesNumbering()
        self._names: list[str] = []
        self._rings = np.empty((0, MOST, 1 + channels))  # times, then values
        self._counts, self._reminders = np.zeros(0, np.int64), np.zeros(0, np.int64)
        # The last chunk by series: the points of `_codes[i]` lie between two `_edges`.
        self._held = np.empty((0, 1 + channels))
        self._codes, self._edges = np.zeros(0, np.int32), np.zeros(1, np.intp)

    @property
    def depth(self) -> int:
        return int(self._rings.shape[1])

    @property
    def is_full(self) -> bool:
        return self._rings.nbytes > MOST_BYTES

    def __contains__(self, series: str) -> bool:
        return series in self._numbering.numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def add(self, chunk: Chunk) -> list[str]:
        """Return the series that have reached the count given to `remind`."""
        self._move_held_to_rings()
        codes = self._numbering.codes_of(chunk)
        if len(self._numbering) > len(self._names):
            self._names = list(self._numbering.numbers)
            self._make_room()
        order, starts = group_by(codes)
        self._codes, self._edges = codes[order[starts]], np.append(starts, len(codes))
        self._held = np.empty((len(codes), self._rings.shape[2]))
        self._held[:, 0] = np.nan if chunk.times is None else in_seconds(chunk.times)[order]
        self._held[:, 1:] = chunk.values[order].reshape(len(codes), -1)
        self._counts[self._codes] += np.diff(self._edges)
        due = self._codes[self._counts[self._codes] >= self._reminders[self._codes]]
        self._reminders[due] = _NEVER
        return [self._names[code] for code in due]

    def keep(self, held: Container[str]) -> None:
        self._move_held_to_rings()
        self._codes, self._edges = self._codes[:0], self._edges[:1]
        kept = np.flatnonzero(self._numbering.keep(held.__contains__))
        self._names, self._rings = list(self._numbering.numbers), self._rings[kept]
        self._counts, self._reminders = self._counts[kept], self._reminders[kept]

    def count(self, series: str) -> int:
        return int(self._counts[self._numbering.numbers[series]])

    def remind(self, series: str, count: int) -> None:
        code = self._numbering.numbers[series]
        self._reminders[code] = min(self._reminders[code], count)

    def samples(self, series: str, timed: bool) -> Samples:
        code, count = self._numbering.numbers[series], self.count(series)
        first, stop = self._edges[self._codes.searchsorted([code, code + 1])]
        ringed = count - (stop - first)
        ring, newest = self._rings[code, :ringed], ringed % self.depth
        table = np.concatenate([ring[newest:], ring[:newest], self._held[first:stop]])
        if timed:
            return Samples.in_order(table[:, 0], table[:, 1:])
        end = self._first_rows.get(series, 0) + count
        return Samples(np.arange(end - len(table), end, dtype=float), table[:, 1:])

    def _move_held_to_rings(self) -> None:
        kept = np.minimum(np.diff(self._edges), self.depth)
        back = kept.cumsum().repeat(kept) - np.arange(kept.sum())  # from each series' end
        places = (self._counts[self._codes].repeat(kept) - back) % self.depth
        self._rings[self._codes.repeat(kept), places] = self._held[
            self._edges[1:].repeat(kept) - back
        ]

    def _make_room(self) -> None:
        """More series get shorter rings."""
        known, _, width = self._rings.shape
        if len(self._names) <= known:
            return
        counts = self._counts[:, None]
        self._counts = grown(self._counts, len(self._names), 0)
        self._reminders = grown(self._reminders, len(self._names), _NEVER)
        depth = min(max(SHARED_BYTES // (8 * width * len(self._counts)), FEWEST), MOST)
        rings: Floats = np.empty((len(self._counts), depth, width))
        newest = counts - 1 - (counts - 1 - np.arange(depth)) % depth  # the point for each place
        rings[:known] = self._rings[np.arange(known)[:, None], newest % self.depth]
        self._rings = rings
