"""The rule that looks for a known shape, and the runner that such rules share."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Floats, Ints, Records
from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Rule, Strictness
from streamsim.monitor.rules.fitting import as_sampled, like_template
from streamsim.monitor.rules.ranking import Ranking
from streamsim.monitor.rules.runner import CausedEvent, RuleScope, Runner
from streamsim.monitor.rules.thresholds import window_strictness
from streamsim.monitor.series_index import SeriesIndex
from streamsim.online.matching.bank import Bank
from streamsim.online.matching.counter_examples import (
    WINDOWS_AT_ONCE,
    CounterExamples,
    checked_counter_examples,
)
from streamsim.online.matching.method import fields_of
from streamsim.online.matching.sampled import Sampled, stretched
from streamsim.online.matching.template import Template
from streamsim.validation import by_point

_EVENT_FIELDS = {"min_correlation": "correlation", "max_distance": "distance"}


class MatchRule(Rule):
    """Fires once for each occurrence of a template.

    Args:
        name: What its events call it.
        template: The shape, as `(points,)` or `(points, channels)`. A pandas or polars frame or
            series brings its own `spacing` and `channel_names`.
        min_correlation: How alike a window must be, from -1 to 1. For "euclidean", 0.9.
        max_distance: The threshold as a distance instead. Raw matching needs it.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.
        method: "euclidean", "dtw", "spring", "envelope", "bop" or "abba".
        unless: Counter-examples: windows that look like the template and are something else. A
            match is dropped if it matches one of them more closely. Each is all the samples of a
            false match, from its `start` to its `end`, in the template's units and channels. (An
            event's `values` are thinned above 256 points.) A running rule keeps its state when
            only this changes, so it can be added to, and undone, live.
        spacing: The time between the template's points. A monitor with another `step` resamples it.
        channel_names: Its channels' names. Where the input names its own, they are put in order.
        series: A name, a pattern such as `"bed-*"`, a selector or a list. By default, all.
        transform: Watch the "diff", "rate" or "log" of the values in their place.
        **options: `settle`, `cooldown`, `min_scale`, `max_scale`, and the method's own.

    Example:
        >>> from streamsim import Monitor
        >>> values = [2, 2, 3, 7, 3, 2, 2, 2, 4, 7, 3, 2, 2, 2]
        >>> monitor = Monitor([rule := MatchRule("spike", [0, 1, 5, 1, 0])])
        >>> [event.start for event in monitor.extend("pump-1", values)]
        [1, 7]
        >>> monitor.set_rules([rule.replace(unless=[*rule.unless, values[7:12]])])  # not this
        []
        >>> [event.start for event in monitor.extend("pump-2", values)]
        [1]
    """

    kind: ClassVar[str] = "match"
    revisable = ("unless", "spacing", "channel_names")

    def __init__(
        self,
        name: str,
        template: ArrayLike | Sampled,
        min_correlation: float | None = None,
        *,
        max_distance: float | None = None,
        normalize: bool = True,
        method: str = "euclidean",
        series: str | Sequence[str] | None = None,
        transform: str | None = None,
        unless: Iterable[ArrayLike | Sampled] = (),
        spacing: float | str | timedelta | None = None,
        channel_names: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        options.update(min_correlation=min_correlation, max_distance=max_distance)
        options.update(normalize=normalize, method=method)
        self.sampled = as_sampled(template, f"template {name!r}", spacing, channel_names)
        self.template = self._template(name, self.sampled.values, options)
        _, self.spacing, self.channel_names = self.sampled
        options.update(spacing=self.spacing, channel_names=list(self.channel_names) or None)
        options["template"] = by_point(self.template.values)
        windows = list(like_template(unless, self.sampled))
        self.counter_examples = checked_counter_examples(self.template, windows)
        self.unless = [by_point(example.values) for example in self.counter_examples]
        options["unless"] = [window.tolist() for window in self.unless] or None
        super().__init__(name, options, series=series, transform=transform)
        self.channels = self.template.channels

    def _template(self, name: str, values: ArrayLike, options: dict[str, Any]) -> Template:
        return Template(name, values, **options)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other settings. A new template brings its own spacing and names."""
        forgotten = dict.fromkeys(("spacing", "channel_names") if "template" in changes else ())
        return super().replace(**forgotten | changes)

    def fitted(self, spacing: float | None, channel_names: Sequence[str] = ()) -> Self:
        """Return the rule for series with this spacing, in seconds, and these channels.

        Its template and counter-examples are resampled and reordered, as far as it knows their
        `spacing` and `channel_names`. Options that count samples stay as they are.

        Raises:
            InputError: If too little of the shape would be left, or the names contradict its own.

        Example:
            >>> rule = MatchRule("wave", np.sin(np.arange(120) / 20), spacing="1s")
            >>> len(rule.fitted(5).to_dict()["template"])
            24
        """
        label, old = f"template {self.name!r}", self.sampled
        if (new := old.in_order_of(channel_names, label).at_spacing(spacing, label)) is old:
            return self
        ratio = len(new.values) / len(old.values)
        gain = 1 / ratio if self.transform == "diff" else 1  # a longer step has more change in it
        windows = (
            old._replace(values=each).in_order_of(channel_names, label) for each in self.unless
        )
        unless = [gain * stretched(each, round(len(each) * ratio)) for each, *_ in windows]
        return self.replace(template=new._replace(values=gain * new.values), unless=unless)

    def resolved_defaults(self) -> dict[str, Any]:
        return self.template.settings()

    def strictness(self) -> Strictness:
        option, value = self.template.method.threshold(self.template)
        strictness = window_strictness(option, value, option in self.defaulted)
        return strictness._replace(event_field=_EVENT_FIELDS.get(option, "score"))

    def ranking(self) -> Ranking | None:
        """Make what decides which occurrences are events, unless all are."""
        return None

    @property
    def sharing(self) -> Hashable:
        template = self.template
        if not template.method.windowed:
            return self
        scope = self.channels, self.pattern.patterns, self.transform
        return template.method, template.threshold.normalize, scope

    def runner(self, rules: Sequence[Self], index: SeriesIndex) -> Runner[Any]:
        return TemplateRunner(rules, index)


