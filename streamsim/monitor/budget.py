"""What series cost in memory, now or under other rules, and whether they fit."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Ints
from streamsim.monitor.clock import clock_for
from streamsim.monitor.engine import Engine, Plan
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.series_index import name_bytes
from streamsim.monitor.settings import Limits

# A series' entries in Python's tables, here and in the connectors, and its share of scratch space.
_ENTRY_BYTES = 1024
_EVERY_SERIES = frozenset("*")


class Costs(msgspec.Struct, frozen=True):
    """The bytes that a series takes. Releases measure them differently, so a replay is told."""

    series: int
    channel: int  # more for every series, times the most channels that any has had
    runners: dict[str, int]  # by the name of each runner's first rule


class Bill(NamedTuple):
    """For each series that is held: its slot, its cost, and whether any rule watches it."""

    slots: Ints
    sizes: Ints
    watched: NDArray[np.bool_]


class Budget:
    def __init__(self, engine: Engine, limits: Limits) -> None:
        self._engine, self.limits = engine, limits
        self.widest = 1
        self.set_costs(self.measure(engine.plan(())))

    def measure(self, plan: Plan) -> Costs:
        clock, sizes = clock_for(self._engine.settings), []
        for channels in (1, 2):
            clock.admit(0, channels)
            sizes.append(clock.rows.row_bytes)
        channel = sizes[1] - sizes[0]
        runners = {group[0].name: runner.series_bytes for runner, group in plan.prototypes()}
        return Costs(_ENTRY_BYTES + sizes[0] - channel, channel, runners)

    def set_costs(self, costs: Costs) -> None:
        self.costs = costs
        self._priced: list[tuple[Runner[Any], int]] = [
            (runner, costs.runners[runner.rules[0].name]) for runner in self._engine.runners
        ]

    def _slot_bytes(self, costs: Costs, channels: int = 1) -> int:
        return costs.series + costs.channel * max(self.widest, channels)

    def used(self, channels: int = 1) -> int:
        """Return what the series take, once one of them has so many channels."""
        index = self._engine.index
        rows = sum(cost * runner.series_count for runner, cost in self._priced)
        return rows + len(index.slots) * self._slot_bytes(self.costs, channels) + index.name_bytes

    def unused(self) -> int:
        """Return what the rows and slots of forgotten series still take."""
        index = self._engine.index
        rows = sum(cost * (len(each.slots) - each.series_count) for each, cost in self._priced)
        return rows + (len(index.names) - len(index.slots)) * self._slot_bytes(self.costs)

    def price(self, name: str, channels: int) -> tuple[int, bool]:
        """Return what a new series would take, and whether any rule would watch it."""
        rows = sum(cost for runner, cost in self._priced if runner.wants(name, channels))
        return rows + self._slot_bytes(self.costs, channels) + name_bytes(name), rows > 0

    def has_room(self, series: int, size: int, channels: int) -> bool:
        return (
            len(self._engine.index.slots) + series <= self.limits.max_series
            and self.used(channels) + size <= self.limits.memory
        )

    def bill(self, runners: Sequence[Runner[Any]], costs: Sequence[int], base: Costs) -> Bill:
        """Price the series that are held, under runners that may be yet to start."""
        index, running = self._engine.index, set(self._engine.runners)
        rows = np.zeros(len(index.names), np.int64)
        for runner, cost in zip(runners, costs, strict=True):
            if runner in running:
                rows[runner.watched_slots()] += cost
            else:
                rows += cost * np.fromiter(map(runner.wants, index.names, index.channels), int)
        slots = np.flatnonzero(index.rows.dump()["name_bytes"])
        sizes = rows[slots] + self._slot_bytes(base) + index.rows["name_bytes"][slots]
        return Bill(slots, sizes, rows[slots] > 0)

    def current_bill(self) -> Bill:
        return self.bill(self._engine.runners, [cost for _, cost in self._priced], self.costs)

    def planned_bill(self, plan: Plan, costs: Costs) -> Bill:
        return self.bill(plan.runners, [costs.runners[g[0].name] for g in plan.groups], costs)

    def dearest_series(self, plan: Plan, costs: Costs) -> int:
        """Return the most that one series is sure to take, if it has a name that rules ask for."""
        by_scope: Counter[tuple[int, Hashable]] = Counter()
        for first, *_ in plan.groups:
            by_scope[first.channels, first.pattern.patterns] += costs.runners[first.name]
        return max(
            (
                size
                + by_scope[channels, _EVERY_SERIES] * (patterns != _EVERY_SERIES)
                + self._slot_bytes(costs, channels)
                for (channels, patterns), size in by_scope.items()
            ),
            default=0,
        )
