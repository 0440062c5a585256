"""The passage of series from their history, which nobody hears of, to their live points."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time.units import LARGEST_SECONDS
from streamsim.monitor.events import Event
from streamsim.monitor.migrations import Versioned
from streamsim.times import to_seconds_array

_SAME_TIME = 1e-6  # seconds; history and live data may work a time out in different ways
_TIME_TO_RETURN = 300.0  # seconds, in which a series that was silent may yet come
_OLDEST_SILENCE = 86400.0  # seconds; a series that stopped before then was retired


class Handover(Versioned):
    """Drops the events of history, and keeps the pages of open incidents until they matter."""

    def __init__(self) -> None:
        self.learning: set[str] = set()  # series whose history may go on
        self.ends: dict[str, float] = {}  # the history's last time, until a live point passes it
        self.lengths: dict[str, int] = {}  # the position of each learnt series' first live sample
        # By series and rule: an open incident's first page, and its latest if it had more.
        self.unheard: dict[str, dict[str, list[Event]]] = {}
        self.counts: Counter[str] = Counter()  # what the history added to the clock's tally
        self.overlapping = 0
        self.live_since: float | None = None  # the streams' time when the history had ended
        self.used = self.in_history = False

    def concerns(self, names: Iterable[str]) -> bool:
        return any(some and not some.keys().isdisjoint(names) for some in (self.ends, self.unheard))

    def renew(self, names: Iterable[str]) -> None:
        """Call when names are admitted: their positions count from 0 again."""
        for name in names if self.used else ():
            self.lengths.pop(name, None)
            self.unheard.pop(name, None)

    def keep_rules(self, kept: Container[str]) -> None:
        for series, pages in list(self.unheard.items()):
            for rule in [rule for rule in pages if rule not in kept]:
                self.release(series, rule)

    def screen(self, events: list[Event]) -> Iterator[Event]:
        """Yield the events that someone should hear of."""
        for event in events:
            held = self.unheard.get(event.series, {}).get(event.rule, [])
            learning = event.series in self.learning
            if held and not event.is_trouble:
                self.release(event.series, event.rule)
            elif event.incident and event.is_trouble and (self.in_history or self._is_gap(event)):
                if not learning:  # while others take their history, it may seem to be silent
                    self.lengths[event.series] = max(event.end, self.lengths.get(event.series, 0))
                self.unheard.setdefault(event.series, {})[event.rule] = [*held[:1], event]
            elif not learning:
                yield from self.release(event.series, event.rule) if held else ()
                yield event

    def _is_gap(self, page: Event) -> bool:
        """A page about no live sample may tell of nothing but the gap after the history."""
        return page.end <= self.lengths.get(page.series, -1)

    def release(self, series: str, rule: str) -> list[Event]:
        pages = self.unheard[series].pop(rule)
        if not self.unheard[series]:
            del self.unheard[series]
        return pages

    def silences(self, rules: Iterable[str], time: float) -> list[Event]:
        """Release the recent pages of these rules, for which no point will come to decide."""
        if self.live_since is None:
            self.live_since = time
        if time - self.live_since < _TIME_TO_RETURN:
            return []
        due = [
            (series, rule)
            for rule in rules
            for series, pages in self.unheard.items()
            if rule in pages and time - (pages[rule][0].end_time or 0.0) < _OLDEST_SILENCE
        ]
        return [page for each in sorted(due) for page in self.release(*each)]

    def sift(self, names: Sequence[str], codes: Ints, times: Floats) -> NDArray[np.intp]:
        """Return the points to take: a series' first past its history, and all that follow."""
        ends = np.array([self.ends.get(name, -np.inf) for name in names])[codes]
        # A clock that has counted past the largest seconds does not change its unit by size.
        seconds = np.where(ends < LARGEST_SECONDS, to_seconds_array(times), times)
        past = np.flatnonzero(~(seconds <= ends + _SAME_TIME))
        firsts = np.full(len(names), len(codes))
        np.minimum.at(firsts, codes[past], past)
        for code in np.flatnonzero(firsts < len(codes)).tolist():
            self.ends.pop(names[code], None)
        if self.live_since is None and len(timed := past[np.isfinite(seconds[past] + ends[past])]):
            self.live_since = seconds.item(timed[0])
        taken = np.flatnonzero(np.arange(len(codes)) >= firsts[codes])
        self.overlapping += len(codes) - len(taken)
        return taken

    def dump(self) -> dict[str, Any]:
        stored = vars(self) | {"learning": sorted(self.learning), "counts": dict(self.counts)}
        return stored | {"unheard": msgspec.msgpack.encode(self.unheard)}

    def load(self, stored: dict[str, Any]) -> None:
        self.learning, self.counts = set(stored["learning"]), Counter(stored["counts"])
        self.ends, self.lengths = stored["ends"], stored["lengths"]
        unheard = dict[str, dict[str, list[Event]]]
        self.unheard = msgspec.msgpack.decode(stored["unheard"], type=unheard)
        self.overlapping, self.used = stored["overlapping"], True
        self.live_since = stored["live_since"]
