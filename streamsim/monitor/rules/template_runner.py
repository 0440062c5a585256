"""Runs match and nearest rules of one method, all in one kernel call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import msgspec

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.ranking import Ranking
from streamsim.monitor.rules.runner import Finding, Runner
from streamsim.monitor.series_index import Directory
from streamsim.online.matching.bank import Bank, Found

if TYPE_CHECKING:
    from streamsim.monitor.rules.match import MatchRule, NearestRule


class TemplateRunner(Runner):
    def __init__(self, rules: Sequence[Rule], directory: Directory) -> None:
        self._rankings: dict[Rule, Ranking] = {}
        self._adopt(rules)
        super().__init__(rules, directory, self._bank.lookback)

    def _adopt(self, rules: Sequence[Rule]) -> None:
        self.rules = tuple(rules)
        self._by_name = {rule.name: rule for rule in rules}
        self._bank = Bank([cast("MatchRule", rule).template for rule in rules])
        self._rankings = {
            rule: self._rankings.get(rule) or Ranking(cast("NearestRule", rule))
            for rule in rules
            if rule.kind == "nearest"
        }

    def set_rules(self, rules: Sequence[Rule]) -> None:
        old = self._bank
        self._adopt(rules)
        self._bank.inherit(old)
        self.trail = self.trail.resized(self._bank.lookback + 1)

    def reset(self, row: int) -> None:
        self._bank.grow(row + 1)
        self._bank.rows.clear(row)
        for ranking in self._rankings.values():
            ranking.forget(row)

    def scan(self, runs: Ints, values: Floats) -> list[tuple[int, Rule, Finding]]:
        found = self._bank.advance(runs, values)
        return self._as_findings(found) if found else []

    def release(self, row: int) -> list[tuple[int, Rule, Finding]]:
        return self._as_findings(self._bank.flush(row))

    def _as_findings(self, found: list[Found]) -> list[tuple[int, Rule, Finding]]:
        findings = []
        for row, due, match in found:
            fields = msgspec.structs.asdict(match)
            rule = self._by_name[fields.pop("template")]
            findings.append(
                (row, rule, Finding(due, fields.pop("start"), fields.pop("end"), fields))
            )
        return findings

    def publish(self, row: int, rule: Rule, finding: Finding, shapes: bool) -> Event | None:
        event = super().publish(row, rule, finding, shapes)
        if event and rule in self._rankings:
            return self._rankings[rule].enter(row, finding, event)
        return event

    def nearest(self, rule: Rule, slot: int) -> list[Event]:
        row = self.row_of(slot)
        return self._rankings[rule].closest(row, self.trail.seen(row)) if row >= 0 else []

    def holding_rows(self) -> list[int]:
        rows: list[int] = self._bank.holding().tolist()
        return rows

    def dump_state(self) -> Any:
        rankings = {rule.name: ranking.dump() for rule, ranking in self._rankings.items()}
        return {"bank": self._bank.rows.dump(), "rankings": rankings}

    def load_state(self, stored: Any) -> None:
        self._bank.rows.load(stored["bank"])
        self._bank.grow(0)
        for rule, ranking in self._rankings.items():
            ranking.load(stored["rankings"][rule.name])
