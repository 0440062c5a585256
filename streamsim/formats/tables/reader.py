"""Turns lines into chunks, a block at a time: as a table, or as records of a format."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamsim.formats.chunk import NO_POINTS, Chunk
from streamsim.formats.tables.arrays import distinct, matches
from streamsim.formats.tables.blocks import MAX_ROW_BYTES, Block, read_blocks, read_pieces
from streamsim.formats.tables.cells import Kind, kind_of, numbers_in
from streamsim.formats.tables.columnar import ColumnarTable, is_columnar, read_batches
from streamsim.formats.tables.delimited import DelimitedTable
from streamsim.formats.tables.errors import BadCell, BadLine, TableError, Undecided, quoted
from streamsim.formats.tables.jsonlines import JsonTable
from streamsim.formats.tables.layout import detect_layout
from streamsim.formats.tables.numbers import MISSING, NumberParser, strip_units
from streamsim.formats.tables.options import ReadOptions
from streamsim.formats.tables.records import LABELS, RecordLines, holds_batches, recognise
from streamsim.formats.tables.roles import Roles, assign_roles
from streamsim.formats.tables.serials import serial_unit
from streamsim.formats.tables.table import SAMPLE_LINES, ParsedBlock, Sample, Table
from streamsim.formats.tables.times import TimeParser
from streamsim.formats.tables.vocabulary import VALUE, is_one_of
from streamsim.limits import MAX_NAME_LENGTH


class TableReader:
    """Iterates over a table's rows. Raises TableError after yielding those before the fault.

    `reopen` starts the bytes anew. With it, a doubt such as 01/02/2024 is settled by later rows.
    `pieces` reads a stream of text.
    """

    def __init__(
        self,
        stream: io.BufferedReader,
        name: str,
        options: ReadOptions,
        reopen: Callable[[], io.BufferedReader] | None = None,
        pieces: Callable[[io.BufferedReader], Iterable[bytes]] = read_pieces,
    ) -> None:
        self.name, self._options = name, options
        self._stream, self._reopen, self._pieces, self._columnar = stream, reopen, pieces, False
        self.roles: Roles | None = None
        self.time_parser: TimeParser | None = None
        self.channels, self.timed = 0, False  # of every point; 0 channels before the first
        self._records: RecordLines | None = None
        self._standard = False  # the table's rows are standard records, so batches may follow
        self.blank_rows = 0
        self.timeless = self.first_timeless = 0  # rows dropped for want of a time; a line
        self.may_be_serial = False  # times taken as seconds could be a spreadsheet's dates

    def __iter__(self) -> Iterator[ParsedBlock]:
        try:
            blocks = self._blocks(self._stream)
            for block in chain(self._start(blocks), blocks):
                if not block.data:
                    yield ParsedBlock(NO_POINTS, block)
                for parsed in self._parse(block):
                    self._require_one_shape(parsed)
                    yield parsed
        except BadLine as fault:
            raise self.error(fault.line, fault.cause) from None

    def error(self, line: int | None, cause: str) -> TableError:
        return TableError(self.name, line, cause, "row" if self._columnar else "line")

    @property
    def channel_names(self) -> Sequence[str]:
        """The channels' columns or fields, if they have names rather than numbers."""
        if self._records:
            return self._records.channel_names
        roles = self.roles
        if roles is None or not roles.channels or self._table.sample.arrays:
            return ()
        names = [roles.names[index] for index in roles.values]
        return () if all(name.removeprefix("channel_").isdigit() for name in names) else names

    def line_of(self, parsed: ParsedBlock, index: int) -> int:
        """Find the line of a row, for a message."""
        if parsed.lines is not None:
            return int(parsed.lines[index])
        return self._table.parse_carefully(parsed.block, []).lines[index]

    def _blocks(self, stream: io.BufferedReader) -> Iterator[Block]:
        self._columnar = is_columnar(stream)
        text = read_blocks(self._pieces(stream), self._options.encoding)
        return read_batches(stream) if self._columnar else text

    def _require_one_shape(self, parsed: ParsedBlock) -> None:
        chunk = parsed.chunk
        wide = self.roles and len(self.roles.labels) > 1
        shape = 1 if wide else chunk.values[0].size, chunk.times is not None
        if self.channels and shape != (self.channels, self.timed):
            cause = "the points of one input need equally many channels, and all or none a time"
            raise BadLine(self.line_of(parsed, 0), cause)
        self.channels, self.timed = shape

    def _start(self, blocks: Iterator[Block]) -> list[Block]:
        """Read until the layout is plain. Return the blocks that this took."""
        taken: list[Block] = []
        head, skipped = Block(b"", 1), self._options.skip_rows or 0
        for block in filter(lambda block: block.data, blocks):
            taken.append(block)
            head = Block(head.data + block.data, 1)
            lines = head.line_ends - skipped
            wanted = SAMPLE_LINES if self._reopen and len(head.data) < MAX_ROW_BYTES else 1
            if lines >= wanted and self._detect(head, taken):
                return taken
            too_many = lines > SAMPLE_LINES + (self._options.header_line or 0)
            if too_many or (lines > 0 and len(head.data) > 4 * MAX_ROW_BYTES):
                break
        if head.onward(1 + skipped).data and self._detect(head, taken):
            return taken
        if len(texts := [line for line in head.text.split("\n") if line.strip()]) > 2:
            cause = f"found no rows of numbers; it starts {quoted(texts[0])}"
            raise BadLine(None, f"{cause}. Pass --delimiter or --header-line if it has some")
        return []

    def _detect(self, head: Block, taken: list[Block]) -> bool:
        options, rest = self._options, head.onward((self._options.skip_rows or 0) + 1)
        start = rest.text.lstrip()[:100]
        if "\0" in start:
            raise BadLine(1, "this is not plain text; save it as CSV, or pass --encoding utf-16")
        form = "table" if self._columnar else options.format
        if not (form or options.series or options.values):
            form = recognise(head.data.lstrip().partition(b"\n")[0], options.likely_format)
            if form == "json" and not holds_batches(head.data):
                if not LABELS.search(head.data) or self._names_known(JsonTable(head)):
                    self._standard, form = True, None  # Arrow reads these faster, and more times
            elif form == "telegraf" and not options.likely_format:
                form = None if options.channels or self._names_known(JsonTable(head)) else form
        if form and form != "table":
            self._records = RecordLines(form, options)
            return True
        if "".join(start.split()).startswith("[{"):
            cause = "this is one JSON array; write one object a line, as `jq -c '.[]'` does"
            raise BadLine(1, cause)
        if self._columnar:
            self._table: Table = ColumnarTable(taken, rest.line)
        elif start.startswith("{"):
            self._table = JsonTable(rest)
        elif layout := detect_layout(head, options):
            self._table = DelimitedTable(layout)
        else:
            return False
        table = self._table
        self._standard &= "series" in table.sample.names and not self._names_known(table)
        options = _for_standard_records(table.sample, options) if self._standard else options
        self._roles = self.roles = roles = assign_roles(table.sample, options, self._scan)
        texts = {i: c for i in roles.values if not numbers_in(c := table.sample.columns[i])}
        self._units: dict[int, dict[str, str]]  # by column and series
        self._units = {i: {} for i in texts if Kind.QUANTITY in map(kind_of, texts[i])}
        if isinstance(table, JsonTable):
            chosen = options.values or is_one_of(roles.names[roles.values[0]], VALUE)
            table.new_keys_matter = not chosen
            options = replace(options, decimal=options.decimal or ".")
        self._numbers = NumberParser(options.decimal, table.sample.delimiter)
        if roles.time:
            cells = zip(*(table.sample.columns[index] for index in roles.time), strict=True)
            sample = [" ".join(row) for row in cells if Kind.EMPTY not in map(kind_of, row)]
            if not sample or len(table.sample.columns[0]) > 3 + 1.25 * len(sample):
                cause = "many rows have no time; add it, or pass --time none to ignore times"
                raise BadLine(table.sample.line, cause)
            if not (options.time_unit or options.time_format):
                unit = serial_unit(roles.names[roles.time[0]], sample, table.sample.first_line)
                options, self.may_be_serial = replace(options, time_unit=unit or None), unit == ""
            self.time_parser = TimeParser(sample, self._numbers, options)
        return True

    def _names_known(self, table: Table) -> bool:
        """Tell whether a state holds these series under names that only a table gives."""
        if not (known := set(self._options.known_series)):
            return False
        with suppress(BadLine):
            roles = assign_roles(table.sample, self._options)
            owners = zip(*(table.sample.columns[index] for index in roles.series), strict=True)
            names = roles.series_of(list(set(map("/".join, owners))))
            return len(roles.series) + len(roles.labels) > 2 and not known.isdisjoint(names)
        return False

    def _parse(self, block: Block) -> Iterator[ParsedBlock]:
        block = block if self._records else block.onward(self._table.sample.first_line)
        if not block.data:
            return
        try:
            yield from self._records.parse(block) if self._records else self._parse_rows(block)
        except BadLine as fault:
            sound = block.before(fault.line or block.line)
            if len(sound.data) < len(block.data):
                yield from self._parse(sound)
            raise

    def _parse_rows(self, block: Block) -> list[ParsedBlock]:
        roles = self._roles
        if self._numbers.mark == "." and isinstance(self._table, DelimitedTable):
            self._table.floats = [i for i in roles.values if i not in roles.time + roles.series]
        cells = self._table.parse_fast(block, roles.used)
        if cells and not any(cells.columns[index].null_count for index in roles.time):
            with suppress(BadCell):  # a repeated header, perhaps; otherwise its line is needed
                chunk = self._convert(cells.columns)
                self.blank_rows += cells.blank_rows
                return [ParsedBlock(chunk, block)]
        if self._standard and (holds_batches(block.data) or LABELS.search(block.data)):
            return RecordLines("json", self._options).parse(block)
        columns, numbers, blank_rows = self._table.parse_carefully(block, roles.used)
        timed = np.ones(len(numbers), bool)
        for index in roles.time:
            timed &= ~matches(columns[index].cast(pa.string()).fill_null(""), MISSING)
        columns = {index: column.filter(timed) for index, column in columns.items()}
        lines, parsed = np.array(numbers, int), list[ParsedBlock]()
        while timed.any() and not parsed:
            try:
                parsed = [ParsedBlock(self._convert(columns), block, lines[timed])]
            except BadCell as fault:
                if not (isinstance(fault, Undecided) and self._look_ahead()):
                    raise BadLine(int(lines[timed][fault.row]), fault.cause) from None
        self.blank_rows += blank_rows
        self.timeless += int((~timed).sum())
        self.first_timeless = self.first_timeless or int(lines[~timed][:1].sum())
        return parsed

    def _scan(self, wanted: list[int]) -> Iterator[dict[int, pa.Array]]:
        """Read some columns of the whole table, ahead of its turn. A pipe gives none."""
        with self._reopen() if self._reopen else nullcontext() as stream:
            for block in self._blocks(stream) if stream else ():
                if (block := block.onward(self._table.sample.first_line)).data:
                    cells = self._table.parse_fast(block, wanted)
                    yield (cells or self._table.parse_carefully(block, wanted)).columns

    def _look_ahead(self) -> bool:
        """Search the whole table for what settles the decimal mark or the order of dates."""
        roles, times = self._roles, self.time_parser
        numeric = roles.values + (roles.time if times and times.numeric else [])
        for columns in self._scan(roles.used):
            if not self._numbers.mark and any(self._numbers.learn(columns[i]) for i in numeric):
                return True
            if times and times.day_first is None and times.learn(columns[roles.time[0]]):
                return True
        return False

    def _convert(self, columns: dict[int, pa.Array]) -> Chunk:
        roles, times = self._roles, None
        names, codes = roles.labels[:1], np.zeros(len(columns[roles.values[0]]), np.int32)
        if roles.series:
            names, codes = _series_names([columns[index] for index in roles.series])
        bare = {i: strip_units(columns[i], names, codes, seen) for i, seen in self._units.items()}
        parsed = [self._numbers.parse(bare.get(index, columns[index])) for index in roles.values]
        values = parsed[0] if len(parsed) == 1 else np.column_stack(parsed)
        if self.time_parser:  # last, as it remembers each series' clock
            column = _joined([columns[index] for index in roles.time], " ")
            times = self.time_parser.parse(column, lambda row: names[codes[row]])
        return Chunk(names, codes, values, times)


