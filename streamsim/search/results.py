"""What the search functions return."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamsim.atomic_files import write_atomically
from streamsim.kernels.core.jit import Floats
from streamsim.online.matching.sampled import Sampled
from streamsim.online.matching.template import correlation_of


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A window of a series. Give its `template` to a `MatchRule` to watch for it.

    Attributes:
        start: The position of its first point.
        end: One past the position of its last point.
        window: Its number of points, with any that fill a short hole in a frame's times.
        time: The time of its first point, as the frame gives it. None for an array.
        channels: The columns that it covers: their names in a frame, their numbers in an array.
        spacing: The seconds from one point to the next, if the series has steady times.
        values: A copy of them, as `(points,)` or `(points, channels)`.

    Example:
        >>> from streamsim import search
        >>> [match] = search.find_matches([0, 1, 3, 2, 9], [2, 6, 4], k=1)
        >>> match.start, match.end, match.values
        (1, 4, array([1., 3., 2.]))
    """

    start: int
    end: int = field(repr=False)
    window: int
    time: Any
    channels: tuple[str | int, ...]
    spacing: float | None = field(repr=False)
    values: Floats = field(repr=False, compare=False)

    @property
    def template(self) -> Sampled:
        """Its values with their spacing and their channels' names, for a `MatchRule`."""
        names = tuple(one for one in self.channels if isinstance(one, str) and not one.isdigit())
        return Sampled(
            self.values, self.spacing, names if 1 < len(names) == len(self.channels) else ()
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as a template file for `streamsim watch --template`, in place of any other."""
        from streamsim.formats.tables.templates import template_csv

        write_atomically(Path(path), template_csv(self.template))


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
        times: The same as times. None for an array.
        distances: Each one's distance from this one.

    Example:
        >>> from streamsim import search
        >>> [motif] = search.find_motifs([2, 5, 1, 9, 0, 4, 10, 2], 3, k=1)
        >>> motif.starts
        (0, 5)
    """

    starts: tuple[int, ...]
    times: tuple[Any, ...] | None = field(repr=False)
    distances: tuple[float, ...] = field(repr=False)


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


@dataclass(frozen=True, kw_only=True)
class Chain(Motif):
    """A shape that drifts. Its `values` are the first link's, and `distance` is to the last.

    Attributes:
        starts: Where each link starts, earliest first.

    Example:
        >>> from streamsim import search
        >>> [chain] = search.find_chains([0, 9, 1, 50, 0, 9, 2, 70, 0, 9, 3], 3, normalize=False)
        >>> chain.starts, chain.distance
        ((0, 4, 8), 2.0)
    """


@dataclass(frozen=True, kw_only=True)
class Consensus(Occurrence):
    """A shape that all series share. `distance` is to its match in the series that has the worst.

    Attributes:
        series: The key of the series that it was cut from.
        starts: For each series' key, where its match starts.
        distances: For each series' key, its match's distance.

    Example:
        >>> from streamsim import search
        >>> search.find_consensus([[1, 2, 0, 9, 4], [0, 9, 4, 3, 1]], 3).starts
        {0: 2, 1: 0}
    """

    series: Any
    starts: dict[Any, int]
    distances: dict[Any, float] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Snippet(Shape):
    """A stretch that stands for part of a series.

    Attributes:
        share: The share of the series' stretches that are more like it than any other snippet.
        stretches: The ranges `(first, stop)` in which those start.

    Example:
        >>> from streamsim import search
        >>> [snippet] = search.find_snippets([0, 1, 2, 3] * 10, 8)
        >>> snippet.share, snippet.stretches
        (1.0, ((0, 33),))
    """

    share: float
    stretches: tuple[tuple[int, int], ...] = field(repr=False)


def likeness(square: float, size: int, normalize: bool) -> dict[str, Any]:
    """Return an `Occurrence`'s own fields, from a squared distance over `size` values."""
    correlation = correlation_of(float(square), size) if normalize else None
    return {"distance": math.sqrt(square), "correlation": correlation}
