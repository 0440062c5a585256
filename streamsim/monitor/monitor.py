"""Many named series under a set of rules."""

import io
import math
import os
import warnings
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from streamsim.atomic_files import write_atomically
from streamsim.errors import InputError
from streamsim.kernels.time.arrival import SlottedPoints
from streamsim.kernels.time.units import LARGEST_SECONDS
from streamsim.limits import DEFAULT_MAX_IDLE, DEFAULT_MAX_SERIES
from streamsim.locking import locked
from streamsim.monitor import snapshot
from streamsim.monitor.admission import Admission
from streamsim.monitor.budget import Costs
from streamsim.monitor.config import load_config
from streamsim.monitor.engine import Engine, Plan
from streamsim.monitor.events import Event
from streamsim.monitor.intake import Intake
from streamsim.monitor.learning import Learning
from streamsim.monitor.memory import UNLIMITED, size_text
from streamsim.monitor.migrations import format_1, migrated, versioned
from streamsim.monitor.misfits import misfits
from streamsim.monitor.recent_samples import load_lookup
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.match import TemplateRunner
from streamsim.monitor.rules.nearest import NearestRule
from streamsim.monitor.settings import Limits, Settings, Stats
from streamsim.names import Coded
from streamsim.times import as_time, to_seconds
from streamsim.validation import as_flag, as_number, as_point
from streamsim.workers import thread_count

Duration = float | str | timedelta | None

_SMALLER = "shorten the history, narrow `series`, or raise `max_memory`"


def too_large(rules: Sequence[str], needed: int, budget: int) -> str:
    """Say why some new rules are refused."""
    named = f"rule {rules[0]!r}" if len(rules) == 1 else "these rules"
    return (
        f"with {named}, the series would take {size_text(needed)} of memory, "
        f"and the budget is {size_text(budget)}: {_SMALLER}"
    )


