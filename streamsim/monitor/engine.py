"""The path from checked points to ordered events: the clock, then each runner."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time.arrival import STAMPS, SlottedPoints
from streamsim.limits import MAX_RULES
from streamsim.monitor.clock import clock_for
from streamsim.monitor.events import Event
from streamsim.monitor.handover import Handover
from streamsim.monitor.migrations import migrated, versioned
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.registry import KINDS, dump_rule, load_rule
from streamsim.monitor.rules.runner import CausedEvent, Runner
from streamsim.monitor.rules.threaded_scan import ThreadedScan
from streamsim.monitor.series_index import SeriesIndex
from streamsim.monitor.settings import Settings
from streamsim.validation import for_kernels

_NONE = np.empty(0, np.int64)


class Plan(NamedTuple):
    """Checked rules, in the groups that will run together. Making one changes nothing."""

    rules: dict[str, Rule]
    groups: list[list[Rule]]
    runners: list[Runner[Rule]]  # each group's: one that is running, or a new one with no series

    def prototypes(self) -> Iterator[tuple[Runner[Rule], list[Rule]]]:
        """Yield each group with a runner that has just its rules."""
        for runner, group in zip(self.runners, self.groups, strict=True):
            same = runner.rules == tuple(group)
            yield runner if same else group[0].runner(group, SeriesIndex()), group


class Engine:
    """Knows series by their slots, and trusts its points."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.index = SeriesIndex()
        self.clock = clock_for(settings)
        self.rules: dict[str, Rule] = {}
        self.runners: list[Runner[Rule]] = []
        self.runner_of: dict[Rule, Runner[Rule]] = {}
        self.events, self.threads = 0, 1
        self.handover = Handover()
        self._ranks: dict[str, int] = {}

    def plan(self, rules: Iterable[Rule]) -> Plan:
        named: dict[str, Rule] = {}
        for rule in rules:
            if not isinstance(rule, Rule):
                raise InputTypeError(f"expected a rule, such as a MatchRule, not {rule!r:.80}")
            if rule.kind not in KINDS:  # its snapshots could not be restored
                raise InputError(f"the kind {rule.kind!r} is unknown: use `register_rule` on it")
            if rule.name in named:
                raise InputError(f"there is already a rule named {rule.name!r}")
            rule = rule.at_step(self.settings.step).fitted(self.settings.step)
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
            key = self.runner_for(rule) or hosts.get(sharing := rule.sharing, sharing)
            groups.setdefault(key, []).append(rule)
        runners = [
            key if isinstance(key, Runner) else group[0].runner(group, self.index)
            for key, group in groups.items()
        ]
        return Plan(named, list(groups.values()), runners)

    def runner_for(self, rule: Rule) -> Runner[Rule] | None:
        """Return the runner that has state for a rule, unless the rule is new."""
        running = self.rules.get(rule.name)
        return self.runner_of[running] if running and rule.continues(running) else None

    def follow(self, plan: Plan) -> None:
        running = set(self.runners)
        kept = {name: host for name, rule in plan.rules.items() if (host := self.runner_for(rule))}
        for name, host in kept.items():
            if plan.rules[name] is not self.rules[name]:
                host.revise(plan.rules[name])
        for runner, group in zip(plan.runners, plan.groups, strict=True):
            if runner not in running:
                runner.admit(range(len(self.index.names)))
            elif runner.rules != tuple(group):
                runner.set_rules(group)
        self.handover.keep_rules(kept)
        self._adopt(plan.rules, plan.runners)

    def _adopt(self, rules: dict[str, Rule], runners: list[Runner[Rule]]) -> None:
        self.rules, self.runners = rules, runners
        self.runner_of = {rule: runner for runner in runners for rule in runner.rules}
        self._ranks = {name: rank for rank, name in enumerate(rules)}
        self.use_threads(self.threads)

    def use_threads(self, threads: int) -> None:
        self.threads = threads
        for runner in self.runners:
            another = partial(runner.rules[0].runner, runner.rules, self.index)
            wanted = runner.uses_threads and threads > 1
            runner.threaded = ThreadedScan(another, threads) if wanted else None

    @property
    def points(self) -> int:
        """The count by which `last_points` tell when each slot had its latest."""
        return int(self.clock.tally["points"][0])

    @points.setter
    def points(self, count: int) -> None:
        self.clock.tally["points"] = count

    @property
    def last_points(self) -> Ints:
        return self.clock.rows["series"]["last_point"]

    def admit(self, first_points: dict[str, int], channels: int) -> None:
        """Take on new series, given with the counts at which their first points come."""
        known, slots = len(self.index.names), self.index.add(first_points, channels)
        self.handover.renew(first_points)
        if added := len(self.index.names) - known:
            self.clock.admit_new(added, channels)
        for slot in slots[: len(slots) - added]:
            self.clock.admit(slot, channels)
        for runner in self.runners:
            runner.admit(slots)

    def forget(self, slot: int) -> None:
        self.index.remove(slot)
        self.clock.admit(slot, 0)
        for runner in self.runners:
            runner.forget(slot)

    def count_unwatched(self, slots: Iterable[int]) -> int:
        return sum(all(runner.row_of(slot) < 0 for runner in self.runners) for slot in slots)

    def pack(self, without: Iterable[int] = ()) -> None:
        """Forget some series, and give back the memory of all that are gone. Slots change."""
        for slot in without:
            self.index.remove(slot)
            self.clock.admit(slot, 0)
        kept = sorted(self.index.slots.values())
        self.clock.rows.keep(kept)
        self.index.keep(kept)
        self._load_clock(self.clock.dump())
        new_slots = {slot: new for new, slot in enumerate(kept)}
        for runner in self.runners:
            runner.keep(new_slots)

    def _load_clock(self, stored: dict[str, Any]) -> None:
        self.clock = clock_for(self.settings)
        self.clock.load(stored, self.index.channels)

    def extend(self, slots: Ints, samples: Floats, times: Floats, shapes: bool) -> list[Event]:
        events, size = [], self.clock.most_points
        if len(slots) <= size:
            return self.process(SlottedPoints(slots, for_kernels(samples), times), shapes)
        for begin in range(0, len(slots), size):
            part = slice(begin, begin + size)
            points = SlottedPoints(slots[part], for_kernels(samples[:, part]), times[part])
            events += self.process(points, shapes)
        return events

    def process(self, points: SlottedPoints, shapes: bool) -> list[Event]:
        """Take at most `clock.most_points` points."""
        return self._run(*self.clock.arrange(points), shapes, points.slots)

    def _run(
        self, runs: Ints, samples: Floats, shapes: bool, arrivals: Ints = _NONE
    ) -> list[Event]:
        caused: list[CausedEvent] = []
        channels = len(samples) - STAMPS
        for runner in self.runners:
            if runner.channels == channels:
                caused += runner.advance(runs, samples, arrivals, shapes)
        return self._in_order(caused) if caused else []

    def advance_to(self, time: float, shapes: bool, rules_only: bool) -> list[Event]:
        events = []
        for slot in () if rules_only else self.clock.holding(time).tolist():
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

    def abandon(
        self, runners: Iterable[Runner[Rule]], slots: Sequence[int], shapes: bool
    ) -> list[Event]:
        """End the open incidents of some series, which these runners are about to lose."""
        events = [
            caused.event
            for runner in runners
            for row in map(runner.row_of, slots)
            if row >= 0 and (found := runner.abandon(row))
            for caused in runner.publish_all(found, shapes)
        ]
        return self._told(sorted(events, key=lambda event: (event.series, self._ranks[event.rule])))

    def _in_order(self, caused: list[CausedEvent]) -> list[Event]:
        caused.sort(key=lambda each: (each.point, each.sample, self._ranks[each.event.rule]))
        return self._told([each.event for each in caused])

    def _told(self, events: list[Event]) -> list[Event]:
        if self.handover.used:
            events = list(self.handover.screen(events))
        self.events += len(events)
        return events

    def holding(self) -> set[int]:
        slots = set(self.clock.holding().tolist())
        for runner in self.runners:
            slots.update(runner.slots[row] for row in runner.holding_rows())
        return slots

    def dump(self) -> dict[str, Any]:
        handover = self.handover
        return {
            "rules": [dump_rule(rule) for rule in self.rules.values()],
            "series": versioned(self.index, self.index.dump()),
            "clock": versioned(self.clock, self.clock.dump()),
            "events": self.events,
            "runners": [
                {"rules": [rule.name for rule in runner.rules], **versioned(runner, runner.dump())}
                for runner in self.runners
            ],
            **({"handover": versioned(handover, handover.dump())} if handover.used else {}),
        }

    def load(self, stored: dict[str, Any]) -> None:
        """Take on the rules and state of an engine with the same settings. This one is new."""
        rules = {rule.name: rule for rule in map(load_rule, stored["rules"])}
        groups = [[rules[name] for name in each["rules"]] for each in stored["runners"]]
        runners = [group[0].runner(group, self.index) for group in groups]
        self._adopt(rules, runners)
        self.index.load(migrated(self.index, stored["series"]))
        self._load_clock(migrated(self.clock, stored["clock"]))
        self.events = stored["events"]
        if "handover" in stored:
            self.handover.load(migrated(self.handover, stored["handover"]))
        for runner, state in zip(runners, stored["runners"], strict=True):
            runner.load(migrated(runner, state))
