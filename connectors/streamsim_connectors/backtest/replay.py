"""Runs a rule over a history at several thresholds, and counts what each reports."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from streamsim import Event, Monitor, Novelty, NoveltyRule
from streamsim.kernels.core.jit import Floats
from streamsim.monitor.rules.registry import Rule
from streamsim_connectors.backtest.labels import Label, moments_of
from streamsim_connectors.backtest.thresholds import Dial, best_cut, natural_cut
from streamsim_connectors.files import Series

_DAY = 86_400
_POINTS_AT_ONCE = 1 << 15

# Columns of an array of events: the two ends, as times or positions, and the match's cost.
_START, _END, _COST = range(3)


class Outcome(msgspec.Struct, omit_defaults=True):
    """What one threshold would have reported. Figures that cannot be known are None."""

    rule: str
    option: str
    threshold: float
    events: int
    per_day: float | None = None
    per_10000_points: float | None = None
    precision: float | None = None
    recall: float | None = None
    current: bool = False
    suggested: bool = False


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
        self.rule, self._options, self._dial = rule, options, Dial.of(rule)
        self.history = {
            name: series
            for name, series in history.items()
            if rule.pattern.matches(name) and series.values[0].size == rule.channels
        }
        self.points = sum(len(series.values) for series in self.history.values())
        self.dropped = 0
        self.warm_up = Novelty(rule.window).warm_up if isinstance(rule, NoveltyRule) else 0
        self.too_short = sum(len(each.values) <= self.warm_up for each in self.history.values())
        spans: dict[str, list[tuple[float, float]]] = {name: [] for name in self.history}
        for label in labels:
            if label.series in spans and label.rule in (None, rule.name):
                spans[label.series].append((label.start, label.end))
        self._labels = {
            name: np.reshape(spans[name], (-1, 2))
            + np.array([-1, 1]) * tolerance * _spacing(series)
            for name, series in self.history.items()
        }
        self.labels = sum(map(len, spans.values()))

    def outcomes(self, progress: Callable[[int], None]) -> list[Outcome]:
        """Try a ladder of thresholds, strictest first. `progress` is told of points done."""
        dial, suggested = self._dial, None
        if self.rule.kind == "match":
            suggested = self._suggest(self._run([dial.probe], lambda done: None)[0])
        thresholds = {*dial.ladder(), dial.current if suggested is None else suggested}
        ladder = sorted(thresholds, reverse=dial.higher_is_stricter)
        runs = zip(ladder, self._run(ladder, progress), strict=True)
        return [
            self._outcome(threshold, events, threshold == suggested) for threshold, events in runs
        ]

    def _run(
        self, thresholds: list[float], progress: Callable[[int], None]
    ) -> list[dict[str, Floats]]:
        """Take one series at a time, so that only one's state is ever in memory."""
        option = self._dial.option
        rules = [
            self.rule.replace(name=str(at), **{option: value})
            for at, value in enumerate(thresholds)
        ]
        found: list[dict[str, Floats]] = [{} for _ in rules]
        self.dropped = 0
        for name, (values, times) in self.history.items():
            monitor, events = Monitor(rules, **self._options), []
            for begin in range(0, len(values), _POINTS_AT_ONCE):
                part = slice(begin, begin + _POINTS_AT_ONCE)
                events += monitor.extend(name, values[part], None if times is None else times[part])
                progress(len(values[part]))
            events += monitor.flush()
            self.dropped += monitor.stats.late + monitor.stats.wild
            for rule, by_series in zip(rules, found, strict=True):
                rows = [self._row(event) for event in events if event.rule == rule.name]
                by_series[name] = np.reshape(rows, (-1, 3))
        return found

    def _row(self, event: Event) -> tuple[float, float, float]:
        measures = {"min_correlation": event.correlation, "min_fraction": event.score}
        cost = self._dial.cost(measures.get(self._dial.option, event.distance) or 0.0)
        if event.start_time is None or event.end_time is None:
            return event.start, event.end - 1, cost
        return event.start_time, event.end_time, cost

    def _compare(self, events: dict[str, Floats]) -> tuple[Floats, Floats]:
        """Return the cost of each event that touches a label, and the least on each label."""
        hit_costs, label_costs = [], []
        for name, rows in events.items():
            rows, spans = rows[np.argsort(rows[:, _START])], self._labels[name]
            hit = np.zeros(len(rows), bool)
            firsts = np.searchsorted(np.maximum.accumulate(rows[:, _END]), spans[:, 0])
            stops = np.searchsorted(rows[:, _START], spans[:, 1], "right")
            for first, stop, start in zip(firsts, stops, spans[:, 0], strict=True):
                touching = rows[first:stop, _END] >= start
                hit[first:stop] |= touching
                label_costs.append(rows[first:stop, _COST][touching].min(initial=np.inf))
            hit_costs.append(rows[hit, _COST])
        return np.concatenate(hit_costs), np.array(label_costs)

    def _suggest(self, events: dict[str, Floats]) -> float | None:
        costs = np.concatenate([rows[:, _COST] for rows in events.values()])
        gap = best_cut(costs, *self._compare(events)) if self.labels else natural_cut(costs)
        return None if gap is None else self._dial.between(*gap)

    def _outcome(self, threshold: float, events: dict[str, Floats], suggested: bool) -> Outcome:
        count, dial = sum(map(len, events.values())), self._dial
        outcome = Outcome(self.rule.name, dial.option, threshold, count)
        outcome.current, outcome.suggested = threshold == dial.current, suggested
        if self.days:
            outcome.per_day = count / self.days
        else:
            outcome.per_10000_points = 10_000 * count / self.points
        if self.labels:
            hit_costs, label_costs = self._compare(events)
            outcome.precision = len(hit_costs) / count if count else None
            outcome.recall = float(np.isfinite(label_costs).mean())
        return outcome

    @property
    def days(self) -> float:
        """From the first point of any watched series to the last, or 0 without times."""
        ends = [times[[0, -1]] for _, times in self.history.values() if times is not None]
        return float(np.ptp(ends)) / _DAY if ends else 0.0


def _spacing(series: Series) -> float:
    steps = np.diff(moments_of(series))
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
