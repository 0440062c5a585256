"""One input, a file or a pipe, as chunks of points in time order."""

import io
import logging
import os
import stat
import sys
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import Self

import numpy as np

from streamsim.formats.chunk import NO_POINTS, Chunk, Codes, SeriesNumbering
from streamsim.formats.tables import ReadOptions, TableError
from streamsim.formats.tables.arrays import first_true
from streamsim.formats.tables.blocks import read_pieces
from streamsim.formats.tables.errors import INTERLEAVED, quoted
from streamsim.formats.tables.reader import TableReader
from streamsim.formats.tables.table import ParsedBlock
from streamsim.kernels.time.interleaving import Interleaving
from streamsim_connectors.files.order import BACKWARD, JUMP, Judged, OrderCheck
from streamsim_connectors.files.pipes import read_live
from streamsim_connectors.files.spool import Spool, backwards, in_time_order
from streamsim_connectors.files.time_units import SampleRate, TimeUnits
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.text import counted, listed

PathOrStdin = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]  # stage, done, total

_log = logging.getLogger(__name__)
_ORDERLY = 0.1  # of the rows out of order; with more, a true row can look wild


def read_points(source: PathOrStdin, options: ReadOptions | None = None) -> Iterator[Chunk]:
    """Read a file a piece at a time, with each series in time order.

    Args:
        source: A path, or "-" for standard input.
        options: How to read it, where that cannot be detected.

    Yields:
        Chunks of series' names, values and times, for `Monitor.extend`.

    Example:
        >>> sum(len(chunk.values) for chunk in read_points("examples/data/ecg.csv"))
        36000
    """
    with PointSource(source, options) as points:
        yield from points


