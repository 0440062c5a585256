"""Whole series of any lengths, laid end to end so that one kernel call counts all their words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.sax import bag_rows, bags
from streamsim.online.sax.spelling import Spelling, scratch_for
from streamsim.validation import as_floats

_SMALLEST_BAG = 128  # rows

_FILL_ROWS = Pinned(bag_rows.fill_rows)


class Bags(NamedTuple):
    """Compressed sparse rows of counts, and the code of each column's word, in order."""

    counts: Ints
    columns: Ints
    starts: Ints
    vocabulary: Ints

    @property
    def has_words(self) -> Any:
        return np.diff(self.starts) > 0

    def roots(self) -> Floats:
        """Return the square root of each word's share of its series, so that rows have norm 1."""
        totals = np.diff(np.concatenate([[0], self.counts.cumsum()])[self.starts])
        roots: Floats = np.sqrt(self.counts / np.repeat(totals, np.diff(self.starts)))
        return roots


@dataclass(frozen=True)
class Collection:
    """Series `i` is `samples[edges[i] : edges[i + 1]]`."""

    names: Sequence[Any]
    samples: Floats
    edges: Ints

    @staticmethod
    def checked(series: Any) -> "Collection":
        """Take a table with one series a row, a list of series, or a dict of named ones.

        The index of a pandas table names its rows.
        """
        named = isinstance(series, dict)
        names = list(series) if named else list(series.index) if hasattr(series, "iloc") else None
        if hasattr(series, "shape") and len(series.shape) > 1:
            table = as_floats(series)
            if table.shape[1:-1] not in ((), (1,)):
                raise InputError(f"expected one series a row, not the shape {table.shape}")
            samples, lengths = table.reshape(-1), np.full(len(table), table.shape[-1])
        else:
            rows = [_one_series(row) for row in (series.values() if named else series)]
            samples, lengths = np.concatenate([[], *rows]), np.array([len(row) for row in rows])
        if not len(lengths):
            raise InputError("there are no series")
        samples = np.require(samples, requirements=["C", "A", "W"])
        edges = np.concatenate([[0], lengths.cumsum()])
        return Collection(names or range(len(lengths)), samples, edges)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.edges)

    @property
    def usual_length(self) -> int:
        return int(np.median(self.lengths))

    def require_words(self, has_words: Any, window: int) -> None:
        """Name the first series that has no word, and say why."""
        for index in np.flatnonzero(~has_words)[:1].tolist():
            name, length = f"series {self.names[index]!r:.80}", self.lengths[index]
            if length < window:
                raise InputError(f"{name} has {length:,} points, but the window is {window:,}")
            raise InputError(f"{name} has a missing value in every window of {window:,}")

    @cached_property
    def steps(self) -> "Collection":
        """The differences between neighbours. Each series ends in a missing value."""
        with np.errstate(all="ignore"):
            steps = np.diff(self.samples, append=np.nan)
        steps[self.edges[1:][self.lengths > 0] - 1] = np.nan
        return Collection(self.names, steps, self.edges)

    def bags(self, spelling: Spelling) -> Bags:
        """Count each series' words. One that is shorter than the window has none."""
        windows = np.maximum(self.lengths - spelling.window + 1, 0)
        most, possible = int(windows.max()), int(np.minimum(windows, spelling.size).sum())
        starts = np.zeros(len(self.edges), np.int64)
        columns, counts = np.empty(possible + 1, np.int64), np.empty(possible + 1, np.int64)
        by_key = spelling.size < 2 * possible
        table = np.zeros((spelling.size + 1, 2), np.int64) if by_key else empty_bag(possible)
        spelt = np.empty(most, np.int64)
        scratch = scratch_for(spelling.window - 1, most)
        entries = bag_rows.SparseCounts(starts, columns, counts)
        _FILL_ROWS.call(self.samples, self.edges, spelling.records, scratch, spelt, table, entries)
        rows = np.flatnonzero(table[:, bags.KEY] > 0)
        rows = rows[np.argsort(table[rows, bags.KEY], kind="stable")]  # quick if in order
        columns, counts = columns[: starts[-1]], counts[: starts[-1]]
        bag_rows.number_words(table, rows, columns)
        return Bags(counts, columns, starts, table[rows, bags.KEY] - 1)


def empty_bag(words: int) -> Ints:
    """Return a bag that this many different words fill at most halfway."""
    rows = max(1 << (2 * words - 1).bit_length(), _SMALLEST_BAG)
    return np.zeros((rows, 2), np.int64)


def _one_series(values: Any) -> Floats:
    array = as_floats(values)
    if array.ndim == 0:
        raise InputError("expected a collection of series, but got one series; put it in a list")
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"a series must have one channel, not the shape {array.shape}")
    return array.reshape(-1)
