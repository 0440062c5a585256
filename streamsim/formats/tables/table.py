"""What the file formats have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from streamsim.formats.chunk import Chunk
from streamsim.formats.tables.blocks import Block
from streamsim.formats.tables.errors import BadLine

SAMPLE_LINES, SAMPLE_CELLS = 1000, 20_000
MAX_COLUMNS = 50_000


class Sample(NamedTuple):
    """The first rows of a table, as text, by column."""

    names: list[str]
    columns: list[list[str]]
    named: bool  # False if the names are only the columns' numbers
    line: int  # of the header, or else of the first row
    first_line: int  # of the data
    heading: Sequence[list[str]] = ()  # the header, and any rows of units or statistics under it
    delimiter: str = ","
    arrays: bool = False  # the values came as arrays, which are channels


class Cells(NamedTuple):
    """Some columns of a block, by their index in the sample. An empty cell is null."""

    columns: dict[int, pa.Array]
    lines: Sequence[int]  # of each row; a fast parser may leave it empty
    blank_rows: int = 0


class ParsedBlock(NamedTuple):
    chunk: Chunk  # a table's has a row for each line, until `Chunk.spread`
    block: Block
    lines: np.ndarray | None = None  # of each point, where they are known already


class Table(Protocol):
    sample: Sample

    def parse_fast(self, block: Block, wanted: list[int]) -> Cells | None:
        """Parse a tidy block with Arrow, or return None."""

    def parse_carefully(self, block: Block, wanted: list[int]) -> Cells:
        """Parse any block line by line, or raise BadLine."""


def check_width(columns: int, line: int) -> None:
    if columns > MAX_COLUMNS:
        cause = f"{columns:,} columns are more than the limit of {MAX_COLUMNS:,}"
        raise BadLine(line, f"{cause}; write one point a row, with a column that names its series")


def text_columns(rows: list[list[str]], wanted: list[int]) -> dict[int, pa.Array]:
    return {index: pa.array([row[index] or None for row in rows], pa.string()) for index in wanted}