class PointSource(Source):
    """A context manager that iterates over an input's chunks.

    A file is parsed whole, to disk, on entry. So a fault in it comes before any point, and it
    can be iterated more than once. A pipe (`live`) is parsed as it arrives, and refused where it
    runs backwards, unless `allow_late` leaves that to a monitor. `ends` has the times at which
    earlier inputs left their series. If it `reports_idle`, a quiet pipe yields `NO_POINTS`.
    """

    channel_advice = "see --channels and --value"

    def __init__(
        self,
        source: PathOrStdin,
        options: ReadOptions | None = None,
        *,
        allow_late: bool = False,
        reports_idle: bool = False,
        ends: Mapping[str, float] | None = None,
        progress: Progress = lambda stage, done, total: None,
    ) -> None:
        self._path = None if source == "-" else os.fspath(source)
        self.name = "standard input" if self._path is None else self._path
        self._options, self._allow_late = options or ReadOptions(), allow_late
        self._progress, self._reports_idle = progress, reports_idle
        self._index, self._order = SeriesNumbering(), OrderCheck()
        self._units, self._ends = TimeUnits(), ends or {}
        self._spool: Spool | None = None
        self.unended = 0  # points from a file's last line, if it has no line end
        self.reordered = 0  # the backward steps that sorting a file undid
        self.dropped = 0  # points, by `drop_wild`
        self._rises = 0
        self._rate = SampleRate(rate) if (rate := self._options.rate) else None
        self._late_rows = 0  # those of the steps that were no return from a wild time

    def __enter__(self) -> Self:
        with ExitStack() as self._cleanup:
            stream = self._cleanup.enter_context(self._open())
            status = os.fstat(stream.fileno())
            self.live = not stat.S_ISREG(status.st_mode)
            pieces = (
                partial(read_live, reports_idle=self._reports_idle) if self.live else read_pieces
            )
            reopen = None if self.live or self._path is None else self._open
            self.reader = TableReader(stream, self.name, self._options, reopen, pieces)
            self._arriving = self._follow()
            if not self.live:
                self._spool_file(stream, status.st_size)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def __iter__(self) -> Iterator[Chunk]:
        return self._arriving if self.live else self._replay()

    def channels(self) -> int:
        """Return the number of channels in a point. On a pipe, this waits for the first."""
        if self.live and not self.reader.channels:
            first = islice(filter(len, self._arriving), 1)
            self._arriving = chain(list(first), self._arriving)
        return self.reader.channels or 1

    @property
    def channel_names(self) -> Sequence[str]:
        return self.reader.channel_names

    @property
    def time_style(self) -> str | None:
        times = self.reader.time_parser
        return None if not times or times.numeric else "clock" if times.dateless else "dates"

    def drop_wild(self) -> None:
        """Leave out an orderly file's wild rows, where sorting has put them far past its end."""
        if not (self._spool and self.reordered) or self._late_rows > len(self._spool) * _ORDERLY:
            return
        length = self.length
        self._rewrite(
            records[~self._order.is_beyond(_codes_in(records), records["time"])]
            for records in self._spool.parts()
        )
        self.dropped += length - self.length

    def notes(self) -> Iterator[str]:
        if (roles := self.reader.roles) and len(roles.names) > 1:
            groups = {
                "time": roles.time,
                "series": roles.series,
                "channels" if roles.channels else "values": roles.values,
                "not read": roles.ignored,
            }
            yield "Columns: " + "; ".join(
                f"{role} = {listed(roles.names[index] for index in columns)}"
                for role, columns in groups.items()
                if columns
            )
        if self.reader.may_be_serial:
            yield "Times were read as seconds; for a spreadsheet's dates, pass --time-unit excel"
        if self.reader.blank_rows:
            yield f"{counted(self.reader.blank_rows, 'empty row')} skipped"
        if self.newest_first:
            yield "The file runs newest first, and was read from its end"
        elif self.reordered:
            yield f"The file was sorted by time: it stepped back {counted(self.reordered, 'time')}"

    @property
    def length(self) -> int:
        """The number of points in a file."""
        return len(self._spool or ()) * self._width

    @property
    def names(self) -> list[str]:
        """The series of a file, or those that a pipe has brought so far."""
        return self._series_of(list(self._index.numbers))

    @property
    def series_tracked(self) -> int:
        return len(self._index) * self._width

    def keep_series(self, held: Container[str]) -> None:
        kept = self._index.keep(lambda owner: any(n in held for n in self._series_of([owner])))
        self._units.keep(kept)
        self._order.keep(kept)
        if self._rate:
            self._rate.keep(kept)

    @property
    def newest_first(self) -> bool:
        return bool(self.reordered) and not self._rises

    @property
    def _width(self) -> int:
        """The number of points in a row."""
        return len(self.reader.roles.labels) if self.reader.roles else 1

    def _series_of(self, owners: list[str]) -> list[str]:
        return self.reader.roles.series_of(owners) if self.reader.roles and owners else owners

    def _open(self) -> io.BufferedReader:
        if self._path is None:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return open(self._path, "rb")

    def _rows(self) -> Iterator[ParsedBlock]:
        """Warn of rows without a time at the end, and on a pipe whenever they have doubled."""
        told = 0
        for rows in self.reader:
            if self.live and self.reader.timeless > 2 * told:
                told = self._warn_of_timeless()
            yield rows
        if self.reader.timeless > told:
            self._warn_of_timeless()
        if alike := _alike(self._index.numbers):
            both = " and ".join(map(quoted, alike))
            cause = f"{both} were read as two series; if they are one, spell them alike"
            _log.warning("%s", self.reader.error(None, cause))

    def _warn_of_timeless(self) -> int:
        cause = f"the row has no time; dropped {counted(self.reader.timeless, 'such row')}"
        _log.warning("%s", self.reader.error(self.reader.first_timeless, cause))
        return self.reader.timeless

    def _in_seconds(self, chunk: Chunk) -> tuple[Chunk, Codes]:
        codes = self._index.codes_of(chunk)
        if self._rate:
            return replace(chunk, times=self._rate.times(codes)), codes
        if chunk.times is None:
            return chunk, codes
        owners = cache(lambda: list(self._index.numbers))
        times = self._units.in_seconds(
            codes, chunk.times, lambda code: self._ends.get(self._series_of([owners()[code]])[0], 0)
        )
        return replace(chunk, times=times), codes

    def _follow(self) -> Iterator[Chunk]:
        for rows in self._rows():
            if rows.chunk is NO_POINTS:
                yield NO_POINTS
                continue
            chunk, codes = self._in_seconds(rows.chunk)
            names = self._series_of(chunk.names)
            if chunk.times is not None and not self._allow_late:
                judged = self._order.judge(codes, chunk.times)
                verdicts, steps = judged.verdicts[judged.carried :], judged.steps[judged.carried :]
                backward = (verdicts == BACKWARD) | ((verdicts == JUMP) & (steps < 0))
                if (row := first_true(backward)) is not None:
                    if row:
                        yield chunk[:row].spread(names)
                    raise self._fault(
                        rows,
                        row,
                        "time runs backwards, and a pipe cannot be sorted; give the input as a "
                        "file, or pass --time none to take the points as they come, or --timezone "
                        "if daylight saving ends here",
                    )
            yield chunk.spread(names)

    def _fault(self, rows: ParsedBlock, index: int, cause: str) -> TableError:
        return self.reader.error(self.reader.line_of(rows, index), cause)

    def _spool_file(self, stream: io.BufferedReader, size: int) -> None:
        first_backward = None
        for rows in self._rows():
            chunk, codes = self._in_seconds(rows.chunk)
            fields: dict[str, np.ndarray] = {"value": chunk.values}
            if chunk.times is not None:
                fields["time"] = chunk.times
                backward = self._note_order(self._order.judge(codes, chunk.times))
                if first_backward is None and backward is not None:
                    first_backward = rows, backward
            if not self.reader.roles or self.reader.roles.series:
                fields["code"] = codes
            dtype = np.dtype([(key, a.dtype, a.shape[1:]) for key, a in fields.items()])
            records = np.empty(len(chunk), dtype)
            for key, array in fields.items():
                records[key] = array
            if self._spool is None:
                self._spool = self._cleanup.enter_context(closing(Spool(dtype)))
            self._spool.append(records)
            self.unended = 0 if rows.block.data.endswith(b"\n") else len(chunk) * self._width
            self._progress("Reading", stream.tell(), size)
        if first_backward and self._spool:
            self._check_sortable(*first_backward)
            self._sort(self._spool, stream)

    def _note_order(self, judged: Judged) -> int | None:
        """Count a file's steps, and return the first row that is earlier than its forerunner."""
        steps = judged.steps[judged.carried :]
        self._rises += int(np.count_nonzero(steps > 0))
        backward = steps < 0
        if count := int(np.count_nonzero(backward)):
            self.reordered += count
            self._late_rows += int(np.count_nonzero(judged.verdicts == BACKWARD))
        return first_true(backward)

    def _check_sortable(self, rows: ParsedBlock, index: int) -> None:
        times = self.reader.time_parser
        if times and times.dateless and not self.newest_first:
            raise self._fault(
                rows,
                index,
                "the clock goes back, and without dates that may be midnight or disorder; "
                "add the dates, or pass --time none to take the rows as they come",
            )

    def _sort(self, spool: Spool, stream: io.BufferedReader) -> None:
        self._rewrite(backwards(spool) if self.newest_first else self._sorted(spool, stream))
        self.unended = 0

    def _sorted(self, spool: Spool, stream: io.BufferedReader) -> Iterator[np.ndarray]:
        check = Interleaving(len(self._index), self.reordered > self._rises)
        marked = in_time_order(spool, lambda part: check.mark(_codes_in(part), part["time"]))
        for part, marks in marked:
            row = check.find(_codes_in(part), part["time"], part["value"].copy(), marks)
            if row is not None and not self._options.sort:
                raise self.reader.error(self._line_at(row, stream), INTERLEAVED)
            yield part

    def _line_at(self, row: int, stream: io.BufferedReader) -> int | None:
        """Read a file again as far as one of its rows, for a message."""
        stream.seek(0)
        reader = TableReader(stream, self.name, self._options, self._open if self._path else None)
        for rows in reader:
            if row < len(rows.chunk):
                return reader.line_of(rows, row)
            row -= len(rows.chunk)
        return None

    def _rewrite(self, parts: Iterable[np.ndarray]) -> Spool:
        old = self._spool
        assert old is not None
        self._spool = new = self._cleanup.enter_context(closing(Spool(old.dtype)))
        for records in parts:
            new.append(records)
            self._progress("Sorting", len(new), len(old))
        old.close()
        return new

    def _replay(self) -> Iterator[Chunk]:
        if not (spool := self._spool):
            return
        owners, names = list(self._index.numbers), self.names
        # Many series need longer chunks, or each would get only a few points a call.
        length = max(1 << 16, 256 * len(names)) // self._width
        length = min(length, (16 << 20) // spool.dtype.itemsize)
        for records in spool.parts(max(1, length)):
            times = records["time"].copy() if self.reader.timed or self._rate else None
            yield Chunk(owners, _codes_in(records), records["value"].copy(), times).spread(names)


def _alike(names: Iterable[str]) -> tuple[str, str] | None:
    """Find two names that differ only in case, in how a letter is encoded, or by a full stop."""
    seen: dict[str, str] = {}
    for name in names:
        key = f"{unicodedata.normalize('NFKC', name).casefold()}/".replace("./", "/")
        if seen.setdefault(key, name) != name:
            return seen[key], name
    return None


def _codes_in(records: np.ndarray) -> Codes:
    named = "code" in (records.dtype.names or ())
    return records["code"].copy() if named else np.zeros(len(records), np.int32)
