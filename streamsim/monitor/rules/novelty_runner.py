"""Runs a novelty rule over its series in one bank, and turns the bank's reports into events."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, Self

import msgspec
import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import ROW
from streamsim.kernels.time.arrival import CAUSE, TIME
from streamsim.labels import COUNTER, GAUGE, TYPE_LABEL, parse_series
from streamsim.monitor.events import RESOLVED, Event, Span
from streamsim.monitor.migrations import novelty_1
from streamsim.monitor.recent_samples import thinned
from streamsim.monitor.rules.novelty_excuses import Excuse, MarkedSeries
from streamsim.monitor.rules.novelty_marks import Mark
from streamsim.monitor.rules.runner import Finding, RowFinding, RuleScope, Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.online.arrays import Rows
from streamsim.online.matching.template import correlation_of
from streamsim.online.novelty.bank import NoveltyBank, load_search
from streamsim.online.novelty.report import Report
from streamsim.online.novelty.settings import Options

_ID_BYTES = 12
_COUNTER_ENDINGS = "_total", "_bucket"  # by Prometheus' convention; gauges often end in _count


class NoveltyScope(RuleScope, Protocol):
    marks: dict[str, list[Mark]]  # by series


class NoveltyRunner(Runner[NoveltyScope]):
    """Reports each page at once, so it never holds anything back."""

    migrations = (novelty_1.replay,)
    uses_threads = True

    def __init__(
        self, rule: NoveltyScope, index: SeriesIndex, options: Options, channel_names: Sequence[str]
    ) -> None:
        super().__init__([rule], index, options.longest_window)
        self._bank, self._channel_names = NoveltyBank(options), channel_names
        # Of the page that opened each row's latest incident: what the incident's end repeats.
        self._openings = Rows(
            id=((_ID_BYTES,), np.uint8),
            onset=((), np.int64),
            onset_time=((), np.float64),
            expected=((2,), np.float64),
            ranks=((self.channels,), np.uint16),  # each channel's place in `channels` from 1, or 0
        )
        self._marked: dict[int, MarkedSeries] = {}  # by row

    def admit(self, slots: Sequence[int]) -> None:
        super().admit(slots)
        for slot in slots:
            if (row := self.row_of(slot)) >= 0:
                self._declare(row, *parse_series(self.index.names[slot]))
                if marks := self.rules[0].marks.get(self.index.names[slot]):
                    self._marked[row] = MarkedSeries(marks)

    def revise(self, rule: NoveltyScope) -> None:
        super().revise(rule)
        self._take_marks(self._excuses())

    def _excuses(self) -> dict[int, Excuse]:
        return {row: each.excuse for row, each in sorted(self._marked.items()) if each.excuse}

    def _take_marks(self, excuses: dict[int, Excuse]) -> None:
        self._marked = {
            row: MarkedSeries(marks, excuses.get(row))
            for name, marks in self.rules[0].marks.items()
            if name in self.index.slots and (row := self.row_of(self.index.slots[name])) >= 0
        }

    def _declare(self, row: int, name: str, labels: dict[str, str]) -> None:
        if (declared := labels.get(TYPE_LABEL)) in (COUNTER, GAUGE):
            self._bank.declare(row, declared == COUNTER, is_certain=True)
        elif labels and name.endswith(_COUNTER_ENDINGS) and "." not in name:
            self._bank.declare(row, True, is_certain=False)

    def reset(self, row: int) -> None:
        if row == 0 and self._bank.retained:
            load_search()
        self._bank.reset(row)
        self._openings.grow(row + 1)
        self._marked.pop(row, None)

    def row_bytes(self) -> int:
        return self._bank.rows.row_bytes + self._openings.row_bytes

    def keep_rows(self, rows: Sequence[int]) -> None:
        self._bank.keep(rows)
        self._openings.keep(rows)
        old = self._marked
        self._marked = {new: old[row] for new, row in enumerate(rows) if row in old}

    def learn(self, row: int, samples: Floats) -> None:
        """Give a new row its past, as `scan` takes it. That raises no event, now or later."""
        self.reset(row)
        self.recent.rows.grow(row + 1)
        runs = np.array([[row, 0, samples.shape[1]]])
        list(self._bank.advance(runs, samples[: self.channels], samples[TIME:CAUSE]))
        self._bank.drop_incident(row)
        self.recent.record(runs, samples)

    def scan(self, runs: Ints, samples: Floats) -> list[RowFinding]:
        return [
            self._page(report) if report.is_page else self._end(report)
            for report in self._reports(runs, samples[: self.channels], samples[TIME:CAUSE])
        ]

    def _reports(self, runs: Ints, samples: Floats, stamps: Floats) -> Iterator[Report]:
        if self._marked:
            is_marked = np.array([row in self._marked for row in runs[:, ROW].tolist()])
            for run in runs[is_marked].tolist():
                yield from self._marked[run[ROW]].advance(self._bank, run, samples, stamps)
            runs = runs[~is_marked]
        yield from self._bank.advance(runs, samples, stamps)

    @contextmanager
    def borrowing(self, owner: Self) -> Iterator[None]:
        self._marked = owner._marked
        with self._bank.borrowing(owner._bank), self._openings.borrowing(owner._openings):
            yield

    def _page(self, page: Report) -> RowFinding:
        row, openings = page.row, self._openings
        if page.stage == "opened":
            openings["onset"][row] = page.onset_position
            openings["onset_time"][row] = page.onset_time
            openings["expected"][row] = page.low, page.high
            openings["ranks"][row] = 0
            openings["ranks"][row, page.channels] = np.arange(len(page.channels)) + 1
        fields = self._facts(
            page.onset_position, page.onset_time, page.low, page.high, page.channels
        )
        fields |= {"stage": page.stage, "change": page.change, "score": page.score}
        fields |= {"window": page.window, "value": page.value, "counter": page.is_rate or None}
        if neighbor := self._bank.neighbor(page):
            fields["distance"] = neighbor.distance
            fields["neighbor"] = self._retained_span(row, neighbor.start, page.window)
            if page.normalized:
                fields["correlation"] = correlation_of(neighbor.distance**2, page.window)
        finding = Finding(page.end, page.end - page.window, page.end, fields)
        return RowFinding(row, self.rules[0], finding)

    def _end(self, end: Report) -> RowFinding:
        counter = end.is_rate or None
        return self._ending(end.row, end.end, change=end.stage, value=end.value, counter=counter)

    def _ending(self, row: int, seen: int, **fields: Any) -> RowFinding:
        openings = self._openings
        ranks, (low, high) = openings["ranks"][row], openings["expected"][row].tolist()
        channels = sorted(np.flatnonzero(ranks).tolist(), key=ranks.item)
        onset, time = openings["onset"].item(row), openings["onset_time"].item(row)
        fields |= self._facts(onset, time, low, high, channels)
        return RowFinding(row, self.rules[0], Finding(seen, seen - 1, seen, fields))

    def _facts(
        self, onset: int, time: float, low: float, high: float, channels: Sequence[int]
    ) -> dict[str, Any]:
        return {
            "onset": onset,
            "onset_time": _or_none(time),
            "expected": (low, high) if math.isfinite(high - low) else None,
            "channels": list(channels) if self.channels > 1 or self._channel_names else None,
        }

    def _retained_span(self, row: int, start: int, length: int) -> Span:
        bank, end = self._bank, start + length
        start_time, first = bank.stamps(row, start)
        end_time, last = bank.stamps(row, end - 1)
        return Span(
            start=first,
            end=last + 1,
            start_time=_or_none(start_time),
            end_time=_or_none(end_time),
            # Rates would not compare with the event's own values, which are readings.
            values=None if bank.has_rates(row) else thinned(bank.samples(row, start, end).T),
        )

    def publish(self, row: int, rule: RuleScope, finding: Finding, shapes: bool) -> Event | None:
        event = super().publish(row, rule, finding, shapes)
        assert event is not None
        # The window alone is not unique: filled samples share a position, and so may an end.
        identity = msgspec.msgpack.encode((event.id, finding.due, event.stage, event.change))
        digest = hashlib.blake2b(identity, digest_size=_ID_BYTES).digest()
        if event.stage == "opened":
            self._openings["id"][row] = list(digest)
        event.id, event.incident = digest.hex(), self._openings["id"][row].tobytes().hex()
        if event.stage is None:
            event.kind = RESOLVED
        if event.neighbor and not shapes:
            event.neighbor.values = None
        event.name_channels(self._channel_names)
        return event

    def release(self, row: int) -> list[RowFinding]:
        return []

    def holding_rows(self) -> list[int]:
        return []

    def abandon(self, row: int) -> list[RowFinding]:
        if not self._bank.is_open(row):
            return []
        return [self._ending(row, self._bank.seen(row), change="unwatched")]

    def is_ongoing(self, row: int, page: Event, fresh: int) -> bool:
        if page.change not in ("level", "routine"):
            return self._bank.is_alerting(row)
        # The score of a shift fades as the level is followed, so it is held against the old range.
        low, high = self._openings["expected"][row].tolist()
        away = self._bank.is_away(row, fresh, page.window or 1, low, high)
        return away or self._bank.is_alerting(row, fresh)

    def dump_state(self) -> Any:
        excuses = msgspec.msgpack.encode(self._excuses())
        return {
            "bank": self._bank.rows.dump(),
            "openings": self._openings.dump(),
            "excuses": excuses,
        }

    def load_state(self, stored: Any) -> None:
        self._bank.load(stored["bank"])
        self._openings.load(stored["openings"])
        self._take_marks(msgspec.msgpack.decode(stored["excuses"], type=dict[int, Excuse]))


def _or_none(time: float) -> float | None:
    return None if math.isnan(time) else time
