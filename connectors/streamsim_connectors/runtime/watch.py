"""One run of a watch: source to monitor to sinks, with the state saved behind them."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Protocol

from msgspec.structs import replace

from streamsim import Event, Monitor
from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk
from streamsim.time_text import is_date
from streamsim_connectors.runtime.interrupts import Interrupts, Stopped
from streamsim_connectors.runtime.misfits import MisfitLog
from streamsim_connectors.runtime.shapes import without_shapes
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.source import IDLE_SECONDS, Source
from streamsim_connectors.runtime.stream_time import StreamTime
from streamsim_connectors.runtime.text import counted, printable

SAVE_INTERVAL = 30.0  # seconds, while points keep coming
SPARE_NAMES = 50_000  # that a stream may bring before those that the monitor lacks are forgotten

Progress = Callable[[str, int, int | None], None]  # stage, done, total


class StateKeeper(Protocol):
    """Stores the monitor between runs, and knows which points it has had."""

    released: list[Event]  # held by rules that were edited or removed since the last run

    def admit(self, chunk: Chunk) -> list[Chunk]: ...
    def finish(self) -> list[Chunk]: ...
    def keep_series(self, held: Container[str]) -> None: ...
    def save(self) -> None: ...
    def notes(self, points: int) -> Iterator[str]: ...
    def warnings(self) -> Iterator[str]: ...


def _styled(event: Event, style: str) -> Event:
    is_plain = event.start_time is None or is_date(event.start_time)
    return event if is_plain else replace(event, time_style=style)


class Watch:
    """With a `keeper`, events that are not settled at the end wait, unless it is to `flush`."""

    def __init__(
        self,
        monitor: Monitor,
        source: Source,
        sinks: Sequence[Sink],
        keeper: StateKeeper | None = None,
        flush: bool = False,
    ) -> None:
        self.monitor, self.source, self.sinks, self.keeper = monitor, source, sinks, keeper
        self.lock = threading.Lock()  # the live page changes rules from another thread
        monitor.use_threads()
        self._shapes_asked = monitor.shapes
        monitor.shapes |= any(sink.wants_shapes for sink in sinks)
        self._flushes = flush or not keeper
        self.stats_before = monitor.stats
        self.points = 0
        self.events: Counter[str] = Counter()
        self.signal: int | None = None
        self.failure: str | None = None  # the error that ended it
        self.busy_since: float | None = None  # by the monotonic clock; None while awaiting input
        self._saved_at = self._advanced_at = time.monotonic()
        self._time = StreamTime(monitor)
        self._most_tracked = SPARE_NAMES
        self._misfits = MisfitLog()

    def run(self, progress: Progress = lambda *_: None) -> None:
        """Read to the input's end, a signal or bad input. Any other fault saves nothing."""
        with ExitStack() as endings, Interrupts() as interrupts:
            for sink in self.sinks:
                sink.begin(self.monitor, self.lock)
                endings.callback(self._end_sink, sink, progress)
            endings.push(self._note_failure)
            try:
                self._emit(self.keeper.released if self.keeper else [])
                self._read(interrupts, progress)
            except Stopped:
                self.signal = interrupts.received
                # Ctrl-C is how a live stream ends. A file has more that may change held matches.
                self._end(flush=self.source.live and self._flushes)
            else:
                for chunk in self.keeper.finish() if self.keeper else ():
                    self._feed(chunk)
                if self._flushes:
                    self._advance(lambda: self.monitor.time_reached(1))
                self._end(flush=self._flushes)

    def _read(self, interrupts: Interrupts, progress: Progress) -> None:
        chunks, read = iter(self.source), 0
        while True:
            if self.source.live:
                found = counted(self.events.total(), "event")
                progress(f"Watching: {counted(self.points, 'point')}, {found}", 0, None)
            else:
                progress("Watching", read, self.source.length)
            self.busy_since = None
            try:
                with interrupts.allowed():
                    chunk = next(chunks, None)
            except InputError:
                self._end(flush=not self.keeper)
                raise
            if chunk is None:
                return
            self.busy_since = time.monotonic()
            read += len(chunk)
            # Among many senders some are always late or repeating, which the monitor sorts out.
            sifts = len(chunk) and not self.source.networked
            fresh = self.keeper.admit(chunk) if self.keeper and sifts else [chunk]
            if all(map(self._feed, fresh)):
                self.source.acknowledge()
            self._emit_released()
            if self.source.live and self._series_tracked > self._most_tracked:
                self._forget_others()
            if self.source.live and time.monotonic() - self._advanced_at >= IDLE_SECONDS:
                self._advance(self._time.now)
            if time.monotonic() - self._saved_at > SAVE_INTERVAL:
                self._save()

    def _feed(self, chunk: Chunk) -> bool:
        """Return whether the monitor took the points."""
        if not len(chunk):
            return True
        try:
            with self.lock:
                events = self.monitor.extend(chunk.series, chunk.values, chunk.times)
        except InputError as error:
            self.source.refuse(error)
            return False
        self.points += len(chunk)
        self._misfits.count(self.monitor, len(chunk))
        for sink in self.sinks:
            sink.points(chunk)
        self._emit(events)
        return True

    @property
    def _series_tracked(self) -> int:
        return max(self.source.series_tracked, *(sink.series_tracked for sink in self.sinks), 0)

    def _forget_others(self) -> None:
        """Keep the tables around the monitor in proportion to it, and so to its budget."""
        held = self.monitor.positions()
        for part in (self.source, self.keeper, *self.sinks):
            if part is not None:
                part.keep_series(held)
        self._most_tracked = 2 * self._series_tracked + SPARE_NAMES

    def _emit_released(self) -> None:
        self._emit([event for sink in self.sinks for event in sink.released()])

    def _advance(self, now: Callable[[], float | None]) -> None:
        with self.lock:
            reached = now()
            events = [] if reached is None else self.monitor.advance_to(reached, rules_only=True)
        self._emit(events)
        self._advanced_at = time.monotonic()

    def _emit(self, events: list[Event]) -> None:
        self.events.update(event.rule for event in events if event.is_trouble)
        for event in events:
            event.name_channels(self.source.channel_names)
        for sink in self.sinks if events else ():
            unwanted = self.monitor.shapes and not (self._shapes_asked or sink.wants_shapes)
            given = list(map(without_shapes, events)) if unwanted else events
            style = self.source.time_style if sink.writes_times else None
            sink.events([_styled(event, style) for event in given] if style else given)

    def _end(self, flush: bool) -> None:
        self._emit_released()
        if flush:
            with self.lock:
                events = self.monitor.flush()
            self._emit(events)
        self._save()

    def _note_failure(self, _: object, error: BaseException | None, __: object) -> None:
        self.failure = printable(str(error) or type(error).__name__) if error else None

    def _end_sink(self, sink: Sink, progress: Progress) -> None:
        with Interrupts() as interrupts, suppress(Stopped), interrupts.allowed():
            sink.end(lambda stage: progress(stage, 0, None), bool(self.signal))
        self.signal = self.signal or interrupts.received

    def _save(self) -> None:
        if self.keeper:
            with self.lock:
                # A later run must not inherit the shapes that only this one's sinks wanted.
                shapes, self.monitor.shapes = self.monitor.shapes, self._shapes_asked
                self.keeper.save()
                self.monitor.shapes = shapes
        self._saved_at = time.monotonic()
