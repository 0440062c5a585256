"""Which series a monitor holds when not all of them fit.

Every choice rests on the points alone, one at a time, so it is the same for any batch sizes. Time
is counted in *ticks*: a tick for each point, but none for a name that is refused and not known to
have come before. So a flood of names cannot make other series look silent.
"""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time.jumps import JUMP_SPACINGS
from streamsim.monitor.budget import Bill, Budget, Costs
from streamsim.monitor.engine import Engine, Plan
from streamsim.monitor.events import Event
from streamsim.monitor.migrations import Versioned
from streamsim.monitor.refusals import Refusals
from streamsim.monitor.settings import Limits
from streamsim.times import to_seconds

# A round is the ticks in which a series usually gets a point. Points may come in batches, so a
# series must miss many rounds to be idle, unless its dates show that it is.
_IDLE_ROUNDS, _IDLE_ROUNDS_BY_DATE = 1024, 4
_EARLIEST_DATE = 1e9  # smaller times may be on a clock of the series' own
_WITNESSES = 9  # the series heard last, whose median time is the present
_MOST_SKEW = 24  # allowed silences, by which a series' time may be ahead and still be believed
_REVIEWS_A_ROUND = 32
_MOST_REFUSALS_UNREVIEWED = 512  # among few series; a review costs as much as ten refusals
_SPARE_SHARE = 1 / 8  # of the state, that may lie unused before the rest is packed


class _Backlog:
    """The points of a batch that have been judged, and that the engine has yet to take."""

    def __init__(self, engine: Engine, samples: Floats, times: Floats, shapes: bool) -> None:
        self._engine, self._samples, self.times, self.shapes = engine, samples, times, shapes
        self.now = engine.points
        self.points: list[tuple[int, int, int]] = []  # index in the batch, slot and tick
        self.events: list[Event] = []

    def catch_up(self) -> None:
        engine = self._engine
        if self.points:
            at, slots, ticks = np.array(self.points).T.copy()
            self.events += engine.extend(slots, self._samples[:, at], self.times[at], self.shapes)
            np.maximum.at(engine.last_points, slots, ticks)
            self.points.clear()
        engine.points = self.now


