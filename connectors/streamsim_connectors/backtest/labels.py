"""Known incidents, from a file of their own or a column of the history."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamsim.errors import InputError
from streamsim.formats.tables import ReadOptions, TableError
from streamsim.formats.tables.blocks import Block, read_blocks, read_pieces
from streamsim.formats.tables.columnar import ColumnarTable, is_columnar, read_batches
from streamsim.formats.tables.delimited import DelimitedTable
from streamsim.formats.tables.errors import BadCell, BadLine, quoted
from streamsim.formats.tables.layout import detect_layout
from streamsim.formats.tables.numbers import NumberParser
from streamsim.formats.tables.options import NO_COLUMN
from streamsim.formats.tables.roles import Roles
from streamsim.formats.tables.table import Table
from streamsim.formats.tables.times import TimeParser
from streamsim.formats.tables.vocabulary import words_of
from streamsim.kernels.core.jit import Floats
from streamsim.times import to_seconds_array
from streamsim_connectors.files import PointSource, Series
from streamsim_connectors.files.loading import gather

MAX_LABELS_BYTES = 64 << 20

# The header of each column that is read, as its words in lower case.
_STARTS = ("start", "start time", "start date", "started", "started at", "begin", "from")
_ENDS = ("end", "end time", "end date", "ended", "ended at", "stop", "to", "until")
_MOMENTS = ("time", "timestamp", "date", "datetime")
_START_ROWS, _END_ROWS, _ROWS = ("start row",), ("end row",), ("row", "position")

_TIME_OF_DAY = re.compile(r":|\dT\d|\d{9}|%[HIcXTRs]")  # in a cell or a --time-format
_REST_OF_DAY = 86_400 - 1e-3


class Label(NamedTuple):
    """Both ends belong to it. They are times or, in a series without times, positions."""

    series: str
    start: float
    end: float
    rule: str | None = None


def moments_of(series: Series) -> Floats:
    return np.arange(len(series.values), dtype=float) if series.times is None else series.times


def read_labels(path: Path, history: dict[str, Series], options: ReadOptions) -> list[Label]:
    """Read a table of incidents. Times are written, and so read, as in the history."""
    try:
        table = _LabelTable(path, options)
        first, last, by_row = _bounds(table)
        timed = not by_row and next(iter(history.values())).times is not None
        starts, ends = table.numbers(first, timed), table.numbers(last, timed, closing=True)
        if table.find(("series",)) is None and len(history) > 1:
            raise BadLine(
                None, "the history has several series, so the labels need a series column"
            )
        rows = zip(
            table.lines, table.texts("series"), starts, ends, table.texts("rule"), strict=True
        )
        only = next(iter(history)) if len(history) == 1 else ""
        return [
            _placed(Label(name or only, start, end, rule), line, history, timed)
            for line, name, start, end, rule in rows
        ]
    except BadLine as fault:
        raise TableError(str(path), fault.line, fault.cause) from None


def _bounds(table: "_LabelTable") -> tuple[int, int, bool]:
    """Return the columns of the labels' two ends, and whether they hold rows."""
    for by_row, starts, ends, moments in (
        (True, _START_ROWS, _END_ROWS, _ROWS),
        (False, _STARTS, _ENDS, _MOMENTS),
    ):
        first, last = table.find(starts + moments), table.find(ends)
        if first is not None and last is not None:
            return first, last, by_row
        # A start whose end has an unknown name must not pass for a single moment.
        if (only := table.find(moments)) is not None:
            return only, only, by_row
    raise BadLine(None, "the labels need a header with start and end, or time, or row")


def _placed(label: Label, line: int, history: dict[str, Series], timed: bool) -> Label:
    if label.series not in history:
        raise BadLine(line, f"the history has no series {quoted(label.series)}")
    if not label.start <= label.end:
        raise BadLine(line, "the label needs a start, and an end that is no earlier")
    if timed:
        return label
    moments = moments_of(history[label.series])
    if label.start % 1 or label.end % 1 or not 0 <= label.start < len(moments):
        raise BadLine(line, f"rows of this series are whole numbers from 0 to {len(moments) - 1}")
    return label._replace(start=moments[int(label.start)], end=moments[: int(label.end) + 1][-1])


