"""Reads a history from its file or its query, for a watch to learn or for a worker to keep."""

import threading
import time
from collections.abc import Container, Iterator
from contextlib import ExitStack

import numpy as np

from streamsim import Event, InputError, Monitor
from streamsim.formats.chunk import Chunk, SeriesNumbering
from streamsim.formats.tables import ReadOptions
from streamsim_connectors.files import PointSource
from streamsim_connectors.files.spool import Spool
from streamsim_connectors.history.query import Query, QuerySource
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.runtime.watch import Progress

_FURTHEST_AHEAD = 86400.0  # seconds; a time without its zone may be ahead by less
_PART_BYTES = 4 << 20


class History:
    """Iterate over its chunks. `notes` then say what is amiss with it."""

    def __init__(self, origin: str | Query, options: ReadOptions) -> None:
        self._origin, self._options = origin, options
        self.name, self.done = "", 0.0
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Chunk]:
        with ExitStack() as stack:
            source: QuerySource | PointSource
            if isinstance(self._origin, Query):
                source = QuerySource(self._origin)
            else:
                source = stack.enter_context(PointSource(self._origin, self._options))
                source.drop_wild()
            self.name, read, wild = source.name, 0, source.dropped
            for chunk in source:
                read += len(chunk)
                length = max(source.length, read, 1)
                self.done = source.done if isinstance(source, QuerySource) else read / length
                past = _without_future(chunk)
                wild += len(chunk) - len(past)
                yield past
            self.notes = list(source.notes()) if isinstance(source, QuerySource) else []
        if wild:
            self.notes.append(f"{counted(wild, 'point')} of the history: dropped for a wild time")
        if not read:
            self.notes.append(f"{self.name} gave no history, so every series starts cold")

    def give(self, monitor: Monitor, chunk: Chunk) -> list[Event]:
        try:
            return monitor.learn(chunk.series, chunk.values, chunk.times)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def teach(self, monitor: Monitor, progress: Progress) -> str:
        """Have a new monitor learn all of it, and return a summary."""
        progress("Learning", 0, None)
        for chunk in self:
            self.give(monitor, chunk)
            progress("Learning", round(1000 * self.done), 1000)
        stats = monitor.stats
        learnt = f"{counted(stats.learnt, 'point')} of {counted(stats.series, 'series', 'series')}"
        if stats.refused:
            lost = counted(stats.refused, "point")
            self.notes.append(f"{lost} of the history: no room; see max_memory and max_series")
        return f"Learnt {learnt} from {self.name}"


def _without_future(chunk: Chunk) -> Chunk:
    """Live points up to a history's end are dropped, so one wild date would silence its series."""
    if chunk.times is None:
        return chunk
    ahead = chunk.times > time.time() + _FURTHEST_AHEAD
    return chunk[~ahead] if 0 < ahead.mean() <= 0.5 else chunk  # most: they are not dates


class StoredHistory:
    """A history in a temporary file, from which each partition of a worker picks its series.

    It is read in steps, so that a worker can stop between them. Any thread may call it.
    """

    def __init__(self, history: History) -> None:
        self._history, self._lock = history, threading.Lock()
        self.release()

    def release(self) -> None:
        """Give up the file. If it is needed again, it is read again."""
        self._chunks, self._numbering = iter(self._history), SeriesNumbering()
        self._spool: Spool | None = None

    @property
    def notes(self) -> list[str]:
        return self._history.notes

    def __contains__(self, name: str) -> bool:
        return name in self._numbering.numbers

    def read(self) -> Iterator[None]:
        """Yield after each chunk. Several callers share the work; after an error it starts anew."""
        while True:
            with self._lock:
                try:
                    if (chunk := next(self._chunks, None)) is None:
                        return
                    self._append(chunk)
                except BaseException:
                    self.release()
                    raise
            yield

    def _append(self, chunk: Chunk) -> None:
        fields: dict[str, np.ndarray] = {
            "code": self._numbering.codes_of(chunk),
            "value": chunk.values,
        }
        fields |= {} if chunk.times is None else {"time": chunk.times}
        if self._spool is None:
            self._spool = Spool(np.dtype([(k, a.dtype, a.shape[1:]) for k, a in fields.items()]))
        self._spool.append(np.rec.fromarrays(list(fields.values()), dtype=self._spool.dtype))

    def teach(self, monitor: Monitor, names: Container[str]) -> Iterator[list[Event]]:
        """Have a monitor learn some series, and yield what it returns for each part."""
        if (spool := self._spool) is None:
            return
        every, length = list(self._numbering.numbers), _PART_BYTES // spool.dtype.itemsize
        wanted = np.array([name in names for name in every])
        for start in range(0, len(spool), length):
            with self._lock:
                records = spool.read(start, start + length)
            records = records[wanted[records["code"]]]
            times = records["time"] if "time" in (spool.dtype.names or ()) else None
            yield self._history.give(
                monitor, Chunk(every, records["code"], records["value"], times)
            )
