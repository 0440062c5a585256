"""What the search functions make of the series that they are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.frames.recording import Recording, as_recording
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.euclidean.sliding import copy_cleaned
from streamsim.limits import MAX_WINDOW
from streamsim.online.matching.sampled import Sampled
from streamsim.search.holes import Holes, with_holes
from streamsim.search.join import Memo
from streamsim.search.results import Shape
from streamsim.validation import as_count, as_samples, as_template, by_point


@dataclass(frozen=True)
class Searched:
    """A whole series as `x[channel]`, with NaN for each missing value, and what it came from.

    Searches work with places in `x`. Results give rows, which differ after a hole in time.
    """

    x: Floats
    recording: Recording
    spacing: float | None
    holes: Holes | None
    memo: Memo = field(default_factory=dict)  # lets several searches share a pass

    @staticmethod
    def of(data: Any, like: "Searched | None" = None) -> "Searched":
        """Read a frame or an array, with the channels of `like` in their order."""
        if isinstance(data, Searched):
            return data
        recording = as_recording(data)
        if like:
            recording = recording.in_order_of(like.recording.channel_names)
        samples = as_samples(recording.values, len(like.x) if like else None)
        x = np.empty(samples.shape)
        copy_cleaned(samples, x, 0)
        x, holes = with_holes(x, recording.times)
        return Searched(x, recording, recording.spacing, holes)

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

    @property
    def points(self) -> int:
        return len(self.x[0])

    def window(self, window: Any, label: str = "the series") -> int:
        """Return the points in a window, which may be a duration, if it fits the series."""
        points = as_count(self.recording.points_in(window), "window", 2, MAX_WINDOW)
        if points > (most := min(self.points, self.row(self.points))):
            advice = ""
            if len(self.x) > max(most, 1):
                advice = f"; its shape {self.x.T.shape} is read as (points, channels)"
            raise InputError(f"the window has {points:,} points, but {label} only {most:,}{advice}")
        return points

    def query(self, query: Any) -> Floats:
        """Read a frame, an array, a result or its template, at this series' spacing."""
        query = query.template if isinstance(query, Shape) else query
        if isinstance(query, Sampled):
            own = Searched.of(Recording(query.values, None, query.channel_names), self)
            spacing = query.spacing
        else:
            spacing = (own := Searched.of(query, self)).spacing
        sampled = Sampled(as_template(own.x.T, "the query").T, spacing)
        wanted = sampled.at_spacing(self.spacing, "the query").values
        self.window(len(wanted))
        return np.ascontiguousarray(wanted.T)

    def counterpart(self, other: Any, window: int, label: str = "the other series") -> "Searched":
        """Read a series whose windows are to be compared with this one's."""
        second = Searched.of(other, self)
        if not Sampled(np.empty(window), self.spacing).suits(second.spacing):
            raise InputError(
                f"the series differ in spacing: {label} has a point every {second.spacing:.4g} s, "
                f"not {self.spacing:.4g} s. Resample it, or leave its times out"
            )
        second.window(window, label)
        return second

    def row(self, places: Any) -> Any:
        """Return the row at a place in `x`, or a list of the rows at several."""
        return np.asarray(places if self.holes is None else self.holes.rows[places]).tolist()

    def by_row(self, figures: Floats) -> Floats:
        """Turn a figure for each window of `x` into one for each row that can start a window."""
        if self.holes is None:
            return figures
        (rows, given), window = self.holes, self.points - len(figures) + 1
        given, result = given[given < len(figures)], np.full(rows[-1], np.nan)
        result[rows[given]] = figures[given]
        return result[: len(result) - window + 1]

    def cut(self, start: int, window: int, channels: Sequence[int] | None = None) -> dict[str, Any]:
        """Return the fields of the `Shape` at a place, in all channels or some."""
        names, chosen = self.recording.channel_names, list(channels or range(len(self.x)))
        times = self._times([self.row(start)])
        return {
            "start": self.row(start),
            "end": self.row(start + window - 1) + 1,
            "window": window,
            "time": times and times[0],
            "channels": tuple(names[at] if names else at for at in chosen),
            "spacing": self.spacing,
            "values": by_point(self.x[chosen, start : start + window]),
        }

    def places(self, starts: Sequence[int], squares: Sequence[float]) -> dict[str, Any]:
        """Return a `Motif`'s own fields, from its occurrences and their squared distances."""
        order = np.argsort(starts)
        ordered, distances = self.row(np.take(starts, order)), np.sqrt(squares)[order].tolist()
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
