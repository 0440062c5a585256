"""Splits blocks of CSV or TSV into columns of text."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from streamsim.formats.tables.arrays import to_numpy
from streamsim.formats.tables.blocks import Block
from streamsim.formats.tables.cells import Kind, kind_of, kind_of_column
from streamsim.formats.tables.errors import BadLine
from streamsim.formats.tables.layout import is_comment, split_rows
from streamsim.formats.tables.table import Cells, Sample, Table, text_columns


class DelimitedTable(Table):
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.floats: list[int] = []  # columns that Arrow may turn into numbers as it splits them
        self._floats_fit = True
        self._width = len(self.sample.names)
        self._heading = [[cell.lower() for cell in row] for row in sample.heading]
        self._starts_with_names = kind_of_column(self.sample.columns[0]) is Kind.TEXT

    def parse_fast(self, block: Block, wanted: list[int]) -> Cells | None:
        data, names = block.data, [str(index) for index in wanted]
        if b"#" in data and b"\n#" in b"\n" + data:
            return None
        if self._width == 1 and b" \n" in data:
            return None  # a line of spaces is an empty row, not a missing value
        floats = [str(index) for index in self.floats if self._floats_fit]
        types = dict.fromkeys(names, pa.string()) | dict.fromkeys(floats, pa.float64())
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=[str(index) for index in range(self._width)],
                    use_threads=False,
                    block_size=len(data) + 1,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.sample.delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=names,
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            if not floats:
                return None
            self._floats_fit = False  # a word for a missing value, perhaps, and more will follow
            return self.parse_fast(block, wanted)
        if not table.num_rows or (b'"' in data and table.num_rows != block.line_ends):
            return None  # Arrow lets a stray quote swallow rows
        columns = dict(zip(wanted, table.combine_chunks().to_batches()[0].columns, strict=True))
        blank_rows = block.line_ends + (not data.endswith(b"\n")) - table.num_rows
        if self._width > 1 and all(column.null_count for column in columns.values()):
            nulls = [to_numpy(column.is_null(), bool) for column in columns.values()]
            if np.all(nulls, axis=0).any():
                return None  # rows of delimiters alone, perhaps
        return Cells(columns, [], blank_rows)

    def parse_carefully(self, block: Block, wanted: list[int]) -> Cells:
        rows, lines, blank_rows = [], [], 0
        # In a single column, `""` is how pandas writes a missing value.
        texts = enumerate(block.text.split("\n") if self._width == 1 else (), block.line)
        quoted_blanks = {line for line, text in texts if text == '""'}
        unended = block.line + block.line_ends
        for line, cells, *_ in split_rows(block, self.sample.delimiter):
            if not any(cells) and line not in quoted_blanks:
                blank_rows += 1
            elif not self._is_aside(cells):
                if len(cells) != self._width:
                    cells = self._fit(cells, line, line == unended)
                rows.append(cells)
                lines.append(line)
        return Cells(text_columns(rows, wanted), lines, blank_rows)

    def _is_aside(self, cells: list[str]) -> bool:
        """Comments are not data, nor is the header again, where files were joined."""
        if is_comment(cells):
            whole = len(cells) == self._width and kind_of(cells[-1]) is not Kind.TEXT
            return not (self._starts_with_names and whole)
        first = cells[0].lstrip("\ufeff").lower()
        alike = (row[1 : len(cells)] for row in self._heading if row[0] == first)
        return any(row == [cell.lower() for cell in cells[1:]] for row in alike)

    def _fit(self, cells: list[str], line: int, unended: bool) -> list[str]:
        """Spreadsheets drop or add empty cells at a row's end."""
        if any(cells[self._width :]):
            raise BadLine(
                line,
                f"the row has {len(cells)} cells where the table has {self._width}; "
                "quote cells that hold the delimiter, or pass --delimiter",
            )
        if unended and len(cells) == 1:
            raise BadLine(line, "the last row is cut short; complete it or remove it")
        return (cells + [""] * self._width)[: self._width]
