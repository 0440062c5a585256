"""What the search functions make of the series that they are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.frames.recording import Recording, as_recording
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.euclidean.sliding import copy_cleaned
from streamsim.limits import MAX_WINDOW
from streamsim.search.results import Shape
from streamsim.validation import as_count, as_samples, by_point


@dataclass(frozen=True)
class Searched:
    """A whole series as `x[channel]`, with NaN for each missing value, and what it came from."""

    x: Floats
    recording: Recording

    @staticmethod
    def of(data: Any, like: "Searched | None" = None) -> "Searched":
        """Read a frame, an array or a result, with the channels of `like` in their order."""
        recording = as_recording(data.values if isinstance(data, Shape) else data)
        if like:
            recording = recording.in_order_of(like.recording.channel_names)
        samples = as_samples(recording.values, len(like.x) if like else None)
        x = np.empty(samples.shape)
        copy_cleaned(samples, x, 0)
        return Searched(x, recording)

    @staticmethod
    def fleet(data: Any) -> "dict[Any, Searched]":
        """Read several series, by their keys, their places in a list or their columns' names."""
        if not isinstance(data, Mapping | Sequence):
            wide = as_recording(data)
            if wide.values.ndim > 2:
                raise InputError("give series of several channels as a list or a dict")
            columns = np.atleast_2d(wide.values.T)
            data = {
                name: wide._replace(values=column, channel_names=())
                for name, column in zip(
                    wide.channel_names or range(len(columns)), columns, strict=True
                )
            }
        members: dict[Any, Searched] = {}
        for name, series in data.items() if isinstance(data, Mapping) else enumerate(data):
            members[name] = Searched.of(series, next(iter(members.values()), None))
        if len(members) < 2:
            raise InputError(f"a fleet needs at least 2 series, not {len(members)}")
        return members

    @cached_property
    def _spacing(self) -> float | None:
        return self.recording.spacing

    @property
    def points(self) -> int:
        return len(self.x[0])

    def window(self, window: Any, label: str = "the series") -> int:
        """Return the points in a window, which may be a duration, if it fits the series."""
        points = as_count(self.recording.points_in(window), "window", 2, MAX_WINDOW)
        if points > self.points:
            advice = ""
            if len(self.x) > self.points:
                advice = f"; its shape {self.x.T.shape} is read as (points, channels)"
            raise InputError(
                f"the window has {points:,} points, but {label} only {self.points:,}{advice}"
            )
        return points

    def counterpart(self, other: Any, window: int) -> Floats | None:
        """Read the second series of a join, if there is one."""
        if other is None:
            return None
        second = Searched.of(other, self)
        second.window(window)
        return second.x

    def cut(self, start: int, window: int, channels: Sequence[int] | None = None) -> dict[str, Any]:
        """Return the fields of the `Shape` at a position, in all channels or some."""
        names, chosen = self.recording.channel_names, list(channels or range(len(self.x)))
        times = self._times([start])
        return {
            "start": int(start),
            "window": window,
            "time": times and times[0],
            "channels": tuple(names[at] if names else at for at in chosen),
            "spacing": self._spacing,
            "values": by_point(self.x[chosen, start : start + window]),
        }

    def places(self, starts: Sequence[int], squares: Sequence[float]) -> dict[str, Any]:
        """Return a `Motif`'s own fields, from its occurrences and their squared distances."""
        order = np.argsort(starts)
        ordered, distances = np.take(starts, order).tolist(), np.sqrt(squares)[order].tolist()
        return {
            "starts": tuple(ordered),
            "times": self._times(ordered),
            "distances": tuple(distances),
        }

    def _times(self, starts: list[int]) -> tuple[Any, ...] | None:
        seconds, style = self.recording.times, self.recording.style
        if seconds is None:
            return None
        return tuple(style.dates(seconds[starts]) if style else seconds[starts].tolist())
