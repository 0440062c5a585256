"""Cuts the samples around each event out of a watch's points, as they pass."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import islice

from streamsim.formats.chunk import Chunk
from streamsim.locking import locked
from streamsim.monitor.events import Event
from streamsim_connectors.runtime.shapes import without_shapes
from streamsim_connectors.web.samples import Samples, margin_of
from streamsim_connectors.web.series_tails import SeriesTails

MOST_WAITING = 20_000  # series with events whose later samples are still to come

Cuts = dict[str, Samples]  # by the event's id


@locked
class SampleRecorder:
    """An event is cut when it is raised, and again once its series has gone on.

    `positions` is `Monitor.positions`.
    """

    def __init__(self, positions: Callable[[], Mapping[str, int]]) -> None:
        self._positions, self._first_rows = positions, positions()
        self._tails: dict[int, SeriesTails] = {}  # by the number of channels
        self._waiting: defaultdict[str, list[tuple[int, Event]]] = defaultdict(list)

    def add(self, chunk: Chunk) -> Cuts:
        """Take points that the monitor has taken. Return the second cuts that they complete."""
        if any(tails.is_full for tails in self._tails.values()):  # series have come and gone
            cuts = self.finish()
            self._tails, self._first_rows = {}, self._positions()
            return cuts
        channels = chunk.values[0].size
        if channels not in self._tails:
            self._tails[channels] = SeriesTails(channels, self._first_rows)
        tails, done = self._tails[channels], []
        for series in tails.add(chunk):
            for due, event in self._waiting.pop(series, ()):
                if due <= tails.count(series):
                    done.append(event)
                else:
                    self._wait(tails, due, event)
        return self._cut(done)

    def follow(self, events: list[Event]) -> Cuts:
        """Return the first cuts."""
        cuts = self._cut(events)
        for event in events:
            if event.id in cuts and (tails := self._tails_of(event)):
                # The second cut must still overlap the first.
                lacking = min(margin_of(event) - cuts[event.id].after(event), tails.depth // 2)
                if lacking > 0:
                    self._wait(tails, tails.count(event.series) + lacking, without_shapes(event))
        return cuts

    def finish(self) -> Cuts:
        """Return the second cuts that no more points will complete."""
        waiting, self._waiting = self._waiting, defaultdict(list)
        return self._cut(event for entries in waiting.values() for _, event in entries)

    def keep(self, held: Container[str]) -> None:
        """Forget all other series."""
        for tails in self._tails.values():
            tails.keep(held)

    def latest(self, event: Event) -> Samples | None:
        """Return all that is at hand of the event's series."""
        tails = self._tails_of(event)
        return tails.samples(event.series, event.start_time is not None) if tails else None

    def others(self, event: Event, most: int) -> list[Samples]:
        """Return what is at hand of some other series with as many channels."""
        if (tails := self._tails_of(event)) is None:
            return []
        names = islice((name for name in tails if name != event.series), most)
        return [tails.samples(name, event.start_time is not None) for name in names]

    def _tails_of(self, event: Event) -> SeriesTails | None:
        return next((tails for tails in self._tails.values() if event.series in tails), None)

    def _wait(self, tails: SeriesTails, due: int, event: Event) -> None:
        tails.remind(event.series, due)
        self._waiting[event.series].append((due, event))
        if len(self._waiting) > MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]

    def _cut(self, events: Iterable[Event]) -> Cuts:
        cuts, series, latest = {}, None, None
        for event in sorted(events, key=lambda event: event.series):
            if event.series != series:
                series, latest = event.series, self.latest(event)
            if latest and len((cut := latest.around(event)).x):
                cuts[event.id] = cut.copy()  # a view would hold on to a whole chunk
        return cuts
