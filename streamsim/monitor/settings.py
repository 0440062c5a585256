"""How a monitor treats time, how many series it keeps, and what it counts."""

import math
from typing import Any, Literal

import msgspec

from streamsim.errors import InputError
from streamsim.limits import DEFAULT_MAX_IDLE, DEFAULT_MAX_SERIES, MAX_GRID_STEPS, MAX_SERIES
from streamsim.monitor.memory import default_budget, to_bytes
from streamsim.times import to_duration
from streamsim.validation import as_count

_SHORTEST_STEP = 1e-6
_DEFAULT_GAP_STEPS = 2  # jitter alone leaves holes this long


class Settings(msgspec.Struct, frozen=True):
    """How a monitor treats time, with durations in seconds."""

    step: float | None
    max_gap: float | None
    lateness: float | None

    @staticmethod
    def checked(step: Any, max_gap: Any, lateness: Any) -> "Settings":
        if step is None:
            if max_gap is not None:
                raise InputError("max_gap applies to a grid of time: give step as well")
            lateness = None if lateness is None else to_duration(lateness, "lateness")
            return Settings(None, None, lateness)
        step = to_duration(step, "step", _SHORTEST_STEP)
        max_gap = _DEFAULT_GAP_STEPS * step if max_gap is None else to_duration(max_gap, "max_gap")
        lateness = 0.0 if lateness is None else to_duration(lateness, "lateness")
        for label, seconds in (("max_gap", max_gap), ("lateness", lateness)):
            if whole_steps(seconds, step) > MAX_GRID_STEPS:
                raise InputError(
                    f"{label} may be at most {MAX_GRID_STEPS:,} steps of {step:g} s, "
                    f"not {seconds:g} s"
                )
        return Settings(step, max_gap, lateness)


class Limits(msgspec.Struct, frozen=True):
    """How much a monitor holds. Unlike its settings, these may change while it runs."""

    max_series: int
    max_memory: int | None
    max_idle: float
    when_full: Literal["refuse", "evict"]

    @staticmethod
    def checked(
        max_series: Any = DEFAULT_MAX_SERIES,
        max_memory: Any = None,
        max_idle: Any = DEFAULT_MAX_IDLE,
        when_full: Any = "refuse",
    ) -> "Limits":
        if when_full not in ("refuse", "evict"):
            raise InputError(f'when_full must be "refuse" or "evict", not {when_full!r:.80}')
        return Limits(
            as_count(max_series, "max_series", 1, MAX_SERIES),
            None if max_memory is None else to_bytes(max_memory, "max_memory"),
            to_duration(max_idle, "max_idle"),
            when_full,
        )

    @property
    def memory(self) -> int:
        """The budget in force, in bytes."""
        return self.max_memory or default_budget()


def whole_steps(seconds: float, step: float) -> int:
    return math.floor(seconds / step + 1e-9)


class Stats(msgspec.Struct, frozen=True, kw_only=True):
    """What a monitor has seen since it was first made."""

    points: int
    series: int  # held now
    events: int
    missing: int  # points with no value
    backward: int  # points timed before the one that came before them
    pauses: int  # breaks in time, which no window spans
    repeated: int  # points dropped because they had come before
    late: int  # points dropped because their series had gone on without them
    wild: int  # points dropped because they lay far from the rest, and nothing followed them there
    restarts: int  # of a series' own clock
    interpolated: int  # samples made to fill holes
    waiting: int  # points held now, until later ones show where they belong
    evicted: int  # series forgotten to make room
    refused: int  # points dropped because their series was new, and there was no room for it
    learnt: int  # points of history, which no other count of points includes
    overlapping: int  # live points dropped because the history had covered their times
    memory: int  # bytes of the budget that the series take now
