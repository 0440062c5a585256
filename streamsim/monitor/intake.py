"""Checks the points that a monitor is given, and turns their series' names into slots."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import ChannelError, InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.monitor.admission import Admission
from streamsim.monitor.engine import Engine
from streamsim.monitor.events import Event
from streamsim.names import Coded, checked_name, first_appearances, split_names
from streamsim.times import as_times
from streamsim.validation import as_floats, as_samples


class Intake:
    """Whatever it refuses, it refuses before anything has changed."""

    def __init__(self, engine: Engine, admission: Admission) -> None:
        self._engine, self._admission = engine, admission

    def read(
        self, series: str | Sequence[str] | Coded, values: ArrayLike, times: ArrayLike | None
    ) -> tuple[Sequence[str], Ints | None, Floats, Floats]:
        samples = as_samples(as_floats(values))  # a frame's dates must not be dropped here
        count = samples.shape[1]
        seconds = np.full(count, np.nan) if times is None else as_times(times)
        if len(seconds) != count:
            raise InputError(f"there are {count} values but {len(seconds)} times")
        names, codes = split_names(series, count) if count else ([], None)
        self.check_timed(self._engine.settings.step is None or not np.isnan(seconds).any())
        return names, codes, samples, seconds

    def checked(
        self, names: Sequence[str], codes: Ints | None, channels: int
    ) -> tuple[Sequence[str], Ints]:
        """Refuse now what any part of the points would raise. Return the distinct names."""
        index, numbers = self._engine.index, dict[str, int]()
        alike = index.channel_counts == {channels}
        for name in names:
            if not (alike and isinstance(name, str) and name in index.slots):
                self.check_name(name, channels)
        distinct = np.array([numbers.setdefault(str(name), len(numbers)) for name in names], int)
        return list(numbers), distinct if codes is None else distinct[codes]

    def take_some(
        self, names: Sequence[str], codes: Ints, samples: Floats, seconds: Floats, shapes: bool
    ) -> list[Event]:
        return self.take(*split_names(Coded(names, codes), len(codes)), samples, seconds, shapes)

    def take(
        self,
        names: Sequence[str],
        codes: Ints | None,
        samples: Floats,
        seconds: Floats,
        shapes: bool,
    ) -> list[Event]:
        if not names:
            return []
        slots = self._slots(names, codes, len(samples))
        if slots is None:
            each = names if codes is None else [names[code] for code in codes.tolist()]
            return self._admission.extend(each, samples, seconds, shapes)
        slots = slots if codes is None else slots.take(codes)
        return self._engine.extend(slots, samples, seconds, shapes)

    def check_name(self, series: str, channels: int) -> None:
        index = self._engine.index
        if (slot := index.slots.get(checked_name(series, "a series name"))) is not None:
            if index.channels[slot] != channels:
                raise ChannelError(
                    f"series {series!r} has {index.channels[slot]} channel(s), not {channels}"
                )
            return
        runners = self._engine.runners
        misfits = [r for r in runners if r.channels != channels and r.pattern.matches(series)]
        if misfits and not any(runner.wants(series, channels) for runner in runners):
            rule = misfits[0].rules[0]
            raise ChannelError(
                f"series {series!r} has {channels} channel(s), "
                f"but rule {rule.name!r} takes {rule.channels}"
            )

    def check_timed(self, timed: bool) -> None:
        if not timed and self._engine.settings.step is not None:
            raise InputError("with step set, every point needs a time")

    def _slots(self, names: Sequence[str], codes: Ints | None, channels: int) -> Ints | None:
        """Check the names and admit new ones. Return their slots, or None if some do not fit."""
        index = self._engine.index
        if alike := index.channel_counts == {channels}:
            try:
                return np.fromiter(map(index.slots.__getitem__, names), np.int64, len(names))
            except KeyError:
                pass
        for name in dict.fromkeys(names):
            if not (alike and name in index.slots):
                self.check_name(name, channels)
        arrivals: dict[str, int] = {}
        for name, first in first_appearances(names, codes):
            if name not in index.slots and name not in arrivals:
                arrivals[str(name)] = first
        if not self._admission.admit_all(arrivals, channels):
            return None
        return np.array([index.slots[name] for name in names])
