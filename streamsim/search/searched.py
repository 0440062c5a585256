"""What the search functions make of the series that they are given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.euclidean.sliding import copy_cleaned
from streamsim.limits import MAX_WINDOW
from streamsim.validation import as_count, as_samples, by_point


@dataclass(frozen=True)
class Searched:
    """A whole series as `x[channel]`, with NaN for each missing value."""

    x: Floats

    @staticmethod
    def of(data: Any, like: "Searched | None" = None) -> "Searched":
        """Read `(points,)` or `(points, channels)`, with the channels of `like` if any."""
        samples = as_samples(data, None if like is None else len(like.x))
        x = np.empty(samples.shape)
        copy_cleaned(samples, x, 0)
        return Searched(x)

    @property
    def points(self) -> int:
        return len(self.x[0])

    def window(self, window: Any) -> int:
        """Return the points in a window that fits the series."""
        points = as_count(window, "window", 2, MAX_WINDOW)
        if points > self.points:
            advice = ""
            if len(self.x) > self.points:
                advice = f"; its shape {self.x.T.shape} is read as (points, channels)"
            raise InputError(
                f"the window has {points:,} points, but the series only {self.points:,}{advice}"
            )
        return points

    def counterpart(self, other: Any, window: int) -> Floats | None:
        """Read the second series of a join, if there is one."""
        if other is None:
            return None
        second = Searched.of(other, self)
        second.window(window)
        return second.x

    def cut(self, start: int, window: int) -> dict[str, Any]:
        """Return the fields of the `Shape` at a position."""
        values = by_point(self.x[:, start : start + window]).copy()
        return {"start": int(start), "window": window, "values": values}
