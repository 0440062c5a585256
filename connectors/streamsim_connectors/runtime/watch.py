"""One run of `streamsim watch`: source to monitor to sinks, with the state saved behind them."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from streamsim.errors import InputError
from streamsim.formats.tables import TableError
from streamsim.monitor.events import Event
from streamsim_connectors.cli.progress import ProgressBar
from streamsim_connectors.cli.saved_monitor import Start
from streamsim_connectors.files import Chunk, PointSource
from streamsim_connectors.files.resume import Resumption
from streamsim_connectors.files.state import State, save_state
from streamsim_connectors.runtime.interrupts import Interrupts, Stopped
from streamsim_connectors.runtime.shapes import without_shapes
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.text import counted

SAVE_INTERVAL = 30.0  # seconds, while points keep coming


class Watch:
    def __init__(
        self,
        start: Start,
        source: PointSource,
        sinks: Sequence[Sink],
        *,
        state: Path | None = None,
        flush: bool = False,
        skip_old: bool = False,
    ) -> None:
        self.start, self.monitor, self.source = start, start.monitor, source
        self.state, self._sinks = state, sinks
        self.turn = threading.Lock()  # the live page changes rules from another thread
        self._shapes_asked = self.monitor.shapes
        self.monitor.shapes |= any(sink.wants_shapes for sink in sinks)
        self._flushes = flush or state is None
        self.resumption = (
            Resumption(start.history, source, skip_old=skip_old, last_run=flush) if state else None
        )
        self.stats_before = self.monitor.stats
        self.points = 0
        self.events: Counter[str] = Counter()
        self.signal: int | None = None
        self._saved_at = time.monotonic()

    def run(self, bar: ProgressBar) -> None:
        """Read to the input's end, a signal or a bad line. Any other fault saves nothing."""
        with Interrupts() as interrupts:
            try:
                self._emit(self.start.released)
                self._read(interrupts, bar)
            except Stopped:
                self.signal = interrupts.received
                # Ctrl-C is how a live stream ends. A file has more that may change held matches.
                self._end(flush=self.source.live and self._flushes)
            except TableError:
                self._end(flush=self.state is None)
                raise
            else:
                for chunk in self.resumption.finish() if self.resumption else ():
                    self._feed(chunk)
                self._end(flush=self._flushes)

    def _read(self, interrupts: Interrupts, bar: ProgressBar) -> None:
        chunks, read = iter(self.source), 0
        while True:
            if self.source.live:
                found = counted(self.events.total(), "event")
                bar.update(f"Watching: {counted(self.points, 'point')}, {found}")
            else:
                bar.update("Watching", read, self.source.length)
            with interrupts.allowed():
                chunk = next(chunks, None)
            if chunk is None:
                return
            read += len(chunk)
            for fresh in self.resumption.admit(chunk) if self.resumption else [chunk]:
                self._feed(fresh)
            if time.monotonic() - self._saved_at > SAVE_INTERVAL:
                self._save()

    def _feed(self, chunk: Chunk) -> None:
        try:
            with self.turn:
                events = self.monitor.extend(chunk.series, chunk.values, chunk.times)
        except ValueError as error:
            hint = "; see --channels and --value" if "channel" in str(error) else ""
            raise InputError(f"{self.source.name}: {error}{hint}") from None
        self.points += len(chunk)
        for sink in self._sinks:
            sink.points(chunk)
        self._emit(events)

    def _emit(self, events: list[Event]) -> None:
        self.events.update(event.rule for event in events)
        for sink in self._sinks if events else ():
            unwanted = self.monitor.shapes and not (self._shapes_asked or sink.wants_shapes)
            sink.events(list(map(without_shapes, events)) if unwanted else events)

    def _end(self, flush: bool) -> None:
        if flush:
            with self.turn:
                events = self.monitor.flush()
            self._emit(events)
        self._save()

    def _snapshot(self) -> bytes:
        """A later run must not inherit the shapes that only this one's sinks wanted."""
        with self.turn:
            shapes, self.monitor.shapes = self.monitor.shapes, self._shapes_asked
            snapshot = self.monitor.snapshot()
            self.monitor.shapes = shapes
        return snapshot

    def _save(self) -> None:
        if self.state and self.resumption:
            for sink in self._sinks:
                sink.flush()
            try:
                save_state(self.state, State(self._snapshot(), self.resumption.history()))
            except OSError as error:
                raise OSError(
                    f"cannot save {self.state}: {error.strerror}. It is as it was, so the same "
                    "input will give these events again, with the same ids"
                ) from None
        self._saved_at = time.monotonic()
