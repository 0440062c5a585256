"""The regimes of a whole series, each with its typical shape."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamsim.limits import DEFAULT_HISTORY
from streamsim.online.regimes.detector import RegimeChange, Regimes
from streamsim.search.matches import distance_profile
from streamsim.search.passes import passes
from streamsim.search.results import Shape
from streamsim.search.searched import Searched
from streamsim.search.window_length import suggest_length
from streamsim.workers import OnProgress

_BLOCK = 1 << 15  # points between reports of progress
_LEAST_WINDOW, _PLAIN_WINDOW = 32, 64  # of a typical shape: with a rhythm, and with none
_MOST_CANDIDATES = 32


@dataclass(frozen=True, kw_only=True)
class Regime:
    """A stretch in which a series moves in one way.

    Attributes:
        start: The position of its first point.
        end: One past the position of its last.
        time: The time of its first point, as the frame gives it. None for an array.
        regime: Its number, from 0. One that resembles an earlier regime has the same.
        seen_before: Whether it resembles an earlier one.
        score: The evidence for the change that began it, from 1 up. None for the first.
        channels: Those that show the change: their names in a frame, their numbers in an array.
        typical: Its most typical window, or None if every one is flat or has a missing value.

    Example:
        >>> [only] = find_regimes(np.arange(1000) % 40)
        >>> only.start, only.end, only.typical.window
        (0, 1000, 40)
    """

    start: int
    end: int
    time: Any
    regime: int
    seen_before: bool
    score: float | None
    channels: tuple[str | int, ...]
    typical: Shape | None = field(repr=False)


def find_regimes(
    series: Any,
    *,
    history: int = DEFAULT_HISTORY,
    sensitivity: float = 1.0,
    progress: bool | OnProgress = True,
) -> list[Regime]:
    """Cut a series where it begins to move in a different way, as a `RegimeRule` would.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        history: The most points to compare at once.
        sensitivity: 2 cuts on half the evidence.
        progress: Whether a long run shows a bar, or a function that is given the share done.

    Returns:
        The regimes in order. Together they cover the series.

    Example:
        >>> saw, square = [0, 1, 2, 3, 4] * 200, [0, 0, 0, 3, 3, 3] * 200
        >>> [(round(each.start, -2), each.regime) for each in find_regimes(saw + square + saw)]
        [(0, 0), (1000, 1), (2200, 0)]
    """
    searched = Searched.of(series)
    detector = Regimes(history, sensitivity=sensitivity, channels=len(searched.x))
    changes: list[RegimeChange] = []
    with passes(True, 1, progress) as run:
        for first in range(0, searched.points, _BLOCK):
            changes += detector.extend(searched.x.T[first : first + _BLOCK])
            run.report(detector.count / searched.points)
    changes += detector.flush()
    ends = [*(change.start for change in changes), searched.points]
    begun = zip([None, *changes], ends, strict=True)
    return [_regime(searched, change, end) for change, end in begun if end]


def _regime(searched: Searched, change: RegimeChange | None, end: int) -> Regime:
    start = change.start if change else 0
    first_point = searched.cut(start, 1, change.channels if change else None)
    return Regime(
        start=first_point["start"],
        end=searched.row(end),
        time=first_point["time"],
        regime=change.regime if change else 0,
        seen_before=bool(change and change.seen_before),
        score=change.score if change else None,
        channels=first_point["channels"] if change else (),
        typical=_typical(searched, start, end),
    )


def _typical(searched: Searched, start: int, end: int) -> Shape | None:
    """Cut the middle of a regime into whole cycles, and return the one that fits the rest best."""
    period = suggest_length(searched.x[:, start:end])
    window = period * -(-_LEAST_WINDOW // period) if period else _PLAIN_WINDOW
    count = min((end - start) // window, _MOST_CANDIDATES)
    first = (start + end - count * window) // 2
    middle, costs = searched.x.T[first : first + count * window], []
    for at in range(0, len(middle), window):
        if np.ptp(candidate := middle[at : at + window], axis=0).max() > 0:  # NaN is not
            distances = distance_profile(middle, candidate)
            nearest = np.fmin.reduceat(distances, np.arange(0, len(distances), window))
            costs.append((np.nanmedian(nearest), first + at))
    return Shape(**searched.cut(min(costs)[1], window)) if costs else None