def _for_standard_records(sample: Sample, options: ReadOptions) -> ReadOptions:
    """Choose the columns that a standard record uses, unless that would merge series."""
    cells = dict(zip(sample.names, sample.columns, strict=True))
    time = tuple(key for key in ("time", "timestamp") if any(cells.get(key, ())))[:1]
    options = replace(
        options, time=options.time or time, values=("value",) * ("value[0]" not in cells)
    )
    keys = ["series"]
    with suppress(BadLine):
        keys += [sample.names[index] for index in assign_roles(sample, options).series]
    if len(set(zip(*map(cells.__getitem__, keys), strict=True))) > len(set(cells["series"])):
        both = quoted(",".join(dict.fromkeys(keys)))
        cause = f"{both} may together name the series; pass --series {both}, or --series series"
        raise BadLine(sample.line, cause)
    return replace(options, series=("series",))


def _joined(columns: list[pa.Array], separator: str) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    texts = (pc.utf8_trim_whitespace(column.cast(pa.string())) for column in columns)
    return pc.binary_join_element_wise(*texts, separator)


def _series_names(columns: list[pa.Array]) -> tuple[list[str], NDArray[np.int32]]:
    column = _joined(columns, "/").cast(pa.string())
    names, codes = distinct(column)
    tidy = [name.replace("\N{NO-BREAK SPACE}", " ").strip() for name in names]
    if tidy != names:
        names, merged = distinct(pa.array(tidy))
        codes = merged[codes]
    if "" in names:
        row = int((codes == names.index("")).argmax())
        raise BadCell(row, "the row names no series; add the name, or pass --series")
    if len(longest := max(names, key=len)) > MAX_NAME_LENGTH:
        row = int((codes == names.index(longest)).argmax())
        raise BadCell(row, f"a series' name is longer than {MAX_NAME_LENGTH} characters")
    return names, codes