class TemplateRunner(Runner[MatchRule]):
    """Runs rules of one method, all in one kernel call."""

    uses_threads = True

    def __init__(self, rules: Sequence[MatchRule], index: SeriesIndex) -> None:
        self._rankings: dict[RuleScope, Ranking] = {}
        self._adopt(rules)
        super().__init__(rules, index, self._bank.lookback)

    def _adopt(self, rules: Sequence[MatchRule]) -> None:
        self.rules = tuple(rules)
        self._by_name = {rule.name: rule for rule in rules}
        self._bank = Bank([rule.template for rule in rules])
        self._rankings = {
            rule: ranking
            for rule in rules
            if (ranking := self._rankings.get(rule) or rule.ranking())
        }
        self._adopt_counter_examples()

    def _adopt_counter_examples(self) -> None:
        rules = (self._by_name[template.name] for template in self._bank.templates)
        self._counter_examples = {
            index: CounterExamples(rule.template, rule.counter_examples)
            for index, rule in enumerate(rules)
            if rule.counter_examples
        }

    def set_rules(self, rules: Sequence[MatchRule]) -> None:
        old, kept = self._bank, {rule.name for rule in {*rules} & {*self.rules}}
        self._adopt(rules)
        self._bank.inherit(old, kept)
        self.recent = self.recent.resized(self._bank.lookback + 1)

    def revise(self, rule: MatchRule) -> None:
        super().revise(rule)
        if ranking := self._rankings.pop(self._by_name[rule.name], None):
            self._rankings[rule] = ranking
        self._by_name[rule.name] = rule
        self._adopt_counter_examples()

    def reset(self, row: int) -> None:
        self._bank.grow(row + 1)
        self._bank.rows.clear(row)
        for ranking in self._rankings.values():
            ranking.forget(row)

    def add_rows(self, rows: range) -> None:
        self._bank.grow(rows.stop)

    def row_bytes(self) -> int:
        return self._bank.rows.row_bytes + sum(each.row_bytes for each in self._rankings.values())

    def keep_rows(self, rows: Sequence[int]) -> None:
        self._bank.rows.keep(rows)
        self._bank.grow(0)
        for ranking in self._rankings.values():
            ranking.keep(rows)

    def scan(self, runs: Ints, samples: Floats) -> list[Records]:
        found = self._bank.advance(runs, samples[: self.channels])
        if len(found) and self._counter_examples:
            self.recent.look_at(runs, samples)
            found = self._not_ruled_out(found)
        return [found] if len(found) else []

    def _not_ruled_out(self, reports: Records) -> Records:
        """Drop the matches that are closer to a counter-example."""
        dropped = np.zeros(len(reports), bool)
        for index in self._counter_examples.keys() & reports["template"].tolist():
            own = np.flatnonzero(reports["template"] == index)
            for part in np.split(own, range(WINDOWS_AT_ONCE, len(own), WINDOWS_AT_ONCE)):
                spans = fields_of(matches := reports[part], "row", "start", "end")
                windows = [self.recent.values(*span) for span in spans]
                dropped[part] = self._counter_examples[index].are_closer(windows, matches["cost"])
        return reports[~dropped]

    @contextmanager
    def borrowing(self, owner: Self) -> Iterator[None]:
        with (
            self._bank.rows.borrowing(owner._bank.rows, lambda: self._bank.grow(0)),
            self.recent.rows.borrowing(owner.recent.rows),
        ):
            yield

    def load_kernels(self) -> None:
        self._bank.load_kernels()

    def release(self, row: int) -> list[Records]:
        found = self._not_ruled_out(self._bank.flush(row))
        return [found] if len(found) else []

    def publish_all(self, found: list[Records], shapes: bool) -> list[CausedEvent]:
        return [caused for reports in found for caused in self._publish_reports(reports, shapes)]

    def _publish_reports(self, reports: Records, shapes: bool) -> Iterator[CausedEvent]:
        """Go by columns, since a signal can match its templates every few points."""
        # In order of time, the engine's sort has little left to do.
        reports = reports.take(np.lexsort((reports["due"], reports["row"])))
        rows, names, slots = reports["row"], self.index.names, self.slots
        for row, match, start, end, start_time, end_time, values, point, sample in zip(
            rows.tolist(),
            self._bank.method.describe(reports),
            *self.recent.spans(rows, reports["start"], reports["end"], shapes),
            *self.recent.causes(rows, reports["due"]),
            strict=True,
        ):
            rule = self._by_name[match.template]
            event = Event(
                id=self.event_id(row, rule, [start, end, start_time, match.distance]),
                kind=rule.kind,
                rule=rule.name,
                series=names[slots[row]],
                start=start,
                end=end,
                start_time=start_time,
                end_time=end_time,
                distance=match.distance,
                correlation=match.correlation,
                scale=match.scale,
                offset=match.offset,
                score=match.score,
                transform=rule.transform,
                values=values,
            )
            event.words = match.words  # Python passes a 16th keyword at twice the cost of all
            ranking = self._rankings and self._rankings.get(rule)
            if not ranking or ranking.enter(row, match, event):
                yield CausedEvent(point, sample, event)

    def nearest(self, rule: Rule, slot: int) -> list[Event]:
        row = self.row_of(slot)
        return self._rankings[rule].closest(row, self.recent.seen(row)) if row >= 0 else []

    def holding_rows(self) -> list[int]:
        rows: list[int] = self._bank.holding().tolist()
        return rows

    def dump_state(self) -> Any:
        rankings = {rule.name: ranking.dump() for rule, ranking in self._rankings.items()}
        return {"bank": self._bank.rows.dump(), "rankings": rankings}

    def load_state(self, stored: Any) -> None:
        self._bank.load(stored["bank"])
        for rule, ranking in self._rankings.items():
            ranking.load(stored["rankings"][rule.name])
