"""The window lengths that a search tries, and the choice among results of several lengths."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from streamsim.errors import InputError
from streamsim.search.searched import Searched
from streamsim.times import Length

Lengths = Length | Iterable[Length] | None
Result = TypeVar("Result")

_SHORTEST, _FEWEST_WINDOWS, _MOST_LENGTHS = 16, 8, 1000
_STEPS_IN_A_RANGE = 8  # to each doubling


def is_one_length(window: Any) -> bool:
    return window is not None and (isinstance(window, str) or not np.iterable(window))


def lengths_of(searched: Searched, window: Any, longest: int, per_octave: int) -> list[int]:
    """Return the lengths asked for, rising. None asks for a ladder of them that fits the series."""
    if window is None:
        return [searched.window(length) for length in ladder(searched.points, longest, per_octave)]
    if is_one_length(window):
        return [searched.window(window)]
    if isinstance(window, tuple) and len(window) == 2:
        shortest, longest = map(searched.window, window)
        if shortest > longest:
            raise InputError(f"a range of windows is (shortest, longest), not {window!r:.80}")
        return _steps(shortest, longest, _STEPS_IN_A_RANGE)
    lengths = [searched.window(each) for each in islice(window, _MOST_LENGTHS + 1)]
    if not 0 < len(lengths) <= _MOST_LENGTHS:
        raise InputError(f"window must hold from 1 to {_MOST_LENGTHS:,} lengths")
    return sorted(set(lengths))


def ladder(points: int, longest: int, per_octave: int) -> list[int]:
    """Return lengths from 16 to an eighth of a series, each a fixed factor over the last."""
    longest = max(min(points // _FEWEST_WINDOWS, longest), 4)
    rungs = np.rint(min(_SHORTEST, longest) * 2 ** (np.arange(20 * per_octave) / per_octave))
    return [int(length) for length in rungs[rungs <= longest]]


def _steps(shortest: int, longest: int, per_octave: int) -> list[int]:
    count = int(np.ceil(per_octave * np.log2(longest / shortest))) + 1
    return sorted({round(length) for length in np.geomspace(shortest, longest, count).tolist()})


def without_overlaps(ranked: Iterable[tuple[Result, Iterable[int], int]], k: int) -> list[Result]:
    """Take up to `k` results in turn, each given with its starts and its length.

    One that overlaps a result already taken is passed over.
    """
    taken, used = list[Result](), np.empty((0, 2), np.int64)
    for result, starts, length in ranked:
        spans = np.array([(start, start + length) for start in starts])
        if not ((spans[:, :1] < used[:, 1]) & (spans[:, 1:] > used[:, 0])).any():
            taken.append(result)
            used = np.vstack([used, spans])
        if len(taken) == k:
            break
    return taken
