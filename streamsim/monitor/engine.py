"""The path from checked points to ordered events: the clock, then each runner."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time.arrival import STAMPS, SlottedPoints
from streamsim.limits import MAX_RULES
from streamsim.monitor.clock import clock_for
from streamsim.monitor.events import Event
from streamsim.monitor.migrations import migrated, versioned
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.registry import KINDS, dump_rule, load_rule
from streamsim.monitor.rules.runner import CausedEvent, Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.monitor.settings import Settings


class Engine:
    """Knows series by their slots, and trusts its points."""

    def __init__(self, settings: Settings) -> None:
        self.index = SeriesIndex()
        self.clock = clock_for(settings)
        self.rules: dict[str, Rule] = {}
        self.runners: list[Runner[Rule]] = []
        self.runner_of: dict[Rule, Runner[Rule]] = {}
        self.events = 0
        self._ranks: dict[str, int] = {}

    def set_rules(self, rules: Iterable[Rule]) -> None:
        named: dict[str, Rule] = {}
        for rule in rules:
            if not isinstance(rule, Rule):
                raise InputTypeError(f"expected a rule, such as a MatchRule, not {rule!r:.80}")
            if rule.kind not in KINDS:  # its snapshots could not be restored
                raise InputError(f"the kind {rule.kind!r} is unknown: use `register_rule` on it")
            if rule.name in named:
                raise InputError(f"there is already a rule named {rule.name!r}")
            # The old object stays, since state is tied to it.
            named[rule.name] = self.rules[rule.name] if self.rules.get(rule.name) == rule else rule
        if len(named) > MAX_RULES:
            raise InputError(f"there are {len(named):,} rules, and the limit is {MAX_RULES:,}")
        hosts: dict[Hashable, Hashable] = {
            runner.rules[0].sharing: runner for runner in self.runners
        }
        groups: dict[Hashable, list[Rule]] = {}
        for rule in named.values():
            # A rule never leaves its runner, whatever a later release lets it share.
            key = self.runner_of.get(rule) or hosts.get(sharing := rule.sharing, sharing)
            groups.setdefault(key, []).append(rule)
        # New runners first: making one is all that can still fail.
        runners = [k if isinstance(k, Runner) else self._start(g) for k, g in groups.items()]
        for runner, group in zip(runners, groups.values(), strict=True):
            if runner.rules != tuple(group):
                runner.set_rules(group)
        self._adopt(named, runners)

    def _adopt(self, rules: dict[str, Rule], runners: list[Runner[Rule]]) -> None:
        self.rules, self.runners = rules, runners
        self.runner_of = {rule: runner for runner in runners for rule in runner.rules}
        self._ranks = {name: rank for rank, name in enumerate(rules)}

    def _start(self, rules: Sequence[Rule]) -> Runner[Rule]:
        runner = rules[0].runner(rules, self.index)
        for slot in range(len(self.index.names)):
            runner.admit(slot)
        return runner

    def admit(self, name: str, channels: int, replacing: int | None = None) -> int:
        slot = self.index.add(name, channels, replacing)
        self.clock.admit(slot, channels)
        for runner in self.runners:
            runner.admit(slot)
        return slot

    def least_recent(self) -> int:
        return self.index.least_recent(self.clock.rows["series"]["last_point"])

    def process(self, points: SlottedPoints, shapes: bool) -> list[Event]:
        """Take at most `clock.most_points` points."""
        return self._run(*self.clock.arrange(points), shapes)

    def _run(self, runs: Ints, samples: Floats, shapes: bool) -> list[Event]:
        caused: list[CausedEvent] = []
        channels = len(samples) - STAMPS
        for runner in self.runners:
            if runner.channels == channels:
                caused += runner.advance(runs, samples, shapes)
        return self._in_order(caused) if caused else []

    def advance_to(self, time: float, shapes: bool) -> list[Event]:
        events = []
        for slot in self.clock.holding(time).tolist():
            events += self._run(*self.clock.drain(slot, self.index.channels[slot], time), shapes)
        caused = [
            each
            for runner in self.runners
            if runner.rules[0].uses_time
            for each in runner.publish_all(runner.pass_time(time), shapes)
        ]
        return events + self._in_order(caused)

    def flush(self, slot: int, shapes: bool) -> list[Event]:
        events = self._run(*self.clock.drain(slot, self.index.channels[slot]), shapes)
        held = [caused for runner in self.runners for caused in runner.flush(slot, shapes)]
        return events + self._in_order(held)

    def _in_order(self, caused: list[CausedEvent]) -> list[Event]:
        caused.sort(key=lambda each: (each.point, each.sample, self._ranks[each.event.rule]))
        self.events += len(caused)
        return [each.event for each in caused]

    def holding(self) -> set[int]:
        slots = set(self.clock.holding().tolist())
        for runner in self.runners:
            slots.update(runner.slots[row] for row in runner.holding_rows())
        return slots

    def dump(self) -> dict[str, Any]:
        return {
            "rules": [dump_rule(rule) for rule in self.rules.values()],
            "series": versioned(self.index, self.index.dump()),
            "clock": versioned(self.clock, self.clock.dump()),
            "events": self.events,
            "runners": [
                {"rules": [rule.name for rule in runner.rules], **versioned(runner, runner.dump())}
                for runner in self.runners
            ],
        }

    def load(self, stored: dict[str, Any]) -> None:
        """Take on the rules and state of an engine with the same settings. This one is new."""
        rules = {rule.name: rule for rule in map(load_rule, stored["rules"])}
        runners = [self._start([rules[n] for n in each["rules"]]) for each in stored["runners"]]
        self._adopt(rules, runners)
        self.index.load(migrated(self.index, stored["series"]))
        self.clock.load(migrated(self.clock, stored["clock"]), self.index.channels)
        self.events = stored["events"]
        for runner, state in zip(runners, stored["runners"], strict=True):
            runner.load(migrated(runner, state))
