"""Many named series under a set of rules."""

import io
import math
import os
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, BinaryIO, Self, cast

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import ChannelError, InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time.arrival import SlottedPoints
from streamsim.kernels.time.units import LARGEST_SECONDS
from streamsim.limits import DEFAULT_MAX_SERIES
from streamsim.monitor import snapshot
from streamsim.monitor.config import load_config
from streamsim.monitor.engine import Engine
from streamsim.monitor.events import Event
from streamsim.monitor.migrations import format_1
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.match import TemplateRunner
from streamsim.monitor.rules.nearest import NearestRule
from streamsim.monitor.settings import Settings, Stats
from streamsim.names import Coded, checked_name, split_names
from streamsim.times import as_time, as_times, to_seconds
from streamsim.validation import as_flag, as_number, as_point, as_samples

Duration = float | str | timedelta | None


class Monitor:
    """Watch any number of series, and report events as their points arrive.

    The same points give the same events for any batch sizes and across a snapshot. A call that
    raises changes nothing.

    Args:
        rules: What to look for.
        step: Average points into a grid of this spacing. By default each series keeps its own.
        max_gap: The longest hole in the grid to interpolate. Two steps by default.
        lateness: How long to wait for points that arrive out of order.
        max_series: Past this many, the series updated longest ago is evicted.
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
        shapes: bool = False,
    ) -> None:
        self.settings = Settings.checked(step, max_gap, lateness, max_series)
        self.shapes = as_flag(shapes, "shapes")
        self._engine = Engine(self.settings)
        self._engine.set_rules(rules)
        self._point = SlottedPoints(np.zeros(1, np.int64), np.zeros((1, 1)), np.zeros(1))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """Build a monitor from a rules file."""
        config = load_config(path)
        return cls(config.rules, **config.options)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(self._engine.rules.values())

    def set_rules(self, rules: Iterable[Rule]) -> None:
        """Replace the rules. Unchanged ones keep their state; new ones see only later points."""
        self._engine.set_rules(rules)

    def add(self, rule: Rule) -> None:
        self.set_rules([*self.rules, rule])

    def remove(self, name: str) -> None:
        """Drop a rule, and any match that it holds."""
        unwanted = self._rule(name)
        self.set_rules(rule for rule in self.rules if rule is not unwanted)

    def _rule(self, name: str) -> Rule:
        if name not in self._engine.rules:
            raise InputError(f"there is no rule named {name!r:.80}")
        return self._engine.rules[name]

    def update(self, series: str, value: Any, time: Any = None) -> list[Event]:
        """Take one point: a number, None if it is missing, or a number for each channel."""
        seconds = time
        if type(time) is not float or not abs(time) < LARGEST_SECONDS:
            seconds = math.nan if time is None else as_time(time)
        index = self._engine.index
        slot = index.slots.get(series) if isinstance(series, str) else None
        plain = isinstance(value, float | int) and (
            seconds == seconds or self.settings.step is None
        )
        if slot is None or index.channels[slot] > 1 or not plain:
            return self.extend([series], as_point(value).T, [time])
        slots, values, times = self._point
        slots[0], times[0] = slot, seconds
        values[0, 0] = value if type(value) is float else as_number(value)
        return self._engine.process(self._point, self.shapes)

    def extend(
        self, series: str | Sequence[str] | Coded, values: ArrayLike, times: ArrayLike | None = None
    ) -> list[Event]:
        """Take many points of one series, or with a series name for each."""
        samples = as_samples(values)
        channels, count = samples.shape
        seconds = np.full(count, np.nan) if times is None else as_times(times)
        if len(seconds) != count:
            raise InputError(f"there are {count} values but {len(seconds)} times")
        if not count:
            return []
        names, codes = split_names(series, count)
        self._check_timed(self.settings.step is None or not np.isnan(seconds).any())
        slots = self._slots(names, channels)
        if slots is None:
            each = names if codes is None else [names[code] for code in codes.tolist()]
            return self._extend_evicting(each, samples, seconds)
        return self._process(slots if codes is None else slots[codes], samples, seconds)

    def check(self, series: str, channels: int = 1, timed: bool = True) -> None:
        """Raise what `update` would for such a point, and change nothing."""
        self._check_timed(timed)
        index = self._engine.index
        if (slot := index.slots.get(checked_name(series, "a series name"))) is not None:
            if index.channels[slot] != channels:
                raise ChannelError(
                    f"series {series!r} has {index.channels[slot]} channel(s), not {channels}"
                )
            return
        runners = self._engine.runners
        misfits = [r for r in runners if r.channels != channels and r.pattern.matches(series)]
        if misfits and not any(
            r.channels == channels and r.pattern.matches(series) for r in runners
        ):
            rule = misfits[0].rules[0]
            raise ChannelError(
                f"series {series!r} has {channels} channel(s), "
                f"but rule {rule.name!r} takes {rule.channels}"
            )

    def _check_timed(self, timed: bool) -> None:
        if not timed and self.settings.step is not None:
            raise InputError("with step set, every point needs a time")

    def _slots(self, names: Sequence[str], channels: int) -> Ints | None:
        """Check the names and admit new ones. Return their slots, or None if some do not fit."""
        index = self._engine.index
        if index.channel_counts == {channels}:
            try:
                return np.fromiter(map(index.slots.__getitem__, names), np.int64, len(names))
            except KeyError:
                pass
        distinct = dict.fromkeys(names)
        for name in distinct:
            self.check(name, channels)
        new = [str(name) for name in distinct if name not in index.slots]
        if len(index.slots) + len(new) > self.settings.max_series:
            return None
        for name in new:
            self._engine.admit(name, channels)
        return np.array([index.slots[name] for name in names])

    def _process(self, slots: Ints, samples: Floats, seconds: Floats) -> list[Event]:
        events = []
        size = self._engine.clock.most_points
        for begin in range(0, len(slots), size):
            part = slice(begin, begin + size)
            points = SlottedPoints(
                slots[part], np.ascontiguousarray(samples[:, part]), seconds[part]
            )
            events += self._engine.process(points, self.shapes)
        return events

    def _extend_evicting(
        self, names: Sequence[str], samples: Floats, seconds: Floats
    ) -> list[Event]:
        """Stop at each eviction, since who is evicted depends on every point before it."""
        engine, known = self._engine, self._engine.index.slots
        slots = np.empty(len(names), np.int64)
        events, done = [], 0
        for at, name in enumerate(names):
            if name not in known:
                victim = None
                if len(known) == self.settings.max_series:
                    events += self._process(slots[done:at], samples[:, done:at], seconds[done:at])
                    victim, done = engine.least_recent(), at
                    events += engine.flush(victim, self.shapes)
                engine.admit(str(name), len(samples), victim)
            slots[at] = known[name]
        return events + self._process(slots[done:], samples[:, done:], seconds[done:])

    def positions(self) -> dict[str, int]:
        """Return the position that each series' next sample will take."""
        reached = self._engine.clock.rows["series"]["position"]
        return {name: int(reached[slot]) for name, slot in self._engine.index.slots.items()}

    def holding(self) -> list[str]:
        """Name the series for which `flush` has work to do."""
        return sorted(self._engine.index.names[slot] for slot in self._engine.holding())

    def flush(self, series: str | Iterable[str] | None = None) -> list[Event]:
        """Report what is held, as at the end of a stream: in every series, or in those named."""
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

    def advance_to(self, time: Any) -> list[Event]:
        """Say that every series has reached `time` with no new points, and report what follows."""
        if math.isnan(seconds := to_seconds(time)):
            raise InputError(f"advance_to needs a time, not {time!r:.80}")
        return self._engine.advance_to(seconds, self.shapes)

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
        tally, index = self._engine.clock.tally, self._engine.index
        counts = dict(zip(tally.dtype.names or (), tally.item(0), strict=True))
        return Stats(
            series=len(index.slots),
            events=self._engine.events,
            evicted=index.evicted,
            **counts,
        )

    def warm_up(self) -> None:
        """Compile or load the kernels that these rules need, so that no point waits for that."""
        for group in [runner.rules[:1] for runner in self._engine.runners] or [()]:
            rules = [rule.replace(series=None) for rule in group]
            trial = Monitor(rules, **msgspec.structs.asdict(self.settings))
            trial.extend(
                "trial",
                np.zeros((4, rules[0].channels if rules else 1)),
                np.arange(4) * (self.settings.step or 1),
            )
            Monitor.restore(trial.snapshot()).flush("trial")

    def snapshot(self) -> bytes:
        """Return the settings, the rules and all state, for `restore`."""
        self.save(file := io.BytesIO())
        return file.getvalue()

    def save(self, file: BinaryIO) -> None:
        """Write a snapshot to a binary file in pieces, with no second copy in memory."""
        file.writelines(snapshot.SnapshotWriter(self.dump()))

    @classmethod
    def restore(cls, data: bytes | BinaryIO) -> Self:
        """Rebuild a monitor from a snapshot, or a binary file of one. Damage raises InputError."""
        return cls.load(
            snapshot.decode(
                io.BytesIO(data) if isinstance(data, bytes | bytearray | memoryview) else data
            )
        )

    def dump(self) -> dict[str, Any]:
        """Return what a snapshot holds. Its arrays are the monitor's own, not copies."""
        options = {**msgspec.structs.asdict(self.settings), "shapes": self.shapes}
        return {"options": options, **self._engine.dump()}

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        """Rebuild a monitor from what `snapshot.decode` gave, and use that up."""
        try:
            stored = format_1.monitor(stored) if "directory" in stored else stored
            monitor = cls(**stored["options"])
            monitor._engine.load(stored)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"this snapshot is damaged: {error!r}") from error
        return monitor

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).restore, (self.snapshot(),)
