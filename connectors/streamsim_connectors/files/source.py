"""One input, a file or a pipe, as chunks of points in time order."""

import io
import os
import stat
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, islice
from typing import Self

from streamsim.formats.chunk import NO_POINTS, Chunk
from streamsim.formats.tables import ReadOptions
from streamsim.formats.tables.arrays import first_true
from streamsim.formats.tables.blocks import read_pieces
from streamsim.formats.tables.reader import TableReader
from streamsim_connectors.files.order import BACKWARD, JUMP, OrderCheck
from streamsim_connectors.files.pipes import read_live
from streamsim_connectors.files.rows import Rows
from streamsim_connectors.files.sorted_file import Progress, SortedFile
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.text import counted, listed

PathOrStdin = str | os.PathLike[str]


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
    `warns=False` is for a file that has been read before.
    """

    channel_advice = "see --channels and --value"

    def __init__(
        self,
        source: PathOrStdin,
        options: ReadOptions | None = None,
        *,
        allow_late: bool = False,
        reports_idle: bool = False,
        warns: bool = True,
        ends: Mapping[str, float] | None = None,
        progress: Progress = lambda stage, done, total: None,
    ) -> None:
        self._path = None if source == "-" else os.fspath(source)
        self.name = "standard input" if self._path is None else self._path
        self._options, self._allow_late = options or ReadOptions(), allow_late
        self._progress, self._reports_idle = progress, reports_idle
        self._order, self._ends, self._warns = OrderCheck(), ends or {}, warns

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
            self._rows = Rows(self.reader, self._options.rate, self._ends)
            self._file = SortedFile(self._rows, self._progress)
            self._cleanup.enter_context(closing(self._file))
            self._arriving = self._follow()
            if not self.live:
                self._read_file(stream, status.st_size)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def __iter__(self) -> Iterator[Chunk]:
        return self._arriving if self.live else iter(self._file)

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
        self.dropped += self._file.drop_wild() * self._rows.width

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
        if self._file.newest_first:
            yield "The file runs newest first, and was read from its end"
        elif steps := self._file.reordered:
            yield f"The file was sorted by time: it stepped back {counted(steps, 'time')}"

    @property
    def length(self) -> int:
        return len(self._file) * self._rows.width

    @property
    def names(self) -> list[str]:
        return self._rows.series_of(self._rows.owners)

    @property
    def series_tracked(self) -> int:
        return self._rows.series_count

    def keep_series(self, held: Container[str]) -> None:
        self._order.keep(self._rows.keep(held))

    def _open(self) -> io.BufferedReader:
        if self._path is None:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return open(self._path, "rb")

    def _follow(self) -> Iterator[Chunk]:
        for rows, codes in self._rows:
            self._rows.warn(ended=False)
            if (chunk := rows.chunk) is NO_POINTS:
                yield NO_POINTS
                continue
            names = self._rows.series_of(chunk.names)
            if chunk.times is not None and not self._allow_late:
                judged = self._order.judge(codes, chunk.times)
                verdicts, steps = judged.verdicts[judged.carried :], judged.steps[judged.carried :]
                backward = (verdicts == BACKWARD) | ((verdicts == JUMP) & (steps < 0))
                if (row := first_true(backward)) is not None:
                    if row:
                        yield chunk[:row].spread(names)
                    raise self._rows.fault(
                        rows,
                        row,
                        "time runs backwards, and a pipe cannot be sorted; give the input as a "
                        "file, or pass --time none to take the points as they come, or --timezone "
                        "if daylight saving ends here",
                    )
            yield chunk.spread(names)
        self._rows.warn(ended=True)

    def _read_file(self, stream: io.BufferedReader, size: int) -> None:
        for rows, codes in self._rows:
            self._file.add(rows, codes)
            self.unended = 0 if rows.block.data.endswith(b"\n") else len(codes) * self._rows.width
            self._progress("Reading", stream.tell(), size)
        if self._warns:
            self._rows.warn(ended=True)
        self._file.sort(self._options.sort, partial(self._line_at, stream))
        if self._file.reordered:
            self.unended = 0

    def _line_at(self, stream: io.BufferedReader, row: int) -> int | None:
        """Read a file again as far as one of its rows, for a message."""
        stream.seek(0)
        reader = TableReader(stream, self.name, self._options, self._open if self._path else None)
        for rows in reader:
            if row < len(rows.chunk):
                return reader.line_of(rows, row)
            row -= len(rows.chunk)
        return None
