"""The rule that looks for a known shape, and the runner that such rules share."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

import msgspec
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Floats, Ints, Records
from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Rule, Strictness
from streamsim.monitor.rules.ranking import Ranking
from streamsim.monitor.rules.runner import Finding, RowFinding, RuleScope, Runner
from streamsim.monitor.rules.thresholds import window_strictness
from streamsim.monitor.series_index import SeriesIndex
from streamsim.online.matching.bank import Bank
from streamsim.online.matching.template import Template
from streamsim.validation import by_point

_EVENT_FIELDS = {"min_correlation": "correlation", "max_distance": "distance"}


class MatchRule(Rule):
    """Fires once for each occurrence of a template.

    Args:
        name: What its events call it.
        template: The shape, as `(points,)` or `(points, channels)`.
        min_correlation: How alike a window must be, from -1 to 1. 0.9 for the default method.
        max_distance: The threshold as a distance instead. Raw matching needs it.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.
        method: "euclidean", "dtw", "spring", "envelope", "bop" or "abba".
        series: A name, a pattern such as `"bed-*"`, a selector or a list. By default, all.
        transform: Watch the "diff", "rate" or "log" of the values in their place.
        **options: `settle`, `cooldown`, `min_scale`, `max_scale`, and the method's own.

    Example:
        >>> MatchRule("spike", [0, 1, 5, 1, 0], min_correlation=0.95, series="pump-*").kind
        'match'
    """

    kind: ClassVar[str] = "match"

    def __init__(
        self,
        name: str,
        template: ArrayLike,
        min_correlation: float | None = None,
        *,
        max_distance: float | None = None,
        normalize: bool = True,
        method: str = "euclidean",
        series: str | Sequence[str] | None = None,
        transform: str | None = None,
        **options: Any,
    ) -> None:
        options.update(min_correlation=min_correlation, max_distance=max_distance)
        options.update(normalize=normalize, method=method)
        self.template = self._template(name, template, options)
        options["template"] = by_point(self.template.values)
        super().__init__(name, options, series=series, transform=transform)
        self.channels = self.template.channels

    def _template(self, name: str, values: ArrayLike, options: dict[str, Any]) -> Template:
        return Template(name, values, **options)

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

    def set_rules(self, rules: Sequence[MatchRule]) -> None:
        old = self._bank
        self._adopt(rules)
        self._bank.inherit(old)
        self.recent = self.recent.resized(self._bank.lookback + 1)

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

    def scan(self, runs: Ints, samples: Floats) -> list[RowFinding]:
        found = self._bank.advance(runs, samples[: self.channels])
        return self._as_findings(found) if len(found) else []

    def borrowing(self, owner: Self) -> AbstractContextManager[None]:
        return self._bank.rows.borrowing(owner._bank.rows, lambda: self._bank.grow(0))

    def load_kernels(self) -> None:
        self._bank.load_kernels()

    def release(self, row: int) -> list[RowFinding]:
        found = self._bank.flush(row)
        return self._as_findings(found) if len(found) else []

    def _as_findings(self, reports: Records) -> list[RowFinding]:
        findings, matches = [], self._bank.method.describe(reports)
        rows, dues = reports["row"].tolist(), reports["due"].tolist()
        for row, due, match in zip(rows, dues, matches, strict=True):
            fields = msgspec.structs.asdict(match)
            rule = self._by_name[fields.pop("template")]
            finding = Finding(due, fields.pop("start"), fields.pop("end"), fields)
            findings.append(RowFinding(row, rule, finding))
        return findings

    def publish(self, row: int, rule: RuleScope, finding: Finding, shapes: bool) -> Event | None:
        event = super().publish(row, rule, finding, shapes)
        if event and rule in self._rankings:
            return self._rankings[rule].enter(row, finding, event)
        return event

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
