"""An input's rows, with their series numbered and their times in seconds."""

import logging
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import NO_POINTS, Chunk, Codes, SeriesNumbering
from streamsim.formats.tables import TableError
from streamsim.formats.tables.errors import quoted
from streamsim.formats.tables.reader import TableReader
from streamsim.formats.tables.table import ParsedBlock
from streamsim_connectors.files.time_units import SampleRate, TimeUnits
from streamsim_connectors.runtime.text import counted

_log = logging.getLogger(__name__)


class Rows:
    """A row belongs to an owner, such as a host, and has a point for each of its series.

    `ends` has the times at which earlier inputs left their series.
    """

    def __init__(self, reader: TableReader, rate: float | None, ends: Mapping[str, float]) -> None:
        self.reader, self._ends = reader, ends
        self._index, self._units = SeriesNumbering(), TimeUnits()
        self._rate = SampleRate(rate) if rate else None
        self._warned_of = 0  # rows without a time

    def __iter__(self) -> Iterator[tuple[ParsedBlock, Codes]]:
        """Yield each block with the number of each row's owner."""
        for rows in self.reader:
            if rows.chunk is NO_POINTS:
                yield rows, NO_POINTS.codes
            else:
                codes = self._index.codes_of(rows.chunk)
                yield rows._replace(chunk=self._in_seconds(rows.chunk, codes)), codes

    @property
    def owners(self) -> list[str]:
        return list(self._index.numbers)

    @property
    def series_count(self) -> int:
        return len(self._index) * self.width

    @property
    def width(self) -> int:
        """The number of points in a row."""
        return len(self.reader.roles.labels) if self.reader.roles else 1

    def series_of(self, owners: list[str]) -> list[str]:
        return self.reader.roles.series_of(owners) if self.reader.roles and owners else owners

    def keep(self, held: Container[str]) -> NDArray[np.bool_]:
        """Forget the owners with none of these series. Return which old numbers were kept."""
        kept = self._index.keep(lambda owner: any(n in held for n in self.series_of([owner])))
        self._units.keep(kept)
        if self._rate:
            self._rate.keep(kept)
        return kept

    def fault(self, rows: ParsedBlock, index: int, cause: str) -> TableError:
        return self.reader.error(self.reader.line_of(rows, index), cause)

    def warn(self, ended: bool) -> None:
        """Warn of rows without a time whenever they have doubled, and at the end of all doubts."""
        reader = self.reader
        if reader.timeless > self._warned_of * (1 if ended else 2):
            self._warned_of = reader.timeless
            cause = f"the row has no time; dropped {counted(reader.timeless, 'such row')}"
            _log.warning("%s", reader.error(reader.first_timeless, cause))
        if ended and (alike := _alike(self._index.numbers)):
            both = " and ".join(map(quoted, alike))
            cause = f"{both} were read as two series; if they are one, spell them alike"
            _log.warning("%s", reader.error(None, cause))

    def _in_seconds(self, chunk: Chunk, codes: Codes) -> Chunk:
        if self._rate:
            return replace(chunk, times=self._rate.times(codes))
        if chunk.times is None:
            return chunk
        owners = cache(lambda: self.owners)
        times = self._units.in_seconds(
            codes, chunk.times, lambda code: self._ends.get(self.series_of([owners()[code]])[0], 0)
        )
        return replace(chunk, times=times)


def _alike(names: Iterable[str]) -> tuple[str, str] | None:
    """Find two names that differ only in case, in how a letter is encoded, or by a full stop."""
    seen: dict[str, str] = {}
    for name in names:
        key = f"{unicodedata.normalize('NFKC', name).casefold()}/".replace("./", "/")
        if seen.setdefault(key, name) != name:
            return seen[key], name
    return None
