"""A batch of points, and the numbering of series across batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError
from streamsim.limits import MAX_SERIES
from streamsim.names import Coded

Codes = NDArray[np.int32]


@dataclass(frozen=True)
class Chunk:
    """Points for `Monitor.extend(chunk.series, chunk.values, chunk.times)`.

    Point i belongs to `names[codes[i]]`. `values` has shape (n,) or (n, channels).
    """

    names: list[str]
    codes: Codes
    values: NDArray[np.float64]
    times: NDArray[np.float64] | None

    @property
    def series(self) -> str | Coded:
        return self.names[0] if len(self.names) == 1 else Coded(self.names, self.codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Chunk":
        times = None if self.times is None else self.times[rows]
        return Chunk(self.names, self.codes[rows], self.values[rows], times)

    def spread(self, names: list[str]) -> "Chunk":
        """Turn rows into points, where `names` has a series for each owner and column."""
        width = len(names) // len(self.names)
        if width == 1:
            return self
        codes = np.tile(np.arange(width, dtype=np.int32), len(self))
        if len(self.names) > 1:
            codes += (self.codes * width).repeat(width)
        times = None if self.times is None else self.times.repeat(width)
        return Chunk(names, codes, self.values.ravel(), times)


NO_POINTS = Chunk([], np.empty(0, np.int32), np.empty(0), None)


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """Return some chunks of one input as one, with each name once."""
    numbering = SeriesNumbering()
    codes = np.concatenate([numbering.codes_of(chunk) for chunk in chunks])
    times = [chunk.times for chunk in chunks if chunk.times is not None]
    values = np.concatenate([chunk.values for chunk in chunks])
    return Chunk(list(numbering.numbers), codes, values, np.concatenate(times) if times else None)


def group_by(codes: Codes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the stable order that brings equal codes together, and where each group starts."""
    # numpy sorts 16-bit integers by radix, several times faster.
    narrow = codes.astype(np.uint16) if codes.max(initial=0) < 1 << 16 else codes
    order = np.argsort(narrow, kind="stable")
    return order, np.flatnonzero(np.diff(codes[order], prepend=-1))


class SeriesNumbering:
    """Numbers series in order of appearance."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._names: list[str] = []
        self._table: Codes = np.empty(0, np.int32)

    def __len__(self) -> int:
        return len(self.numbers)

    def codes_of(self, chunk: Chunk) -> Codes:
        if chunk.names is not self._names:
            numbers = self.numbers
            try:  # twice as quick, and most chunks bring no new name
                table = list(map(numbers.__getitem__, chunk.names))
            except KeyError:
                table = [numbers.setdefault(name, len(numbers)) for name in chunk.names]
            if len(numbers) > MAX_SERIES:
                raise InputError(f"the input has more than {MAX_SERIES:,} series; check --series")
            self._names, self._table = chunk.names, np.array(table, np.int32)
        is_same = len(self._table) == len(self.numbers) == 1
        return chunk.codes if is_same else self._table.take(chunk.codes)

    def keep(self, wanted: Callable[[str], bool]) -> NDArray[np.bool_]:
        """Forget the other series, and number these afresh. Return which old numbers were kept."""
        kept = np.fromiter(map(wanted, self.numbers), bool, len(self.numbers))
        self.numbers = {name: number for number, name in enumerate(compress(self.numbers, kept))}
        self._names = []
        return kept


def renumbered(codes: Codes, kept: NDArray[np.bool_]) -> Codes:
    """Return the new codes of series that `SeriesNumbering.keep` kept."""
    new: Codes = kept.cumsum(dtype=np.int32) - 1
    return new.take(codes)


def kept_rows(table: np.ndarray, kept: NDArray[np.bool_]) -> np.ndarray:
    """Return the rows of the series that were kept, from a table that may be longer or shorter."""
    return table[np.flatnonzero(kept[: len(table)])]


def grown(array: np.ndarray, length: int, fill: object) -> np.ndarray:
    """Return `array` with at least `length` entries, doubling so that growth stays cheap."""
    if length <= len(array):
        return array
    larger = np.full(max(length, 2 * len(array)), fill, array.dtype)
    larger[: len(array)] = array
    return larger
