"""Turns a table's bytes into arrays, a block at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamsim.formats.tables.arrays import distinct
from streamsim.formats.tables.blocks import MAX_ROW_BYTES, Block, read_blocks
from streamsim.formats.tables.delimited import DelimitedTable
from streamsim.formats.tables.errors import BadCell, BadLine, TableError, Undecided, quoted
from streamsim.formats.tables.jsonlines import JsonTable
from streamsim.formats.tables.layout import detect_layout
from streamsim.formats.tables.numbers import NumberParser
from streamsim.formats.tables.options import SERIAL_DATES, ReadOptions
from streamsim.formats.tables.roles import Roles, assign_roles
from streamsim.formats.tables.serials import could_be_serial, names_dates, steps_like_serial
from streamsim.formats.tables.table import SAMPLE_LINES, Cells, Table
from streamsim.formats.tables.times import TimeParser
from streamsim.formats.tables.vocabulary import VALUE, is_one_of
from streamsim.limits import MAX_NAME_LENGTH


@dataclass
class Rows:
    """The rows of one block. Row i belongs to `names[codes[i]]`, and has a value a column."""

    names: list[str]
    codes: NDArray[np.int32]
    values: NDArray[np.float64]
    times: NDArray[np.float64] | None
    block: Block


class TableReader:
    """Iterates over a table's rows. Raises TableError after yielding those before the fault.

    `again` starts the bytes anew. With it, a doubt such as 01/02/2024 is settled by later rows.
    """

    def __init__(
        self,
        pieces: Iterable[bytes],
        name: str,
        options: ReadOptions,
        again: Callable[[], Iterable[bytes]] | None = None,
    ) -> None:
        self.name, self._options = name, options
        self._pieces, self._again = pieces, again
        self.roles: Roles | None = None
        self.time_parser: TimeParser | None = None
        self.blank_rows = 0
        self.may_be_serial = False  # times taken as seconds could be a spreadsheet's dates

    def __iter__(self) -> Iterator[Rows]:
        try:
            blocks = read_blocks(self._pieces, self._options.encoding)
            for block in chain(self._start(blocks), blocks):
                yield from self._parse(block.onward(self._table.first_line))
        except BadLine as fault:
            raise TableError(self.name, fault.line, fault.cause) from None

    def line_of(self, rows: Rows, index: int) -> int:
        """Find the line of a row, for a message."""
        return self._table.parse_carefully(rows.block, []).lines[index]

    def _start(self, blocks: Iterator[Block]) -> list[Block]:
        """Read until the layout is plain. Return the blocks that this took."""
        taken: list[Block] = []
        head = Block(b"", 1)
        for block in blocks:
            taken.append(block)
            head = Block(head.data + block.data, 1)
            if self._again and len(head.data) < MAX_ROW_BYTES and head.line_ends < SAMPLE_LINES:
                continue
            if self._detect(head):
                return taken
            too_many = head.line_ends > SAMPLE_LINES + (self._options.header_line or 0)
            if too_many or len(head.data) > 4 * MAX_ROW_BYTES:
                break
        if self._detect(head):
            return taken
        lines = [line for line in head.text.split("\n") if line.strip()]
        if len(lines) > 2:
            raise BadLine(
                None,
                f"found no rows of numbers; it starts {quoted(lines[0])}. "
                "Pass --delimiter or --header-line if it has some",
            )
        return []

    def _detect(self, head: Block) -> bool:
        options, start = self._options, head.text.lstrip()[:100]
        if "\0" in start:
            raise BadLine(1, "this is not plain text; save it as CSV, or pass --encoding utf-16")
        if "".join(start.split()).startswith("[{"):
            cause = "this is one JSON array; write one object a line, as `jq -c '.[]'` does"
            raise BadLine(1, cause)
        if start.startswith("{"):
            self._table: Table = JsonTable(head)
        elif layout := detect_layout(head, options):
            self._table = DelimitedTable(layout)
        else:
            return False
        table = self._table
        self._roles = self.roles = roles = assign_roles(table.sample, options)
        if isinstance(table, JsonTable):
            chosen = options.values or is_one_of(roles.names[roles.values[0]], VALUE)
            table.new_keys_matter = not chosen
        self._numbers = NumberParser(options.decimal or table.decimal, table.point_is_usual)
        if roles.time:
            cells = zip(*(table.sample.columns[index] for index in roles.time), strict=True)
            sample = list(map(" ".join, cells))
            if not (options.time_unit or options.time_format) and could_be_serial(sample):
                options = replace(options, time_unit=self._unit(roles.names[roles.time[0]], sample))
            self.time_parser = TimeParser(sample, self._numbers, options)
        return True

    def _unit(self, name: str, sample: list[str]) -> str:
        """Decide whether times such as 45292.5 are a spreadsheet's dates or seconds."""
        if names_dates(name):
            return SERIAL_DATES
        if re.search(r"(?i)(?<![a-z])(s|secs?|seconds|elapsed)\b", name):
            return "s"
        if steps_like_serial(sample):
            raise BadLine(
                self._table.first_line,
                f"times such as {quoted(max(sample[:2]))} may be a spreadsheet's dates or seconds; "
                "pass --time-unit excel or --time-unit s",
            )
        self.may_be_serial = True
        return "s"

    def _parse(self, block: Block) -> Iterator[Rows]:
        if not block.data:
            return
        try:
            rows = self._parse_block(block)
        except BadLine as fault:
            sound = block.before(fault.line or block.line)
            if len(sound.data) < len(block.data):
                yield from self._parse(sound)
            raise
        if rows:
            yield rows

    def _parse_block(self, block: Block) -> Rows | None:
        roles = self._roles
        if self._numbers.mark == "." and isinstance(self._table, DelimitedTable):
            self._table.floats = [i for i in roles.values if i not in roles.time + roles.series]
        if cells := self._table.parse_fast(block, roles.used):
            try:
                return self._convert(cells, block)
            except BadCell:
                pass  # a repeated header, perhaps; otherwise its line is needed
        cells = self._table.parse_carefully(block, roles.used)
        if not cells.lines:
            self.blank_rows += cells.blank_rows
            return None
        while True:
            try:
                return self._convert(cells, block)
            except BadCell as fault:
                if isinstance(fault, Undecided) and self._look_ahead():
                    continue
                raise BadLine(cells.lines[fault.row], fault.cause) from None

    def _look_ahead(self) -> bool:
        """Search the whole table for what settles the decimal mark or the order of dates."""
        roles, table = self._roles, self._table
        times = self.time_parser
        numeric = roles.values + (roles.time if times and times.numeric else [])
        for block in read_blocks(self._again() if self._again else (), self._options.encoding):
            block = block.onward(table.first_line)
            if not block.data:
                continue
            cells = table.parse_fast(block, roles.used) or table.parse_carefully(block, roles.used)
            columns = cells.columns
            if not self._numbers.mark and any(self._numbers.learn(columns[i]) for i in numeric):
                return True
            if times and times.day_first is None and times.learn(columns[roles.time[0]]):
                return True
        return False

    def _convert(self, cells: Cells, block: Block) -> Rows:
        roles, columns, times = self._roles, cells.columns, None
        parsed = [self._numbers.parse(columns[index]) for index in roles.values]
        values = parsed[0] if len(parsed) == 1 else np.column_stack(parsed)
        names, codes = roles.labels[:1], np.zeros(len(values), np.int32)
        if roles.series:
            names, codes = _series_names([columns[index] for index in roles.series])
        if self.time_parser:  # last, as it remembers each series' clock
            column = _joined([columns[index] for index in roles.time], " ")
            times = self.time_parser.parse(column, lambda row: names[codes[row]])
        self.blank_rows += cells.blank_rows
        return Rows(names, codes, values, times, block)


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
        index: dict[str, int] = {}
        merged = [index.setdefault(name, len(index)) for name in tidy]
        names, codes = list(index), np.array(merged, np.int32)[codes]
    if "" in names:
        row = int((codes == names.index("")).argmax())
        raise BadCell(row, "the row names no series; add the name, or pass --series")
    if len(longest := max(names, key=len)) > MAX_NAME_LENGTH:
        row = int((codes == names.index(longest)).argmax())
        raise BadCell(row, f"a series' name is longer than {MAX_NAME_LENGTH} characters")
    return names, codes
