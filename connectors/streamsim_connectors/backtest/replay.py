"""Runs a rule over a history at several thresholds, and counts what each reports."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import islice
from operator import attrgetter
from typing import Any, cast

import msgspec
import numpy as np

from streamsim import Event, MatchRule, Monitor
from streamsim.kernels.core.jit import Floats, Records
from streamsim.limits import MAX_SERIES
from streamsim.monitor.memory import UNLIMITED
from streamsim.monitor.rules.base import Rule, Strictness
from streamsim.monitor.rules.threaded_scan import FEWEST_SAMPLES, MOST_SCAN_THREADS
from streamsim.workers import thread_count
from streamsim_connectors.backtest.counter_examples import (
    CounterExample,
    MatchSample,
    choose,
    with_more,
)
from streamsim_connectors.backtest.labels import Label, moments_of
from streamsim_connectors.backtest.thresholds import CostScale, best_cut, ladder, natural_cut
from streamsim_connectors.files import Series
from streamsim_connectors.files.loading import end_to_end

_DAY = 86_400
_NO_SPANS = np.empty((0, 2))
_POINTS_AT_ONCE = 1 << 18
_GROUP_BYTES = 32 << 20
_TURNS = 8  # groups for each thread, so that none is left to finish long after the others

# An event's two ends, as times or positions, and the field that the threshold applies to.
_EVENT = np.dtype([("start", "f8"), ("end", "f8"), ("fit", "f8")])


class Correction(msgspec.Struct):
    """What a rule would have reported with some more counter-examples."""

    unless: list[CounterExample]
    events: int
    precision: float | None
    recall: float | None


class Outcome(msgspec.Struct, omit_defaults=True):
    """What one threshold would have reported. Figures that cannot be known are None."""

    rule: str
    option: str | None
    threshold: float | None
    events: int
    per_day: float | None = None
    per_10000_points: float | None = None
    precision: float | None = None
    recall: float | None = None
    current: bool = False
    suggested: bool = False
    corrected: Correction | None = None


class Replay:
    """One rule and the series that it watches. `tolerance` widens each label, in samples."""

    def __init__(
        self,
        rule: Rule,
        options: dict[str, Any],
        history: dict[str, Series],
        labels: Sequence[Label],
        tolerance: int,
    ) -> None:
        self.rule, self._options, self.strictness = rule, options, rule.strictness()
        self.history = {
            name: series
            for name, series in history.items()
            if rule.pattern.matches(name) and math.prod(series.values.shape[1:]) == rule.channels
        }
        self.points = sum(len(series.values) for series in self.history.values())
        self.dropped = 0
        self.too_short = sum(len(each.values) <= rule.warm_up for each in self.history.values())
        spans: dict[str, list[tuple[float, float]]] = {}
        for label in labels:
            if label.series in self.history and label.rule in (None, rule.name):
                spans.setdefault(label.series, []).append((label.start, label.end))
        self._labels = {
            name: np.array(own) + np.array([-1, 1]) * tolerance * _spacing(self.history[name])
            for name, own in spans.items()
        }
        self.labels = sum(map(len, spans.values()))

    def outcomes(self, progress: Callable[[int], None]) -> list[Outcome]:
        """Try a ladder of thresholds, strictest first. `progress` is told of points done."""
        if (strictness := self.strictness) is None:
            return [self._outcome(None, self._run([{}], progress)[0], False)]
        suggested = self._suggest(strictness) if strictness.event_field else None
        values = ladder(strictness) | {strictness.value if suggested is None else suggested}
        thresholds = sorted(values, reverse=strictness.higher_is_stricter)
        runs = self._run([{strictness.option: value} for value in thresholds], progress)
        outcomes = [
            self._outcome(threshold, events, threshold == suggested)
            for threshold, events in zip(thresholds, runs, strict=True)
        ]
        current = next(outcome for outcome in outcomes if outcome.current)
        if self.rule.kind == MatchRule.kind and current.recall and current.precision != 1:
            current.corrected = self._correct(cast(MatchRule, self.rule), current.recall)
        return outcomes

    def _correct(self, rule: MatchRule, recall: float) -> Correction | None:
        true, false = MatchSample(), MatchSample()

        def sort(event: Event) -> None:
            (start, end, _), spans = self._row(event), self._labels.get(event.series, _NO_SPANS)
            (true if ((spans[:, 0] <= end) & (start <= spans[:, 1])).any() else false).add(event)

        self._run([{}], lambda done: None, sort)
        if not (chosen := choose(rule, true, false, recall)):
            return None
        [events] = self._run([{"unless": with_more(rule, chosen).unless}], lambda done: None)
        outcome = self._outcome(None, events, False)
        return Correction(chosen, outcome.events, outcome.precision, outcome.recall)

    def _run(
        self,
        variants: list[dict[str, Any]],
        progress: Callable[[int], None],
        inspect: Callable[[Event], None] | None = None,
    ) -> list[dict[str, Records]]:
        """Return each variant's events, by series. `inspect` is given each, with its values."""
        rules = [self.rule.replace(name=str(at), **each) for at, each in enumerate(variants)]
        found: list[dict[str, list[Any]]] = [{} for _ in rules]
        self.dropped = 0
        # The limits are for all rules together, and a group of series is small enough.
        limits: dict[str, Any] = {"max_memory": UNLIMITED, "max_series": MAX_SERIES}
        limits["shapes"] = bool(inspect)
        new_monitor = partial(Monitor, rules, **self._options | limits)
        # Threads would shuffle what is inspected, and short series are mostly Python's work.
        is_divided = not inspect and self.points >= FEWEST_SAMPLES * len(self.history)
        threads = min(thread_count(-1), MOST_SCAN_THREADS) if is_divided else 1
        lock, stopped = threading.Lock(), threading.Event()

        def replay(group: dict[str, Series]) -> None:
            monitor = new_monitor()
            for points, events in self._events(monitor, group):
                with lock:
                    for event in filter(attrgetter("is_trouble"), events):
                        rows = found[int(event.rule)].setdefault(event.series, [])
                        rows.append(self._row(event))
                        if inspect:
                            inspect(event)
                    progress(points)
                if stopped.is_set():
                    return
            with lock:
                self.dropped += monitor.stats.late + monitor.stats.wild

        with ThreadPoolExecutor(threads) as pool:
            try:
                list(pool.map(replay, self._groups(new_monitor().memory_needed(rules), threads)))
            finally:
                stopped.set()
        return [{name: np.array(each[name], _EVENT) for name in sorted(each)} for each in found]

    def _groups(self, series_bytes: int, threads: int) -> Iterator[dict[str, Series]]:
        """Yield few enough series at a time to bound their state, and to keep all threads busy."""
        size, remaining = len(self.history), iter(self.history.items())
        if not self.rule.uses_time:  # which judges each series by the others
            size = max(min(_GROUP_BYTES // series_bytes, size // (_TURNS * threads)), 1)
        while group := dict(islice(remaining, size)):
            yield group

    def _events(
        self, monitor: Monitor, group: dict[str, Series]
    ) -> Iterator[tuple[int, list[Event]]]:
        """Yield events, each time with the count of points that were taken."""
        points = end_to_end(group)
        if self.rule.uses_time and points.times is not None:
            points = points[points.times.argsort(kind="stable")]
        for begin in range(0, len(points), _POINTS_AT_ONCE):
            part = points[begin : begin + _POINTS_AT_ONCE]
            yield len(part), monitor.extend(part.series, part.values, part.times)
        if self.rule.uses_time and (end := monitor.time_reached(1)) is not None:
            yield 0, monitor.advance_to(end, rules_only=True)
        yield 0, monitor.flush()

    def _row(self, event: Event) -> tuple[float, float, float]:
        field = self.strictness.event_field if self.strictness else None
        fit = (field and getattr(event, field)) or 0.0
        if event.start_time is None or event.end_time is None:
            return event.start, event.end - 1, fit
        return event.start_time, event.end_time, fit

    def _compare(self, events: dict[str, Records]) -> tuple[Floats, Floats]:
        """Return the fit of each event that touches a label, and the least on each label."""
        hit_costs, label_costs = [], []
        for name, spans in self._labels.items():
            rows = events.get(name, np.empty(0, _EVENT))
            rows = rows[np.argsort(rows["start"])]
            hit = np.zeros(len(rows), bool)
            firsts = np.searchsorted(np.maximum.accumulate(rows["end"]), spans[:, 0])
            stops = np.searchsorted(rows["start"], spans[:, 1], "right")
            for first, stop, start in zip(firsts, stops, spans[:, 0], strict=True):
                touching = rows["end"][first:stop] >= start
                hit[first:stop] |= touching
                label_costs.append(rows["fit"][first:stop][touching].min(initial=np.inf))
            hit_costs.append(rows["fit"][hit])
        return np.concatenate(hit_costs), np.array(label_costs)

    def _suggest(self, strictness: Strictness) -> float | None:
        scale = CostScale(strictness)
        [events] = self._run([{strictness.option: scale.loosest}], lambda done: None)
        for rows in events.values():
            rows["fit"] = [scale.cost(fit) for fit in rows["fit"].tolist()]
        costs = np.concatenate([[], *(rows["fit"] for rows in events.values())])
        gap = best_cut(costs, *self._compare(events)) if self.labels else natural_cut(costs)
        return None if gap is None else scale.between(*gap)

    def _outcome(
        self, threshold: float | None, events: dict[str, Records], suggested: bool
    ) -> Outcome:
        count, strictness = sum(map(len, events.values())), self.strictness
        option = strictness.option if strictness else None
        outcome = Outcome(self.rule.name, option, threshold, count, suggested=suggested)
        outcome.current = strictness is None or threshold == strictness.value
        if self.days:
            outcome.per_day = count / self.days
        else:
            outcome.per_10000_points = 10_000 * count / self.points
        if self.labels:
            hit_costs, label_costs = self._compare(events)
            outcome.precision = len(hit_costs) / count if count else None
            outcome.recall = float(np.isfinite(label_costs).mean())
        return outcome

    @cached_property
    def days(self) -> float:
        """From the first point of any watched series to the last, or 0 without times."""
        ends = [
            (times.item(0), times.item(-1))
            for _, times in self.history.values()
            if times is not None
        ]
        return float(np.ptp(ends)) / _DAY if ends else 0.0


def _spacing(series: Series) -> float:
    steps = np.diff(moments_of(series))
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
