"""The path from checked points to ordered events: the clock, then each runner."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time.arrival import STAMPS, Points
from streamsim.limits import MAX_RULES
from streamsim.monitor.clock import clock_for
from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.runner import Runner, Timed
from streamsim.monitor.series_index import Directory
from streamsim.monitor.settings import Settings


class Engine:
    """Knows series by their slots, and trusts its points."""

    def __init__(self, settings: Settings) -> None:
        self.directory = Directory()
        self.clock = clock_for(settings)
        self.rules: dict[str, Rule] = {}
        self.runners: dict[Hashable, Runner] = {}
        self.events = 0
        self._ranks: dict[str, int] = {}

    def set_rules(self, rules: Iterable[Rule]) -> None:
        named: dict[str, Rule] = {}
        for rule in rules:
            if not isinstance(rule, Rule):
                raise InputTypeError(f"expected a rule, such as a MatchRule, not {rule!r:.80}")
            if rule.name in named:
                raise InputError(f"there is already a rule named {rule.name!r}")
            # The old object stays, since state is tied to it.
            named[rule.name] = self.rules[rule.name] if self.rules.get(rule.name) == rule else rule
        if len(named) > MAX_RULES:
            raise InputError(f"there are {len(named):,} rules, and the limit is {MAX_RULES:,}")
        groups: dict[Hashable, list[Rule]] = {}
        for rule in named.values():
            groups.setdefault(rule.sharing, []).append(rule)
        # New runners first: making one is all that can still fail.
        runners = {
            key: self.runners.get(key) or self._start(group) for key, group in groups.items()
        }
        for key, group in groups.items():
            if runners[key].rules != tuple(group):
                runners[key].set_rules(group)
        self.rules, self.runners = named, runners
        self._ranks = {name: rank for rank, name in enumerate(named)}

    def _start(self, rules: Sequence[Rule]) -> Runner:
        runner = rules[0].runner(rules, self.directory)
        for slot in range(len(self.directory.names)):
            runner.admit(slot)
        return runner

    def admit(self, name: str, channels: int, replacing: int | None = None) -> int:
        slot = self.directory.add(name, channels, replacing)
        self.clock.admit(slot, channels)
        for runner in self.runners.values():
            runner.admit(slot)
        return slot

    def least_recent(self) -> int:
        return self.directory.least_recent(self.clock.rows["series"]["last_point"])

    def process(self, points: Points, shapes: bool) -> list[Event]:
        """Take at most `clock.most_points` points."""
        return self._run(*self.clock.arrange(points), shapes)

    def _run(self, runs: Ints, samples: Floats, shapes: bool) -> list[Event]:
        timed: list[Timed] = []
        channels = len(samples) - STAMPS
        for runner in self.runners.values():
            if runner.channels == channels:
                timed += runner.advance(runs, samples, shapes)
        return self._in_order(timed) if timed else []

    def advance_to(self, time: float, shapes: bool) -> list[Event]:
        events = []
        for slot in self.clock.holding(time).tolist():
            events += self._run(
                *self.clock.drain(slot, self.directory.channels[slot], time), shapes
            )
        return events

    def flush(self, slot: int, shapes: bool) -> list[Event]:
        events = self._run(*self.clock.drain(slot, self.directory.channels[slot]), shapes)
        held = [timed for runner in self.runners.values() for timed in runner.flush(slot, shapes)]
        return events + self._in_order(held)

    def _in_order(self, timed: list[Timed]) -> list[Event]:
        timed.sort(key=lambda item: (item[0], item[1], self._ranks[item[2].rule]))
        self.events += len(timed)
        return [item[2] for item in timed]

    def holding(self) -> set[int]:
        slots = set(self.clock.holding().tolist())
        for runner in self.runners.values():
            slots.update(runner.slots[row] for row in runner.holding_rows())
        return slots

    def dump(self) -> dict[str, Any]:
        return {
            "directory": self.directory.dump(),
            "clock": self.clock.dump(),
            "events": self.events,
            "runners": [runner.dump() for runner in self.runners.values()],
        }

    def load(self, stored: dict[str, Any]) -> None:
        """Take on the state of an engine with the same settings and rules."""
        self.directory.load(stored["directory"])
        self.clock.load(stored["clock"])
        self.events = stored["events"]
        for runner, state in zip(self.runners.values(), stored["runners"], strict=True):
            runner.load(state)
