"""The rule that pages when a series stops, or sends only nulls."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Self

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record
from streamsim.kernels.silence import review, scan, state
from streamsim.monitor.events import RESOLVED, Event
from streamsim.monitor.rules.base import Rule, Strictness
from streamsim.monitor.rules.runner import CausedEvent, Finding, RowFinding, RuleScope, Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.online.arrays import Rows, load_into
from streamsim.time_text import format_duration, format_time
from streamsim.times import to_duration

_CHANGES = {state.STOPPED: "stopped", state.NULLS: "nulls", state.RECOVERED: "recovered"}
_LAST = 1 << 30  # among the events that one point causes


class SilenceRule(Rule):
    """Pages when a series stops or sends only nulls, and says when it is back.

    A series has stopped once the others have gone on without it, or `Monitor.advance_to` says that
    its time has passed. A feed that stalls gives one event, and not one for each series.

    Args:
        name: What its events call it.
        after: How long a silence may last, as in "10m". By default each series learns its own:
            five times its spacing or three times its longest usual gap, and at least five minutes.
        series: A name, a pattern such as `"bed-*"`, a selector or a list. By default, all.
        channels: How many values each point has. A point is null if all of them are missing.
        transform: Watch the "diff", "rate" or "log" of the values in their place.

    Example:
        >>> from streamsim import Monitor
        >>> monitor = Monitor([SilenceRule("quiet", after="1m")])
        >>> monitor.extend("pump-1", [3, 4, 3], [0, 10, 20])
        []
        >>> [event] = monitor.advance_to(100)
        >>> event.kind, event.change, event.onset_time
        ('silence', 'stopped', 20.0)
    """

    kind = "silence"
    uses_time = True

    def __init__(
        self,
        name: str,
        after: float | str | timedelta | None = None,
        *,
        series: str | Sequence[str] | None = None,
        channels: int = 1,
        transform: str | None = None,
    ) -> None:
        self.after = None if after is None else to_duration(after, "after", 1e-3)
        self.warm_up = scan.WARM_UP if after is None else 0
        settings = {"after": self.after}
        super().__init__(name, settings, series=series, channels=channels, transform=transform)

    def strictness(self) -> Strictness | None:
        return Strictness("after", self.after, bounds=(1e-3, math.inf)) if self.after else None

    @classmethod
    def describe(cls, event: Event) -> str:
        """Say since when, as in `no points for 5 min, since 2024-01-01 12:00:00`."""
        details = event.details or {}
        words = "only nulls" if event.change == "nulls" else "no points"
        if "seconds" in details:
            words += f" for {format_duration(details['seconds'])},"
        time = event.onset_time
        since = f"row {event.onset}" if time is None else format_time(time, event.time_style)
        words += f" since {since}"
        others = details.get("others")
        return words + (f"; {others:,} more series stopped with it" if others else "")

    def runner(self, rules: Sequence[Self], index: SeriesIndex) -> Runner[Any]:
        return SilenceRunner(self, index)


class SilenceRunner(Runner[RuleScope]):
    """Its findings carry their own positions and times, which may be of any age.

    A finding falls due at a point of the batch, which may be another series'.
    """

    def __init__(self, rule: SilenceRule, index: SeriesIndex) -> None:
        super().__init__([rule], index, 0)
        self._after = math.nan if rule.after is None else rule.after
        self._rows, self._feeds = Rows(series=((), state.SERIES)), state.new_feed()
        self._reports, self._arrivals = np.empty(0, state.REPORT), np.empty(0, np.int64)

    def reset(self, row: int) -> None:
        self._rows.grow(row + 1)
        if rate := self._rows["series"]["rate"][row]:
            self._feeds["rate"] -= rate
            self._feeds["expected"] -= 1
        if self._feeds["turn_row"][0] == row:
            self._feeds["turn_row"] = -1
        self._rows.clear(row)

    def add_rows(self, rows: range) -> None:
        self._rows.grow(rows.stop)

    def row_bytes(self) -> int:
        return self._rows.row_bytes + state.REPORT.itemsize

    def keep_rows(self, rows: Sequence[int]) -> None:
        self._rows.keep(rows)
        rates, turn = self._rows["series"]["rate"], self._feeds["turn_row"].item()
        self._feeds["rate"], self._feeds["expected"] = math.fsum(rates), np.count_nonzero(rates)
        self._feeds["turn_row"] = rows.index(turn) if turn in rows else -1

    def advance(
        self, runs: Ints, samples: Floats, arrivals: Ints, shapes: bool
    ) -> list[CausedEvent]:
        self._arrivals = arrivals
        return [
            CausedEvent(found.finding.due, _LAST, self.publish(*found, shapes))
            for found in self.scan(*self.own_samples(runs, samples))
        ]

    def scan(self, runs: Ints, samples: Floats) -> list[RowFinding]:
        # A sample can open and end an incident, and a series can go missing between two points.
        fleet = self._fleet(2 * (runs.item(-1) if len(runs) else 0) + len(self._arrivals))
        scan.scan(fleet, self._arrivals, self._rows_by_slot, runs, samples)
        return self._findings()

    def load_kernels(self) -> None:
        review.pass_time(
            self._fleet(0)._replace(series=np.empty(0, state.SERIES), feeds=state.new_feed()), 0.0
        )

    def pass_time(self, time: float) -> list[RowFinding]:
        review.pass_time(self._fleet(0), time)
        return self._findings()

    def _fleet(self, more_reports: int) -> state.Fleet:
        if len(self._reports) < (most := self._rows.count + more_reports):
            self._reports = np.empty(2 * most, state.REPORT)
        series = self._rows["series"][: self._rows.count]
        return state.Fleet(series, self._feeds, self._reports, self._after)

    def _findings(self) -> list[RowFinding]:
        if not (count := self._feeds["reported"].item()):
            return []
        self._feeds["reported"] = 0
        names, reports = state.REPORT.names or (), self._reports[:count].tolist()
        return [self._finding(dict(zip(names, each, strict=True))) for each in reports]

    def _finding(self, report: dict[str, Any]) -> RowFinding:
        ended, timed = report["change"] == state.RECOVERED, report["timed"]
        details = {"seconds": max(report["moment"] - report["good_moment"], 0.0)} if timed else {}
        details |= {"others": report["others"]} if report["others"] else {}
        fields = {"change": _CHANGES[report["change"]], "details": details or None}
        at = (report["position"], report["moment"]) if ended else None
        return self._about(report["row"], report, at, fields, report["point"])

    def _about(
        self, row: int, last: Record, at: tuple[int, float] | None, fields: dict[str, Any], due: int
    ) -> RowFinding:
        """A page gives the last value's sample, and an end the sample `at` which it came."""
        position, moment = int(last["good_position"]), float(last["good_moment"])
        fields |= {"onset": position, "onset_time": moment if last["timed"] else None}
        fields["incident"] = self.event_id(row, self.rules[0], [position, moment])
        fields["id"], fields["kind"] = fields["incident"], self.rules[0].kind
        if at:
            fields["id"] = self.event_id(row, self.rules[0], [position, moment, RESOLVED])
            fields["kind"], (position, moment) = RESOLVED, at
        fields["start_time"] = fields["end_time"] = moment if last["timed"] else None
        return RowFinding(row, self.rules[0], Finding(due, position, position + 1, fields))

    def publish(self, row: int, rule: RuleScope, finding: Finding, shapes: bool) -> Event:
        return Event(
            rule=rule.name,
            series=self.index.names[self.slots[row]],
            start=finding.start,
            end=finding.end,
            transform=rule.transform,
            **finding.fields,
        )

    def release(self, row: int) -> list[RowFinding]:
        return []

    def holding_rows(self) -> list[int]:
        return []

    def abandon(self, row: int) -> list[RowFinding]:
        one = self._rows["series"][row]
        if one["told"] != state.OPEN:
            return []
        at = int(one["next_position"]) - 1, float(one["moment"])
        return [self._about(row, one, at, {"change": "unwatched"}, 0)]

    def dump_state(self) -> Any:
        return {"feed": self._feeds, **self._rows.dump()}

    def load_state(self, stored: Any) -> None:
        load_into(self._feeds, stored.pop("feed"))
        self._rows.load(stored)