class Admission(Versioned):
    def __init__(self, engine: Engine, limits: Limits) -> None:
        self._engine, self._index = engine, engine.index
        self.budget = Budget(engine, limits)
        self.refusals = Refusals()
        self.unticked = 0  # points that took no tick
        self.unwatched_dropped = 0
        self._next_review = 0
        # Both in order of arrival. The second may still name some that have sent more since.
        self._unwatched: dict[str, None] = {}
        self._one_point: OrderedDict[str, None] = OrderedDict()
        self._by_age: list[tuple[str, int]] = []

    def admit_all(self, arrivals: dict[str, int], channels: int) -> bool:
        """Admit new names, given in order with their first points' indexes, if all of them fit."""
        if len(self._index.slots) + len(arrivals) > self.budget.limits.max_series:
            return False
        prices = [self.budget.price(name, channels) for name in arrivals]
        size = sum(size for size, _ in prices)
        if arrivals and not self.budget.has_room(len(arrivals), size, channels):
            return False
        if arrivals:
            now = self._engine.points
            first_points = {name: now + at for name, at in arrivals.items()}
            self._admit(first_points, channels, [watched for _, watched in prices])
        return True

    def _admit(self, first_points: dict[str, int], channels: int, watched: list[bool]) -> None:
        self._engine.admit(first_points, channels)
        self.budget.widest = max(self.budget.widest, channels)
        for name, is_watched in zip(first_points, watched, strict=True):
            (self._one_point if is_watched else self._unwatched)[name] = None

    def extend(
        self, names: Sequence[str], samples: Floats, times: Floats, shapes: bool
    ) -> list[Event]:
        """Take points among which are new names that may not fit."""
        backlog = _Backlog(self._engine, samples, times, shapes)
        known, add = self._index.slots.get, backlog.points.append
        for at, name in enumerate(names):
            slot = known(name)
            if slot is None:
                slot = self._judge(str(name), len(samples), at, backlog)
            if slot is not None:
                add((at, slot, backlog.now))
                backlog.now += 1
        backlog.catch_up()
        return backlog.events

    def _judge(self, name: str, channels: int, at: int, backlog: _Backlog) -> int | None:
        """Return a slot for a new name, or refuse its point."""
        budget, evicted = self.budget, self._index.evicted
        size, watched = budget.price(name, channels)
        fits, refused_at = budget.has_room(1, size, channels), None
        evicts = budget.limits.when_full == "evict"
        if not fits and (watched or evicts) and size <= budget.limits.memory:
            refused_at = self.refusals.last(name)
            while not fits and (
                slots := self._oldest(backlog)
                if evicts
                else self._giving_way(refused_at, at, backlog)
            ):
                backlog.events += self.forget(slots, backlog.shapes)
                fits = budget.has_room(1, size, channels)
        if fits:
            self._admit({name: backlog.now}, channels, [watched])
        else:
            if watched:
                self.refusals.add(name, backlog.now)
            backlog.now += refused_at is not None
            self.unticked += refused_at is None
        if self._index.evicted != evicted:
            self._pack()
        return self._index.slots.get(name)

    def _oldest(self, backlog: _Backlog) -> list[int]:
        """Return the slot updated longest ago. One sort serves many evictions."""
        backlog.catch_up()
        slots, last_points = self._index.slots, self._engine.last_points
        while slots:
            if not self._by_age:
                ages = zip(slots, last_points[list(slots.values())].tolist(), strict=True)
                self._by_age = sorted(ages, key=lambda each: -each[1])
            name, last_point = self._by_age.pop()
            if name in slots and last_points[slots[name]] == last_point:
                return [slots[name]]
        return []

    def _giving_way(self, refused_at: int | None, at: int, backlog: _Backlog) -> list[int]:
        """Return the next slots to clear for a watched name, which may have been refused before."""
        slots = self._index.slots
        if self._unwatched:
            backlog.catch_up()
            return [slots[self._unwatched.popitem()[0]]]
        # A series with one point yields to a name that has come twice since. Among series that
        # take turns none does, however many they are.
        while refused_at is not None and self._one_point:
            slot = slots[name := next(iter(self._one_point))]
            if self._index.rows["first_point"][slot] >= refused_at:
                break
            backlog.catch_up()
            del self._one_point[name]
            if self._has_one_point(slot):
                return [slot]
        if not slots or backlog.now + self.unticked < self._next_review:
            return []
        backlog.catch_up()
        pause = min(self.refusals.count // _REVIEWS_A_ROUND, _MOST_REFUSALS_UNREVIEWED)
        pause = max(pause, len(slots) // _REVIEWS_A_ROUND, 1)
        self._next_review = backlog.now + self.unticked + pause
        return self._review(None if refused_at is None else to_seconds(backlog.times.item(at)))

    def _has_one_point(self, slots: Any) -> Any:
        return self._index.rows["first_point"][slots] == self._engine.last_points[slots]

    def _review(self, newcomer_time: float | None) -> list[int]:
        """Return the idle series, longest silent first. Those of one point go before others."""
        slots = np.flatnonzero(self._index.rows.dump()["name_bytes"])
        last_points = self._engine.last_points[slots]
        heard_last = slots[np.argpartition(-last_points, min(_WITNESSES, len(slots)) - 1)]
        times = np.sort(self._engine.clock.rows["series"]["newest"][heard_last[:_WITNESSES]])
        one_point = self._has_one_point(slots)
        suspects = slots[one_point] if one_point.any() else slots
        # The newcomer's own clock may be wrong, so it costs one series at most.
        for present, most in ((times[(len(times) - 1) // 2], None), (newcomer_time, 1)):
            if present is not None and len(idle := suspects[self._idle(suspects, present)]):
                found: list[int] = idle[np.argsort(self._engine.last_points[idle])][:most].tolist()
                return found
        return []

    def _idle(self, slots: Ints, present: float) -> NDArray[np.bool_]:
        series, last_points = self._engine.clock.rows["series"], self._engine.last_points[slots]
        newest, spacing = series["newest"][slots], series["spacing"][slots]
        lived = last_points - self._index.rows["first_point"][slots]
        pace = lived / np.maximum(series["position"][slots] - 1, 1)
        rounds = (self._engine.points - last_points) / np.maximum(pace, len(self._index.slots))
        allowed = np.fmax(self.budget.limits.max_idle, JUMP_SPACINGS * spacing)
        timed, behind = spacing > 0, present - newest
        current = (-_MOST_SKEW * allowed < behind) & (behind <= allowed)
        by_count = (rounds > _IDLE_ROUNDS) & ~(timed & (current | (rounds * spacing <= allowed)))
        by_date = (newest >= _EARLIEST_DATE) & (behind > allowed)
        idle: NDArray[np.bool_] = by_count | by_date & (rounds > _IDLE_ROUNDS_BY_DATE)
        return idle

    def forget(self, slots: Sequence[int], shapes: bool) -> list[Event]:
        """Drop some series, and return the events that they held."""
        engine, names = self._engine, [self._index.names[slot] for slot in slots]
        many = len(slots) > max(1, _SPARE_SHARE * len(self._index.slots))
        holding = engine.holding() if many else set(slots)
        events = [
            event for slot in slots if slot in holding for event in engine.flush(slot, shapes)
        ]
        events += engine.abandon(engine.runners, slots, shapes)
        if self.budget.limits.when_full != "evict":
            self.unwatched_dropped += engine.count_unwatched(slots)
        for name in names:
            self._unwatched.pop(name, None)
            self._one_point.pop(name, None)
        if many:
            engine.pack(without=slots)
        else:
            for slot in slots:
                engine.forget(slot)
        return events

    def forget_named(self, names: Iterable[str], shapes: bool) -> list[Event]:
        known = self._index.slots
        events = self.forget([known[name] for name in sorted(known.keys() & names)], shapes)
        self._pack()
        return events

    def _pack(self) -> None:
        if self.budget.unused() > _SPARE_SHARE * self.budget.used():
            self._engine.pack()

    def established(self, bill: Bill) -> int:
        """Return the bytes of the series that are watched and have had more than one point."""
        return int(bill.sizes[bill.watched & ~self._has_one_point(bill.slots)].sum())

    def reconfigure(
        self, plan: Plan, costs: Costs, limits: Limits, strict: bool, shapes: bool
    ) -> list[Event]:
        """Take on rules and limits, after dropping the series that will not fit.

        Established ones are dropped for memory only if `strict`.
        """
        slots, sizes, watched = self.budget.planned_bill(plan, costs)
        rank = watched * (2 - self._has_one_point(slots))
        order = np.lexsort((-self._engine.last_points[slots], -rank))
        surplus = (np.cumsum(sizes[order]) > limits.memory) & (strict | (rank[order] < 2))
        surplus[limits.max_series :] = True
        self.budget.limits = limits
        events = self.forget(slots[order[surplus]][::-1].tolist(), shapes) if surplus.any() else []
        self._pack()
        if ended := [runner for runner in self._engine.runners if runner not in plan.runners]:
            events += self._engine.abandon(ended, range(len(self._index.names)), shapes)
        self._engine.follow(plan)
        self.start(costs)
        return events

    def start(self, costs: Costs) -> None:
        """Take note of the engine's runners and series as they now are."""
        self.budget.set_costs(costs)
        slots, _, watched = self.budget.current_bill()
        order = np.argsort(self._index.rows["first_point"][slots])
        slots, watched, name_of = slots[order], watched[order], self._index.names.__getitem__
        self._unwatched = dict.fromkeys(map(name_of, slots[~watched].tolist()))
        one_point = slots[watched & self._has_one_point(slots)]
        self._one_point = OrderedDict.fromkeys(map(name_of, one_point.tolist()))

    def dump(self) -> dict[str, Any]:
        return {
            "refusals": self.refusals.dump(),
            "unticked": self.unticked,
            "unwatched_dropped": self.unwatched_dropped,
            "next_review": self._next_review,
            "widest": self.budget.widest,
        }

    def load(self, stored: dict[str, Any], costs: Costs | None) -> None:
        self.refusals.load(stored["refusals"])
        self.unticked, self.unwatched_dropped = stored["unticked"], stored["unwatched_dropped"]
        self._next_review, self.budget.widest = stored["next_review"], stored["widest"]
        self.start(costs or self.budget.measure(self._engine.plan(self._engine.rules.values())))
