"""What the search functions return."""

import math
from dataclasses import dataclass, field
from typing import Any

from streamsim.kernels.core.jit import Floats
from streamsim.online.matching.template import correlation_of


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A window of a series. Give its `values` to a `MatchRule` to watch for it.

    Attributes:
        start: The position of its first point.
        window: Its number of points.
        values: A copy of them, as `(points,)` or `(points, channels)`.

    Example:
        >>> from streamsim import search
        >>> [match] = search.find_matches([0, 1, 3, 2, 9], [2, 6, 4], k=1)
        >>> match.start, match.end, match.values
        (1, 4, array([1., 3., 2.]))
    """

    start: int
    window: int
    values: Floats = field(repr=False, compare=False)

    @property
    def end(self) -> int:
        """One past the position of its last point."""
        return self.start + self.window


@dataclass(frozen=True, kw_only=True)
class Occurrence(Shape):
    """A window, and how near it is to what it was compared with.

    Attributes:
        distance: The Euclidean distance, not squared.
        correlation: The same as a figure up to 1, which compares across lengths. None if raw.

    Example:
        >>> from streamsim import search
        >>> [match] = search.find_matches([0, 1, 3, 2, 9], [2, 6, 4], k=1)
        >>> match.distance, match.correlation
        (0.0, 1.0)
    """

    distance: float
    correlation: float | None


@dataclass(frozen=True, kw_only=True)
class Motif(Occurrence):
    """A shape that repeats. `distance` is from it to the least alike of its other occurrences.

    Attributes:
        starts: Where each occurrence starts, this one included, earliest first.

    Example:
        >>> from streamsim import search
        >>> [motif] = search.find_motifs([2, 5, 1, 9, 0, 4, 10, 2], 3, k=1)
        >>> motif.starts
        (0, 5)
    """

    starts: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Discord(Occurrence):
    """A window unlike any other. `distance` is to the nearest.

    Attributes:
        neighbor: Where that one starts.

    Example:
        >>> from streamsim import search
        >>> [odd] = search.find_discords([1, 2, 3, 9, 4], 2, k=1, other=[0, 1, 2])
        >>> odd.start, odd.neighbor
        (3, 0)
    """

    neighbor: int


def likeness(square: float, size: int, normalize: bool) -> dict[str, Any]:
    """Return an `Occurrence`'s own fields, from a squared distance over `size` values."""
    correlation = correlation_of(float(square), size) if normalize else None
    return {"distance": math.sqrt(square), "correlation": correlation}