@locked
class Monitor:
    """Watch any number of series, and report events as their points arrive.

    The same points give the same events for any batch sizes and across a snapshot. A call that
    raises changes nothing. Threads may share a monitor.

    Args:
        rules: What to look for.
        step: Average points into a grid of this spacing. By default each series keeps its own.
        max_gap: The longest hole in the grid to interpolate. Two steps by default.
        lateness: How long to wait for points that arrive out of order.
        max_series: The most series to hold.
        max_memory: The most memory for them, in bytes or as text such as "2GB". By default, about
            half of what the machine or container has.
        max_idle: How long a series must have been silent before it gives way to a new one.
        when_full: "refuse" a new series unless another gives way, or "evict" the one that was
            updated longest ago.
        shapes: Whether events carry their windows' values.

    Example:
        >>> from streamsim import MatchRule
        >>> monitor = Monitor([MatchRule("spike", [0, 1, 5, 1, 0], min_correlation=0.99)])
        >>> [event] = monitor.extend("pump-1", [3, 2, 2, 4, 12, 4, 2, 3])
        >>> event.rule, event.series, event.start, event.end
        ('spike', 'pump-1', 2, 7)
    """

    def __init__(
        self,
        rules: Iterable[Rule] = (),
        *,
        step: Duration = None,
        max_gap: Duration = None,
        lateness: Duration = None,
        max_series: int = DEFAULT_MAX_SERIES,
        max_memory: int | str | None = None,
        max_idle: Duration = DEFAULT_MAX_IDLE,
        when_full: str = "refuse",
        shapes: bool = False,
    ) -> None:
        self.settings = Settings.checked(step, max_gap, lateness)
        self.shapes = as_flag(shapes, "shapes")
        self._engine = Engine(self.settings)
        limits = Limits.checked(max_series, max_memory, max_idle, when_full)
        self._admission = Admission(self._engine, limits)
        self._intake = Intake(self._engine, self._admission)
        self._learning = Learning(self._engine, self._admission)
        self.set_rules(rules)
        self._point = SlottedPoints(np.zeros(1, np.int64), np.zeros((1, 1)), np.zeros(1))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """Build a monitor from a rules file."""
        config = load_config(path)
        return cls(config.rules, **config.options)

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules in force, in order."""
        return tuple(self._engine.rules.values())

    def set_rules(self, rules: Iterable[Rule]) -> list[Event]:
        """Replace the rules. Unchanged ones keep their state; new ones see only later points.

        A rule that differs only in its `unless` keeps its state too.
        It returns the ends of the incidents that a changed or removed rule had open.
        Rules are refused if the established series, or a single one, would not fit in memory.
        """
        plan, costs = self._plan(rules)
        needed, limits = self._needed(plan, costs), self.limits
        new = [rule.name for rule in plan.rules.values() if not self._engine.runner_for(rule)]
        if new and needed > max(limits.memory, self.memory_needed()):
            raise InputError(too_large(new, needed, limits.memory))
        return self._admission.reconfigure(plan, costs, limits, strict=False, shapes=self.shapes)

    def _plan(self, rules: Iterable[Rule] | None) -> tuple[Plan, Costs]:
        try:
            plan = self._engine.plan(self.rules if rules is None else rules)
            return plan, self._admission.budget.measure(plan)
        except MemoryError:
            raise InputError(f"not even one series fits in memory: {_SMALLER}") from None

    def _needed(self, plan: Plan, costs: Costs) -> int:
        budget = self._admission.budget
        established = self._admission.established(budget.planned_bill(plan, costs))
        return max(established, budget.dearest_series(plan, costs))

    def memory_needed(self, rules: Iterable[Rule] | None = None) -> int:
        """Return the bytes that the established series take, or would under other rules.

        With `rules`, it is at least what one series would take.
        """
        if rules is None:
            return self._admission.established(self._admission.budget.current_bill())
        return self._needed(*self._plan(rules))

    @property
    def limits(self) -> Limits:
        """The limits in force on series and memory."""
        return self._admission.budget.limits

    def set_limits(self, **changes: Any) -> list[Event]:
        """Change `max_series`, `max_memory`, `max_idle` or `when_full`.

        Series that no longer fit are forgotten, and the events that they held are returned.
        """
        limits = Limits.checked(**msgspec.structs.asdict(self.limits) | changes)
        return self.reconfigure(limits=limits, strict=limits.max_memory is not None)

    def costs(self, rules: Iterable[Rule] | None = None) -> Costs:
        """Return what the budget charges for a series, or measure that afresh for some rules."""
        return self._admission.budget.costs if rules is None else self._plan(rules)[1]

    def reconfigure(
        self,
        rules: Iterable[Rule] | None = None,
        limits: Limits | None = None,
        costs: Costs | None = None,
        strict: bool = False,
    ) -> list[Event]:
        """Make a change as it was recorded, perhaps on another machine, and refuse nothing.

        Established series are forgotten for lack of memory only if `strict`.
        """
        plan, measured = self._plan(rules)
        if costs := costs or (self.costs() if rules is None else None):
            measured = msgspec.structs.replace(costs, runners=measured.runners | costs.runners)
        limits = limits or self.limits
        return self._admission.reconfigure(plan, measured, limits, strict, self.shapes)

    def add(self, rule: Rule) -> None:
        """Add a rule under a new name. It sees only later points."""
        self.set_rules([*self.rules, rule])

    def remove(self, name: str) -> list[Event]:
        """Drop a rule and any match that it holds. Return the ends of its open incidents."""
        unwanted = self._rule(name)
        return self.set_rules(rule for rule in self.rules if rule is not unwanted)

    def _rule(self, name: str) -> Rule:
        if name not in self._engine.rules:
            raise InputError(f"there is no rule named {name!r:.80}")
        return self._engine.rules[name]

    def update(self, series: str, value: Any, time: Any = None) -> list[Event]:
        """Take one point.

        Args:
            series: The series' name. A new name starts a new series.
            value: A number, None if it is missing, or a number for each channel.
            time: Seconds, an epoch time, a date or ISO 8601 text.

        Returns:
            The events that the point causes.
        """
        seconds = time
        if type(time) is not float or not abs(time) < LARGEST_SECONDS:
            seconds = math.nan if time is None else as_time(time)
        index = self._engine.index
        slot = index.slots.get(series) if isinstance(series, str) else None
        plain = isinstance(value, float | int) and (
            seconds == seconds or self.settings.step is None
        )
        handover = self._engine.handover
        if handover.used and slot is not None:
            plain = plain and not (handover.learning or handover.concerns((series,)))
        if slot is None or index.channels[slot] > 1 or not plain:
            return self.extend([series], as_point(value).T, [time])
        slots, values, times = self._point
        slots[0], times[0] = slot, seconds
        values[0, 0] = value if type(value) is float else as_number(value)
        return self._engine.process(self._point, self.shapes)

    def extend(
        self, series: str | Sequence[str] | Coded, values: ArrayLike, times: ArrayLike | None = None
    ) -> list[Event]:
        """Take many points, far more quickly than `update` would.

        Args:
            series: One name for all the points, a name for each, or a `Coded`.
            values: An array of `(points,)` or `(points, channels)`. NaN is a missing value.
            times: A time for each point, in any form that `update` takes.

        Returns:
            The events, in the order of the points that caused them.
        """
        names, codes, samples, seconds = self._intake.read(series, values, times)
        handover = self._engine.handover
        if names and handover.used and (handover.learning or handover.concerns(names)):
            names, codes = self._intake.checked(names, codes, len(samples))
            self._learning.end_history(self.shapes)
            return self._learning.take_live(
                names, codes, samples, seconds, partial(self._intake.take_some, shapes=self.shapes)
            )
        return self._intake.take(names, codes, samples, seconds, self.shapes)

    def extend_frame(
        self,
        frame: Any,
        *,
        time: Any = None,
        series: Any = None,
        values: Any = None,
        channels: bool = False,
        name: str | None = None,
        learn: bool = False,
    ) -> list[Event]:
        """Take the rows of a pandas or polars frame or series, wide or long, in order of time.

        Columns that are not given are recognised by name and type, a pandas index included.

        Args:
            frame: A row for each point, or for each time.
            time: The column of times, or False for none.
            series: The column or columns that name each row's series, or False for none.
            values: The column or columns of values. Each is a series.
            channels: Take those columns as the channels of one series.
            name: What to call the series, or what goes before the names of several.
            learn: Take the rows as history, as `learn` does.

        Returns:
            The events, which `to_frame` turns into a frame with the input's type of dates.

        Example:
            >>> import pandas as pd
            >>> from streamsim import MatchRule
            >>> monitor = Monitor([MatchRule("spike", [0, 1, 5, 1, 0], min_correlation=0.99)])
            >>> frame = pd.DataFrame({"pump": [3, 2, 2, 4, 12, 4, 2, 3], "fan": range(8)})
            >>> [(event.series, event.start) for event in monitor.extend_frame(frame)]
            [('pump', 2)]
        """
        from streamsim.monitor.frame_input import take_frame  # which loads pyarrow

        take = self.learn if as_flag(learn, "learn") else self.extend
        on_grid = self.settings.step is not None
        events = take_frame(take, self.rules, frame, on_grid, time, series, values, channels, name)
        for misfit in self.misfits():
            warnings.warn(misfit, stacklevel=3)
        return events

    def learn(
        self, series: str | Sequence[str] | Coded, values: ArrayLike, times: ArrayLike | None = None
    ) -> list[Event]:
        """Take the history of new series as `extend` would, but report nothing of it.

        Call it as often as needed, before their first live points. Live points that the history
        has covered are dropped. An incident that it leaves open is paged only if live points show
        that it is still going on.

        Returns:
            No events, unless live series had to give way to make room: then what those held.

        Example:
            >>> from streamsim import MatchRule
            >>> monitor = Monitor([MatchRule("spike", [0, 1, 5, 1, 0], min_correlation=0.99)])
            >>> monitor.learn("pump-1", [3, 2, 2, 4, 12, 4, 2, 3])
            []
            >>> [event.start for event in monitor.extend("pump-1", [3, 2, 2, 4, 12, 4, 2, 3])]
            [10]
        """
        names, codes, samples, seconds = self._intake.read(series, values, times)
        names, codes = self._intake.checked(names, codes, len(samples))
        return self._learning.learn(
            names, lambda: self._intake.take(names, codes, samples, seconds, self.shapes)
        )

    def check(self, series: str, channels: int = 1, timed: bool = True) -> None:
        """Raise what `update` would for such a point, and change nothing."""
        self._intake.check_timed(timed)
        self._intake.check_name(series, channels)

    def positions(self) -> dict[str, int]:
        """Return the position that each series' next sample will take."""
        reached = self._engine.clock.rows["series"]["position"]
        return {name: int(reached[slot]) for name, slot in self._engine.index.slots.items()}

    def holding(self) -> list[str]:
        """Name the series for which `flush` has work to do."""
        return sorted(self._engine.index.names[slot] for slot in self._engine.holding())

    def flush(self, series: str | Iterable[str] | None = None) -> list[Event]:
        """Report what is held, as at the end of a stream: in every series, or in those named.

        Args:
            series: A name, or several.

        Returns:
            The events that were waiting for more points. The stream may go on.
        """
        self._learning.end_history(self.shapes)
        names = (
            self.holding()
            if series is None
            else [series]
            if isinstance(series, str)
            else sorted(series)
        )
        slots = [self._engine.index.slots.get(name) for name in names]
        return [
            event
            for slot in slots
            if slot is not None
            for event in self._engine.flush(slot, self.shapes)
        ]

    def forget(self, series: str | Iterable[str]) -> list[Event]:
        """Drop some series to make room, and return the events that they held."""
        names = [series] if isinstance(series, str) else series
        return self._admission.forget_named(names, self.shapes)

    def advance_to(self, time: Any, *, rules_only: bool = False) -> list[Event]:
        """Say that every series has reached `time` with no new points.

        Args:
            time: The time, on the points' own clock.
            rules_only: Let held points and a grid's open cells go on waiting. Use it where `time`
                is an estimate, since a series that is behind it would lose points to closed cells.

        Returns:
            The events that follow, such as silences.
        """
        if math.isnan(seconds := to_seconds(time)):
            raise InputError(f"advance_to needs a time, not {time!r:.80}")
        self._learning.end_history(self.shapes)
        events = self._engine.advance_to(seconds, self.shapes, rules_only)
        return events + self._learning.page_silences(seconds)

    def time_reached(self, points: int) -> float | None:
        """Return the middle one of the newest times of the series in the last so many points."""
        series = self._engine.clock.rows.dump()["series"]
        heard = (series["last_point"] >= self._engine.points - points) & (series["taken"] > 0)
        times = series["newest"][heard]
        return float(np.quantile(times, 0.5, method="lower")) if len(times) else None

    def misfits(self) -> list[str]:
        """Say which templates have another `spacing` than series that they watch.

        A monitor with a `step` resamples its templates, and so has none.
        """
        return list(misfits(self._engine))

    def nearest(self, rule: str, series: str) -> list[Event]:
        """Return a nearest rule's k closest occurrences in a series now, closest first."""
        found = self._rule(rule)
        if not isinstance(found, NearestRule):
            raise InputError(f"rule {rule!r} is a {found.kind} rule, not a nearest rule")
        slot = self._engine.index.slots.get(series)
        runner = cast(TemplateRunner, self._engine.runner_of[found])
        return [] if slot is None else runner.nearest(found, slot)

    @property
    def stats(self) -> Stats:
        """Counts of points, series and events, of what became of late points, and of memory."""
        index, admission, handover = self._engine.index, self._admission, self._engine.handover
        return Stats(
            series=len(index.slots),
            events=self._engine.events,
            evicted=index.evicted - admission.unwatched_dropped,
            refused=admission.refusals.count,
            memory=admission.budget.used(),
            learnt=handover.counts["points"],
            overlapping=handover.overlapping,
            **self._learning.counts(),
        )

    @property
    def last_refused(self) -> str | None:
        """The latest series for which there was no room, if any since this object was made."""
        return self._admission.refusals.latest

    def use_threads(self, threads: int = -1) -> None:
        """Divide large batches of many series among threads: by default, one for each core.

        The events stay the same. A snapshot does not keep the setting.
        """
        self._engine.use_threads(thread_count(threads, "threads"))

    def warm_up(self, every_batch_size: bool = True) -> None:
        """Compile or load the kernels that these rules need, so that no point waits for that.

        Without `every_batch_size`, those that only some batches need are left until one comes.
        """
        for group in [runner.rules[:1] for runner in self._engine.runners] or [()]:
            rules = [rule.replace(series=None) for rule in group]
            trial = Monitor(rules, max_memory=UNLIMITED, **msgspec.structs.asdict(self.settings))
            trial.extend(
                "trial",
                np.zeros((4, rules[0].channels if rules else 1)),
                np.arange(4) * (self.settings.step or 1),
            )
            Monitor.restore(trial.snapshot()).flush("trial")
        load_lookup()
        for runner in self._engine.runners if every_batch_size else ():
            runner.load_kernels()

    def snapshot(self) -> bytes:
        """Return the settings, the rules and all state, for `restore`."""
        self.save(file := io.BytesIO())
        return file.getvalue()

    def save(self, file: BinaryIO | str | os.PathLike[str]) -> None:
        """Write a snapshot to a path or an open binary file, with no second copy in memory.

        A path keeps its old contents until the new ones are whole.
        """
        pieces = snapshot.SnapshotWriter(self.dump())
        if isinstance(file, str | os.PathLike):
            write_atomically(Path(file), pieces)
        else:
            file.writelines(pieces)

    @classmethod
    def restore(cls, data: bytes | BinaryIO | str | os.PathLike[str]) -> Self:
        """Rebuild a monitor from a snapshot's bytes, path or file. Damage raises InputError."""
        if isinstance(data, str | os.PathLike):
            with open(data, "rb") as file:
                return cls.restore(file)
        if isinstance(data, bytes | bytearray | memoryview):
            data = io.BytesIO(data)
        return cls.load(snapshot.decode(data))

    def dump(self) -> dict[str, Any]:
        """Return what a snapshot holds. Its arrays are the monitor's own, not copies."""
        options = msgspec.structs.asdict(self.settings) | msgspec.structs.asdict(self.limits)
        return {
            "options": options | {"shapes": self.shapes},
            "admission": versioned(self._admission, self._admission.dump()),
            **self._engine.dump(),
        }

    @classmethod
    def load(cls, stored: dict[str, Any], costs: Costs | None = None) -> Self:
        """Rebuild a monitor from what `snapshot.decode` gave, and use that up."""
        try:
            stored = format_1.monitor(stored) if "directory" in stored else stored
            monitor = cls(**stored["options"])
            monitor._engine.load(stored)
            monitor._admission.load(migrated(monitor._admission, stored["admission"]), costs)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"this snapshot is damaged: {error!r}") from error
        return monitor

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).restore, (self.snapshot(),)