class _LabelTable:
    """A small table, whole, as columns of text."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        blocks, size, self._options = [], 0, options
        with path.open("rb") as stream:
            text = read_blocks(read_pieces(stream), options.encoding)
            for block in read_batches(stream) if is_columnar(stream) else text:
                blocks.append(block)
                size += block.rows.nbytes if block.rows else len(block.data)
                if size > MAX_LABELS_BYTES:
                    raise BadLine(None, f"labels may take at most {MAX_LABELS_BYTES >> 20} MB")
        whole = Block(b"".join(block.data for block in blocks), 1)
        if blocks and blocks[0].rows:
            whole.rows = pa.concat_batches([block.rows for block in blocks])
            self._table: Table = ColumnarTable(blocks, 1)
        elif layout := detect_layout(whole, ReadOptions(skip_rows=0)):
            self._table = DelimitedTable(layout)
        else:
            raise BadLine(None, "found no labels")
        self._names = [" ".join(words_of(name)) for name in self._table.sample.names]
        columns, self.lines, _ = self._table.parse_carefully(
            whole.onward(self._table.sample.first_line), list(range(len(self._names)))
        )
        self._columns = {index: column.cast(pa.string()) for index, column in columns.items()}

    def find(self, names: tuple[str, ...]) -> int | None:
        return next((self._names.index(name) for name in names if name in self._names), None)

    def texts(self, name: str) -> list[str | None]:
        index = self.find((name,))
        return [None] * len(self.lines) if index is None else self._columns[index].to_pylist()

    def numbers(self, index: int, timed: bool, closing: bool = False) -> Floats:
        """Read rows or times. A date alone that closes a label stands for the end of that day."""
        parser = NumberParser(self._options.decimal, self._table.sample.delimiter)
        cells = self._columns[index].to_pylist()
        try:
            if None in cells:
                raise BadCell(cells.index(None), f"the label has no {self._names[index]}; add it")
            if not timed:
                return parser.parse(self._columns[index])
            times = TimeParser(self._table.sample.columns[index], parser, self._options)
            for column in self._columns.values():
                times.learn(column)
            seconds = to_seconds_array(times.parse(self._columns[index]))
            if closing and not times.numeric:
                shown = self._options.time_format
                seconds = seconds + [
                    _REST_OF_DAY * (not _TIME_OF_DAY.search(shown or cell)) for cell in cells
                ]
            return seconds
        except BadCell as fault:
            raise BadLine(self.lines[fault.row], fault.cause) from None


def _names(roles: Roles, indices: list[int]) -> tuple[str, ...]:
    return tuple(roles.names[index] for index in indices)


def load_flagged(
    file: str, column: str, options: ReadOptions
) -> tuple[dict[str, Series], tuple[str, ...], list[Label]]:
    """Read a history with a column that is not 0 during incidents. Each run is one label."""
    options = replace(options, format=options.format or "table")
    with PointSource(file, options) as source:
        if source.live or file == "-":
            raise InputError("--label-column needs a file, not a pipe")
        if not (roles := source.reader.roles):
            raise InputError(f"{file}: found no rows of numbers")
    time, series = (_names(roles, indices) or NO_COLUMN for indices in (roles.time, roles.series))
    options = replace(options, time=time, series=series)
    try:
        flagged = replace(options, values=(column,), channels=False)
        with PointSource(file, flagged, warns=False) as source:
            flags, flag_roles = gather(source), source.reader.roles or roles
    except TableError as error:
        raise InputError(f"cannot read --label-column {column!r:.80}: {error}") from None
    if not (values := [index for index in roles.values if index not in flag_roles.values]):
        raise InputError(f"{file} has no values beside {quoted(column)}; choose them with --value")
    with PointSource(file, replace(options, values=_names(roles, values)), warns=False) as source:
        history, channels = gather(source), tuple(source.channel_names)
    roles, labels = roles._replace(values=values), []
    for owner, flag in flags.items():
        edges = np.flatnonzero(
            np.diff(np.nan_to_num(flag.values) != 0, prepend=False, append=False)
        )
        spans = moments_of(flag)[edges.reshape(-1, 2) - np.arange(2)].tolist()
        names = roles.series_of([owner]) if roles.series else list(history)
        labels += [Label(name, start, end) for name in names for start, end in spans]
    return history, channels, labels
